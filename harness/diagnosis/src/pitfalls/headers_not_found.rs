use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The headers of a CUDA library are not installed, or not on the include path.",
    fix: "Install the library's development package, and add its include folder with -I or CPATH.",
    sole_cause_of: &[Phase::Compile.says(&[r"<\b(cuda\w*|cu(blas|dnn|fft|rand|solver|sparse)\w*|nccl|nvrtc|nvinfer\w*)>.h: no such file", r"<\b(cuda\w*|cu(blas|dnn|fft|rand|solver|sparse)\w*|nccl|nvrtc|nvinfer\w*)>.h file not found", r"cannot open source file <cuda\w*\.h>"])],
    ..DEFAULT
};
