use super::prelude::*;
use base::support::pattern;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device function compiled by NVRTC for a later link, without -rdc.",
    explanation: "A link at run time failed, as it does when a device function is undefined. Without -rdc=true NVRTC discards a function that no kernel in its source calls.",
    scenarios: &["driver-api/nvrtc-drops-device-functions"],
    fix: "Give NVRTC -rdc=true. The linker's error log names what is undefined.",
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, run: &Run) -> bool {
    JIT_LINK.is_match(&call.function) && run.has_loaded("libnvrtc")
}

pattern!(JIT_LINK = r"^(cuLink|nvJitLink)Complete$");
