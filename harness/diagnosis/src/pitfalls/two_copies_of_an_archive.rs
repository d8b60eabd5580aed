use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Two copies of one device archive on the link line.",
    when: "The two files named are copies of one object or archive.",
    scenarios: &["device-link/two-copies-of-an-archive"],
    fix: "Make every dependent name the same file, which may then be repeated.",
    usual_cause_of: &[(DEFINED_TWICE_ON_DEVICE, 2), (DEFINED_TWICE, 2)],
    ..DEFAULT
};
