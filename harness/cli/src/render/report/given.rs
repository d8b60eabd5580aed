//! The result files that a report lays over the snapshots, in memory that does not grow with their number.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;

use crate::query::history::History;
use base::support::Result;
use suite::model::{Environment, Measurement, Subject, Summary};
use suite::store::results;
use suite::store::shards::Extent;

/// Results with the same key differ only in what the page does not show.
type Key = (Subject, Environment, BTreeSet<Summary>);

#[derive(Default)]
pub struct GivenRuns {
    /// By scenario, the newest of each different result, from the oldest up.
    newest: HashMap<String, IndexMap<Key, Measurement>>,
    pub extents: Vec<Extent>,
    pub errors: BTreeSet<String>,
    pub gpus: BTreeSet<String>,
    pub started: Option<Timestamp>,
}

impl GivenRuns {
    pub fn read(paths: &[PathBuf], history: &mut History) -> Result<Self> {
        let mut given = Self::default();
        results::for_each_run(paths, |run| {
            history.add(&run);
            given.extents.push(Extent::of(&run));
            given.errors.extend(run.errors);
            given.gpus.extend(run.gpu);
            given.started = Some(run.started);
            run.results
                .into_iter()
                .for_each(|it| given.add(it.measured));
        })?;
        Ok(given)
    }

    fn add(&mut self, result: Measurement) {
        let seen = result.last_phase().map(|it| it.observation().results);
        let on = result.environment.clone();
        let key = (result.subject(), on, seen.unwrap_or_default());
        let own = self.newest.entry(result.scenario.clone()).or_default();
        own.shift_remove(&key);
        own.insert(key, result);
    }

    pub fn of(&self, scenario: &str) -> impl Iterator<Item = &Measurement> {
        let own = self.newest.get(scenario);
        own.into_iter().flat_map(IndexMap::values)
    }

    pub fn len(&self) -> usize {
        self.newest.values().map(IndexMap::len).sum()
    }
}
