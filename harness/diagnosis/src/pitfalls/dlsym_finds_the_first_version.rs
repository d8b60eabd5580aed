use super::prelude::*;
use base::support::pattern;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A driver function fetched with dlsym under its documented name.",
    explanation: "That is the function's first version, from before CUDA 3.2, which refuses a modern context. cuda.h renames it with a macro, which dlsym and ctypes do not see.",
    when: "The program fetches driver functions with dlsym, by names with no _v2.",
    scenarios: &["driver-api/dlsym-finds-the-first-version"],
    fix: "Ask for the name that ends in _v2, or use cuGetProcAddress.",
    usual_cause_of: &[
        (Status("cudaErrorDeviceUninitialized"), 3),
        (Status("cudaErrorContextIsDestroyed"), 3),
    ],
    worst: Severity::Error,
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.fails_with("cudaErrorDeviceUninitialized") && FIRST_VERSION.is_match(&call.function)
}

// The functions that `cuda.h` renames to `_v2`, and whose first version needs a context of its time.
pattern!(
    FIRST_VERSION = r"^cu(Mem(Alloc(Pitch|Host)?|Free|GetInfo|GetAddressRange|HostGetDevicePointer|cpy([DHA]to[DHA]|[23]D)(Async)?|setD(2D)?\d+)|ModuleGetGlobal)$"
);
