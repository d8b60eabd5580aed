use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An extension was built against another version or build of its framework.",
    when: "It is a prebuilt extension, or its framework was upgraded after it was built.",
    scenarios: &["dynamic-loading/extension-for-another-framework-version"],
    fix: "Install the extension's build for exactly this version of the framework and of CUDA, or rebuild it here: `pip install --force-reinstall --no-deps --no-build-isolation --no-cache-dir --no-binary NAME NAME`.",
    sole_cause_of: &[
        Phase::Load.says(&["libtorch_cuda_<cu|cpp>.so: cannot open shared object"]),
        Phase::Load.says(&["undefined symbol: _zn<k?(2at|3c10|5torch|6caffe2|10tensorflow|3tsl)>"]),
        Phase::Load.says(&[
            r"operator torchvision::<\w+> does not exist",
            "couldnt load custom c++ ops",
        ]),
        Phase::Load
            .says(&["xformers cant load c++/cuda extensions"])
            .as_a_warning(),
    ],
    usual_cause_of: &[(UNBOUND_TORCH_STRING, 1), (UNBOUND_SYMBOL, 1)],
    found_as: Some(UndefinedSymbol),
    ..DEFAULT
};
