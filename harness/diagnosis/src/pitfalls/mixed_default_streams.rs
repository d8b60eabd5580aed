use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Per-thread and legacy default streams together.",
    explanation: "\
`--default-stream per-thread` renames the runtime's functions, so stream 0 means one
stream to code built with it and another to code built without.

It fires when calls of the per-thread kind and launches of the legacy kind are in one
file, or in a file and a library that it links.",
    scenarios: &["runtime-copies/default-stream-modes-mixed"],
    fix: "Compile everything with the same --default-stream, or pass cudaStreamPerThread or cudaStreamLegacy by name.",
    advice: &[
        &[Remedy::Give(Audience::Nvcc, "--default-stream=per-thread")],
        &[Remedy::SameOptions],
    ],
    can_give: &[Status("cudaErrorStreamCaptureImplicit")],
    preview: Some("It fires on one of its own fixes."),
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Member(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(process: &Process, member: usize, file: &File) -> Option<Hit> {
    let per_thread = |file: &File| file.calls(|name| name.ends_with("_ptsz")) == Some(true);
    let legacy =
        |file: &File| file.calls(|name| is_launch(name) && !name.ends_with("_ptsz")) == Some(true);
    if !file.uses_cuda() {
        return None;
    }
    let libraries = process.needs(member).filter(|(_, it)| it.uses_cuda());
    let mut pairs = libraries
        .flat_map(|(_, library)| [(file, library), (library, file)])
        .chain([(file, file)]);
    let (new, old) = pairs.find(|(new, old)| per_thread(new) && legacy(old))?;
    let message = format!(
        "Code in {new} uses the per-thread default stream, and code in {old} launches on the legacy one. Stream 0 passed between them changes its meaning."
    );
    Some(Hit::warning(&[new, old], message))
}

/// The calls show this in a stripped file too.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = || {
        let mut calls = process
            .ran
            .uses
            .all
            .iter()
            .filter(|it| it.function.starts_with("cuda"));
        let capture = calls.find(|it| it.function == "cudaStreamBeginCapture_ptsz")?;
        let launch =
            calls.find(|it| it.has_failed && it.is_launch() && !it.function.ends_with("_ptsz"))?;
        let (new, old) = (
            process.file(capture.caller()?),
            process.file(launch.caller()?),
        );
        let message = format!(
            "Code in {new} began a capture with the per-thread default stream, and code in {old} was built for the legacy one."
        );
        Some(Hit::warning(&[new, old], message).borne_out("In this run its launch failed."))
    };
    hit().into_iter().collect()
}
