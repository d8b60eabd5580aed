//! The error texts that have several usual causes. One with a single cause is in its record.

use super::{Phase, Sign};

pub const ARCHITECTURE_101: Sign =
    Phase::Compile.says(&["unsupported gpu architecture <(compute|sm)_101>"]);
pub const UNSUPPORTED_ARCHITECTURE: Sign = Phase::Compile.says(&[
    "unsupported gpu architecture",
    r"value <\S*> is not defined for option gpu-",
]);
pub const INSTRUCTION_NOT_ON_TARGET: Sign =
    Phase::Compile.says(&[r"not supported on .target <sm_(90|1\d\d)\b>"]);
pub const FEATURE_NEEDS_TARGET: Sign = Phase::Compile.says(&[
    "requires .target sm_",
    r"identifier <__(h[a-z0-9_]+|dp[24]a|ldg|shfl\w*|nanosleep)> is undefined",
    "no instance of overloaded function atomicadd",
]);
pub const ERROR_IN_SYSTEM_HEADER: Sign = Phase::Compile.says(&[
    r"identifier <_float\d+x?|__builtin_\w+> is undefined",
    r"/include/c++/<\S+\(\d+\)>: error",
]);
pub const CMAKE_FINDS_NO_TOOLKIT: Sign = Phase::Compile
    .says(&[
        r"could not find cuda<(toolkit)?\b>",
        "cuda toolkit not found",
    ])
    .vaguely();
pub const COMPILER_PROBE_FAILS: Sign = Phase::Compile
    .says(&[
        "the cuda compiler identification is unknown",
        "compiling the cuda compiler identification source file",
        "failed to detect a default cuda architecture",
        "cmake_cuda_architectures must be non-empty",
        "failed checking for nvcc",
    ])
    .vaguely();
pub const UNDECLARED_CUDA_NAME: Sign = Phase::Compile.says(&[
    r"identifier <cu(da|blas|dnn|fft|sparse|solver|_)\w+> is undefined<$>",
    r"<\bcu(da|blas|dnn|fft|sparse|solver|_)\w+> was not declared in this scope",
    "<cudadeviceprop.*>has no member",
    "texture is not a template",
]);
pub const UNDEFINED_FATBIN_WRAPPER: Sign =
    Phase::Link.says(&["undefined <reference to|symbol:> __fatbinwrap_"]);
pub const UNDEFINED_ON_DEVICE: Sign = Phase::Link.says(&[
    "nvlink error : undefined reference to",
    r"undefined reference to _z<\w+( in |$)>",
]);
pub const DEFINED_TWICE_ON_DEVICE: Sign =
    Phase::Link.says(&["nvlink error : multiple definition of"]);
pub const UNDEFINED_VERSION_OF_CUDA: Sign =
    Phase::Link.says(&[r"undefined reference to <\w+>@<@?lib(cu|nv)>"]);
pub const UNDEFINED_DEVICE_PROPERTIES: Sign =
    Phase::Link.says(&["undefined reference to cudagetdeviceproperties_v2"]);
pub const UNDEFINED_RUNTIME_FUNCTION: Sign = Phase::Link
    .says(&[r"undefined reference to <(__)?>cuda<[a-z]\w*(\s|$)>"])
    .vaguely();
pub const UNDEFINED_LIBRARY_FUNCTION: Sign = Phase::Link.says(&[
    "undefined reference to <cu(blas|dnn|fft|rand|solver|sparse)|nv(rtc|ml|jitlink|tx)|nccl>",
]);
pub const UNDEFINED_VERSION_OF_SYSTEM: Sign =
    Phase::Link.says(&["undefined reference to <.*>@<@?(glibcxx|cxxabi|glibc)_>"]);
pub const UNDEFINED_WITH_STRING: Sign = Phase::Link
    .says(&["undefined reference to <.*(__cxx11|abi:cxx11|std::string)>"])
    .vaguely();
pub const HIDDEN_SYMBOL: Sign = Phase::Link.says(&[r"hidden symbol _z<\S+> isnt defined"]);
pub const UNDEFINED_TEMPLATE: Sign = Phase::Link
    .says(&[r"undefined reference to <\S+ [\w:]+\x3c>"])
    .vaguely();
pub const UNDEFINED_REFERENCE: Sign = Phase::Link.says(&["undefined reference"]).vaguely();
pub const DEFINED_TWICE: Sign = Phase::Link.says(&["multiple definition of"]).vaguely();
pub const NO_TORCH_CUDA: Sign =
    Phase::Load.says(&[r"<\blib(torch|c10)_cuda>.so: cannot open shared object"]);
pub const NO_SHARED_OBJECT: Sign = Phase::Load
    .says(&["cannot open shared object file"])
    .vaguely();
pub const UNBOUND_TORCH_STRING: Sign =
    Phase::Load.says(&[r"undefined symbol: _zn<k?(2at|3c10|5torch)\w*(ss\b|cxx11)>"]);
pub const UNBOUND_DRIVER_FUNCTION: Sign = Phase::Load.says(&["undefined symbol: cu<init|ctx|mem|module|device|launch|get|stream|event|func|link|tensormap|graph|library|kernel|logs|green>"]);
pub const UNBOUND_LIBRARY_FUNCTION: Sign = Phase::Load.says(&[
    "undefined symbol: <_*(cu(da|blas|dnn|fft|rand|solver|sparse|pti)|nv(rtc|ml|jitlink)|nccl)>",
]);
pub const UNBOUND_SYMBOL: Sign = Phase::Load.says(&["undefined symbol"]).vaguely();
pub const NO_TENSORRT_PLUGIN: Sign = Phase::Load.says(&[
    "getplugincreator could not find plugin",
    "iplugincreator not found in plugin registry",
    r"cannot find plugin: <\w+>, version",
    "plugin not found, are the plugin name, version, and namespace correct",
]);
pub const NO_GPU: Sign = Phase::Run
    .says(&["no cuda gpus are available", "cuda unknown error"])
    .vaguely();
pub const LIBRARY_FAILS: Sign = Phase::Run
    .says(&[
        "cudnn_status_<not_initialized|internal_error|execution_failed|sublibrary>",
        "dnn library initialization failed",
        "cusolver internal error",
        "dnn != nullptr",
    ])
    .vaguely();
