use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: r#"A function in a .cu file called from C, without extern "C"."#,
    when: "`nm` shows the name mangled on one side and plain on the other.",
    scenarios: &["host-link/launcher-without-c-linkage"],
    fix: r#"Define the function as extern "C"."#,
    usual_cause_of: &[(UNDEFINED_REFERENCE, 2)],
    ..DEFAULT
};
