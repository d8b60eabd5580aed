use super::prelude::*;
use crate::check::state::is_foreign_symbol;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A placeholder or an old object is linked in the place of an archive's GPU code.",
    explanation: "\
The linker takes a member of an archive only for a symbol that is still undefined. A weak default, a
stub for builds without CUDA, or an old member that `ar r` left in the archive, may define it first.
The real one is then left out, with no \"multiple definition\" error.

`trace` finds an archive beside the program, with a member that has kernels and is in no program or
library there, although the process has a function of the same name. It is the cause if that function is
weak or empty, if it comes from the same archive, or if the program has no kernel at all.",
    when: "The program behaves as without CUDA or as before an edit. `-Wl,-y,NAME` shows whose function is linked.",
    scenarios: &["host-link/weak-default-hides-the-launcher"],
    fix: "Leave the other definition out, or link the real object itself. Delete an archive before `ar` writes it again.",
    advice: &[&[Remedy::WholeArchive], &[Remedy::LinkOrder]],
    can_give: &[Wrong, Crash],
    detectors: &[Detector::Run(in_a_run)],
    ..DEFAULT
};

/// Room for `endbr64`, a result and a return.
const EMPTY_BYTES: u64 = 10;

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let unlinked = process.unlinked_members();
    let hit = |member: &File| {
        let functions = member.image.exports().filter(|it| {
            it.function
                && !it.weak
                && it.name != "main"
                && !is_foreign_symbol(&it.name)
                && member.kernel_of_stub(&it.name).is_none()
        });
        let found = functions.filter_map(|it| taken_instead(process, member, &it.name, &unlinked));
        found.min_by_key(|it| !it.1).map(|it| it.0)
    };
    unlinked.iter().filter_map(|it| hit(it)).collect()
}

/// With whether the run bears it out.
fn taken_instead(
    process: &Process,
    member: &File,
    function: &str,
    unlinked: &[&File],
) -> Option<(Hit, bool)> {
    let others = process.ran.neighbours.iter().map(|it| &**it);
    let rival = others
        .filter(|it| it.member.is_some() && it.image.export(function).is_some())
        .find(|other| !unlinked.iter().any(|it| std::ptr::eq(*it, *other)));
    let default = process.ran.neighbours.iter().find(|it| {
        it.image.kind == ImageKind::Object && it.image.export(function).is_some_and(|it| it.weak)
    });
    let named = process.users_files().find_map(|(_, file)| {
        let code = file.host_code()?;
        Some((file, Some(&code.items[code.named(function)?])))
    });
    // Of a stripped program, only the archives and objects tell, or that it uses the GPU with no kernel.
    let stripped = || {
        let is_idle = || {
            let registers = member
                .image
                .initialisers()
                .is_some_and(|it| it.symbols.iter().any(|it| !is_foreign_symbol(it)));
            !registers && !process.has_own_kernels() && !process.ran.uses.all.is_empty()
        };
        let mut all = process
            .users_files()
            .filter(|_| rival.is_some() || default.is_some() || is_idle());
        Some((all.find(|it| !it.1.image.has_local_symbols)?.1, None))
    };
    let (file, item) = named.or_else(stripped)?;
    let is_beside = |rival: &&File| {
        rival.path == member.path
            && rival
                .kernel_bodies()
                .any(|own| file.kernel_bodies().contains(&own))
    };
    let seen = match (item, rival.filter(is_beside)) {
        (Some(item), _) if item.size <= EMPTY_BYTES => Some("That one does nothing.".to_owned()),
        (Some(item), _) if item.weak => Some("That one is weak.".to_owned()),
        (_, Some(rival)) => Some(format!("That one is from {rival}, in the same archive.")),
        (None, _) if default.is_some() => default.map(|it| format!("That of {it} is weak.")),
        _ => (!process.has_own_kernels()).then(|| "The program has no kernel at all.".to_owned()),
    };
    let names = Names::of([function])?;
    let message = format!(
        "{member} has kernels and defines {names}, but the link of {file} took another definition and left it out."
    );
    let is_seen = seen.is_some();
    Some((
        Hit::warning(&[member, file], message)
            .about(names)
            .borne_out_by(seen),
        is_seen,
    ))
}
