//! Finds the CUDA error in a line that a program printed in its own words.

use std::sync::LazyLock;

use base::model::{ErrorCode, Outcome};
use base::support::{join, pattern, without_colour};

const ENUM_NAME: &str = r"cudaError[A-Z][[:word:]]*|(?:CU|NV)[A-Z]+_[A-Z0-9_]+";
const ASSERTION: &str = r"block: \[[0-9,]+\], thread: \[[0-9,]+\] Assertion";

pattern!(NAMED = &format!(r"(?i)\b({ENUM_NAME})\b(=?)"));
// Of a library that the table lacks, or newer than the table.
pattern!(UNLISTED = r"^(cudaError[A-Z][[:word:]]*|(CUDA_ERROR|CU[A-Z]+_STATUS)_[A-Z0-9_]+)$");
pattern!(
    NUMBERED = r"(?:(?i:\bcuda ?(runtime |driver )?(?:api )?error(?:_t)?)|\b(cu(?:da)?)[A-Z]\w+(?:\(.*\))? (?:failed(?: with)?(?: error)?|returned error))(?i: code| number)?[ :=(#]{1,3}([0-9]{1,4})(?:$|[^\w.%/]|\.$|\. )"
);
pattern!(
    LIBRARY_NUMBERED = r"(?i)\b(cufft|cublas|curand|nvrtc|nvjitlink)\b[^/]{0,40}\b(?:error|status|code)[ :=(#]{1,3}([0-9]{1,3})\b"
);
pattern!(DEVICE_ASSERTION = ASSERTION);
pattern!(ABOUT_CUDA = r"(?i:cuda|gpu(?:$|[^.])|thrust|kernel launch|\.cuh?\b)|\bcu[A-Z]");
// Matches every line in which `error_in` could find an error, and is quick on gigabytes.
pattern!(
    pub CANDIDATE = &format!(
        "{ASSERTION}|(?i-u:{ENUM_NAME}|cufft|cublas|curand|nvrtc|nvjitlink|cuda ?(runtime |driver )?(api )?error|failed|returned error|\x1b|{})",
        join(
            MESSAGES.iter().map(|(message, _)| regex::escape(message)),
            "|"
        )
    )
);

/// In lower case, from the longest down, since one can contain another. Among equals the runtime's
/// is first.
static MESSAGES: LazyLock<Vec<(String, &ErrorCode)>> = LazyLock::new(|| {
    let of = |code: &'static ErrorCode| {
        code.messages
            .iter()
            .map(move |it| (it.trim_end_matches('.').to_lowercase(), code))
    };
    let mut all = Vec::from_iter(ErrorCode::all().iter().flat_map(of));
    all.sort_by_key(|(message, _)| std::cmp::Reverse(message.len()));
    all
});

/// Messages that any program might print. They count only on a line that speaks of CUDA.
const EVERYDAY_MESSAGES: [&str; 13] = [
    "misaligned address",
    "invalid argument",
    "out of memory",
    "initialization error",
    "file not found",
    "unknown error",
    "operation not permitted",
    "operation not supported",
    "device not ready",
    "feature not yet implemented",
    "integrity checks failed",
    "wait operation timed out",
    "resource already acquired",
];

/// By its name, its message or its number.
pub fn error_in(line: &str) -> Option<Outcome> {
    if !CANDIDATE.is_match(line) {
        return None;
    }
    let line = without_colour(line);
    let asserted =
        || ErrorCode::named("cudaErrorAssert").filter(|_| DEVICE_ASSERTION.is_match(&line));
    let coded = || {
        described(&line)
            .or_else(|| numbered(&line))
            .or_else(|| numbered_by_library(&line))
            .or_else(asserted)
    };
    named(&line).or_else(|| coded().map(ErrorCode::outcome))
}

fn named(line: &str) -> Option<Outcome> {
    NAMED.captures_iter(line).find_map(|found| {
        let (name, is_variable) = (&found[1], !found[2].is_empty());
        let unlisted = UNLISTED.is_match(name) && !name.ends_with("SUCCESS") && !is_variable;
        let listed = ErrorCode::all()
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name));
        (listed.map(ErrorCode::outcome))
            .or_else(|| unlisted.then(|| Outcome::Cuda(name.to_owned())))
    })
}

fn described(line: &str) -> Option<&'static ErrorCode> {
    let (lower, about_cuda) = (line.to_lowercase(), ABOUT_CUDA.is_match(line));
    // With a capital, an everyday message is likely to be the C library's.
    let counts = |message: &str| {
        let is_in_one_case = line.contains(message) || line.contains(&message.to_uppercase());
        !EVERYDAY_MESSAGES.contains(&message)
            || about_cuda && (is_in_one_case || lower.contains("cuda error"))
    };
    let (_, code) = MESSAGES
        .iter()
        .find(|(message, _)| lower.contains(message) && counts(message))?;
    let drivers = ErrorCode::all().iter().rfind(|it| it.is_like(code));
    drivers
        .filter(|_| lower.contains("driver api"))
        .or(Some(code))
}

fn numbered(line: &str) -> Option<&'static ErrorCode> {
    let found = NUMBERED.captures(line)?;
    let api = found
        .get(1)
        .or(found.get(2))
        .map(|it| it.as_str().to_lowercase());
    let is_driver = matches!(api.as_deref(), Some("driver " | "cu"));
    ErrorCode::numbered(
        if is_driver {
            "cudaError_enum"
        } else {
            "cudaError"
        },
        found[3].parse().ok()?,
    )
}

/// The error of a line such as `cuFFT error 6`.
fn numbered_by_library(line: &str) -> Option<&'static ErrorCode> {
    let found = LIBRARY_NUMBERED.captures(line)?;
    let (library, number) = (found[1].to_lowercase(), found[2].parse::<i64>().ok()?);
    let mut codes = ErrorCode::all().iter();
    codes.find(|code| code.number() == number && code.library() == library)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_error_is_found_however_it_is_put() {
        for (line, want) in [
            (
                "\x1b[1;31mCUDA_ERROR_NOT_FOUND\x1b[0m",
                "CUDA_ERROR_NOT_FOUND",
            ),
            (
                "invalid \x1b[31mdevice\x1b[0m symbol",
                "cudaErrorInvalidSymbol",
            ),
            (
                "CUDA Error: Invalid Device Function",
                "cudaErrorInvalidDeviceFunction",
            ),
            ("CUDA error: Out of memory", "cudaErrorMemoryAllocation"),
            (
                "kernel launch failed: invalid argument",
                "cudaErrorInvalidValue",
            ),
            ("CUDA error 700 at a.cu:12", "cudaErrorIllegalAddress"),
            (
                "cudaMemcpy(a, b, 4) failed with error code 700.",
                "cudaErrorIllegalAddress",
            ),
            ("cuModuleLoad failed: 200", "CUDA_ERROR_INVALID_IMAGE"),
            (
                "Driver API error = 0500 \"named symbol not found\"",
                "CUDA_ERROR_NOT_FOUND",
            ),
            (
                "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
                "CUDNN_STATUS_EXECUTION_FAILED",
            ),
            (
                "CUSPARSE_STATUS_ARCH_MISMATCH",
                "CUSPARSE_STATUS_ARCH_MISMATCH",
            ),
            (
                "no kernel image is available, falling back",
                "cudaErrorNoKernelImageForDevice",
            ),
            ("cuFFT: error 6", "CUFFT_EXEC_FAILED"),
            (
                "CUDA_ERROR_NOT_FOUND: named symbol not found",
                "CUDA_ERROR_NOT_FOUND",
            ),
            ("named symbol not found", "cudaErrorSymbolNotFound"),
            ("got cudaErrorSomethingNew", "cudaErrorSomethingNew"),
            (
                "a.cu:3: void k(): block: [0,0,0], thread: [1,0,0] Assertion `x` failed.",
                "cudaErrorAssert",
            ),
        ] {
            assert_eq!(error_in(line), Some(want.parse().unwrap()), "{line}");
        }
    }

    #[test]
    fn what_only_looks_like_an_error_is_none() {
        for line in [
            "CUDA error 0",
            "CUDA error: 1.5e-7",
            "CUDA errors: 3",
            "CUDA tests failed: 2",
            "cudaError_t status",
            "CUDNN_STATUS_SUCCESS",
            "CUDA_ERROR_LOG=1 CUDA_VISIBLE_DEVICES=0",
            "gpu.cfg: file not found",
            "open /dev/gpu0: Invalid argument",
            "make: *** [cuda.o] Error 1",
            "[TensorRT] ERROR: INVALID_ARGUMENT: Cannot find binding of given name",
            "XlaRuntimeError: INVALID_ARGUMENT: CUDA array has the wrong shape",
            "[TRT] [E] 1: Error Code 1: Cuda Runtime (see above)",
            "OSError: [Errno 22] Invalid argument: '/usr/local/cuda/x'",
            "cc1plus: out of memory allocating 65536 bytes",
            "Illegal instruction (core dumped)",
        ] {
            assert_eq!(error_in(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn what_is_found_can_be_stored(line in "(cudaError|CUDA_ERROR_|CUX_STATUS_|CUDA error )[A-Za-z0-9_é ]{0,9}") {
            if let Some(error) = error_in(&line) {
                prop_assert_eq!(error.name().parse().ok(), Some(error));
            }
        }
    }
}
