use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A function, kernel or variable is defined in a header that two files include.",
    when: "The two files named both include the definition.",
    scenarios: &["visibility/variable-defined-in-header"],
    fix: "Make a table that is never written const, which gives it internal linkage.",
    usual_cause_of: &[(DEFINED_TWICE_ON_DEVICE, 1), (DEFINED_TWICE, 1)],
    ..DEFAULT
};
