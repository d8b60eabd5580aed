use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A library that calls `cudaDeviceReset`.",
    explanation: "\
Every runtime in a process shares the device's primary context. A library that resets it
frees everyone's memory, and resets everyone's device variables.

It fires when a shared library calls `cudaDeviceReset`, and another file in the process
uses CUDA.",
    when: "Something in the process has called cudaDeviceReset or destroyed the context.",
    scenarios: &["lifetime/library-resets-the-device"],
    fix: "Have the library free what it allocated, and leave the context alone.",
    usual_cause_of: &[
        (Status("cudaErrorDeviceUninitialized"), 2),
        (Status("cudaErrorContextIsDestroyed"), 2),
    ],
    can_give: &[Wrong],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

fn check(process: &Process, _: &Target) -> Vec<Hit> {
    let function = "cudaDeviceReset";
    let hit = |(member, library): (usize, &File)| {
        let (_, other) = process.cuda_files().find(|&(other, _)| other != member)?;
        let names = Names::of([function])
            .filter(|_| library.calls(|name| name == function) == Some(true))?;
        let message = format!(
            "{library} calls {names}. That frees the memory of {other} too, and resets its device variables."
        );
        let hit = Hit::warning(&[library, other], message);
        Some(hit.about(names).blaming(library))
    };
    process
        .cuda_files()
        .filter(|(_, file)| file.image.kind == ImageKind::Shared)
        .filter_map(hit)
        .collect()
}
