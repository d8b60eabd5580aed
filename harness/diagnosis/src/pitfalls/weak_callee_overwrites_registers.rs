use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device function that overrides a weak one, and overwrites its caller's registers.",
    explanation: "Before CUDA 13.0, ptxas trusts a weak function's body to tell which registers survive a call to it from the same file. The function that replaces it at the device link may use others.",
    scenarios: &["device-link/weak-callee-overwrites-registers"],
    fix: "Define the weak function in a file that does not call it, or use CUDA 13.0 or later.",
    can_give: &[Wrong],
    ..DEFAULT
};
