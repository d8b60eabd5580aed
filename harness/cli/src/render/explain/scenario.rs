//! One scenario in full: its mechanism, where it was seen, and its fixes.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{fields, label};
use base::support::{Role, Styled, Version, one_line, shell_line};
use suite::explain::{Example, Match};
use suite::model::{Outcome, Summary};
use suite::scenario::Variant;
use suite::store::spans;

/// The releases on which a run, or the build of a variant that only builds, showed the fix to work.
fn verified(example: &Example, fix: &Variant) -> BTreeSet<Version> {
    let good = Outcome::good(fix.run.is_some());
    let mut rows = example.recorded.rows(fix);
    rows.retain(|(_, observation)| observation.results.iter().all(|it| it.outcome == good));
    rows.iter().map(|(on, _)| on.toolkit.release()).collect()
}

/// The recorded results of the variants that are no fix.
fn seen(example: &Example) -> impl Iterator<Item = (&Variant, &Summary, BTreeSet<Version>)> {
    let variants = example.scenario.variants.iter();
    let mistakes = variants.filter(|it| it.fix.is_none());
    mistakes.flat_map(|variant| {
        let results = example.recorded.results(variant).into_iter();
        results
            .filter(|(result, _)| variant.run.is_none() || result.outcome != Outcome::Built)
            .map(move |(result, releases)| (variant, result, releases))
    })
}

fn fixes(example: &Example) -> impl Iterator<Item = (&Variant, &String)> {
    let variants = example.scenario.variants.iter();
    variants.filter_map(|variant| Some((variant, variant.fix.as_ref()?)))
}

pub fn describe(text: &mut Styled, rank: usize, found: &Match<'_>) {
    let (example, scenario) = (found.example, &found.example.scenario);
    let variants = scenario.variants.iter();
    let rows = variants.flat_map(|it| example.recorded.rows(it));
    let all: BTreeSet<Version> = rows.map(|(on, _)| on.toolkit.release()).collect();
    text.heading(format!("{rank}. {}", scenario.id));
    text.marked(Role::Plain, "   ", one_line(&scenario.title));
    let prose = (!found.is_specific()).then_some("its description only");
    fields(text, "matches", found.symptom.or(prose));
    fields(text, "why", &scenario.why);
    let seen = seen(example).map(|(variant, result, releases)| {
        format!("{result}, on {} ({})", spans(&releases, &all), variant.name)
    });
    fields(
        text,
        "seen",
        seen.pad_using(1, |_| "no result is recorded".to_owned()),
    );
    for (variant, fix) in fixes(example) {
        let proof = match spans(&verified(example, variant), &all).as_str() {
            "" => "not verified".to_owned(),
            releases => format!("verified on {releases}"),
        };
        fields(text, "fix", [format!("{fix} ({}: {proof})", variant.name)]);
    }
    fields(text, "see", &scenario.references);
    let run = ["linkpit", "run", &scenario.id].into_iter();
    let run = shell_line(run.chain(example.foreign.then_some("--catalogue")));
    text.field(label("try"), run).whole();
}

pub fn json(found: &Match<'_>) -> Value {
    let (example, score, symptom) = (found.example, found.score, found.symptom);
    let scenario = &example.scenario;
    let seen = seen(example).map(|(variant, result, releases)| {
        json!({ "variant": variant.name, "result": result, "toolkits": releases })
    });
    let fixes = fixes(example).map(|(variant, fix)| {
        json!({ "variant": variant.name, "fix": fix, "verified": verified(example, variant) })
    });
    json!({
        "scenario": scenario.id,
        "title": scenario.title,
        "why": scenario.why,
        "references": scenario.references,
        "score": (score * 100.0).round() / 100.0,
        "matches": symptom,
        "seen": Vec::from_iter(seen),
        "fixes": Vec::from_iter(fixes),
    })
}
