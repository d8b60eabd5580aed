use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device variable template whose alignment is ignored.",
    explanation: "Up to CUDA 13.0, nvcc drops `__align__` and `alignas` from a variable template in any memory space.",
    scenarios: &["toolchain/variable-template-alignment-lost"],
    fix: "Put the alignment on the variable's type, or use CUDA 13.1 or later.",
    can_give: &[Wrong, Fault],
    ..DEFAULT
};
