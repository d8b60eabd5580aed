use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel template compiled by NVRTC, with nothing to instantiate it.",
    explanation: "The module has no such instance of the template. NVRTC sees no launch, so it instantiates only what it is told to.",
    scenarios: &["driver-api/nvrtc-template-never-instantiated"],
    fix: "Name the instance with nvrtcAddNameExpression, and look up what nvrtcGetLoweredName gives.",
    outranks: &[KernelLookedUpByItsSourceName],
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, run: &Run) -> bool {
    call.lacks_kernel(|name| name.contains('<')) && run.has_loaded("libnvrtc")
}
