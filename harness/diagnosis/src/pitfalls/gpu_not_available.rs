use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The process may not use a GPU, or the driver is in a bad state.",
    when: "CUDA_VISIBLE_DEVICES hides the GPU, or every CUDA program fails here.",
    fix: "Look at CUDA_VISIBLE_DEVICES, `nvidia-smi` and `dmesg`.",
    is_link_problem: false,
    sole_cause_of: &[
        Status("cudaErrorDevicesUnavailable"),
        Status("cudaErrorInvalidDevice"),
        Status("cudaErrorSystemNotReady"),
        Status("cudaErrorECCUncorrectable"),
    ],
    usual_cause_of: &[
        (Status("cudaErrorNoDevice"), 1),
        (Status("cudaErrorUnknown"), 1),
        (NO_GPU, 1),
        (Status("cudaErrorInitializationError"), 2),
    ],
    ..DEFAULT
};
