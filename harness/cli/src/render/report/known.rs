//! A scenario with its snapshots and the results that were given for it.

use super::given::GivenRuns;
use base::support::Result;
use suite::model::Measurement;
use suite::scenario::{Scenario, Variant};
use suite::store::{Entry, ScenarioRows, Suite};

pub struct ScenarioRecord<'a> {
    pub scenario: Scenario,
    pub snapshots: ScenarioRows,
    /// The snapshots with `results` laid over them.
    pub latest: ScenarioRows,
    /// Those of the given results that are of the scenario as it stands, from the oldest up.
    pub results: Vec<&'a Measurement>,
}

impl<'a> ScenarioRecord<'a> {
    pub fn load(suite: &Suite, entry: &Entry, given: &'a GivenRuns) -> Result<Self> {
        let scenario = entry.load()?;
        let snapshots = ScenarioRows::load(&suite.snapshots, &entry.id)?;
        let is_current = |result: &&Measurement| {
            let variant = scenario.variant(&result.variant);
            variant.is_some_and(|variant| variant.fingerprint == result.fingerprint)
        };
        let results: Vec<&Measurement> = given.of(&entry.id).filter(is_current).collect();
        let mut latest = snapshots.clone();
        results.iter().for_each(|result| latest.add(result));
        Ok(Self {
            scenario,
            snapshots,
            latest,
            results,
        })
    }

    pub fn results_of(&self, variant: &Variant) -> impl Iterator<Item = &'a Measurement> {
        let results = self.results.iter().copied();
        results.filter(|result| result.variant == variant.name)
    }
}
