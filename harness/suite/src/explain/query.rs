//! What a pasted text says: the errors that it gives, the known wordings in it, and its terms.

use std::collections::{BTreeSet, HashSet};

use super::log::{Line, Log};
use super::wording::{self, Hit};
use super::{codes, words};
use crate::binary;
use crate::model::{ErrorCode, Outcome};
use crate::pipeline::classify;
use crate::support::{join, pattern};

// People paste ld's words without the line that names it.
pattern!(LD = r"(?-u:\b)ld(\.[a-z]+)?: |undefined reference|multiple definition|relocation");

/// How many lines are compared with the scenarios' own messages. Later errors follow from the first.
const MOST_LINES: usize = 2000;
/// A text of so few lines was chosen by someone, and is no log.
const FEW_LINES: usize = 3;

/// What shells and people call the outcomes that have no message.
const PLAIN_WORDS: [(&str, &[&str]); 4] = [
    (
        "signal SIGSEGV",
        &["sigsegv", "segmentation fault", "segfault"],
    ),
    ("signal SIGABRT", &["sigabrt", "aborted"]),
    ("timeout", &["timeout", "hang", "deadlock"]),
    ("wrong-result", &["wrong result", "wrong value", "silently"]),
];

/// The loader's complaint in ld's words, with its C++ names as ld prints them.
fn reworded(line: &str) -> Option<String> {
    let (start, names) = line.split_once("undefined symbol")?;
    let names = join(names.split([' ', ',']).map(binary::demangle), " ");
    Some(format!("{start}undefined reference to{names}"))
}

pub struct Query {
    pub(super) terms: HashSet<String>,
    pub codes: Vec<&'static ErrorCode>,
    /// The terms of each name and each message of those errors.
    pub(super) spellings: Vec<BTreeSet<String>>,
    /// Those that it mentions, as [`ErrorCode::library`] names them, unless a linker or the loader is
    /// speaking: to them a library is only a file.
    pub(super) libraries: BTreeSet<String>,
    /// The start of each result that is no CUDA error, as snapshots spell it.
    pub(super) results: Vec<String>,
    /// The most telling first.
    pub(super) hits: Vec<Hit>,
    /// The first line that reads as an error, and is no known warning.
    pub(super) error: Option<String>,
    /// The whole text, if it is one line.
    pub(super) only_line: Option<String>,
}

/// The tool that refused, if the line shows it.
fn refusal(line: &str) -> Option<Outcome> {
    match classify::build_failure("", line).outcome {
        _ if classify::is_load_error(&format!(": {line}")) => Some(Outcome::LoadError),
        Outcome::CompileError if LD.is_match(line) => Some(Outcome::HostLinkError),
        Outcome::CompileError => None,
        linker => Some(linker),
    }
}

/// The lines that say what went wrong. Most of a log is commands and progress, whose words would
/// match everything.
fn telling(log: &Log) -> Vec<&Line> {
    let (others, warnings) = (&log.others.lines, &log.warnings.lines);
    let is_short = others.len() + warnings.len() <= FEW_LINES;
    let mut lines = Vec::from_iter(log.errors());
    match (lines.is_empty(), is_short) {
        (false, false) => {}
        (false, true) => lines = others.iter().collect(),
        (true, false) if !warnings.is_empty() => lines.extend(warnings),
        (true, _) => lines.extend(others.iter().chain(warnings)),
    }
    lines.truncate(MOST_LINES);
    lines
}

impl Query {
    pub fn new(text: &str) -> Self {
        let log = Log::new(text);
        let (failed, warned) = (codes::given(&log.others), codes::given(&log.warnings));
        let hits = wording::find(&log, &failed, &warned);
        let is_known_warning = |line: &Line| hits.iter().any(|it| it.warns && it.line == line.text);
        let error = log.errors().find(|line| !is_known_warning(line));
        let given = match failed.is_empty() && error.is_none() {
            true => warned,
            false => failed,
        };
        let codes = Vec::from_iter(given.into_iter().map(|(code, _)| code));

        let lines = telling(&log);
        let texts = || lines.iter().map(|line| line.text.as_str());
        let words = Vec::from_iter(texts().map(words::words));
        let mut terms: HashSet<String> = words.iter().flat_map(|it| words::terms_of(it)).collect();
        terms.extend(
            texts()
                .filter_map(reworded)
                .flat_map(|it| words::terms(&it)),
        );
        let says = |phrase: &&str| terms.is_superset(&HashSet::from_iter(words::terms(phrase)));
        let plain = PLAIN_WORDS
            .iter()
            .filter(|(_, names)| names.iter().any(says));
        let refusals: BTreeSet<Outcome> = texts().filter_map(refusal).collect();
        let results = plain.map(|(result, _)| (*result).to_owned());
        let results = Vec::from_iter(results.chain(refusals.iter().map(Outcome::to_string)));
        let mut libraries = BTreeSet::from_iter(ErrorCode::all().iter().map(ErrorCode::library));
        libraries
            .retain(|name| refusals.is_empty() && lines.iter().any(|it| it.folded.contains(name)));
        let spellings = codes
            .iter()
            .flat_map(|code| code.messages.iter().chain([&code.name]));
        let only_line = match (&log.others.lines[..], &log.warnings.lines[..]) {
            ([line], []) => Some(line.text.clone()),
            _ => None,
        };
        Self {
            spellings: spellings.map(|text| words::terms(text)).collect(),
            error: error.map(|line| line.text.clone()),
            only_line,
            results,
            libraries,
            codes,
            terms,
            hits,
        }
    }
}
