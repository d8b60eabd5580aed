//! A pasted text as distinct lines, with the warnings set apart, in one spelling.

use std::collections::HashSet;

use memchr::memmem;

use super::linkers::in_lds_words;
use base::support::{pattern, without_colour};

// Cargo passes on all that a build script's compiler prints as a warning of its own.
pattern!(RELAYED = r"^(?:cargo::?warning=|warning: [a-z0-9_-]+@[0-9][!-~]*: )");
// Compilers and Python, then the logs of TensorRT, of XLA and of Go programs.
pattern!(
    WARNING =
        r"(?-u)warn(?:ing)?(?: #[\w-]+| \w+)? ?[:\]]|^warning\b|\[w\]|^w\d{4} |\d: w |level=warn"
);
pattern!(
    ERROR = r"(?-u)(?:error|exception|fatal)(?: #?[\w-]+|\[\w+\])? ?[:\]]|\berror (?:at|in|while) |\bfail(?:ed|ure)\b|\[e\]|^[ef]\d{4} |undefined (?:reference|symbol)|multiple definition|cannot (?:find|open)|segmentation fault|core dumped|panicked|\*\*\* "
);

/// In lower case, with single spaces and no quotes, since tools and pasting vary all three.
pub fn fold(text: &str) -> String {
    let text = text.to_lowercase();
    let text = text.replace(['\'', '"', '`', '‘', '’', '“', '”', '\u{feff}'], "");
    base::support::one_line(&text)
}

pub struct Line {
    pub text: String,
    pub folded: String,
    /// Whether it reads as an error. A bare "invalid device function" does not.
    pub complains: bool,
}

#[derive(Default)]
pub struct Lines {
    pub lines: Vec<Line>,
    /// All of them, folded, so that one search rules out a phrase.
    whole: String,
}

impl Lines {
    fn push(&mut self, line: Line) {
        self.whole.push_str(&line.folded);
        self.whole.push('\n');
        self.lines.push(line);
    }

    /// The first line that has `phrase`, which is folded, and of which `read` makes something.
    pub fn first_with<T>(
        &self,
        phrase: &str,
        read: impl Fn(&Line) -> Option<T>,
    ) -> Option<(usize, T)> {
        let finder = memmem::Finder::new(phrase);
        finder.find(self.whole.as_bytes())?;
        let mut lines = self.lines.iter().enumerate();
        lines.find_map(|(at, line)| {
            finder
                .find(line.folded.as_bytes())
                .and_then(|_| Some((at, read(line)?)))
        })
    }
}

#[derive(Default)]
pub struct Log {
    pub warnings: Lines,
    pub others: Lines,
}

impl Log {
    /// The whole text, if it is one line and no warning.
    pub fn only_line(&self) -> Option<&Line> {
        match (&self.others.lines[..], &self.warnings.lines[..]) {
            ([line], []) => Some(line),
            _ => None,
        }
    }

    pub fn new(text: &str) -> Self {
        let text = without_colour(text);
        let (mut log, mut seen) = (Self::default(), HashSet::new());
        // A progress bar ends its line with a carriage return alone.
        let lines = text.split(['\n', '\r']);
        let lines = lines.map(|it| it.trim_start_matches('\u{feff}').trim());
        for text in lines.filter(|line| !line.is_empty() && seen.insert(*line)) {
            let folded = in_lds_words(&RELAYED.replace(&fold(text), ""));
            let error = ERROR.find(&folded).map(|it| it.start());
            let warning = WARNING.find(&folded).map(|it| it.start());
            let warns = warning.is_some_and(|at| error.is_none_or(|error| at < error));
            let part = match warns {
                true => &mut log.warnings,
                false => &mut log.others,
            };
            part.push(Line {
                text: text.to_owned(),
                complains: !warns && error.is_some(),
                folded,
            });
        }
        log
    }

    pub fn errors(&self) -> impl Iterator<Item = &Line> {
        self.others.lines.iter().filter(|line| line.complains)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_first_mark_on_a_line_says_whether_it_is_a_warning() {
        for (line, warns) in [
            ("a.cu(8): warning #177-D: variable was never used", true),
            ("nvlink warning : SM Arch ('sm_75') not found", true),
            (
                "x.py:1: UserWarning: CUDA initialization: Error 803: no",
                true,
            ),
            (
                "2024-01-01 10:00:00.1: W dso_loader.cc:64] dlerror: x",
                true,
            ),
            ("[TRT] [W] Unable to determine GPU memory usage", true),
            ("a.cu(8): error #20044-D: treat warning: as error", false),
            ("warning: k-sys@0.1.0: nvcc fatal   : Unknown option", false),
            ("  cargo:warning=ptxas fatal   : Unresolved", false),
        ] {
            assert_eq!(Log::new(line).others.lines.is_empty(), warns, "{line}");
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn line_ends_case_and_blank_lines_make_no_difference(
            lines in prop::collection::vec("(warning: |error: )?[ -~]{0,20}", 0..6),
        ) {
            let read = |text: &str| {
                let log = Log::new(text);
                [log.warnings, log.others].map(|part| {
                    HashSet::<_>::from_iter(part.lines.into_iter().map(|it| (it.folded, it.complains)))
                })
            };
            let untidy = format!("\u{feff}{}", lines.join("\r\n\r\n").to_uppercase());
            prop_assert_eq!(read(&lines.join("\n")), read(&untidy));
        }
    }
}
