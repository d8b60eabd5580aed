use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel calls a device function that lives in a shared library.",
    when: "The definition is in a shared library.",
    scenarios: &["device-link/device-function-in-shared-library"],
    fix: "Ship device functions in a static library.",
    usual_cause_of: &[(UNDEFINED_ON_DEVICE, 3)],
    ..DEFAULT
};
