use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Device LTO in a toolkit whose libnvvm has been moved.",
    scenarios: &["lto/back-end-not-found"],
    fix: "Keep libnvvm in the toolkit's nvvm folder, where nvlink is told to look.",
    sole_cause_of: &[Phase::Link.says(&["elflink linker library load error"])],
    ..DEFAULT
};
