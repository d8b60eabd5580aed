//! The snapshots as the latest runs would leave them, unexpected results included. Writes nothing.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::ledger::{Dated, Ledger};
use crate::store::results::saved;
use crate::store::{ResultFile, ScenarioRows, Suite};
use base::support::{Result, notice};

const RUNS: usize = 20;

/// Returns how many rows that adds or changes.
pub fn preview(suite: &Suite, table: &mut BTreeMap<String, ScenarioRows>) -> Result<usize> {
    let (mut ledgers, mut was) = (BTreeMap::new(), BTreeMap::new());
    let paths = saved::own(&suite.runs);
    for path in &paths[paths.len().saturating_sub(RUNS)..] {
        let run = ResultFile::read(path).map_err(|error| notice(&error.to_string()));
        let Some(run) = run.ok().filter(|run| !run.is_future()) else {
            continue;
        };
        for result in run.measurements() {
            for (stage, on, observation) in result.rows() {
                let (id, subject) = (&result.scenario, result.subject());
                let ledger = match ledgers.entry((id.clone(), stage)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(Ledger::load(suite, stage, id)?),
                };
                let snapshot = table.entry(id.clone()).or_default().stage(stage);
                let old = snapshot.row(&subject, &on).cloned();
                let key = (id.clone(), stage, subject.clone(), on.clone());
                let (first, differs) = was.entry(key).or_insert((old, false));
                let is_new = first.as_deref() != Some(&observation);
                if ledger.offer(snapshot, (subject, on, observation), Dated::At(run.started)) {
                    *differs = is_new;
                }
            }
        }
    }
    Ok(was.values().filter(|(_, differs)| *differs).count())
}
