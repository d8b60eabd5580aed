use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A `__constant__` pointer to a `__constant__` variable, with link-time optimisation.",
    explanation: "The optimiser turns a read through such a pointer into a read of a fixed address, which ptxas refuses: Immediate addresses allowed only for .local state space.",
    scenarios: &["lto/constant-points-to-constant"],
    fix: "Declare the pointer __device__, or link without -dlto.",
    sole_cause_of: &[Phase::Link.says(&["immediate addresses allowed only"])],
    ..DEFAULT
};
