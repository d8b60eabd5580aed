//! Results in words, for the terminal and for `cargo test`.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use itertools::{Itertools, chain};

use crate::explain::Example;
use crate::model::{Outcome, Status, VariantResult};
use base::support::process::Ending;
use base::support::{Role, Styled, abridge, shell_line};

const MOST_OUTPUT_LINES: usize = 40;

/// What it takes to write the commands that rerun a result and accept it.
#[derive(Clone)]
pub struct Rerun {
    /// From `linkpit` up to the scenario.
    pub start: Vec<String>,
    pub options: Vec<String>,
    /// Toolkits that were named by path, which a version might not lead back to.
    pub toolkit_paths: Vec<String>,
    /// The values of `--compiler`, since a result does not say where its clang was.
    pub compilers: Vec<String>,
    pub accept: Vec<String>,
    /// What a failure may be looked up in. It is read only if something fails.
    pub examples: Arc<Examples>,
}

pub type Examples = LazyLock<Vec<Example>, Box<dyn FnOnce() -> Vec<Example> + Send>>;

impl Rerun {
    pub fn accept(&self) -> String {
        shell_line(&self.accept)
    }

    fn of(&self, result: &VariantResult) -> String {
        let on = &result.measured.environment;
        let is_clang = |it: &&String| on.compiler.is_some() && !it.eq_ignore_ascii_case("nvcc");
        let clangs = self.compilers.iter().filter(is_clang);
        let version = [on.toolkit.to_string()];
        let toolkits = match &self.toolkit_paths[..] {
            [] => &version,
            paths => paths,
        };
        let scenario = result.file.as_ref().unwrap_or(&result.measured.scenario);
        shell_line(chain!(
            chain(&self.start, [scenario]).cloned(),
            toolkits
                .iter()
                .flat_map(|it| ["--toolkit".to_owned(), it.clone()]),
            clangs.map(|it| format!("--compiler={it}")),
            on.linker.iter().map(|it| format!("--linker={}", it.family)),
            on.opt_level.map(|it| format!("--opt-level={it}")),
            self.options.clone(),
        ))
    }
}

/// What it gave, unless it was stopped.
fn got(result: &VariantResult) -> Option<String> {
    let finished = Some(&result.measured).filter(|it| it.stop.is_none())?;
    Some(finished.last_phase()?.observation().to_string())
}

/// The status, the name, and the result or why there is none.
pub fn line(result: &VariantResult) -> Styled {
    let (status, name) = (result.verdict.status, result.measured.name());
    let (role, got) = match status {
        Status::Passed => (Role::Good, got(result)),
        Status::Failed => (Role::Bad, got(result)),
        Status::Skipped | Status::NotRun => (Role::Doubtful, None),
    };
    let reason = result.verdict.reason.iter().flat_map(|it| it.lines());
    let mut detail = got.unwrap_or_else(|| reason.take(1).collect());
    let hidden = result.measured.sanitizer.iter();
    detail.extend(hidden.map(|error| format!("; compute-sanitizer saw {error}")));
    let mut text = Styled::new();
    text.marked(role, format!("{status:<7}  "), format!("{name}: {detail}"));
    text
}

/// All that someone needs to understand a failure and act on it.
pub fn failure(result: &VariantResult, others: &[VariantResult], rerun: &Rerun) -> Styled {
    let (measured, verdict) = (&result.measured, &result.verdict);
    let phase = measured.last_phase();
    let observed = || phase.into_iter().flat_map(|phase| &phase.observed);
    let mut calls = observed().filter_map(|it| it.at.as_ref());
    // A result that is wrong because the program died before printing it is another kind of bug.
    let wrong = observed().filter(|it| it.outcome == Outcome::WrongResult);
    let signal = |ending: &Ending| matches!(ending, Ending::Signal(_));
    let mut signals = wrong.filter_map(|it| it.ending.filter(signal)?.detail());
    let logs = match (&measured.run, &measured.build) {
        (Some(run), _) => &run.commands[..],
        (None, Some(build)) => &build.commands[build.commands.len().saturating_sub(1)..],
        (None, None) => &[],
    };
    let mut text = Styled::new();
    let name = format!("{} {}", measured.scenario, measured.variant);
    text.marked(Role::Bad, "FAILED ", name);
    let mut field = |name: &str, value: &Styled| {
        if !value.to_string().is_empty() {
            text.nest(&format!("  {:<10}", format!("{name}:")), value);
        }
    };
    for (name, value) in [
        ("why", verdict.reason.clone()),
        ("on", Some(measured.environment.to_string())),
        ("expected", verdict.expected.clone()),
        ("got", got(result)),
        ("at", Some(calls.join("\n"))),
        ("died of", Some(signals.join(", "))),
    ] {
        field(name, Styled::new().paragraph(value.unwrap_or_default()));
    }
    let whole = |text: &str| Styled::new().line(text).whole().clone();
    for log in logs {
        field("command", &whole(&log.command));
        field("output", &whole(&abridge(&log.output, MOST_OUTPUT_LINES)));
    }
    let findings = measured.findings.iter().map(|it| it.styled());
    field("check", &findings.collect());
    if verdict.unexpected
        && let Some((name, hint)) = super::hint::hint(&rerun.examples, measured, others)
    {
        field(name, &hint);
    }
    if let Some(folder) = &result.kept {
        field("files", &whole(&folder.to_string_lossy()));
    }
    field("rerun", &whole(&rerun.of(result)));
    let accept = rerun.accept();
    if verdict.unexpected {
        let later = format!("not until the result meets `expect`; then {accept}");
        field("accept", &whole(&later));
    } else if phase.is_some() {
        field("accept", &whole(&accept));
    }
    text
}

/// The notes of all the results. One that several have is given once, with their number.
pub fn all_notes(results: &[VariantResult]) -> Vec<String> {
    let mut names: IndexMap<&str, Vec<String>> = IndexMap::new();
    for result in results {
        for note in &result.verdict.notes {
            names.entry(note).or_default().push(result.measured.name());
        }
    }
    let lines = names.into_iter().map(|(text, names)| match &names[..] {
        [first, _, _, ..] => note(&format!("{first} and {} more", names.len() - 1), text),
        few => note(&few.join(" and "), text),
    });
    lines.collect()
}

pub(super) fn note(subject: &str, text: &str) -> String {
    format!("{subject}: {}", text.replace('\n', "\n    "))
}
