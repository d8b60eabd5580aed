use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A static wrapper in the program releases a library's device object at exit.",
    explanation: "The runtime had shut down. It does so before the destructor of any static object that was constructed before its first use.",
    scenarios: &["lifetime/static-handle-released-at-exit"],
    fix: "Release CUDA's objects before main returns.",
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.fails_with("cudaErrorCudartUnloading")
}
