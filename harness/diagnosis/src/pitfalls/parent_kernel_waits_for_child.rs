use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel calls cudaDeviceSynchronize to wait for the kernel that it launched.",
    scenarios: &["device-link/parent-kernel-waits-for-child"],
    fix: "Move the rest of the parent into a kernel launched on cudaStreamTailLaunch.",
    sole_cause_of: &[Phase::Compile.says(&[
        "calling a __host__ function(cudadevicesynchronize)",
        "identifier cudadevicesynchronize is undefined in device code",
    ])],
    ..DEFAULT
};
