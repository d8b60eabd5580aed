use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The build mixes the programs or headers of two toolkits.",
    when: Some("`which -a nvcc ptxas` lists more than one toolkit."),
    fix: "Put one toolkit first on PATH, point CUDA_HOME at it, and build in an empty folder.",
    usual_cause_of: &[
        (
            Phase::Compile.says(&[
                "cuda compiler and cuda toolkit headers are incompatible",
                "<ptxas.*>unsupported .version",
            ]),
            1,
        ),
        (CMAKE_FINDS_NO_TOOLKIT, 2),
        (UNDECLARED_CUDA_NAME, 2),
    ],
    ..DEFAULT
};
