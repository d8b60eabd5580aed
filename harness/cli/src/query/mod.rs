//! Questions about snapshots and result files: what changed, at which toolkit, and since when.

pub mod bisect;
mod cell;
pub mod diff;
pub mod history;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use base::support::Result;
use suite::model::{Axis, Environment};
use suite::store::Suite;
use suite::store::suite::{pick, yaml_stem};

pub use cell::{Cell, Reach, Relation, VaryingResults, differing_axes};

/// Those of `ids` that filters, YAML files and folders name. No target names all.
///
/// A snapshot may outlive its scenario, so a filter is matched against `ids` and not the suite.
pub fn choose(suite: &Suite, targets: &[String], ids: &[&str]) -> Result<BTreeSet<String>> {
    if targets.is_empty() {
        return Ok(ids.iter().map(|id| (*id).to_owned()).collect());
    }
    let mut chosen = BTreeSet::new();
    for target in targets {
        if yaml_stem(target).is_some() || Path::new(target).is_dir() {
            let entries = suite.named(std::slice::from_ref(target))?;
            chosen.extend(entries.into_iter().map(|entry| entry.id));
        } else {
            chosen.extend(pick(target, ids)?.into_iter().map(str::to_owned));
        }
    }
    Ok(chosen)
}

/// Environments in brief: `toolkit 12.9.86, 13.0.88 on driver 580.178.04; ...`.
pub fn in_brief<'a>(environments: impl IntoIterator<Item = &'a Environment>) -> String {
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for on in environments {
        let machine = on.toolchain().without(|axis| axis == Axis::Toolkit);
        let toolkits = groups.entry((&on.driver, machine)).or_default();
        toolkits.insert(&on.toolkit);
    }
    let has_several = !groups.keys().map(|(_, machine)| machine).all_equal();
    let mut texts = groups.iter().map(|((driver, machine), toolkits)| {
        let mut text = format!("toolkit {}", toolkits.iter().join(", "));
        text.extend(driver.iter().map(|it| format!(" on driver {it}")));
        text.extend(has_several.then(|| format!(" ({})", machine.platform())));
        text
    });
    texts.join("; ")
}
