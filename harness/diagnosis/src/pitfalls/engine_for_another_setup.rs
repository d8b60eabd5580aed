use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The TensorRT engine was built with another TensorRT version, or for another GPU.",
    fix: "Build the engine again, with the TensorRT and on the GPU that will run it.",
    sole_cause_of: &[Phase::Load.says(&[
        "the engine plan file is <not compatible|generated on an incompatible device>",
        "<serialization.*>version tag does not match",
    ])],
    ..DEFAULT
};
