//! The CUDA errors that a text gives, by name, by message or by number.

use super::log::{Line, Lines, fold};
use super::words;
use crate::model::ErrorCode;
use crate::support::pattern;

/// Messages that the system and other libraries give too.
const EVERYDAY: [&str; 10] = [
    "invalid argument",
    "out of memory",
    "initialization error",
    "unknown error",
    "file not found",
    "operation not permitted",
    "operation not supported",
    "device not ready",
    "misaligned address",
    "wait operation timed out",
];

// A word of the message, or a call. A folder called `cuda` or `gpu` is in many an unrelated path.
pattern!(
    OF_CUDA = r"(?:^|[^/a-z0-9_])(?:cuda|gpu|cu(?:mem|ctx|init|launch|module|device|stream|event|func))[^/ ]*(?: |$)|cudacheck|\.cuh?(?-u:\b)"
);
pattern!(
    NUMBERED = r"(?-u)\b(?:cuda ?(?:runtime |driver )?(?:error|failure)(?:_t| code)?|(cufft|cublas|curand|nvrtc|nvjitlink)\b(?u:[^/]){0,40}\b(?:error|status|code))[ :=(#]{1,3}([0-9]{1,3})\b"
);

/// An error, and the first line that gives it.
pub type Given = (&'static ErrorCode, usize);

/// `cudaErrorInvalidDevice` is not in `cudaErrorInvalidDeviceFunction`.
fn ends_a_word(line: &Line, phrase: &str) -> bool {
    let mut after = line.folded.split(phrase).skip(1);
    after.any(|it| !it.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

fn by_name(text: &Lines, code: &ErrorCode) -> Option<usize> {
    let name = fold(code.name);
    text.position(&name, |line| ends_a_word(line, &name))
}

fn by_message(text: &Lines, message: &str) -> Option<usize> {
    let message = fold(message.trim_end_matches('.'));
    let is_cudas = |line: &Line| {
        !EVERYDAY.contains(&&*message) || line.folded == message || OF_CUDA.is_match(&line.folded)
    };
    // `expect` spells a message with hyphens.
    let as_in_expect = || {
        let only = text.lines.first().filter(|_| text.lines.len() == 1)?;
        (only.folded == message.replace(' ', "-")).then_some(0)
    };
    text.position(&message, |it| ends_a_word(it, &message) && is_cudas(it))
        .or_else(as_in_expect)
}

/// Someone's own words for an error, where they are enough to be no accident: "illegal instruction".
fn in_words(text: &Lines) -> Vec<Given> {
    // A tool's line has a colon.
    let is_prose =
        |line: &&Line| text.lines.len() == 1 && !line.complains && !line.text.contains(':');
    let Some(line) = text.lines.first().filter(is_prose) else {
        return Vec::new();
    };
    let said = words::words(&line.folded.replace('_', ""));
    let says = |code: &&ErrorCode| {
        let name = words::words(code.name.strip_prefix("cudaError").unwrap_or(""));
        name.iter().filter(|it| !words::is_filler(it)).count() > 1
            && said.windows(name.len()).any(|it| it == name)
    };
    Vec::from_iter(ErrorCode::all().iter().filter(says).map(|code| (code, 0)))
}

/// The error of a line such as `cuFFT error 6`.
fn numbered(line: &Line) -> Option<&'static ErrorCode> {
    let found = NUMBERED.captures(&line.folded)?;
    let library = found.get(1).map_or("cuda", |it| it.as_str());
    let number: i64 = found[2].parse().ok()?;
    let mut codes = ErrorCode::all().iter();
    codes.find(|code| code.number() == number && code.library() == library)
}

/// In the order of their lines.
pub fn given(text: &Lines) -> Vec<Given> {
    let all = || ErrorCode::all().iter();
    let mut codes = Vec::from_iter(all().filter_map(|code| Some((code, by_name(text, code)?))));
    // The runtime and the driver share their words. Without a name they are taken for the
    // runtime's, which most programs use and the table has first.
    for code in all() {
        let line = code.messages.iter().find_map(|it| by_message(text, it));
        let is_new = |_: &usize| !codes.iter().any(|(taken, _)| taken.is_like(code));
        codes.extend(line.filter(is_new).map(|line| (code, line)));
    }
    if codes.is_empty() {
        codes = in_words(text);
    }
    // Numbers come last, since the runtime's were others before CUDA 10.1.
    if codes.is_empty() {
        let mut lines = text.lines.iter().enumerate();
        codes.extend(lines.find_map(|(at, line)| Some((numbered(line)?, at))));
    }
    codes.sort_by_key(|(_, line)| *line);
    codes
}

#[cfg(test)]
mod tests {
    use super::super::log::Log;
    use super::*;

    fn names(text: &str) -> Vec<&'static str> {
        let codes = given(&Log::new(text).others).into_iter();
        codes.map(|(code, _)| code.name).collect()
    }

    #[test]
    fn an_error_is_known_by_its_name_its_message_or_its_number() {
        for text in [
            "cudaErrorInvalidSymbol",
            "what(): \x1b[31mInvalid Device\x1b[0m Symbol\r\n",
            "invalid-device-symbol",
            "CUDA error 13 at k.cu:98",
        ] {
            assert_eq!(names(text), ["cudaErrorInvalidSymbol"], "{text}");
        }
        assert_eq!(names("cuFFT: error 6"), ["CUFFT_EXEC_FAILED"]);
        assert_eq!(names("illegal address"), ["cudaErrorIllegalAddress"]);
        for text in ["invalid argument", "CUDA error: invalid argument"] {
            assert_eq!(names(text), ["cudaErrorInvalidValue"], "{text}");
        }
    }

    #[test]
    fn the_words_and_numbers_of_other_programs_are_no_cuda_error() {
        for text in [
            "make: *** [cuda.o] Error 1",
            "the device symbol is invalid",
            "[TensorRT] ERROR: INVALID_ARGUMENT: Cannot find binding of given name",
            "XlaRuntimeError: INVALID_ARGUMENT: CUDA array has the wrong shape",
            "[TRT] [E] 1: Error Code 1: Cuda Runtime (see above)",
            "OSError: [Errno 22] Invalid argument: '/usr/local/cuda/x'",
            "cc1plus: out of memory allocating 65536 bytes",
            "Illegal instruction (core dumped)",
        ] {
            assert_eq!(names(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn shared_words_are_the_runtimes_unless_the_drivers_error_is_named() {
        assert_eq!(names("named symbol not found"), ["cudaErrorSymbolNotFound"]);
        let named = "CUDA_ERROR_NOT_FOUND: named symbol not found";
        assert_eq!(names(named), ["CUDA_ERROR_NOT_FOUND"]);
    }
}
