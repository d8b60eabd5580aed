//! Writes results into the snapshots.

mod ledger;
mod preview;

pub use preview::preview;

use crate::store::Renames;
use std::collections::HashMap;

use crate::model::{Measurement, Stage};
use crate::scenario::{Expectation, Scenario};
use crate::store::results::saved;
use crate::store::{Entry, ResultFile, Snapshot, Suite};
use base::support::{Error, Result};
use ledger::{Dated, Ledger};

#[derive(Debug, thiserror::Error)]
#[error("{0} has no scenarios/, so pruning would remove every snapshot")]
struct NoScenarios(std::path::PathBuf);

#[derive(Default)]
pub struct Accepted {
    pub rows: usize,
    /// Rows that were left as they are, because a newer run had written them.
    pub superseded: usize,
    /// The snapshots that changed.
    pub files: Vec<(Stage, String)>,
    /// The results that were left out, each with why.
    pub refused: Vec<String>,
    pub errors: Vec<Error>,
}

fn entries_by_id(suite: &Suite) -> Result<HashMap<String, Entry>> {
    let entries = suite.entries()?.into_iter();
    Ok(entries.map(|entry| (entry.id.clone(), entry)).collect())
}

/// The newest run wins a row, whether it is among `runs` or was accepted before. A result must meet
/// its scenario's `expect` as that now stands.
pub fn accept(suite: &Suite, runs: &[ResultFile]) -> Result<Accepted> {
    let entries = entries_by_id(suite)?;
    let _lock = suite.snapshots.lock()?;
    suite.snapshots.remove_unfinished();
    let (mut accepted, renames) = (Accepted::default(), Renames::new(suite));
    let own_runs = saved::own(&suite.runs);
    let mut results = Vec::new();
    for run in runs {
        let is_new = saved::add_accepted(&suite.runs, &own_runs, run);
        let is_new = is_new.map_err(|error| accepted.errors.push(error));
        let is_new = is_new.unwrap_or(true);
        let dated = match run.is_future() {
            true => Dated::Wrongly { is_new },
            false => Dated::At(run.started),
        };
        let built = run.measurements().filter(|result| result.build.is_some());
        results.extend(built.map(|result| (&result.scenario, (dated, result))));
    }
    for (id, results) in base::support::grouped(results) {
        let Some(entry) = entries.get(id) else {
            let folder = suite.scenarios_folder();
            let refusal = format!("{id}: no such scenario in {}", folder.display());
            accepted.refused.push(refusal);
            continue;
        };
        let written = entry
            .load()
            .map_err(Error::from)
            .and_then(|scenario| write(suite, &scenario, &results, &renames, &mut accepted));
        accepted.errors.extend(written.err());
    }
    Ok(accepted)
}

fn refusal(scenario: &Scenario, result: &Measurement) -> Option<String> {
    let variant = scenario.variant(&result.variant);
    let Some(variant) = variant.filter(|it| it.fingerprint == result.fingerprint) else {
        return Some("the variant has been edited since".to_owned());
    };
    let expectation = Expectation::of(variant);
    let Some((got, reason)) = expectation.unexpected(result) else {
        return expectation.unexpected_findings(result);
    };
    let expected = expectation.expected(result.known());
    Some(format!("expected {expected}, got {got}: {reason}"))
}

fn write(
    suite: &Suite,
    scenario: &Scenario,
    results: &[(Dated, &Measurement)],
    renames: &Renames,
    accepted: &mut Accepted,
) -> Result<()> {
    let id = &scenario.id;
    let old = [
        suite.snapshots.load(Stage::Build, id)?,
        suite.snapshots.load(Stage::Run, id)?,
    ];
    let mut new = old.clone();
    for (stage, snapshot) in Stage::BOTH.into_iter().zip(&mut new) {
        renames.adopt_all(snapshot, stage, scenario);
    }
    let mut ledgers = [
        Ledger::load(suite, Stage::Build, id)?,
        Ledger::load(suite, Stage::Run, id)?,
    ];
    for (measured, result) in results {
        if let Some(reason) = refusal(scenario, result) {
            let name = result.name();
            accepted.refused.push(format!("{name}: {reason}"));
            continue;
        }
        for (stage, environment, observation) in result.rows() {
            let at = usize::from(stage == Stage::Run);
            let subject = result.subject();
            match ledgers[at].offer(&mut new[at], (subject, environment, observation), *measured) {
                true => accepted.rows += 1,
                false => accepted.superseded += 1,
            }
        }
    }
    ledgers.iter().try_for_each(Ledger::save)?;
    for ((stage, old), new) in Stage::BOTH.into_iter().zip(old).zip(new) {
        if old != new {
            suite.snapshots.save(stage, id, &new)?;
            accepted.files.push((stage, id.clone()));
        }
    }
    Ok(())
}

/// Removes the rows of edited or removed variants, and the files of removed scenarios. The rows of
/// renamed ones are moved first.
pub fn prune(suite: &Suite, accepted: &mut Accepted) -> Result<()> {
    let entries = entries_by_id(suite)?;
    let ids = suite.snapshots.all_ids()?;
    // Snapshots may be handed over alone.
    if !suite.has_own_scenarios() && !ids.iter().any(|id| entries.contains_key(id)) {
        return Err(Error::input(NoScenarios(suite.root.clone())));
    }
    let _lock = suite.snapshots.lock()?;
    let (store, renames) = (&suite.snapshots, Renames::new(suite));
    let errors = accepted.errors.len();
    for entry in suite.entries()? {
        let mut prune_one = || -> Result<()> {
            let scenario = entry.load()?;
            for stage in Stage::BOTH {
                let old = store.load(stage, &entry.id)?;
                let mut new = old.clone();
                renames.adopt_all(&mut new, stage, &scenario);
                new.0.retain(|subject, _| {
                    scenario.variants.iter().any(|it| it.subject() == *subject)
                });
                if new != old {
                    store.save(stage, &entry.id, &new)?;
                    accepted.files.push((stage, entry.id.clone()));
                }
            }
            Ok(())
        };
        let pruned = prune_one();
        accepted.errors.extend(pruned.err());
    }
    // A scenario that could not be read may be the new name of any of them.
    if accepted.errors.len() > errors {
        return Ok(());
    }
    for stage in Stage::BOTH {
        let ids = store.ids(stage)?.into_iter();
        for id in ids.filter(|id| !entries.contains_key(id)) {
            store.save(stage, &id, &Snapshot::default())?;
            accepted.files.push((stage, id));
        }
    }
    Ok(())
}
