use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "glibc's headers are newer than the toolkit supports.",
    when: "The errors are in bits/mathcalls.h or bits/floatn.h.",
    fix: "Use a newer toolkit, or build in a container of a distribution that this one supports.",
    sole_cause_of: &[Phase::Compile.says(&["exception specification is incompatible with that of previous function <cospi|sinpi|rsqrt>"])],
    usual_cause_of: &[(ERROR_IN_SYSTEM_HEADER, 2)],
    ..DEFAULT
};
