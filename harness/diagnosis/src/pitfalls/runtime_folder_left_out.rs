use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The linker is not told the folder of a CUDA library, or the library is not installed.",
    scenarios: &["host-link/runtime-folder-left-out"],
    fix: "Add the folder that has the library with -L or LIBRARY_PATH. It is the toolkit's lib64, or lib under conda. For -lcuda it is the `stubs` folder below that.",
    sole_cause_of: &[Phase::Link.says(&["cannot find -l<:?(lib)?(cu(da|blas|dnn|fft|rand|solver|sparse|libos|pti|tensor)|nv(rtc|jitlink|infer|tools|idia-ml)|nccl|npp)>"])],
    ..DEFAULT
};
