use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The installed package is a build without CUDA.",
    when: "`torch.version.cuda` is None, or the package was built where it found no toolkit.",
    fix: "Install its CUDA build, or rebuild it with the toolkit on PATH.",
    sole_cause_of: &[
        Phase::Load.says(&[
            "torch not compiled with cuda enabled",
            "not compiled with <gpu|cuda> support",
        ]),
        Phase::Load
            .says(&["a cuda-enabled jaxlib is not installed"])
            .as_a_warning(),
    ],
    usual_cause_of: &[(NO_TORCH_CUDA, 1)],
    ..DEFAULT
};
