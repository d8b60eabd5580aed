//! A diagnosis as `--json` writes it. Fields may be added, and never removed or renamed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Diagnosis;
use super::modules::CALLS;
use super::run::Run;

impl Diagnosis {
    pub fn to_json(&self) -> Value {
        let cause = self
            .cause()
            .map(|it| it.pitfall)
            .filter(|it| it.is_link_problem);
        json!({
            "ending": self.ending,
            "verdict": self.verdict,
            "failure": self.failure,
            "cause": cause,
            "scenario": cause.and_then(|it| it.record().scenarios.first()),
            "possible": Vec::from_iter(self.possible().map(|it| json!({ "pitfall": it.rule, "scenario": it.scenario }))),
            "bindings": self.bindings,
            "findings": Vec::from_iter(self.ranking.findings().chain(&self.other_findings)),
            "notes": Vec::from_iter(self.notes.iter().map(ToString::to_string)),
            "processes": Vec::from_iter(self.runs.iter().map(process)),
        })
    }
}

fn process(run: &Run) -> Value {
    let observation = &run.observation;
    let path = |at: usize| observation.libraries[at].path.to_string_lossy();
    // A library that was closed again is only in the scopes of its time.
    let scopes = observation.loads.iter().map(|load| &load.global);
    let global: HashSet<_> = scopes
        .chain([&observation.global])
        .flat_map(|it| it.iter())
        .collect();
    let mut libraries = Vec::new();
    for load in observation.loads.iter().filter(|load| !load.has_failed) {
        let theirs = load
            .libraries
            .iter()
            .filter(|&&at| !path(at).ends_with(CALLS));
        libraries.extend(theirs.map(|&at| {
            let mode = match load.libraries.first() {
                Some(0) => "linked",
                _ if global.contains(&at) => "global",
                _ => "local",
            };
            let asked_by = observation.libraries[at].asked_by.map(path);
            json!({"path": path(at), "asked-by": asked_by, "mode": mode, "deep-bind": load.is_deep})
        }));
    }
    json!({
        "pid": run.pid,
        "program": run.program().map(|it| it.to_string_lossy()),
        "libraries": libraries,
        "load-failure": run.load_failure,
        "cupti": run.cupti,
        "calls": run.calls,
    })
}
