//! `history`.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use serde_json::json;

use super::{JsonFlag, UsageError, conclude};
use crate::query::history::{History, Sightings, date};
use base::support::{Result, Role, Styled, Version, count};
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
    #[arg(long = "driver", value_name = "VERSION")]
    only_driver: Option<Version>,
    /// Show only the environments that have had more than one result
    #[arg(long)]
    changed: bool,
    #[command(flatten)]
    output: JsonFlag,
}

impl Args {
    fn shows(&self, on: &Environment, sightings: &Sightings) -> bool {
        let is_driver = |wanted| on.driver.as_ref().is_some_and(|own| own.is(wanted));
        self.toolkit.as_ref().is_none_or(|one| on.toolkit.is(one))
            && self.only_driver.as_ref().is_none_or(is_driver)
            && (!self.changed || sightings.0.len() > 1)
    }
}

fn describe(on: &Environment, sightings: &Sightings, text: &mut Styled) {
    let mark = match (sightings.varies(), sightings.changed()) {
        (true, _) => "  (varies)",
        (_, true) => "  (changed)",
        _ => "",
    };
    text.line(format!("  {on}{mark}"));
    for seen in &sightings.0 {
        let (first, last, runs) = (date(seen.first), date(seen.last), count(seen.runs, "run"));
        let when = format!("    {first} to {last}  {runs:>8}  ");
        text.marked(Role::Plain, when, &seen.result);
    }
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let history = History::of(&suite);
    let exit = conclude(Exit::Success, &history.errors);
    let entries = suite.entries()?.into_iter();
    let entries: BTreeMap<_, _> = entries.map(|entry| (entry.id.clone(), entry)).collect();
    let ids = chain(history.scenarios.keys(), entries.keys()).map(String::as_str);
    let (mut text, mut rows, mut matched) = (Styled::new(), Vec::new(), false);
    for id in crate::query::choose(&suite, &args.targets, &ids.collect_vec())? {
        let Some(past) = history.scenarios.get(&id) else {
            continue;
        };
        matched = true;
        let scenario = entries.get(&id).and_then(|entry| entry.load().ok());
        let subjects = past.iter().sorted_by_key(|(subject, environments)| {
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
            let shown = environments.iter().filter(|it| args.shows(it.0, it.1));
            for (at, (on, sightings)) in shown.enumerate() {
                if at == 0 {
                    text.heading(format!("{id} {variant} ({fingerprint}{mark})"));
                }
                describe(on, sightings, &mut text);
                rows.push(json!({
                    "scenario": id, "variant": variant, "fingerprint": fingerprint,
                    "edited": edited, "environment": on, "varies": sightings.varies(),
                    "changed": sightings.changed(), "results": sightings,
                }));
            }
        }
    }
    if rows.is_empty() && !(matched && args.changed) {
        return Err(UsageError::NoHistory(suite.runs).into());
    }
    text.lines(rows.is_empty().then_some("no result has changed or varied"));
    args.output.show(&text, json!({ "history": rows }))?;
    Ok(exit)
}
