//! `explain`'s answer, as lines and as JSON.

mod scenario;

use diagnosis::pitfall::Phase;
use serde_json::{Value, json};

use base::support::{count, one_line, shell_line};
use suite::explain::{Answer, AnswerKind, Cause};

/// How many scenarios a search shows in full, and how many more it names.
const FOUND_IN_FULL: usize = 3;
const MOST_NAMED: usize = 10;
const MOST_FINDINGS: usize = 3;
/// How much of the user's line is quoted back.
const LONGEST_QUOTE: usize = 200;

const TRACE: &str = "linkpit trace -- COMMAND";
const CHECK: &str = "linkpit check FILE...";

fn command(name: &str, text: &str) -> String {
    format!("   {:<9}{text}", format!("{name}:"))
}

fn field(name: &str, text: &str) -> String {
    command(name, &one_line(text))
}

/// The end of a long line, since paths and times come first.
fn quote(line: &str) -> String {
    match line.char_indices().rev().nth(LONGEST_QUOTE) {
        Some((at, _)) => format!("> ...{}", &line[at..]),
        None => format!("> {line}"),
    }
}

fn findings(cause: &Cause<'_>) -> impl Iterator<Item = String> {
    cause
        .findings
        .iter()
        .take(MOST_FINDINGS)
        .map(|it| field("found", &it.headline()))
}

fn only_cause(heading: &str, cause: &Cause<'_>) -> Vec<String> {
    let mut lines = vec![format!("{heading}: {}", one_line(cause.title))];
    lines.extend(findings(cause));
    lines.extend(cause.fix().map(|fix| field("fix", fix)));
    lines
}

fn list(causes: &[Cause<'_>]) -> Vec<String> {
    let mut lines = Vec::new();
    for cause in causes {
        lines.push(format!("-  {}", one_line(cause.title)));
        lines.extend(cause.when().map(|when| field("if", when)));
        lines.extend(findings(cause));
        lines.extend(match cause.example {
            Some(_) => Some(command(
                "see",
                &shell_line(["linkpit", "explain", cause.name]),
            )),
            None => cause.fix().map(|fix| field("fix", fix)),
        });
    }
    lines
}

fn verdict(answer: &Answer<'_>) -> Vec<String> {
    let heading = match (answer.kind, &answer.causes[..]) {
        (AnswerKind::Scenario, [cause]) => {
            return Vec::from_iter(cause.fix().map(|fix| format!("In general: {fix}")));
        }
        (AnswerKind::Cause, [cause]) => return only_cause("Likely cause", cause),
        (AnswerKind::Confirmed, [cause]) => return only_cause("Cause, found in the files", cause),
        (AnswerKind::NotLinking, [cause]) => return only_cause("Usually no link problem", cause),
        (AnswerKind::Undecided, [_]) => {
            "The text cannot tell the cause. One scenario gives this error, which has other causes too:"
        }
        (AnswerKind::Undecided, _) => {
            "The text cannot tell these causes apart. The likeliest is first:"
        }
        _ if answer.line.is_some() => "The cause of this error is not known.",
        _ if answer.matches.is_empty() => "The text has no known error.",
        _ => "The text has no known error. These scenarios share words with it:",
    };
    let mut lines = vec![heading.to_owned()];
    if let Some(warning) = &answer.warning {
        lines.push("A warning that came with it may be unrelated:".to_owned());
        lines.push(quote(warning));
    }
    lines.extend(list(&answer.causes));
    lines
}

/// The commands that would say more, each with what it is given.
fn next(answer: &Answer<'_>) -> Vec<(&'static str, &'static str)> {
    let trace = (TRACE, "with the command that fails, to watch it run");
    let check = |what| Some((CHECK, what)).filter(|_| answer.other_findings.is_none());
    let built = check("with the program and its libraries, which needs no GPU");
    match (answer.kind, answer.phase) {
        (AnswerKind::Undecided, Some(Phase::Link)) => {
            Vec::from_iter(check("with the objects and libraries of the link"))
        }
        (AnswerKind::Undecided, Some(Phase::Compile)) => Vec::new(),
        (AnswerKind::Undecided, _) => [trace].into_iter().chain(built).collect(),
        (AnswerKind::Unknown, _) if answer.line.is_some() => {
            let trace = (TRACE, "if it is a CUDA program that fails as it runs");
            [trace].into_iter().chain(built).collect()
        }
        _ => Vec::new(),
    }
}

fn what_check_found(answer: &Answer<'_>) -> Vec<String> {
    let Some(others) = answer.other_findings else {
        return Vec::new();
    };
    let explains = answer.causes.iter().any(|it| !it.findings.is_empty());
    let nothing = (!explains)
        .then(|| "`check` found nothing in the files that explains this text.".to_owned());
    let more = (others > 0).then(|| {
        format!(
            "`linkpit check` shows {} in them.",
            count(others, "other finding")
        )
    });
    nothing.into_iter().chain(more).collect()
}

/// How many scenarios to show in full where the user has not said.
fn in_full(answer: &Answer<'_>) -> usize {
    let matches = answer.matches.iter();
    match answer.kind {
        AnswerKind::Unknown if answer.line.is_none() => FOUND_IN_FULL,
        AnswerKind::Undecided | AnswerKind::NotLinking | AnswerKind::Unknown => 0,
        AnswerKind::Scenario | AnswerKind::Cause | AnswerKind::Confirmed => {
            let is_cause = |id: &str| answer.causes.iter().any(|it| it.name == id);
            let wanted =
                matches.take_while(|it| it.example.own || is_cause(&it.example.scenario.id));
            wanted.count().min(FOUND_IN_FULL)
        }
    }
}

pub fn lines(answer: &Answer<'_>, limit: Option<usize>) -> Vec<String> {
    let shown = limit.unwrap_or_else(|| in_full(answer));
    let (full, rest) = answer.matches.split_at(shown.min(answer.matches.len()));
    let mut parts = vec![Vec::from_iter(
        answer
            .line
            .iter()
            .map(|it| quote(it))
            .chain(verdict(answer)),
    )];
    parts.push(what_check_found(answer));
    parts.extend((1..).zip(full).map(|(at, it)| scenario::lines(at, it)));

    let next = next(answer).into_iter();
    let next = Vec::from_iter(next.map(|(command, with)| format!("   {command:<28}{with}")));
    if !next.is_empty() {
        parts.push([vec!["To find out, run:".to_owned()], next].concat());
    }

    let ids = rest.iter().map(|it| it.example.scenario.id.as_str());
    let rest = Vec::from_iter(ids.filter(|id| answer.causes.iter().all(|it| it.name != *id)));
    if !rest.is_empty() && answer.kind != AnswerKind::Confirmed {
        let heading = format!(
            "--limit shows {} with a like symptom",
            count(rest.len(), "other scenario")
        );
        parts.push(match (answer.kind, &answer.line) {
            (AnswerKind::Unknown, None) => {
                let names = rest.iter().take(MOST_NAMED).map(|id| format!("   {id}"));
                let heading = format!("{} more, which --limit shows in full:", rest.len());
                [heading].into_iter().chain(names).collect()
            }
            _ => vec![heading + "."],
        });
    }
    parts.retain(|part| !part.is_empty());
    parts.join(&String::new())
}

pub fn json(answer: &Answer<'_>) -> Value {
    let causes = answer.causes.iter().map(|cause| {
        json!({
            "name": cause.name,
            "scenario": cause.example.map(|it| &it.scenario.id),
            "pitfall": cause.pitfall,
            "standing": cause.standing,
            "title": cause.title,
            "when": cause.when(),
            "fix": cause.fix(),
            "findings": cause.findings,
        })
    });
    json!({
        "answer": answer.kind,
        "line": answer.line,
        "causes": Vec::from_iter(causes),
        "next": Vec::from_iter(next(answer).into_iter().map(|(command, _)| command)),
        "matches": Vec::from_iter(answer.matches.iter().map(scenario::json)),
    })
}
