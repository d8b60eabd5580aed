//! A variant's results in the order of toolkits, and the dates on which runs saw them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::columns::platform_parts;
use super::matrix::{Line, Slot};
use crate::query::Cell;
use crate::query::history::{Sightings, date};
use suite::model::{Environment, Fact};

/// Neighbouring toolkits with the same result and facts.
#[derive(Serialize)]
struct Era {
    toolkits: String,
    class: &'static str,
    result: String,
    /// Against the era before, or, in the first, all that it has.
    facts: Vec<String>,
    seen: Option<String>,
}

/// An environment in which the runs have not all agreed.
#[derive(Serialize)]
struct Drift {
    on: String,
    varies: bool,
    /// The dates, and the result.
    results: Vec<(String, String)>,
}

#[derive(Serialize)]
pub struct Timeline {
    platforms: Vec<(String, Vec<Era>)>,
    drifts: Vec<Drift>,
}

fn period(first: jiff::Timestamp, last: jiff::Timestamp) -> String {
    match (date(first), date(last)) {
        (first, last) if first == last => first,
        (first, last) => format!("{first} to {last}"),
    }
}

/// `12.0.76 to 12.6.85`.
fn toolkits(slots: &[Slot<'_>]) -> String {
    match slots {
        [first, .., last] => format!("{} to {}", first.on.toolkit, last.on.toolkit),
        _ => slots.iter().map(|slot| &slot.on.toolkit).join(""),
    }
}

fn alike(a: &Slot<'_>, b: &Slot<'_>) -> bool {
    a.cell.as_ref().zip(b.cell.as_ref()).is_some_and(|(a, b)| {
        (&a.results, &a.build_facts, &a.run_facts) == (&b.results, &b.build_facts, &b.run_facts)
    })
}

pub fn of(line: &Line<'_>, past: Option<&BTreeMap<Environment, Sightings>>) -> Timeline {
    let seen = |slots: &[Slot<'_>]| {
        let mut times = Vec::new();
        for cell in slots.iter().flat_map(|slot| &slot.cell) {
            let sightings = past?.get(&cell.environment).into_iter();
            let sightings = sightings.flat_map(|sightings| &sightings.0);
            let own = sightings.filter(|seen| cell.results.contains(&seen.result));
            times.extend(own.flat_map(|seen| [seen.first, seen.last]));
        }
        Some(period(*times.iter().min()?, *times.iter().max()?))
    };
    let mut platforms = Vec::new();
    for slots in line.slots.chunk_by(|a, b| a.platform == b.platform) {
        let (mut eras, mut before) = (Vec::new(), None::<&Cell>);
        for slots in slots.chunk_by(alike) {
            let Some(cell) = &slots[0].cell else {
                continue;
            };
            let facts = match before.replace(cell) {
                Some(before) => Vec::from_iter(
                    before
                        .signed_facts(cell)
                        .map(|(sign, it)| format!("{sign} {it}")),
                ),
                None => {
                    Vec::from_iter(cell.build_facts.union(&cell.run_facts).map(Fact::to_string))
                }
            };
            let (class, result) = line.reading(cell);
            eras.push(Era {
                toolkits: toolkits(slots),
                facts,
                seen: seen(slots),
                class,
                result,
            });
        }
        if !eras.is_empty() {
            platforms.push((platform_parts(slots[0].on).join(", "), eras));
        }
    }
    let drift = |(on, sightings): (&Environment, &Sightings)| Drift {
        on: on.to_string(),
        varies: sightings.varies(),
        results: (sightings.0.iter())
            .map(|seen| (period(seen.first, seen.last), seen.result.to_string()))
            .collect(),
    };
    let drifted = past.into_iter().flatten();
    let drifted = drifted.filter(|(_, sightings)| sightings.0.len() > 1);
    Timeline {
        platforms,
        drifts: drifted.map(drift).collect(),
    }
}
