use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An extern device variable without relocatable device code.",
    scenarios: &["device-link/extern-variable-without-rdc"],
    fix: "Compile with -rdc=true, so that extern means what it says.",
    usual_cause_of: &[(
        Phase::Compile
            .says(&["is treated as a static definition"])
            .as_a_warning(),
        1,
    )],
    found_as: Some(PitfallId::VariablePerFile),
    ..DEFAULT
};
