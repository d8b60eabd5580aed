use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The driver's library is of another version than its kernel module.",
    when: "/proc/driver/nvidia/version differs from the version in the name of the libcuda.so that is loaded.",
    fix: "Take any `compat` folder, or other copy of libcuda, off the loader's path. After a driver update, reboot.",
    sole_cause_of: &[
        Status("cudaErrorSystemDriverMismatch"),
        Status("cudaErrorCompatNotSupportedOnDevice"),
        Phase::Run.says(&[
            "driver/library version mismatch",
            "does not match dso version",
        ]),
    ],
    usual_cause_of: &[
        (Status("cudaErrorNoDevice"), 3),
        (Status("cudaErrorUnknown"), 3),
        (NO_GPU, 3),
        (Status("cudaErrorInitializationError"), 3),
    ],
    ..DEFAULT
};
