use super::prelude::*;
use crate::check::upgrade::{Release, THOR};

pub const PITFALL: Pitfall = Pitfall {
    summary: "The new toolkit is still too old to build for the GPU.",
    scenarios: &["toolchain/architecture-newer-than-the-toolkit"],
    fix: "Upgrade to a toolkit that knows the GPU, or ship PTX for the driver to compile.",
    sees_less_without: &[Need::Gpu],
    detectors: &[Detector::UpgradedFile(gpu_too_new)],
    ..DEFAULT
};

/// The first release whose nvcc knows a GPU, under either of its names.
fn first_to_know(sm: u32) -> Option<Release> {
    match sm {
        100 | THOR | 110 | 120 => Some((12, 8)),
        103 | 121 => Some((12, 9)),
        88 => Some((13, 0)),
        _ => None,
    }
}

/// The old toolkit could not build for it either, so nothing breaks.
fn gpu_too_new(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let sm = upgrade.target.sm?;
    let (major, minor) = first_to_know(sm).filter(|&first| upgrade.to < first)?;
    (!file.kernels.is_empty()).then(|| {
        let message = format!(
            "{upgrade} cannot build {file} for sm_{sm}. The first toolkit that can is {major}.{minor}."
        );
        Hit::warning( &[file], message)
    })
}
