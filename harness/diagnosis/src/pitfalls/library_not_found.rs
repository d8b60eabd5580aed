use super::prelude::*;
use crate::check::process::{Missing, is_cuda_library};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A library that the loader or `dlopen` will not find.",
    explanation: "\
It fires when a library that a program needs is not on the search path, or when a file
names in a string a library that lies beside it and that `dlopen` will not find. A
common cause is that a `RUNPATH` serves only the file that contains it. The machine that
runs the program may have other search paths.

A library checked with no program may be given its libraries by that program. Then only
the toolkit's, cuDNN and NCCL are reported, and only if they are not among the files
being checked: a framework loads NVIDIA's wheels before its own libraries. The same goes
for a program for another processor. If a script starts the program with a library
path of its own, give that with `--library-path`.",
    when: "The file exists, and adding its folder to LD_LIBRARY_PATH cures it.",
    scenarios: &["dynamic-loading/runpath-not-inherited"],
    fix: "Install the library, or give the file that asks for it a run path of its own, such as -Wl,-rpath,'$ORIGIN'.",
    installed_fix: "Install the package that has the library with {installer}, in the same environment as {package}.",
    is_of_installation: true,
    sole_cause_of: &[Status("NVRTC_ERROR_BUILTIN_OPERATION_FAILURE")],
    usual_cause_of: &[(NO_SHARED_OBJECT, 1)],
    can_give: &[Load],
    outranks: &[OlderLibrary, MissingDeviceLink, UndefinedSymbol],
    detectors: &[Detector::Process(needed), Detector::Process(opened)],
    ..DEFAULT
};

fn needed(process: &Process, _: &Target) -> Vec<Hit> {
    let matters = |lost: &&Missing| {
        if process.has_program() && !lost.foreign {
            !lost.is_driver()
        } else {
            is_cuda_library(&lost.name) && !process.is_among_inputs(&lost.name)
        }
    };
    let mut lost = Groups::new();
    for missing in process.missing.iter().filter(matters) {
        lost.entry(missing.needed_by)
            .or_default()
            .push(&missing.name);
    }
    let hit = |(member, names)| {
        let file = process.file(member);
        let message = format!(
            "{file} needs {names}, which is not on its search path or cannot be read. Loading it will fail with \"cannot open shared object file\"."
        );
        Hit::warning(&[file], message).about(names)
    };
    named(lost).map(hit).collect()
}

fn opened(process: &Process, _: &Target) -> Vec<Hit> {
    let hit = |(member, file): (usize, &File)| {
        let lost = process.members[member].lookups.unfound_neighbours.iter();
        let names = Names::of(lost.filter(|name| !name.starts_with("libcuda.so")))?;
        let message = format!(
            "{file} seems to open {names}, which lies beside it but is not on its search path. dlopen will fail."
        );
        Some(Hit::warning(&[file], message).about(names))
    };
    process.files().filter_map(hit).collect()
}
