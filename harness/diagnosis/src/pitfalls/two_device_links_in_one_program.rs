use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Two components each device-link a common object, and meet in one program.",
    scenarios: &["device-link/two-device-links-in-one-program"],
    fix: "Leave the components unresolved, and device-link once for the whole program.",
    sole_cause_of: &[
        Phase::Link.says(&[r"multiple definition of <(\S+ \S+ )?>__cudaregisterlinkedbinary"])
    ],
    found_as: Some(DuplicateRegistration),
    ..DEFAULT
};
