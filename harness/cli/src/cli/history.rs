//! `history`.

use std::collections::BTreeMap;

use serde_json::json;

use super::conclude;
use super::output::Output;
use crate::cli::error::Usage;
use crate::query;
use crate::query::history::{History, Sightings, date};
use base::support::{Result, Version, count};
use suite::frontend::{Exit, Places};
use suite::model::Environment;
use suite::scenario::BASE;

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    /// Show only this toolkit
    #[arg(long, value_name = "VERSION")]
    toolkit: Option<Version>,
    /// Show only this driver
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
    /// Show only the environments that have had more than one result
    #[arg(long)]
    changed: bool,
    #[command(flatten)]
    output: Output,
}

impl Args {
    fn shows(&self, on: &Environment, sightings: &Sightings) -> bool {
        let is_driver = |wanted| on.driver.as_ref().is_some_and(|own| own.is(wanted));
        self.toolkit.as_ref().is_none_or(|one| on.toolkit.is(one))
            && self.driver.as_ref().is_none_or(is_driver)
            && (!self.changed || sightings.0.len() > 1)
    }
}

fn describe(on: &Environment, sightings: &Sightings) -> Vec<String> {
    let mark = match (sightings.varies(), sightings.changed()) {
        (true, _) => "  (varies)",
        (_, true) => "  (changed)",
        _ => "",
    };
    let lines = sightings.0.iter().map(|seen| {
        let (first, last, runs) = (date(seen.first), date(seen.last), count(seen.runs, "run"));
        format!("    {first} to {last}  {runs:>8}  {}", seen.result)
    });
    [format!("  {on}{mark}")].into_iter().chain(lines).collect()
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let history = History::of(&suite);
    let exit = conclude(Exit::Success, &history.errors);
    let entries = suite.entries()?.into_iter();
    let entries: BTreeMap<_, _> = entries.map(|entry| (entry.id.clone(), entry)).collect();
    let ids = history.scenarios.keys().chain(entries.keys());
    let ids: Vec<&str> = ids.map(String::as_str).collect();
    let (mut lines, mut rows, mut matched) = (Vec::new(), Vec::new(), false);
    for id in query::choose(&suite, &args.targets, &ids)? {
        let Some(past) = history.scenarios.get(&id) else {
            continue;
        };
        matched = true;
        let scenario = entries.get(&id).and_then(|entry| entry.load().ok());
        let mut subjects: Vec<_> = past.iter().collect();
        subjects.sort_by_key(|(subject, environments)| {
            let firsts = environments.values().flat_map(|seen| &seen.0);
            let first = firsts.map(|seen| seen.first).min();
            (subject.variant != BASE, &subject.variant, first)
        });
        for (subject, environments) in subjects {
            let edited = scenario.as_ref().is_some_and(|scenario| {
                let current = scenario.variant(&subject.variant);
                current.is_none_or(|current| current.fingerprint != subject.fingerprint)
            });
            let mark = if edited { ", since edited" } else { "" };
            let (variant, fingerprint) = (&subject.variant, &subject.fingerprint);
            let mut heading = Some(format!("{id} {variant} ({fingerprint}{mark})"));
            for (on, sightings) in environments
                .iter()
                .filter(|(on, seen)| args.shows(on, seen))
            {
                lines.extend(heading.take());
                lines.extend(describe(on, sightings));
                rows.push(json!({
                    "scenario": id, "variant": variant, "fingerprint": fingerprint,
                    "edited": edited, "environment": on, "varies": sightings.varies(),
                    "changed": sightings.changed(), "results": sightings,
                }));
            }
        }
    }
    if rows.is_empty() && !(matched && args.changed) {
        return Err(Usage::NoHistory(suite.runs).into());
    }
    if rows.is_empty() {
        lines.push("no result has changed or varied".to_owned());
    }
    args.output.show(lines, json!({ "history": rows }))?;
    Ok(exit)
}
