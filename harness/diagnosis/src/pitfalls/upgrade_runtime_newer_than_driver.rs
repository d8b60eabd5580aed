use super::prelude::*;
use crate::check::upgrade::built_with;
use binary::Runtime;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The runtime will be of a later major version than the driver.",
    scenarios: &["mixed-versions/runtime-newer-than-driver"],
    fix: "Update the driver first, or stay with a toolkit of its major version.",
    worst: Severity::Error,
    detectors: &[Detector::UpgradedFile(runtime)],
    ..DEFAULT
};

fn runtime(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let driver = upgrade.target.driver_cuda.as_ref()?;
    let overtakes = (built_with(file)?.0..upgrade.to.0).contains(&driver.part(0));
    (overtakes && file.runtime != Runtime::None).then(|| {
        let message = format!(
            "{file} will use the runtime of {upgrade}, and the driver supports CUDA {driver}. Every call will fail with cudaErrorInsufficientDriver."
        );
        Hit::error( &[file], message)
    })
}
