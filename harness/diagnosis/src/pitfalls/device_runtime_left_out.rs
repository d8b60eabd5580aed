use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel launches a kernel, and the host link lacks the device runtime.",
    when: "The symbol names cuda_device_runtime, and the link lacks -lcudadevrt.",
    scenarios: &["device-link/device-runtime-left-out"],
    fix: "Add -lcudadevrt to the host link.",
    sole_cause_of: &[Phase::Link.says(&[
        r"undefined <reference to|symbol:> __fatbinwrap_<\w*cuda_device_runtime>",
        "nvlink error : undefined reference to <__cudacdp|cuda(launchdevice|getparameterbuffer)>",
    ])],
    usual_cause_of: &[(UNDEFINED_FATBIN_WRAPPER, 2)],
    ..DEFAULT
};
