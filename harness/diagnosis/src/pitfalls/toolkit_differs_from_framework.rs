use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "nvcc, or a package, is of another CUDA version than the framework was built with.",
    when: "`nvcc --version` differs from `torch.version.cuda`.",
    fix: "Point CUDA_HOME at a toolkit of the framework's version, or install all the packages for one CUDA version.",
    sole_cause_of: &[Phase::Compile.says(&[
        "mismatches the version that was used to compile",
        "were compiled with different cuda",
        r"does not match the version torch was compiled with <[\d.]+>, unable",
    ])],
    ..DEFAULT
};
