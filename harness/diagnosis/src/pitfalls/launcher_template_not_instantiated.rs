use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A launcher template in a .cu file, called from C++ with a type it was not instantiated for.",
    when: "The symbol is a template, defined in a .cu file and used with a new type elsewhere.",
    scenarios: &["host-link/launcher-template-not-instantiated"],
    fix: "Instantiate the launcher in the .cu file for every type that C++ files pass.",
    usual_cause_of: &[(UNDEFINED_TEMPLATE, 1)],
    ..DEFAULT
};
