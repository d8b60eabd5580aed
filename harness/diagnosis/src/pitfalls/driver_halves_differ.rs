use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The driver's library is of another version than its kernel module.",
    when: Some(
        "/proc/driver/nvidia/version differs from the version in the name of the libcuda.so that is loaded.",
    ),
    fix: "Take any `compat` folder, or other copy of libcuda, off the loader's path. After a driver update, reboot.",
    usual_cause_of: &[
        (Status("cudaErrorSystemDriverMismatch"), 1),
        (Status("cudaErrorCompatNotSupportedOnDevice"), 1),
        (
            Phase::Run.says(&[
                "driver/library version mismatch",
                "does not match dso version",
            ]),
            1,
        ),
        (Status("cudaErrorNoDevice"), 3),
        (Status("cudaErrorUnknown"), 3),
        (NO_GPU, 3),
        (Status("cudaErrorInitializationError"), 3),
    ],
    ..DEFAULT
};
