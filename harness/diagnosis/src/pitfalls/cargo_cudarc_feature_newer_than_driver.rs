use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "cudarc's CUDA version feature is newer than the driver.",
    when: "It is a Rust program, and cudarc's `cuda-*` feature is newer than the driver.",
    scenarios: &["build-systems/cargo-cudarc-feature-newer-than-driver"],
    fix: "Choose the feature for the oldest driver that the program must run on.",
    usual_cause_of: &[(UNBOUND_DRIVER_FUNCTION, 3)],
    ..DEFAULT
};
