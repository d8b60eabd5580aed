use super::prelude::*;
use crate::check::upgrade::OLDEST;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Nothing that nvcc builds runs on the GPU any more.",
    scenarios: &["toolchain/architecture-dropped-by-the-toolkit"],
    fix: "Stay with CUDA 12 for this GPU.",
    release: Some((13, 0)),
    worst: Severity::Error,
    sees_less_without: &[Need::Gpu],
    detectors: &[Detector::UpgradedFile(gpu_dropped)],
    ..DEFAULT
};

fn gpu_dropped(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let sm = upgrade.target.sm.filter(|&sm| sm < OLDEST)?;
    (!file.kernels.is_empty()).then(|| {
        let message = format!(
            "{upgrade} builds for nothing older than sm_{OLDEST}, so no kernel of {file} will run on sm_{sm}."
        );
        Hit::error( &[file], message)
    })
}
