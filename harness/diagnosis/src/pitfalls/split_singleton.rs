use super::prelude::*;
use crate::check::nvidia::is_from_nvidias_headers;
use crate::check::state::{SEEN_UNSET, copies, launched_without};
use binary::{Access, demangle};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A header's state hidden inside a library.",
    explanation: "\
Hiding a library's symbols also hides the static locals of inline functions, where
header-only libraries keep what the whole process should share.

It fires when a library with kernels hides such a variable, and a file that links it has
the variable too. Those of CUB, Thrust, libcu++ and NVTX are caches and error
categories, of which any copy will do, and are not reported.

`trace` also finds a library's global variable of which the program has a copy (a copy
relocation), while `-Bsymbolic` or protected visibility keeps the library with its own. In a
stripped library it finds a launch that reads a hidden variable which nothing there can set.",
    scenarios: &["visibility/singleton-split-by-hidden-visibility"],
    fix: "Give the function that contains the state default visibility.",
    advice: &[&[Remedy::DropOption], &[Remedy::OneImage]],
    can_give: &[Wrong],
    preview: Some("It fires on PyTorch or JAX, which work."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::CudaMember(check),
        Detector::Run(copied),
        Detector::Run(stripped),
    ],
    ..DEFAULT
};

fn hidden_statics(file: &File) -> HashSet<&str> {
    let has_names = file.image.has_local_symbols;
    let Some(code) = has_names.then(|| file.host_code()).flatten() else {
        return HashSet::new();
    };
    code.find(is_static_local)
        .filter_map(|(item, name)| code.items[item].writable.then_some(name))
        .filter(|name| file.image.export(name).is_none())
        .filter(|name| !is_from_nvidias_headers(&demangle(name)))
        .collect()
}

fn check(process: &Process, member: usize, library: &File) -> Vec<Hit> {
    if library.image.kind != ImageKind::Shared || library.kernels.is_empty() {
        return Vec::new();
    }
    let hidden = std::cell::LazyCell::new(|| hidden_statics(library));
    let hit = |(at, user): (usize, &File)| {
        let theirs = (!hidden.is_empty()).then(|| hidden_statics(user))?;
        let is_theirs = |name: &&str| theirs.contains(*name) || user.image.export(name).is_some();
        let split = Vec::from_iter(hidden.iter().copied().filter(is_theirs));
        let seen = in_a_run(process, [at, member], &split).unwrap_or_default();
        let names = Names::of(if seen.is_empty() { &split } else { &seen })?;
        let message = format!(
            "{user} and {library} each have their own {names}. What one stores in it, the other will not see."
        );
        let hit = Hit::warning(&[user, library], message).about(names);
        Some(if seen.is_empty() {
            hit
        } else {
            hit.borne_out(SEEN_UNSET)
        })
    };
    let users = process
        .files()
        .filter(|(at, _)| process.members[*at].needs.contains(&member));
    users.filter_map(hit).collect()
}

/// Those of the variables that one of the two members set, and the other launched a kernel without.
fn in_a_run<'a>(process: &Process, [a, b]: [usize; 2], split: &[&'a str]) -> Option<Vec<&'a str>> {
    process
        .launchers()
        .find(|it| [a, b].contains(&it.0) && !split.is_empty())?;
    let (ours, theirs) = (process.file(a).host_code()?, process.file(b).host_code()?);
    let items = |code: &HostCode| split.iter().filter_map(|it| code.named(it)).collect();
    let in_ours = copies(process, a, ours, &items(ours), theirs);
    let in_theirs = copies(process, b, theirs, &items(theirs), ours);
    let is_seen = |name: &str| {
        let x = (a, in_ours.get(&ours.named(name)?)?);
        let y = (b, in_theirs.get(&theirs.named(name)?)?);
        Some(launched_without(process, x, y) || launched_without(process, y, x))
    };
    Some(Vec::from_iter(
        split.iter().copied().filter(|it| is_seen(it) == Some(true)),
    ))
}

/// The program set its copy of a library's variable, and the library launched a kernel with the original.
fn copied(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let program = Some(process.file(0)).filter(|_| member > 0 && process.has_program())?;
        let (ours, theirs) = (program.host_code()?, library.host_code()?);
        let launching = process.launching(member);
        let is_split = |name: &str| {
            let (copy, own) = (ours.named(name)?, theirs.named(name)?);
            let is_kept = library.image.dynamic.symbolic || !library.image.export(name)?.relocated;
            let mut setters = process.functions_that(0, copy, &[Access::Write]);
            let mut readers = process.functions_that(member, own, &[Access::Read, Access::Test]);
            Some(is_kept && setters.next().is_some() && readers.any(|it| launching.contains(&it)))
        };
        let variables = program.image.imports().filter(|it| !it.function);
        let names = Names::of(
            variables
                .map(|it| &it.name)
                .filter(|it| is_split(it) == Some(true)),
        )?;
        let message =
            format!("{program} sets its own copy of {names}, and {library} keeps to the original.");
        let fix = format!("Link {library} without -Bsymbolic, or compile {program} with -fPIC.");
        let hit = Hit::warning(&[program, library], message).about(names);
        Some(hit.with_fix(fix).borne_out(SEEN_UNSET))
    };
    process.launchers().filter_map(hit).collect()
}

/// The compiler would have folded a `static` that is never set, so this one is meant to be set from outside.
fn stripped(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let is_stripped =
            library.image.kind == ImageKind::Shared && !library.image.has_local_symbols;
        let (code, outline) = is_stripped.then(|| library.outline())??;
        let launches = process.ran.uses.all.iter().filter(|it| it.is_launch());
        let frames = launches
            .flat_map(|it| &it.stack)
            .filter(|it| it.file == member);
        // Those with no name may be the static runtime's.
        let exported = frames
            .filter_map(|it| code.function_around(it.address))
            .unique();
        let readers =
            exported.filter(|it| code.reads_unset_variable(outline, code.items[*it].address));
        let names = Names::of(readers.map(|it| code.name(it)))?;
        let message = format!(
            "In {library}, {names} reads a hidden variable that nothing there sets. If another file sets it, that file has a copy of its own."
        );
        Some(
            Hit::warning(&[library], message)
                .about(names)
                .borne_out(SEEN_UNSET),
        )
    };
    process.launchers().filter_map(hit).collect()
}
