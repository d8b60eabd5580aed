use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The source needs a newer or an older CUDA than this one.",
    when: "The name is not in this toolkit's headers.",
    fix: "Build with a toolkit that the project supports, or take a version of the project that supports yours.",
    usual_cause_of: &[(FEATURE_NEEDS_TARGET, 2), (UNDECLARED_CUDA_NAME, 1)],
    ..DEFAULT
};
