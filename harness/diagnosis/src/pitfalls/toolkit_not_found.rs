use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The CUDA toolkit is not installed, or not where the build or the framework looks.",
    when: "`nvcc --version` fails in the same shell, or names another toolkit than you meant.",
    fix: "Install the toolkit, add its bin folder to PATH, and set CUDA_HOME (CUDACXX for CMake). A driver or a runtime package has no nvcc.",
    sole_cause_of: &[Phase::Compile.says(&[
        "nvcc: <(command )?not found|no such file>",
        r"no such file or directory: <\S*>nvcc",
        "cuda_home environment variable is not set",
        "no cmake_cuda_compiler could be found",
        "could not find nvcc",
        "failed to find nvcc",
        "cuda_toolkit_root_dir not found",
        "libdevice not found",
        "cant find libdevice directory",
        "couldnt <find a suitable version of|invoke> ptxas",
    ])],
    usual_cause_of: &[(CMAKE_FINDS_NO_TOOLKIT, 1), (COMPILER_PROBE_FAILS, 1)],
    ..DEFAULT
};
