use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "`cudaGetLastError` asked of the wrong runtime.",
    explanation: "\
Each copy of the runtime has its own last error, so a launch that one copy refused is
unknown to the others.

It fires when a file with no kernels calls `cudaGetLastError` or `cudaPeekAtLastError`,
and links a library that has kernels, uses another copy of the runtime, and calls
neither.",
    scenarios: &["runtime-copies/launch-error-kept-by-another-runtime"],
    fix: "Check for errors inside the library, or link both sides to the shared runtime.",
    can_give: &[Wrong, Unread],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let asks = |file: &File| {
        file.calls(|name| name == "cudaGetLastError" || name == "cudaPeekAtLastError")
    };
    let mut hits = Vec::new();
    for (member, file) in process
        .cuda_files()
        .filter(|(_, file)| file.kernels.is_empty())
    {
        for &needed in process.members[member]
            .needs
            .iter()
            .filter(|&&needed| process.runtimes_differ(member, needed))
        {
            let library = process.file(needed);
            if library.kernels.is_empty()
                || asks(library) != Some(false)
                || asks(file) != Some(true)
            {
                continue;
            }
            let Some(names) = Names::of(&library.kernels) else {
                continue;
            };
            let message = format!(
                "{file} asks its runtime for the last error, but {library} launches {names} through another. A refused launch will go unnoticed."
            );
            hits.push(Hit::warning(&[file, library], message).about(names));
        }
    }
    hits
}
