//! Mistakes that `check` cannot find in the files, but that a failing call gives away.

use std::collections::BTreeSet;
use std::path::Path;

use super::calls::{Api, Call};
use super::run::Run;
use crate::binary::{self, Contents, Image};
use crate::support::{files, pattern};

// The functions that `cuda.h` renames to `_v2`, and whose first version needs a context of its time.
pattern!(
    FIRST_VERSION = r"^cu(Mem(Alloc(Pitch|Host)?|Free|GetInfo|GetAddressRange|HostGetDevicePointer|cpy([DHA]to[DHA]|[23]D)(Async)?|setD(2D)?\d+)|ModuleGetGlobal)$"
);
pattern!(LOOKUP = r"^cu(da)?(Module|Library)Get(Function|Kernel)$");
pattern!(JIT_LINK = r"^(cuLink|nvJitLink)Complete$");

/// The cache of `cub::PtxVersion`, in `cub` itself and not in a namespace for each architecture.
const SHARED_CUB_CACHE: &[u8] = b"N3cub26GetPerDeviceAttributeCache";

#[derive(Debug)]
pub struct Pattern {
    /// The scenario that shows it happening.
    pub scenario: &'static str,
    /// Whether the call has hardly any other cause.
    pub is_certain: bool,
    pub inferred: &'static str,
    pub fix: &'static str,
}

type Test = fn(&Call, &Run) -> bool;

/// The first that fits is taken.
const PATTERNS: &[(Test, Pattern)] = &[
    (
        |call, _| call.fails_with(201) && FIRST_VERSION.is_match(&call.function),
        Pattern {
            scenario: "driver-api/dlsym-finds-the-first-version",
            is_certain: true,
            inferred: "That is the function's first version, from before CUDA 3.2, which refuses a modern context. cuda.h renames it with a macro, which dlsym and ctypes do not see.",
            fix: "Ask for the name that ends in _v2, or use cuGetProcAddress.",
        },
    ),
    (
        |call, _| call.is_empty_lookup(),
        Pattern {
            scenario: "driver-api/entry-point-at-too-old-a-version",
            is_certain: false,
            inferred: "The lookup reports success and gives a null pointer when the function is newer than the version asked for, or than the driver. The program crashed before it made another CUDA call.",
            fix: "Ask for a version that has the function, and test the pointer.",
        },
    ),
    (
        |call, run| lacks_kernel(call, |name| name.contains('<')) && run.has_loaded("libnvrtc"),
        Pattern {
            scenario: "driver-api/nvrtc-template-never-instantiated",
            is_certain: false,
            inferred: "The module has no such instance of the template. NVRTC sees no launch, so it instantiates only what it is told to.",
            fix: "Name the instance with nvrtcAddNameExpression, and look up what nvrtcGetLoweredName gives.",
        },
    ),
    (
        |call, _| lacks_kernel(call, |name| !name.contains('(')),
        Pattern {
            scenario: "driver-api/kernel-looked-up-by-its-source-name",
            is_certain: false,
            inferred: "The name is not mangled. A module lists a C++ kernel under its mangled name, and the driver compares strings.",
            fix: "Look up the name that `cuobjdump -symbols` shows, or declare the kernel extern \"C\".",
        },
    ),
    (
        |call, _| call.api == Api::JitLink && is_named(call.caller.as_deref(), "libcufft"),
        Pattern {
            scenario: "libraries/cufft-lto-callback-without-rdc",
            is_certain: false,
            inferred: "cuFFT could not link a plan's kernel, as happens when an LTO callback is not in its fatbin under the name given. Without -rdc=true nvcc discards a function that no kernel calls.",
            fix: "Compile the callback with -rdc=true, and give cufftXtSetJITCallback its name.",
        },
    ),
    (
        |call, _| call.api == Api::JitLink && call.function.starts_with("nvJitLinkAdd"),
        Pattern {
            scenario: "lto/intermediate-code-for-a-newer-gpu",
            is_certain: false,
            inferred: "nvJitLink refused an input, as it does with code for a newer architecture than its -arch, or from a newer toolkit than its own.",
            fix: "Compile the input for the oldest GPU that must run it, with a toolkit no newer than nvJitLink. nvJitLinkGetErrorLog says more.",
        },
    ),
    (
        |call, run| JIT_LINK.is_match(&call.function) && run.has_loaded("libnvrtc"),
        Pattern {
            scenario: "driver-api/nvrtc-drops-device-functions",
            is_certain: false,
            inferred: "A link at run time failed, as it does when a device function is undefined. Without -rdc=true NVRTC discards a function that no kernel in its source calls.",
            fix: "Give NVRTC -rdc=true. The linker's error log names what is undefined.",
        },
    ),
    (
        |call, _| call.is_refused_launch() && caller_is(call, has_one_cub_for_two_architectures),
        Pattern {
            scenario: "libraries/cub-architecture-namespace-disabled",
            is_certain: false,
            inferred: "That file has code for different architectures, and one copy of CUB's host code for all of it. CUB and Thrust then choose block sizes that their kernels were not built for.",
            fix: "Build every file that uses CUB or Thrust for the same architectures, or do not define CUB_DISABLE_NAMESPACE_MAGIC.",
        },
    ),
    (
        |call, _| call.fails_with(701) && caller_is(call, Image::is_device_linked),
        Pattern {
            scenario: "device-link/callee-over-register-budget",
            is_certain: false,
            inferred: "The kernel needs too many registers for a block of that size. In a device link, a kernel takes on the count of a function that it calls in another file.",
            fix: "Compile the functions that it calls with -maxrregcount, or launch smaller blocks.",
        },
    ),
    (
        |call, _| {
            let mut closed = call.after_closing.iter();
            (call.fails_with(1) && call.function.contains("Mem") || call.fails_with(700))
                && closed.any(|path| image_is(path, |it| !it.modules.is_empty()))
        },
        Pattern {
            scenario: "dynamic-loading/device-variable-after-dlclose",
            is_certain: false,
            inferred: "A library with device code had been closed. Its __device__ variables went with it, and their addresses are no longer valid.",
            fix: "Keep the library open, or link it with -z nodelete.",
        },
    ),
    (
        |call, _| call.fails_with(4),
        Pattern {
            scenario: "lifetime/static-handle-released-at-exit",
            is_certain: false,
            inferred: "The runtime had shut down. It does so before the destructor of any static object that was constructed before its first use.",
            fix: "Release CUDA's objects before main returns.",
        },
    ),
];

/// For a `libcuda.so.1` that was found and is no library.
pub const NO_LIBRARY: Pattern = Pattern {
    scenario: "mixed-versions/runtime-newer-than-driver",
    is_certain: true,
    inferred: "That file is not a library, and it comes first in the search for the driver. The runtime reports this as cudaErrorInsufficientDriver.",
    fix: "Remove the file. An empty one is left in a container image that was saved while it had a GPU.",
};

/// It may read the file that made the call.
pub fn of_call(call: &Call, run: &Run) -> Option<&'static Pattern> {
    let found = PATTERNS.iter().find(|(fits, _)| fits(call, run));
    found.map(|(_, pattern)| pattern)
}

fn is_named(path: Option<&str>, start: &str) -> bool {
    path.is_some_and(|it| files::name_of(Path::new(it)).starts_with(start))
}

/// `fits` is given the demangled name.
fn lacks_kernel(call: &Call, fits: fn(&str) -> bool) -> bool {
    call.fails_with(500)
        && LOOKUP.is_match(&call.function)
        && call.symbol.as_deref().is_some_and(fits)
}

fn image_is(path: &Path, test: fn(&Image) -> bool) -> bool {
    matches!(binary::read(path), Ok(Contents::Image(image)) if test(&image))
}

fn caller_is(call: &Call, test: fn(&Image) -> bool) -> bool {
    (call.caller.iter()).any(|path| image_is(Path::new(path), test))
}

fn has_one_cub_for_two_architectures(image: &Image) -> bool {
    let codes = image.modules.iter().filter_map(|it| it.code().ok()?);
    let codes = codes.filter(|it| it.kernels().next().is_some());
    image.mentions(SHARED_CUB_CACHE)
        && BTreeSet::from_iter(codes.filter_map(|it| it.virtual_arch)).len() > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_names_a_scenario_of_the_catalogue() {
        let all = PATTERNS.iter().map(|(_, it)| it).chain([&NO_LIBRARY]);
        for Pattern { scenario, .. } in all {
            let file = format!("{}/scenarios/{scenario}.yaml", env!("CARGO_MANIFEST_DIR"));
            assert!(Path::new(&file).is_file(), "{scenario}");
        }
    }
}
