//! What a pasted text says: its errors, and the terms by which it is compared with scenarios.

use std::collections::{BTreeSet, HashSet};

use diagnosis::error_text::log::{Line, Log, fold};
use diagnosis::error_text::{self, Reading};
use diagnosis::pitfall::Sign;

use super::words;
use crate::model::{ErrorCode, Outcome};
use crate::pipeline::classify;
use base::support::{join, pattern};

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
    pub reading: Reading,
    /// The terms of each name and each message of those errors.
    pub(super) spellings: Vec<BTreeSet<String>>,
    /// Those that it mentions, as [`ErrorCode::library`] names them, unless a linker or the loader is
    /// speaking: to them a library is only a file.
    pub(super) libraries: BTreeSet<String>,
    /// The start of each result that is no CUDA error, as snapshots spell it.
    pub(super) results: Vec<String>,
}

/// How a run's outcome shows. That of a build shows only in its text.
pub fn signs_of(outcome: &Outcome) -> Vec<Sign> {
    match (outcome, outcome.code()) {
        (_, Some(code)) if code.is_device_fault() => vec![Sign::of(code), Sign::Fault],
        (_, Some(code)) if code.library() == "cuda" => vec![Sign::of(code)],
        (Outcome::Cuda(_) | Outcome::WrongResult | Outcome::Exit, _) => {
            vec![Sign::Silent, Sign::Wrong]
        }
        (Outcome::LoadError, _) => vec![Sign::Load],
        (Outcome::Signal, _) => vec![Sign::Crash],
        _ => Vec::new(),
    }
}

/// The error that someone means by a line of their own: its bare message, as it is or as `expect`
/// spells it, or words of its name that are enough to be no accident, as "illegal address" is.
fn meant_by(line: &Line) -> Option<&'static ErrorCode> {
    // A tool's line has a colon.
    let is_prose = !line.complains && !line.text.contains(':');
    let (bare, said) = (
        line.folded.replace('-', " "),
        words::words(&line.folded.replace('_', "")),
    );
    let is_message = |code: &&ErrorCode| {
        code.messages
            .iter()
            .any(|it| fold(it).replace('-', " ") == bare)
    };
    let is_named = |code: &&ErrorCode| {
        let name = words::words(code.name.strip_prefix("cudaError").unwrap_or(""));
        is_prose
            && name.iter().filter(|it| !words::is_filler(it)).count() > 1
            && said.windows(name.len()).any(|it| it == name)
    };
    let all = || ErrorCode::all().iter();
    all().find(is_message).or_else(|| all().find(is_named))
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
        let reading = error_text::read(text, meant_by);
        let lines = telling(&reading.log);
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
        let spellings = reading
            .codes
            .iter()
            .flat_map(|code| code.messages.iter().chain([&code.name]));
        Self {
            spellings: spellings.map(|text| words::terms(text)).collect(),
            results,
            libraries,
            terms,
            reading,
        }
    }
}
