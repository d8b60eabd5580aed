use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An extern device variable without relocatable device code.",
    scenarios: &["device-link/extern-variable-without-rdc"],
    fix: "Compile with -rdc=true, so that extern means what it says.",
    sole_cause_of: &[Phase::Compile
        .says(&["is treated as a static definition"])
        .as_a_warning()],
    found_as: Some(VariablePerFile),
    ..DEFAULT
};
