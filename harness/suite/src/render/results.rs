//! Results in words, for the terminal and for `cargo test`.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use diagnosis::Standing;
use indexmap::IndexMap;

use crate::explain::{self, AnswerKind, Cause, Example, Query};
use crate::model::{Outcome, Status, VariantResult};
use base::support::process::Ending;
use base::support::{abridge, join, one_line, printable, shell_line};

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
    /// Names the file to accept, which stays right after later runs.
    pub fn with_results(&self, results: Option<&Path>) -> Self {
        let mut rerun = self.clone();
        rerun
            .accept
            .extend(results.map(|path| path.display().to_string()));
        rerun
    }

    pub fn accept(&self) -> String {
        shell_line(&self.accept)
    }

    /// The cause of an unexpected result, as `explain` would give it, and whether one of the
    /// scenario's fixes among `others` has cured it.
    fn hint(
        &self,
        result: &VariantResult,
        others: &[VariantResult],
    ) -> Option<(&'static str, String)> {
        let measured = Some(&result.measured).filter(|_| result.verdict.unexpected)?;
        let mut observed = measured.last_phase()?.observed.iter();
        let bad = observed.find(|it| !it.outcome.is_good())?;
        let own = self
            .examples
            .iter()
            .find(|it| it.scenario.id == measured.scenario);
        let cures = others.iter().map(|it| &it.measured).filter_map(|other| {
            let fix = own?.scenario.variant(&other.variant)?.fix.as_ref()?;
            let is_alike =
                other.scenario == measured.scenario && other.environment == measured.environment;
            let works = other
                .run
                .as_ref()?
                .observed
                .iter()
                .all(|it| it.outcome.is_good());
            (is_alike && works).then_some((other, fix))
        });
        let cure = |rule| {
            cures
                .clone()
                .find(|(other, _)| other.findings.iter().all(|it| it.rule != rule))
        };

        let mut query = Query::new(&format!("{}\n{}", bad.outcome, bad.diagnostic));
        let evidence = &mut query.reading.evidence;
        evidence.signs.extend(explain::signs_of(&bad.outcome));
        let rules = measured.findings.iter().map(|it| it.rule);
        evidence.cured = rules.filter(|it| cure(*it).is_some()).collect();
        let answer = explain::answer(&self.examples, &query, Some(&measured.findings));
        let is_telling = |it: &&Cause<'_>| it.pitfall.is_some() || it.name != measured.scenario;
        let cause = answer
            .causes
            .iter()
            .find(is_telling)
            .filter(|_| answer.kind != AnswerKind::Unknown)?;
        let page = cause.pitfall.filter(|_| cause.name == measured.scenario);
        let command = shell_line([
            "linkpit",
            "explain",
            page.map_or(cause.name, |it| it.name()),
        ]);
        let text = format!("{}\n{command}", one_line(cause.title));
        Some(
            match (
                cause.standing,
                cause.findings.first().and_then(|it| cure(it.rule)),
            ) {
                (Standing::Proved, Some((other, fix))) => (
                    "cause",
                    format!(
                        "{text}\nThe variant `{}` fixes it: {}",
                        other.variant,
                        one_line(fix)
                    ),
                ),
                (Standing::Unrelated, _) => ("may be", text),
                _ => ("cause", text),
            },
        )
    }

    fn of(&self, result: &VariantResult) -> String {
        let on = &result.measured.environment;
        let clangs = self
            .compilers
            .iter()
            .filter(|it| on.compiler.is_some() && !it.eq_ignore_ascii_case("nvcc"));
        let lane = clangs.map(|it| format!("--compiler={it}"));
        let lane = lane.chain(on.linker.iter().map(|it| format!("--linker={}", it.family)));
        let lane = Vec::from_iter(lane.chain(on.opt_level.map(|it| format!("--opt-level={it}"))));
        let toolkits = if self.toolkit_paths.is_empty() {
            &[result.measured.environment.toolkit.to_string()][..]
        } else {
            &self.toolkit_paths
        };
        let toolkits = toolkits.iter().flat_map(|toolkit| ["--toolkit", toolkit]);
        let scenario = result.file.as_ref().unwrap_or(&result.measured.scenario);
        let start = self.start.iter().chain([scenario]).map(String::as_str);
        let options = lane.iter().chain(&self.options).map(String::as_str);
        shell_line(start.chain(toolkits).chain(options))
    }
}

fn got(result: &VariantResult) -> Option<String> {
    Some(result.measured.last_phase()?.observation().to_string())
}

/// The status, the name, and the result or why there is none.
pub fn line(result: &VariantResult) -> String {
    let (status, name) = (result.verdict.status, result.measured.name());
    let reason = result.verdict.reason.iter().flat_map(|it| it.lines());
    let is_finished = result.measured.stop.is_none();
    let got =
        got(result).filter(|_| is_finished && matches!(status, Status::Passed | Status::Failed));
    let detail = got.unwrap_or_else(|| reason.take(1).collect());
    let hidden = result.measured.sanitizer.iter();
    let hidden = hidden.map(|error| format!("; compute-sanitizer saw {error}"));
    format!("{status:<7}  {name}: {detail}{}", join(hidden, ""))
}

/// All that someone needs to understand a failure and act on it.
pub fn failure(result: &VariantResult, others: &[VariantResult], rerun: &Rerun) -> String {
    let (measured, verdict) = (&result.measured, &result.verdict);
    let phase = measured.last_phase();
    let observed = || phase.into_iter().flat_map(|phase| &phase.observed);
    let calls = observed().filter_map(|it| it.at.as_ref());
    // A result that is wrong because the program died before printing it is another kind of bug.
    let wrong = observed().filter(|it| it.outcome == Outcome::WrongResult);
    let signal = |ending: &Ending| matches!(ending, Ending::Signal(_));
    let signals = wrong.filter_map(|it| it.ending.filter(signal)?.detail());
    let logs = match (&measured.run, &measured.build) {
        (Some(run), _) => &run.commands[..],
        (None, Some(build)) => &build.commands[build.commands.len().saturating_sub(1)..],
        (None, None) => &[],
    };
    let mut fields = vec![
        ("why", verdict.reason.clone()),
        ("on", Some(measured.environment.to_string())),
        ("expected", verdict.expected.clone()),
        ("got", got(result).filter(|_| measured.stop.is_none())),
        ("at", Some(join(calls, "\n"))),
        ("died of", Some(join(signals, ", "))),
    ];
    for log in logs {
        fields.extend([
            ("command", Some(log.command.clone())),
            ("output", Some(abridge(&log.output, MOST_OUTPUT_LINES))),
        ]);
    }
    fields.push(("check", Some(join(&measured.findings, "\n"))));
    fields.extend(
        rerun
            .hint(result, others)
            .map(|(label, text)| (label, Some(text))),
    );
    let accept = rerun.accept();
    let accept = match verdict.unexpected {
        true => Some(format!(
            "not until the result meets `expect`; then {accept}"
        )),
        false => phase.map(|_| accept),
    };
    let kept = result.kept.as_ref();
    fields.extend([
        ("files", kept.map(|folder| folder.display().to_string())),
        ("rerun", Some(rerun.of(result))),
        ("accept", accept),
    ]);
    let mut text = format!("FAILED {} {}", measured.scenario, measured.variant);
    for (name, value) in fields {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            let value = value.replace('\n', "\n            ");
            text += &format!("\n  {:<10}{value}", format!("{name}:"));
        }
    }
    printable(&text)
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
        few => note(&join(few, " and "), text),
    });
    lines.collect()
}

fn note(subject: &str, text: &str) -> String {
    let text = text.replace('\n', "\n    ");
    printable(&format!("note: {subject}: {text}"))
}

/// A result's notes, each under its name.
pub fn notes(result: &VariantResult) -> impl Iterator<Item = String> {
    let notes = result.verdict.notes.iter();
    notes.map(|text| note(&result.measured.name(), text))
}
