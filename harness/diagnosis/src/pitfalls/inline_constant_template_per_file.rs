use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An `inline const` device variable template with an address of its own in each file.",
    explanation: "Before CUDA 12.6, nvcc gives it internal linkage, although it is inline.",
    scenarios: &["device-link/inline-constant-template-per-file"],
    fix: "Leave out the const, or use CUDA 12.6 or later.",
    can_give: &[Wrong],
    ..DEFAULT
};
