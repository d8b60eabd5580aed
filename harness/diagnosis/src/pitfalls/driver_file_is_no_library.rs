use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A `libcuda.so.1` that is no library is found in place of the driver.",
    explanation: "That file is not a library, and it comes first in the search for the driver. The runtime reports this as cudaErrorInsufficientDriver.",
    scenarios: &["mixed-versions/runtime-newer-than-driver"],
    fix: "Remove the file. An empty one is left in a container image that was saved while it had a GPU.",
    worst: Severity::Error,
    detectors: &[Detector::Environment(|run| {
        Some(run.broken_driver.as_ref()?.display().to_string())
    })],
    ..DEFAULT
};
