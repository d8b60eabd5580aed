use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The GPU is out of memory.",
    when: "`nvidia-smi` shows its memory nearly full, or a smaller job works.",
    fix: "Use a smaller model or batch, or stop what else is using the GPU.",
    is_link_problem: false,
    sole_cause_of: &[
        Status("cudaErrorMemoryAllocation"),
        Status("CUBLAS_STATUS_ALLOC_FAILED"),
        Status("CUFFT_ALLOC_FAILED"),
        Phase::Run.says(&[
            "cudnn_status_alloc_failed",
            "cuda.memory.outofmemoryerror",
            "resource_exhausted: out of memory",
        ]),
    ],
    usual_cause_of: &[
        (Status("CUBLAS_STATUS_NOT_INITIALIZED"), 1),
        (Status("CUBLAS_STATUS_EXECUTION_FAILED"), 1),
        (LIBRARY_FAILS, 1),
    ],
    ..DEFAULT
};
