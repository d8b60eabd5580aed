//! Keeps the lines that matter from the middle of a stream that is too long to keep.

use itertools::Itertools;
use regex::Regex;

/// How much of a line is kept on each side of a match.
const CONTEXT: usize = 2000;

/// A kind of line.
#[derive(Clone)]
pub struct SoughtLine {
    pub pattern: Regex,
    /// A slower test, for the lines that `pattern` matches.
    pub confirm: fn(&str) -> bool,
}

impl From<&Regex> for SoughtLine {
    fn from(pattern: &Regex) -> Self {
        Self {
            pattern: pattern.clone(),
            confirm: |_| true,
        }
    }
}

/// A line, after its place in the stream.
type Found = (usize, String);

/// The first and the last line of each sign.
pub struct Sieve {
    signs: Vec<(SoughtLine, Option<Found>, Option<Found>)>,
    passed: usize,
}

impl Sieve {
    pub fn new(signs: &[SoughtLine]) -> Self {
        let signs = signs.iter().map(|sign| (sign.clone(), None, None));
        Self {
            signs: signs.collect(),
            passed: 0,
        }
    }

    pub fn pass(&mut self, bytes: &[u8]) {
        if self.signs.is_empty() {
            return;
        }
        let text = String::from_utf8_lossy(bytes);
        for (sign, first, last) in &mut self.signs {
            if !sign.pattern.is_match(&text) {
                continue;
            }
            let found = |line: &str| {
                let at = sign.pattern.find(line).filter(|_| (sign.confirm)(line))?;
                let start = (0..=at.start().saturating_sub(CONTEXT))
                    .rfind(|at| line.is_char_boundary(*at))?;
                let offset = line.as_ptr().addr() - text.as_ptr().addr();
                let kept = line[start..].chars().take(at.len() + 2 * CONTEXT);
                Some((self.passed + offset, kept.collect()))
            };
            *first = first.take().or_else(|| text.lines().find_map(found));
            *last = text.lines().rev().find_map(found).or(last.take());
        }
        self.passed += text.len();
    }

    /// In the order in which they came.
    pub fn into_lines(self) -> impl Iterator<Item = String> {
        let signs = self.signs.into_iter();
        let found = signs.flat_map(|(_, first, last)| [first, last]).flatten();
        found.sorted().dedup().map(|(_, line)| line)
    }
}
