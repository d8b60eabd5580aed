use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Two `extern __shared__` arrays of one kernel that do not start at the same address.",
    explanation: "In a whole program, ptxas rounds each array's start up to its own alignment, so two with different alignments no longer alias.",
    scenarios: &["toolchain/dynamic-shared-arrays-start-apart"],
    fix: "Give every extern __shared__ array the same alignment.",
    can_give: &[Wrong],
    ..DEFAULT
};
