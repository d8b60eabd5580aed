//! Questions about snapshots and result files: what changed, at which toolkit, and since when.

pub mod bisect;
mod cell;
pub mod diff;
pub mod history;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use suite::store::suite::{pick, yaml_stem};

pub use cell::{Cell, Reach, Relation, VaryingResults};

use base::support::{Result, join};
use suite::model::{Axis, Environment};
use suite::store::Suite;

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
    let environments: BTreeSet<_> = environments.into_iter().collect();
    let machine = |on: &Environment| on.toolchain().without(|axis| axis == Axis::Toolkit);
    let machines: BTreeSet<_> = environments.iter().map(|on| machine(on)).collect();
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for on in environments {
        groups
            .entry((&on.driver, machine(on)))
            .or_default()
            .insert(&on.toolkit);
    }
    let group = |((driver, machine), toolkits): ((&Option<_>, Environment), _)| {
        let mut text = format!("toolkit {}", join(toolkits, ", "));
        if let Some(driver) = driver {
            text += &format!(" on driver {driver}");
        }
        if machines.len() > 1 {
            text += &format!(" ({})", machine.platform());
        }
        text
    };
    join(groups.into_iter().map(group), "; ")
}
