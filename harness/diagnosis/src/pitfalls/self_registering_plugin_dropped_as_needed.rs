use super::prelude::*;
use super::self_registering_member_dropped::missed_in_a_run;
use crate::check::described::is_initialiser;
use crate::check::state::is_foreign_symbol;

pub const PITFALL: Pitfall = Pitfall {
    summary: "--as-needed drops a library of GPU operators that register themselves.",
    explanation: "\
With `--as-needed`, which some distributions turn on by default, the linker leaves out a library of
which no symbol is used. Its static constructors then never run.

`trace` finds a library beside the program, with kernels and a constructor that uses a symbol of the
process, and that no file there links or names. It is the cause if the program has no kernel at all, or
has or was given the name that the library registers.",
    when: "The plugin's library is on the link line, but `readelf -d PROGRAM` does not list it.",
    scenarios: &["host-link/self-registering-plugin-dropped-as-needed"],
    fix: "Link the operators with --no-as-needed.",
    advice: &[&[Remedy::KeepLibraries]],
    usual_cause_of: &[(NO_TENSORRT_PLUGIN, 2)],
    can_give: &[Wrong, Crash],
    detectors: &[Detector::Run(in_a_run)],
    ..DEFAULT
};

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut own = process.users_files();
    // It may have failed before it came to open its plugins. The static runtime opens the driver.
    if own.any(|it| it.1.image.import("dlopen").is_some() && !it.1.image.embeds_runtime()) {
        return Vec::new();
    }
    let hit = |library: &File| {
        let ((code, outline), (_, program)) = (library.outline()?, process.users_files().next()?);
        let used = |constructor: &u64| outline.mentioned_by(*constructor).collect_vec();
        let is_a_registry = |name: &&str| {
            !library.image.named(name).is_empty()
                && library.kernel_of_stub(name).is_none()
                && !is_foreign_symbol(name)
                && process.has_definition(name)
        };
        // Unoptimised, a constructor only calls the initialiser of its file.
        let is_inner = |it: &u64| {
            code.item_at(*it)
                .is_some_and(|it| is_initialiser(code.name(it.0)))
        };
        let inner = outline
            .constructors
            .iter()
            .flat_map(used)
            .filter(is_inner)
            .collect_vec();
        let used = outline
            .constructors
            .iter()
            .chain(&inner)
            .flat_map(used)
            .collect_vec();
        let items = used.iter().filter_map(|it| code.item_at(*it));
        let names = Names::of(items.map(|it| code.name(it.0)).filter(is_a_registry))?;
        let message = format!(
            "{library} has kernels and a static constructor that uses {names}, but {program} is not linked to it, so it never registers."
        );
        let texts = used.iter().filter_map(|it| code.string(*it));
        let texts = texts.filter(|it| !library.kernels.contains(*it));
        let seen = missed_in_a_run(process, texts);
        Some(
            Hit::warning(&[library, program], message)
                .about(names)
                .borne_out_by(seen),
        )
    };
    process
        .unlinked_libraries()
        .into_iter()
        .filter_map(hit)
        .collect()
}
