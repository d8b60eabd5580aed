use super::prelude::*;
use crate::check::ran::Use;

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
    can_give: &[Wrong, Status("cudaErrorInvalidValue")],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Member(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

const RESET: &str = "cudaDeviceReset";

fn check(process: &Process, member: usize, library: &File) -> Option<Hit> {
    if !library.uses_cuda() || library.image.kind != ImageKind::Shared {
        return None;
    }
    let (_, other) = process.cuda_files().find(|&(other, _)| other != member)?;
    let names = Names::of(library.calls(|name| name == RESET)?.then_some(RESET))?;
    let message = format!(
        "{library} calls {names}. That frees the memory of {other} too, and resets its device variables."
    );
    let hit = Hit::warning(&[library, other], message);
    Some(hit.about(names).blaming(library))
}

/// Another file had something on the GPU when the library reset it, and went on using the GPU. Only
/// first calls are logged, so one that had freed anything may have freed it all.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let all = &process.ran.uses.all;
    let starts =
        |it: &Use, starts: &[&str]| starts.iter().any(|start| it.function.starts_with(start));
    let hit = || {
        let at = all
            .iter()
            .position(|it| it.function == RESET && !it.has_failed)?;
        let (before, after, resetter) = (&all[..at], &all[at..], all[at].caller()?);
        let library =
            Some(process.file(resetter)).filter(|it| it.image.kind == ImageKind::Shared)?;
        let has_freed = before
            .iter()
            .any(|it| starts(it, &["cudaFree"]) && it.caller() != Some(resetter));
        let filled = before
            .iter()
            .filter(|it| starts(it, &["cudaMalloc", "cudaMemcpyToSymbol"]));
        let mut owners = filled
            .filter_map(Use::caller)
            .filter(|it| *it != resetter && !has_freed);
        let works = |it: &&Use| it.is_launch() || starts(it, &["cudaMemcpy", "cudaMemset"]);
        let owner = owners.find(|owner| {
            after
                .iter()
                .filter(works)
                .any(|it| it.caller() == Some(*owner))
        })?;
        let (other, names) = (process.file(owner), Names::of([RESET])?);
        let message = format!(
            "{library} calls {names}, which frees the memory of {other} too, and resets its device variables."
        );
        let seen = format!(
            "In this run {other} had put data on the GPU before that call, and used the GPU after it."
        );
        Some(
            Hit::warning(&[library, other], message)
                .about(names)
                .borne_out(&seen),
        )
    };
    Vec::from_iter(hit())
}
