use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The GPU is out of memory.",
    when: Some("`nvidia-smi` shows its memory nearly full, or a smaller job works."),
    fix: "Use a smaller model or batch, or stop what else is using the GPU.",
    is_link_problem: false,
    usual_cause_of: &[
        (Status("cudaErrorMemoryAllocation"), 1),
        (Status("CUBLAS_STATUS_ALLOC_FAILED"), 1),
        (Status("CUFFT_ALLOC_FAILED"), 1),
        (
            Phase::Run.says(&[
                "cudnn_status_alloc_failed",
                "cuda.memory.outofmemoryerror",
                "resource_exhausted: out of memory",
            ]),
            1,
        ),
        (Status("CUBLAS_STATUS_NOT_INITIALIZED"), 1),
        (Status("CUBLAS_STATUS_EXECUTION_FAILED"), 1),
        (LIBRARY_FAILS, 1),
    ],
    ..DEFAULT
};
