//! The ways in which a scenario's mistake shows, read from its snapshots and its `expect`.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use regex::Captures;

use super::words;
use crate::model::{Axis, ErrorCode, Outcome};
use crate::scenario::{BASE, Scenario, Variant};
use crate::store::ScenarioRows;
use base::support::{Version, pattern};

pub enum Form {
    /// A result, such as `cudaErrorInvalidSymbol at cudaMemcpyToSymbol` or `signal SIGSEGV`.
    Result {
        code: Option<&'static ErrorCode>,
        /// The terms of the failing call.
        call: BTreeSet<String>,
    },
    /// A tool's own words.
    Message {
        terms: BTreeSet<String>,
        /// Those that are the same in anyone's program.
        fixed: BTreeSet<String>,
    },
}

pub struct Symptom {
    pub text: String,
    pub form: Form,
    /// How likely the mistake is to show in this way, up to 1. It is less for a side variant, and
    /// for a result that only some toolkits give. `None` for a result that is expected but was never
    /// seen.
    pub chance: Option<f64>,
    /// Whether `expect` gives it, and not only a snapshot.
    pub expected: bool,
}

// A symbol in quotes, or after the loader's `symbol:`.
pattern!(NAME = r#"(^|[ (])[`'"]([^'"]*)['"]?|(symbol): ([^ ]*)"#);
// The symbols that compilers make, and CUDA's own functions, are the same in anyone's program.
pattern!(RESERVED = r"^(__|cu(da)?[A-Z])");

const SIDE_VARIANT: f64 = 0.9;

pub fn of(scenario: &Scenario, recorded: &ScenarioRows) -> Vec<Symptom> {
    let mistakes = scenario.variants.iter().filter(|it| it.fix.is_none());
    let mistakes = Vec::from_iter(mistakes.map(|variant| (variant, recorded.results(variant))));
    let seen_on = mistakes.iter().flat_map(|(_, results)| results.values());
    let releases: BTreeSet<&Version> = seen_on.flatten().collect();

    let mut symptoms: IndexMap<String, Symptom> = IndexMap::new();
    for (variant, results) in &mistakes {
        let weight = if variant.name == BASE {
            1.0
        } else {
            SIDE_VARIANT
        };
        let mut add = |text: &str, share: Option<f64>, form: &dyn Fn() -> Form| {
            let kept = symptoms.entry(text.to_owned()).or_insert_with(|| Symptom {
                text: text.to_owned(),
                form: form(),
                chance: None,
                expected: false,
            });
            let chance = share.map(|share| weight * share);
            if chance > kept.chance {
                kept.chance = chance;
            }
        };
        for (seen, on) in results {
            let form = || result(seen.outcome.code(), seen.at.as_deref());
            add(
                &seen.to_string(),
                share(&releases, |it| on.contains(it)),
                &form,
            );
        }
        for fact in recorded.diagnostics(variant) {
            let mut steps = variant.steps.iter().map(|step| step.name.as_str());
            let text = match steps.any(|step| fact.about.as_deref() == Some(step)) {
                true => fact.detail.clone(),
                false => fact.to_string(),
            };
            add(&text, Some(1.0), &|| message(&text, variant));
        }
        for clause in &variant.expect {
            for outcome in &clause.outcomes {
                add(outcome.name(), None, &|| result(outcome.code(), None));
            }
            if let Some(text) = &clause.message {
                let range = clause.when.range(Axis::Toolkit);
                let share = share(&releases, |it| range.is_none_or(|range| range.contains(it)));
                add(text, share, &|| message(text, variant));
            }
        }
    }
    let clauses = mistakes.iter().flat_map(|(variant, _)| &variant.expect);
    for text in clauses.filter_map(|clause| clause.message.as_ref()) {
        symptoms
            .entry(text.clone())
            .and_modify(|it| it.expected = true);
    }
    let good = [Outcome::Success, Outcome::Built].map(|outcome| outcome.to_string());
    symptoms
        .into_values()
        .filter(|it| !good.contains(&it.text))
        .collect()
}

/// How much of `releases` is `wanted`, if any is. More people use a newer release, so each counts for
/// its place in their order.
fn share(releases: &BTreeSet<&Version>, wanted: impl Fn(&Version) -> bool) -> Option<f64> {
    let places = || (1..).map(f64::from).zip(releases);
    let all: f64 = places().map(|(place, _)| place).sum();
    let some = places().filter(|(_, release)| wanted(release));
    let some: f64 = some.map(|(place, _)| place).sum();
    (some > 0.0).then(|| some / all)
}

fn result(code: Option<&'static ErrorCode>, call: Option<&str>) -> Form {
    let call = words::terms(call.unwrap_or(""));
    Form::Result { code, call }
}

/// Without the scenario's own file names, which nobody else's error has.
fn message(text: &str, variant: &Variant) -> Form {
    if let Some(code) = ErrorCode::named(text.rsplit(' ').next().unwrap_or(text)) {
        return result(Some(code), None);
    }
    let steps = variant.steps.iter().map(|step| step.name.as_str());
    let files: HashSet<&str> = variant.sources.names().chain(steps).collect();
    let terms = |text: &str| {
        let is_own = |name: &&str| files.contains(name) || name.contains(".cudafe1.");
        let names = text.split(|c: char| c.is_whitespace() || "'`\":,()".contains(c));
        words::terms(&Vec::from_iter(names.filter(|name| !is_own(name))).join(" "))
    };
    Form::Message {
        terms: terms(text),
        fixed: terms(&NAME.replace_all(text, |found: &Captures<'_>| {
            let part = |index| found.get(index).map_or("", |part| part.as_str());
            let name = [part(2), part(4)].concat();
            let name = if RESERVED.is_match(&name) { &name } else { "" };
            format!(" {} {name} ", part(3))
        })),
    }
}
