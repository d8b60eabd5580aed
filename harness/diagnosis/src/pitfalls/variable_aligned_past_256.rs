use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A `__device__` variable that asks for an alignment above 256.",
    explanation: "The cubin has the alignment, and the driver places a module's global variables only at a multiple of 256.",
    scenarios: &["toolchain/variable-aligned-past-256"],
    fix: "Make the variable larger, and round its address up.",
    can_give: &[Wrong, Fault],
    ..DEFAULT
};
