use super::prelude::*;
use crate::check::target::FIRST_WITH_UNIFIED_TEGRA;
use binary::{Entry, Format, Module};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device link for another architecture than its objects.",
    explanation: "\
nvlink passes over an object that has no code for the architecture of the link, with
only a warning. The driver then tries to link the objects itself when the program
starts.

It fires when a file has kernels that its device link left out in this way. It is an
error if the link kept no kernel and the driver cannot step in: the objects have nothing
for the GPU, their PTX is newer than the driver, or `CUDA_DISABLE_PTX_JIT` is set.
Otherwise it is a warning.",
    when: "The device link has other -arch or -gencode flags than the compiles.",
    scenarios: &["architectures/device-link-for-another-architecture"],
    fix: "Give the device link the same -arch or -gencode options as the compiles.",
    sole_cause_of: &[Phase::Link.says(&[r"sm arch (<\w+>) not found in"])],
    can_give: &[
        Status("cudaErrorNoKernelImageForDevice"),
        Status("cudaErrorUnsupportedPtxVersion"),
        Wrong,
    ],
    outranks: &[NoImageForGpu, PtxNewerThanDriver, KernelWithoutCode],
    worst: Severity::Error,
    sees_less_without: &[Need::Gpu, Need::Driver],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

/// The relocatable modules that fit none of the architectures that the file was linked for.
pub fn passed_over(file: &File) -> Vec<&Module> {
    let linked: BTreeSet<_> = file
        .modules(Role::Linked)
        .flat_map(|module| &module.entries)
        .map(|entry| entry.arch.number)
        .collect();
    let all_linked_here = file
        .image
        .relocatable_ids
        .keys()
        .all(|id| file.image.linked_ids.contains_key(id));
    if linked.is_empty() || !file.image.is_device_linked() || !all_linked_here {
        return Vec::new();
    }
    let tegra_apart = file.code_of(Role::Linked).any(|code| {
        let release = code.toolkit;
        release.is_some_and(|release| release < FIRST_WITH_UNIFIED_TEGRA)
    });
    let fits = |entry: &Entry| {
        linked.iter().any(|&sm| {
            if entry.format == Format::Cubin {
                entry.arch.runs_on(sm) && !(tegra_apart && entry.arch.needs_unified_tegra(sm))
            } else {
                entry.arch.compiles_for(sm)
            }
        })
    };
    file.modules(Role::Relocatable)
        .filter(|module| !module.entries.iter().any(fits))
        .collect()
}

fn check(file: &File, target: &Target) -> Vec<Hit> {
    let lost = passed_over(file);
    let kernels = lost
        .iter()
        .filter_map(|module| module.code().ok()?)
        .flat_map(DeviceCode::kernels);
    let Some(names) = Names::of(kernels.map(|kernel| &kernel.name)) else {
        return Vec::new();
    };
    // If the link kept other kernels, those that it lost may be meant for other GPUs.
    let empty = file
        .code_of(Role::Linked)
        .all(|code| code.kernels().next().is_none());
    let fallback = lost
        .iter()
        .map(|module| target.fit_unlinked(module))
        .max()
        .filter(|_| empty);
    let (severity, outcome) = match fallback {
        Some(Fit::Nothing) => (
            Severity::Error,
            "The objects have nothing for the GPU either, so launches will fail",
        ),
        Some(Fit::PtxTooNew(_) | Fit::JitDisabled) => (
            Severity::Error,
            "The driver cannot link the objects in its place, so launches will fail",
        ),
        _ => (
            Severity::Warning,
            "Launches depend on the driver linking the objects at start-up, which fails under a driver older than the toolkit",
        ),
    };
    let (link, objects) = (
        targets(file.modules(Role::Linked)),
        targets(lost.iter().copied()),
    );
    let message = format!(
        "{file} was device-linked for {link}, but {names} was compiled for {objects}, and so was left out. {outcome}."
    );
    vec![Hit::new(severity, &[file], message).about(names)]
}
