//! Tells a tool that the machine stopped from one that refused its input.

use super::{Ending, Finished};
use crate::support::pattern;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Trouble {
    #[error("it ran out of time")]
    Timeout,
    #[error("it was killed by signal {0}")]
    Killed(i32),
    #[error("a tool that it ran was killed")]
    ChildKilled,
    #[error("{0}")]
    Said(String),
}

pattern!(
    MACHINE = r"(?mi)^.*(no space left on device|disk quota exceeded|file size limit exceeded|file too large|read-only file system|input/output error|too many open files|cannot allocate memory|memory exhausted|: out of memory|memory allocation failure|(instance of '|what\(\): +)std::bad_alloc|failed to map segment|cpu time limit exceeded|fatal +: (could not write file|internal error: writing file)|resource temporarily unavailable|(killed|terminated|interrupt) signal terminated program|(died due to|terminated with) signal (2|9|15|24|25)\b|command: killed|subprocess killed|^(nvcc: )?(killed|terminated|interrupt|hangup)$|\] (killed|terminated|error 137|error 143)$).*$"
);
// Compilers quote the source, which may contain any of the words above: behind its line number, or
// over a caret. Indentation does not tell, since CMake indents all that a tool said.
pattern!(QUOTED_SOURCE = r"(?m)^ *\d+ \|.*$|^.*\n[ \t~]*\^[ ~]*$");
// So may what they say about the source: its names, and the text of an assertion or an `#error`.
// Only a fatal error, which may have a place too, can be about the machine.
pattern!(
    ABOUT_SOURCE = r"(:\d+|\(\d+\)): (error|warning|note|remark)( #[\w-]+)?: |#error|[Uu]ndefined (reference|symbol)|[Mm]ultiple definition|duplicate symbol|[Ii]n function "
);
// cicc and cudafe++ catch SIGTERM, and then end as after a fatal error, but for counting none.
const FRONT_END_STOPPED: &str = "Compilation terminated.";
pattern!(ERROR_COUNT = r"\berrors? detected in ");

/// Why this failure is the machine's and not the scenario's, if it is.
pub fn machine_trouble(step: &Finished) -> Option<Trouble> {
    match step.ending {
        Ending::Exit(0) => None,
        Ending::Timeout => Some(Trouble::Timeout),
        Ending::Signal(signal) => Some(Trouble::Killed(signal)),
        // A shell, and nvcc, pass on a child's death as 128 and the signal.
        Ending::Exit(137 | 143) => Some(Trouble::ChildKilled),
        Ending::Exit(_) => {
            let output = step.output();
            let counted = ERROR_COUNT.is_match(&output);
            (QUOTED_SOURCE.replace_all(&output, "").lines())
                .map(str::trim)
                .filter(|line| !ABOUT_SOURCE.is_match(line))
                .find(|line| MACHINE.is_match(line) || *line == FRONT_END_STOPPED && !counted)
                .map(|line| Trouble::Said(line.to_owned()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trouble(code: i32, stderr: &str) -> bool {
        machine_trouble(&Finished::printing(Ending::Exit(code), "", stderr)).is_some()
    }

    #[test]
    fn a_killed_or_starved_tool_is_not_a_compile_error() {
        for (code, said) in [
            (
                1,
                "g++: fatal error: Killed signal terminated program cc1plus",
            ),
            (
                9,
                "nvcc error   : 'cicc' died due to signal 9 (Kill signal)",
            ),
            (1, "/usr/bin/ld: final link failed: No space left on device"),
            (137, "Killed"),
            (1, "nvlink fatal   : Internal error: writing file"),
            (1, "CMake Error:\n  Compiler output:\n\n  Killed\n"),
        ] {
            assert!(trouble(code, said), "{said}");
        }
    }

    #[test]
    fn a_front_end_that_was_told_to_stop_is_not_one_that_gave_up() {
        let count = "1 catastrophic error detected in the compilation of \"a.cu\".";
        assert!(trouble(4, "\nCompilation terminated.\n"));
        assert!(!trouble(4, &format!("{count}\nCompilation terminated.\n")));
        assert!(!trouble(
            1,
            "a.c:1: fatal error: x\ncompilation terminated.\n"
        ));
    }

    #[test]
    fn the_same_words_in_a_name_or_an_assertion_are_no_trouble() {
        for line in [
            "a.cpp:(.text+0x1): undefined reference to `std::bad_alloc::~bad_alloc()'",
            "a.cpp:1:26: error: static assertion failed: out of memory",
            "a.cu(1): error: static assertion failed with \"file too large\"",
            "a.cu(1): catastrophic error: #error directive: out of memory",
        ] {
            assert!(!trouble(1, line), "{line}");
        }
        for line in [
            "a.cpp:9:1: fatal error: error writing to a.s: No space left on device",
            "terminate called after throwing an instance of 'std::bad_alloc'",
        ] {
            assert!(trouble(1, line), "{line}");
        }
    }

    #[test]
    fn the_same_words_in_quoted_source_are_no_trouble() {
        let output = "a.cpp:1:1: error: expected ';'\n    1 | puts(\"No space left on device\")";
        assert!(!trouble(1, output));
        let output = "a.cu(1): error: expected a \";\"\n  puts(\"file too large\")\n      ^\n";
        assert!(!trouble(1, output));
    }
}
