use super::prelude::*;
use crate::trace::image_is;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A plugin's device variable or launcher used after dlclose.",
    explanation: "A library with device code had been closed. Its __device__ variables and its functions went with it, and their addresses are no longer valid.",
    scenarios: &["dynamic-loading/device-variable-after-dlclose"],
    fix: "Keep the library open, or link it with -z nodelete.",
    advice: &[&[Remedy::Give(Audience::LibraryLinker, "-z nodelete")]],
    can_give: &[Crash],
    detectors: &[Detector::Call(is_given_away), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    let mut closed = call.after_closing.iter();
    (call.fails_with("cudaErrorInvalidValue") && call.function.contains("Mem")
        || call.fails_with("cudaErrorIllegalAddress"))
        && closed.any(|path| image_is(path, |it| !it.modules.is_empty()))
}

/// The program crashed after it had closed a library whose launcher it had looked up, and never used.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let seen = process.members[member]
            .seen
            .as_ref()
            .filter(|it| it.is_closed)?;
        let stubs = library.stubs();
        let is_unused = |name: &&String| {
            let kernels = library.kernels_behind(name, &stubs);
            !kernels.is_empty()
                && !kernels
                    .iter()
                    .any(|it| process.ran.has_launched(member, it))
        };
        let names = Names::of(seen.looked_up.iter().filter(is_unused))?;
        let message = format!(
            "The program looked up {names} in {library}, and closed that library before it called it."
        );
        Some(
            Hit::warning(&[library], message)
                .about(names)
                .borne_out("Then it crashed."),
        )
    };
    let own = process.users_files().filter(|_| process.ran.has_crashed);
    own.filter_map(hit).collect()
}
