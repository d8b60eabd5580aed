//! A variant's results in the order of toolkits, and the dates on which runs saw them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::columns::platform_parts;
use super::matrix::{Slot, VariantLine};
use crate::query::history::{Sighting, Sightings, date};
use suite::model::Environment;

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

/// Neighbouring toolkits with the same result and facts are one era.
fn alike(a: &Slot<'_>, b: &Slot<'_>) -> bool {
    a.cell.as_ref().zip(b.cell.as_ref()).is_some_and(|(a, b)| {
        (&a.results, &a.build_facts, &a.run_facts) == (&b.results, &b.build_facts, &b.run_facts)
    })
}

pub fn of(line: &VariantLine<'_>, past: Option<&BTreeMap<Environment, Sightings>>) -> Value {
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
        let (mut eras, mut before) = (Vec::new(), None);
        for slots in slots.chunk_by(alike) {
            let Some(cell) = &slots[0].cell else {
                continue;
            };
            // Against the era before, or, in the first, all that it has.
            let facts = match before.replace(cell).map(|it| it.signed_facts(cell)) {
                Some(signed) => signed.map(|(sign, it)| format!("{sign} {it}")).join("\n"),
                None => cell.build_facts.union(&cell.run_facts).join("\n"),
            };
            let (class, result) = line.reading(cell);
            eras.push(json!({
                "toolkits": toolkits(slots),
                "class": class,
                "result": result,
                "facts": facts,
                "seen": seen(slots),
            }));
        }
        if !eras.is_empty() {
            platforms.push((platform_parts(slots[0].on).join(", "), eras));
        }
    }
    // The environments in which the runs have not all agreed.
    let drifted = past.into_iter().flatten().filter(|it| it.1.0.len() > 1);
    let drifts = drifted.map(|(on, sightings)| {
        let dated = |it: &Sighting| (period(it.first, it.last), it.result.to_string());
        let results = sightings.0.iter().map(dated).collect_vec();
        json!({ "on": on.to_string(), "varies": sightings.varies(), "results": results })
    });
    json!({ "platforms": platforms, "drifts": drifts.collect_vec() })
}
