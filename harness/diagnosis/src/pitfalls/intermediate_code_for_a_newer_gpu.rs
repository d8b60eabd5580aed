use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "LTO intermediate code for a newer architecture than nvJitLink's target.",
    explanation: "nvJitLink refused an input, as it does with code for a newer architecture than its -arch, or from a newer toolkit than its own.",
    scenarios: &["lto/intermediate-code-for-a-newer-gpu"],
    fix: "Compile the input for the oldest GPU that must run it, with a toolkit no newer than nvJitLink. nvJitLinkGetErrorLog says more.",
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.api == Api::JitLink && call.function.starts_with("nvJitLinkAdd")
}
