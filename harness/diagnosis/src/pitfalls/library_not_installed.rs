use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The library is not installed, or only another version of it is.",
    when: "No file on the machine has that exact name.",
    fix: "Install the package that has it, or rebuild against the version that you have.",
    usual_cause_of: &[(NO_SHARED_OBJECT, 2)],
    ..DEFAULT
};
