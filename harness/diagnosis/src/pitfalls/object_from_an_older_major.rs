use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An object compiled against CUDA 12, linked with the CUDA 13 runtime.",
    when: "An object or a library was compiled with another major version of CUDA than the one linked.",
    scenarios: &["mixed-versions/object-from-an-older-major"],
    fix: "Recompile everything when the major version changes.",
    usual_cause_of: &[
        (UNDEFINED_DEVICE_PROPERTIES, 1),
        (UNDEFINED_RUNTIME_FUNCTION, 2),
    ],
    ..DEFAULT
};
