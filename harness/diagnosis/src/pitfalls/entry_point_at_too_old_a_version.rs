use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "cuGetProcAddress asked for a function at a version before it existed.",
    explanation: "The lookup reports success and gives a null pointer when the function is newer than the version asked for, or than the driver. The program crashed before it made another CUDA call.",
    scenarios: &["driver-api/entry-point-at-too-old-a-version"],
    fix: "Ask for a version that has the function, and test the pointer.",
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.is_empty_lookup()
}
