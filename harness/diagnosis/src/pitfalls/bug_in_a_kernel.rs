use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel has a bug, or was given bad data, such as an index out of range.",
    when: "It depends on the input.",
    fix: "Find the kernel with CUDA_LAUNCH_BLOCKING=1, and the access with compute-sanitizer.",
    is_link_problem: false,
    sole_cause_of: &[
        Status("cudaErrorAssert"),
        Status("cudaErrorMisalignedAddress"),
        Status("cudaErrorInvalidAddressSpace"),
    ],
    usual_cause_of: &[
        (Status("cudaErrorIllegalAddress"), 1),
        (Status("cudaErrorLaunchFailure"), 1),
        (Status("cudaErrorIllegalInstruction"), 2),
        (Status("cudaErrorInvalidPc"), 2),
        (Status("CUBLAS_STATUS_NOT_INITIALIZED"), 5),
        (Status("CUBLAS_STATUS_EXECUTION_FAILED"), 5),
        (LIBRARY_FAILS, 5),
    ],
    ..DEFAULT
};
