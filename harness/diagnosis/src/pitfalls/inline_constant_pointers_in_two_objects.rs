use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An inline `__constant__` table of pointers in two objects, on which nvlink fails.",
    explanation: "When it removes unused code, nvlink up to CUDA 13.4 shrinks the constant section and keeps a relocation of the copy that it dropped. It ends with an internal error: relocation is past end of offset.",
    scenarios: &["device-link/inline-constant-pointers-in-two-objects"],
    fix: "Define the table in one file, or device-link with -Xnvlink --ignore-host-info.",
    sole_cause_of: &[Phase::Link.says(&["relocation is past end of offset"])],
    ..DEFAULT
};
