//! Finds, in a log, the errors whose usual causes the pitfalls' records give.

use std::cmp::Reverse;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::log::{Line, Lines, Log};
use crate::pitfall::{ErrorText, PitfallId, Sign};
use base::model::ErrorCode;

pub struct Phrase {
    text: &'static str,
    regex: OnceLock<Option<Regex>>,
}

impl Phrase {
    pub fn new(text: &'static str) -> Self {
        let regex = OnceLock::new();
        Self { text, regex }
    }

    /// Plain text and expressions in turn.
    fn parts(&self) -> impl Iterator<Item = &str> {
        self.text.split(['<', '>'])
    }

    pub fn longest_plain_part(&self) -> &str {
        let plain = self.parts().step_by(2);
        plain.max_by_key(|part| part.len()).unwrap_or("")
    }

    /// Compiling every phrase would double the time that `explain` takes, so this waits for a line
    /// that has the plain part.
    pub fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let parts = self.parts().enumerate().map(|(at, part)| match at % 2 {
                0 => regex::escape(part),
                _ => format!("(?:{part})"),
            });
            let pattern = String::from_iter(parts);
            RegexBuilder::new(&pattern).unicode(false).build().ok()
        };
        self.regex.get_or_init(compile).as_ref()
    }

    /// The first line that has it, and how much of that line it is: in all, and in plain text.
    fn find(&self, text: &Lines) -> Option<(usize, Reverse<(usize, usize)>)> {
        let plain = self.longest_plain_part();
        text.first_with(plain, |line| {
            let found = self.regex()?.find(line.folded.as_bytes())?;
            Some(Reverse((found.len(), plain.len())))
        })
    }
}

static TEXTS: LazyLock<Vec<(ErrorText, Vec<Phrase>)>> = LazyLock::new(|| {
    let mut texts: Vec<(ErrorText, _)> = Vec::new();
    for sign in PitfallId::all().flat_map(|it| it.record().signs()) {
        if let Sign::Says(text) = sign
            && texts.iter().all(|(known, _)| *known != text)
        {
            texts.push((
                text,
                text.phrases.iter().map(|it| Phrase::new(it)).collect(),
            ));
        }
    }
    texts
});

#[derive(Clone)]
pub struct KnownError {
    pub sign: Sign,
    pub line: String,
    pub warns: bool,
}

/// CUDA errors, each with the place of its first line.
type Given = [(&'static ErrorCode, usize)];

/// Errors before warnings, and then the earliest, since later errors follow from the first.
pub fn find(log: &Log, failed: &Given, warned: &Given) -> Vec<KnownError> {
    let parts = [(&log.others, failed, false), (&log.warnings, warned, true)];
    let is_said = |phrase| {
        parts
            .iter()
            .any(|(text, ..)| Phrase::new(phrase).find(text).is_some())
    };
    let mut found = Vec::new();
    for (lines, given, warns) in parts {
        let mut add = |sign: Sign, at: usize, warns, extent| {
            let known = |line: &Line| KnownError {
                sign,
                warns,
                line: line.text.clone(),
            };
            let order = (
                warns,
                sign.is_vague(),
                at,
                extent,
                Reverse(sign.usual_causes().len()),
            );
            found.extend(lines.lines.get(at).map(|line| (order, known(line))));
        };
        for (text, phrases) in TEXTS.iter() {
            let first = phrases.iter().filter_map(|it| it.find(lines)).min();
            if let Some((at, extent)) = first.filter(|_| text.beside.is_none_or(is_said)) {
                let extent = (text.beside.is_none(), extent);
                add(Sign::Says(*text), at, warns || text.is_warning, extent);
            }
        }
        for &(code, at) in given {
            if !Sign::of(code).usual_causes().is_empty() {
                add(Sign::of(code), at, warns, (true, Reverse((0, 0))));
            }
        }
    }
    found.sort_by_key(|(order, _)| *order);
    // A line has one meaning.
    let mut kept: Vec<KnownError> = Vec::new();
    for (_, error) in found {
        if kept.iter().all(|it| it.line != error.line) {
            kept.push(error);
        }
    }
    kept
}
