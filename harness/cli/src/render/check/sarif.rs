//! A check's report as SARIF 2.1.0.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::unused;
use base::support::files;
use diagnosis::check::{CheckReport, without_member};
use suite::model::Finding;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Paths below `here` are relative to it.
pub fn of(report: &CheckReport, here: &Path) -> Value {
    let (known, suppressed) = (report.known.iter(), report.suppressed.iter());
    let all = Vec::from_iter(chain!(
        report.findings.iter().map(|it| (it, None)),
        known.map(|it| (it, Some("It is in the baseline."))),
        suppressed.map(|(it, why)| (it, Some(why.as_str()))),
    ));
    let used: BTreeMap<_, _> = all.iter().map(|(it, _)| (&it.rule, *it)).collect();
    let results = all.iter().map(|(finding, reason)| {
        let mut result = result(finding, here);
        result["ruleIndex"] = json!(used.keys().position(|it| **it == finding.rule));
        let suppression = reason.map(|it| json!({ "kind": "external", "justification": it }));
        result["suppressions"] = suppression.into_iter().collect();
        result
    });
    let errors = report.unreadable.iter().map(|it| ("error", it.to_string()));
    let warnings = report.unused.iter().map(|it| ("warning", unused(it)));
    let notes = report.notes.iter().map(|it| ("note", it.clone()));
    let notices = errors.chain(warnings).chain(notes);
    let notices = notices.map(|(level, text)| json!({ "level": level, "message": message(&text) }));
    let driver = json!({
        "name": "linkpit",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(used.values().map(|it| descriptor(it))),
    });
    let invocation = json!({
        "executionSuccessful": report.unreadable.is_empty(),
        "toolExecutionNotifications": Value::from_iter(notices),
    });
    let results = Value::from_iter(results);
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "invocations": [invocation], "results": results }],
    })
}

fn descriptor(finding: &Finding) -> Value {
    let rule = finding.rule;
    let help = format!("{}\n\nFor an example: linkpit explain {rule}", finding.fix);
    let whole = Some(rule.explanation).filter(|it| !it.is_empty());
    json!({
        "id": rule,
        "help": { "text": help },
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": whole.unwrap_or(rule.summary) },
        "defaultConfiguration": { "level": rule.worst },
    })
}

fn result(finding: &Finding, here: &Path) -> Value {
    // A binary has no lines, and GitHub wants one.
    let mut places = finding.files.iter().enumerate().map(|(id, file)| {
        let (file, region) = (json!({ "uri": uri(file, here) }), json!({ "startLine": 1 }));
        json!({ "id": id, "physicalLocation": { "artifactLocation": file, "region": region } })
    });
    let mut names = finding.files.iter().map(|it| files::name_of(it.as_ref()));
    let identity = (&finding.rule, names.join(" "), &finding.sm);
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&finding.message),
        "locations": Value::from_iter(places.next()),
        "relatedLocations": Value::from_iter(places),
        "partialFingerprints": { "ruleAndFiles/v1": files::digest_value(&identity) },
    })
}

/// In a message, braces mark a placeholder and square brackets a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]") })
}

fn uri(file: &str, here: &Path) -> String {
    let path = Path::new(without_member(file));
    let below = path.strip_prefix(here).or(path.strip_prefix("."));
    let path = below.unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    scheme.to_owned() + &crate::render::address(&path.to_string_lossy())
}
