//! One scenario in full: its mechanism, where it was seen, and its fixes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{command, field, one_line};
use base::support::{Version, shell_line};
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
    let mistakes = example
        .scenario
        .variants
        .iter()
        .filter(|it| it.fix.is_none());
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

pub fn lines(rank: usize, found: &Match<'_>) -> Vec<String> {
    let (example, symptom) = (found.example, found.symptom);
    let scenario = &example.scenario;
    let rows = scenario
        .variants
        .iter()
        .flat_map(|it| example.recorded.rows(it));
    let all: BTreeSet<Version> = rows.map(|(on, _)| on.toolkit.release()).collect();
    let prose = (!found.is_specific()).then_some("its description only");
    let mut fields = Vec::from_iter(symptom.or(prose).map(|it| ("matches", it.to_owned())));
    fields.extend(scenario.why.iter().map(|why| ("why", why.clone())));
    let before = fields.len();
    fields.extend(seen(example).map(|(variant, result, releases)| {
        (
            "seen",
            format!("{result}, on {} ({})", spans(&releases, &all), variant.name),
        )
    }));
    if fields.len() == before {
        fields.push(("seen", "no result is recorded".to_owned()));
    }
    fields.extend(fixes(example).map(|(variant, fix)| {
        let proof = match spans(&verified(example, variant), &all).as_str() {
            "" => "not verified".to_owned(),
            releases => format!("verified on {releases}"),
        };
        ("fix", format!("{fix} ({}: {proof})", variant.name))
    }));
    fields.extend(scenario.references.iter().map(|link| ("see", link.clone())));
    let run = ["linkpit", "run", &scenario.id].into_iter();
    let run = shell_line(run.chain(example.foreign.then_some("--catalogue")));
    let mut lines = vec![
        format!("{rank}. {}", scenario.id),
        format!("   {}", one_line(&scenario.title)),
    ];
    lines.extend(fields.iter().map(|(name, text)| field(name, text)));
    lines.push(command("try", &run));
    lines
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
