use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The framework does not know the architecture that the build names or detects.",
    fix: "Upgrade the framework, or set TORCH_CUDA_ARCH_LIST to architectures that it knows.",
    sole_cause_of: &[
        Phase::Compile.says(&["unknown cuda arch (", "unknown cuda architecture name"])
    ],
    ..DEFAULT
};
