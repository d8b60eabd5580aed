use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device function called from another file without relocatable device code.",
    when: "The file that defines it is compiled without -rdc=true, or is not in the link.",
    scenarios: &["device-link/cross-file-call-without-rdc"],
    fix: "Compile the caller and the callee with -rdc=true.",
    sole_cause_of: &[Phase::Compile.says(&["unresolved extern function"])],
    usual_cause_of: &[(UNDEFINED_ON_DEVICE, 1)],
    ..DEFAULT
};
