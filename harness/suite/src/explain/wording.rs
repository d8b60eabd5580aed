//! The errors whose usual causes are known, from the files under `known/`.
//!
//! | Key | Meaning |
//! |---|---|
//! | `says` | Phrases, any one of which is the error. They are matched in a folded line, so they have no capitals or quotes. A part in `<...>` is a regular expression. |
//! | `codes` | CUDA errors that are the error too, as the runtime or the driver gives them. |
//! | `beside` | A phrase that the text must also have. |
//! | `cause` | The cause, if the error nearly always means that. |
//! | `causes` | Otherwise its common causes, the commonest first. |
//! | `weak` | Other errors in the text say more, wherever they are. |
//! | `warns` | It is a warning, even on a line that does not say so. |
//!
//! Of two entries that match one line, the earlier wins.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::codes::Given;
use super::log::{Lines, Log};
use super::table;
use crate::model::ErrorCode;
use crate::support::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Compile,
    Link,
    Load,
    Run,
}

pub const FILES: [(Phase, &str); 4] = [
    (Phase::Compile, include_str!("known/compile.yaml")),
    (Phase::Link, include_str!("known/link.yaml")),
    (Phase::Load, include_str!("known/load.yaml")),
    (Phase::Run, include_str!("known/run.yaml")),
];

pub struct Phrase {
    pub text: String,
    regex: OnceLock<Option<Regex>>,
}

impl Phrase {
    fn new(text: String) -> Self {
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

    fn position(&self, text: &Lines) -> Option<usize> {
        text.position(self.longest_plain_part(), |line| {
            let regex = self.regex();
            regex.is_some_and(|it| it.is_match(line.folded.as_bytes()))
        })
    }
}

pub struct Wording {
    pub phase: Phase,
    pub says: Vec<Phrase>,
    pub codes: Vec<&'static ErrorCode>,
    pub beside: Option<Phrase>,
    pub causes: Vec<String>,
    weak: bool,
    warns: bool,
}

impl Wording {
    fn read(phase: Phase, entry: &Node) -> Self {
        let texts = |key| table::texts(entry, key);
        Self {
            phase,
            says: texts("says").into_iter().map(Phrase::new).collect(),
            codes: Vec::from_iter(texts("codes").iter().filter_map(|it| ErrorCode::named(it))),
            beside: table::text(entry, "beside").map(Phrase::new),
            causes: [texts("cause"), texts("causes")].concat(),
            weak: !texts("weak").is_empty(),
            warns: !texts("warns").is_empty(),
        }
    }

    fn position(&self, text: &Lines, given: &[Given]) -> Option<usize> {
        let is_mine = |(code, _): &&Given| self.codes.iter().any(|it| it.is_like(code));
        let said = self.says.iter().filter_map(|it| it.position(text));
        said.chain(given.iter().filter(is_mine).map(|(_, line)| *line))
            .min()
    }
}

pub static WORDINGS: LazyLock<Vec<Wording>> = LazyLock::new(|| {
    let read = |(phase, text)| {
        let entries = table::parse(text).into_iter();
        entries.map(move |entry| Wording::read(phase, &entry))
    };
    FILES.into_iter().flat_map(read).collect()
});

pub struct Hit {
    pub wording: &'static Wording,
    pub line: String,
    pub warns: bool,
}

/// Errors before warnings, and then the earliest, since later errors follow from the first.
pub fn find(log: &Log, failed: &[Given], warned: &[Given]) -> Vec<Hit> {
    let parts = [(&log.others, failed, false), (&log.warnings, warned, true)];
    let is_said = |it: &Phrase| parts.iter().any(|(text, ..)| it.position(text).is_some());
    let mut hits = Vec::new();
    for wording in WORDINGS.iter() {
        let found = parts.iter().find_map(|(text, given, warns)| {
            let at = wording.position(text, given)?;
            Some((at, text.lines.get(at)?, *warns || wording.warns))
        });
        if let Some((at, line, warns)) = found.filter(|_| wording.beside.iter().all(is_said)) {
            let line = line.text.clone();
            hits.push((
                at,
                Hit {
                    wording,
                    line,
                    warns,
                },
            ));
        }
    }
    hits.sort_by_key(|(at, hit)| (hit.warns, hit.wording.weak, *at));
    // A line has one meaning: that of the first entry that matches it.
    let mut kept: Vec<Hit> = Vec::new();
    for (_, hit) in hits {
        if kept.iter().all(|it| it.line != hit.line) {
            kept.push(hit);
        }
    }
    kept
}
