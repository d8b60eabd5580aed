//! Which of the CUDA errors that a program prints, in its own words, make its run a failure.

use diagnosis::error_text::codes;

use crate::model::{ErrorCode, Outcome};
use base::support::pattern;
use base::support::process::SoughtLine;

pattern!(pub FALLBACK = r"(?i)\b(fall(s|ing)?|fell) ?back\b|\b(using|on) (the )?cpu\b");
pattern!(HANDLED = r"(?i)\b(continuing|retrying|ignor(ing|ed)|as expected|using defaults?)\b");
// The answers to a program that asks what the GPU can do. None says that its code cannot run.
pattern!(
    REFUSAL = r"(?i)not_?supported|unsupported(_?limit)?$|not_?permitted|memoryallocation|out_of_memory|alloc_failed|already|not_?registered|not_?enabled"
);

pub fn sign() -> SoughtLine {
    SoughtLine {
        pattern: codes::CANDIDATE.clone(),
        confirm: |line| error_in(line).is_some(),
    }
}

/// `None` too where the line says that the program does without a feature, or with less memory.
pub fn error_in(line: &str) -> Option<Outcome> {
    let error = codes::error_in(line).filter(|_| !line.contains("linkpit: "))?;
    // "Not ready" is the answer to a query, and no error.
    let is_pending = error.code().map(ErrorCode::number) == Some(600);
    let is_handled = HANDLED.is_match(line) || FALLBACK.is_match(line);
    let is_harmless = is_pending || is_handled && REFUSAL.is_match(error.name());
    (!is_harmless).then_some(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn going_on_excuses_only_the_answer_to_a_question() {
        for (line, fails) in [
            ("no kernel image is available, falling back", true),
            ("ignoring cudaErrorUnsupportedPtxVersion", true),
            ("invalid device function; continuing", true),
            ("cudaStreamQuery: cudaErrorNotReady", false),
            (
                "CUDA error: out of memory, retrying with a smaller batch",
                false,
            ),
            ("probe: cudaErrorNotSupported, falling back", false),
        ] {
            assert_eq!(error_in(line).is_some(), fails, "{line}");
        }
    }
}
