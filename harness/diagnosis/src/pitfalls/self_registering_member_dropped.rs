use super::prelude::*;
use crate::check::state::is_foreign_symbol;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The linker drops an archive's GPU operator that only registers itself.",
    explanation: "\
The linker takes a member of an archive only for a symbol that is still undefined. One whose only
way in is a static constructor is left out, and what it would have registered is unknown.

`trace` finds an archive beside the program, with a member that has kernels and such a constructor,
and that is in no program or library there. It is the cause if the program has no kernel at all, or
has or was given the name that the member registers.",
    when: "An operator or back end is not found by name, and its source is in a static library.",
    scenarios: &["host-link/self-registering-member-dropped"],
    fix: "Link the archive between -Wl,--whole-archive and -Wl,--no-whole-archive, or in CMake as $<LINK_LIBRARY:WHOLE_ARCHIVE,NAME>.",
    advice: &[&[Remedy::WholeArchive]],
    can_give: &[Wrong, Crash],
    detectors: &[Detector::Run(in_a_run)],
    ..DEFAULT
};

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let is_stripped = process
        .users_files()
        .any(|it| !it.1.image.has_local_symbols);
    let hit = |member: &File| {
        let (initialisers, (_, program)) =
            (member.image.initialisers()?, process.users_files().next()?);
        let registries = initialisers.symbols.iter().filter(|it| {
            let is_its_own = member
                .image
                .export(it)
                .is_some_and(|it| !it.weak && !it.unique);
            let may_be_there = is_stripped && it.starts_with("_Z") || process.has_definition(it);
            !is_its_own && !is_foreign_symbol(it) && may_be_there
        });
        let names = Names::of(registries)?;
        let message = format!(
            "{member} has kernels and a static constructor that uses {names}, but the link of {program} did not take it, so it never registers."
        );
        let own = [member.member.as_deref()?.split('.').next()?];
        let texts = initialisers.texts.iter().map(String::as_str);
        let seen = missed_in_a_run(process, texts.chain(own));
        Some(
            Hit::warning(&[member, program], message)
                .about(names)
                .borne_out_by(seen),
        )
    };
    process
        .unlinked_members()
        .into_iter()
        .filter_map(hit)
        .collect()
}

/// Why the run is taken to have missed what would have registered under one of these names.
pub(super) fn missed_in_a_run<'a>(
    process: &Process,
    names: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let asked = process
        .asks_for(names)
        .map(|it| format!("The program asks for `{it}`."));
    asked.or_else(|| {
        (!process.has_own_kernels()).then(|| "The program has no other kernel.".to_owned())
    })
}
