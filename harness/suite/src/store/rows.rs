//! A scenario's build rows and run rows, taken together.
//!
//! The snapshots keep the two apart, but a mistake that moves from run time to link time is one
//! change, not a changed build and a missing run.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::model::{
    Environment, Fact, FactKind, Measurement, Observation, Stage, Subject, Summary,
};
use crate::scenario::Variant;
use crate::store::{Snapshot, SnapshotStore};
use base::support::{Result, Version, join};

/// One scenario's rows, from its snapshots or from result files.
#[derive(Clone, Debug, Default)]
pub struct ScenarioRows {
    build: Snapshot,
    run: Snapshot,
}

/// One environment, and the last stage that it reached.
pub type Row<'a> = (&'a Environment, &'a Observation);

/// The last row of one environment.
pub enum Last<'a> {
    Build(Row<'a>),
    /// With its build, if that is known.
    Run(Row<'a>, Option<&'a Observation>),
}

impl<'a> Last<'a> {
    fn row(&self) -> Row<'a> {
        let (Self::Build(row) | Self::Run(row, _)) = self;
        *row
    }
}

impl ScenarioRows {
    pub fn load(store: &SnapshotStore, id: &str) -> Result<Self> {
        Ok(Self {
            build: store.load(Stage::Build, id)?,
            run: store.load(Stage::Run, id)?,
        })
    }

    pub(super) fn stage(&mut self, stage: Stage) -> &mut Snapshot {
        match stage {
            Stage::Build => &mut self.build,
            Stage::Run => &mut self.run,
        }
    }

    /// Replaces the rows of the result's environment.
    pub fn add(&mut self, result: &Measurement) {
        for (stage, environment, observation) in result.rows() {
            let rows = self.stage(stage).0.entry(result.subject()).or_default();
            rows.insert(environment, observation.into());
        }
    }

    pub fn subjects(&self) -> BTreeSet<&Subject> {
        self.build.0.keys().chain(self.run.0.keys()).collect()
    }

    pub fn environments(&self) -> impl Iterator<Item = &Environment> {
        let rows = self.build.0.values().chain(self.run.0.values());
        rows.flat_map(|rows| rows.keys())
    }

    /// The results of each of the subject's runs.
    pub fn result_sets(&self, subject: &Subject) -> impl Iterator<Item = &BTreeSet<Summary>> {
        self.run.rows(subject).map(|(_, run)| &run.results)
    }

    /// Each run that is `wanted`, and each build that is and has no such run, in order of toolkit.
    pub fn last(&self, subject: &Subject, wanted: impl Fn(&Environment) -> bool) -> Vec<Last<'_>> {
        let (mut last, mut ran) = (Vec::new(), BTreeSet::new());
        for run @ (on, _) in self.run.rows(subject).filter(|(on, _)| wanted(on)) {
            let built_in = on.for_build();
            let build = self.build.row(subject, &built_in).map(AsRef::as_ref);
            // A run beside a failed build is of an earlier build, which no longer succeeds.
            if !build.is_some_and(Observation::is_build_failure) {
                last.push(Last::Run(run, build));
                ran.insert(built_in);
            }
        }
        let builds = self.build.rows(subject);
        let unrun = builds.filter(|(on, _)| wanted(on) && !ran.contains(on));
        last.extend(unrun.map(Last::Build));
        last.sort_by_key(|last| last.row().0);
        last
    }

    /// Leaves out what was measured before the variant's last edit.
    pub fn rows(&self, variant: &Variant) -> Vec<Row<'_>> {
        let last = self.last(&variant.subject(), |_| true);
        last.iter().map(Last::row).collect()
    }

    /// What the compilers, the linkers and the loader said, in any environment.
    pub fn diagnostics(&self, variant: &Variant) -> BTreeSet<&Fact> {
        let subject = variant.subject();
        let rows = self.build.rows(&subject).chain(self.run.rows(&subject));
        // Most rows share their observation with a neighbour.
        let rows = rows.dedup_by(|a, b| std::ptr::eq(a.1, b.1));
        let facts = rows.flat_map(|(_, observation)| &observation.facts);
        facts.filter(|it| it.kind == FactKind::Message).collect()
    }

    /// Each result, from the oldest, with the releases that gave it.
    pub fn results(&self, variant: &Variant) -> IndexMap<&Summary, BTreeSet<Version>> {
        let mut results: IndexMap<&Summary, BTreeSet<Version>> = IndexMap::new();
        let mut rows = self.rows(variant);
        // Another lane's result would read as the toolkit's.
        if rows.iter().any(|(on, _)| on.is_in_default_lane()) {
            rows.retain(|(on, _)| on.is_in_default_lane());
        }
        // Most toolkits have a row for each driver, with one result.
        rows.dedup_by_key(|(on, observation)| (&on.toolkit, &observation.results));
        for (on, observation) in rows {
            for result in &observation.results {
                let releases = results.entry(result).or_default();
                releases.insert(on.toolkit.release());
            }
        }
        results
    }
}

/// `12.0 to 12.6, 13.0`, where a span has no gap among `all`.
pub fn spans(some: &BTreeSet<Version>, all: &BTreeSet<Version>) -> String {
    let all: Vec<&Version> = all.union(some).collect();
    let spans = all.split(|version| !some.contains(version));
    let spans = spans.filter_map(|span| match span {
        [] => None,
        [first, _, .., last] => Some(format!("{first} to {last}")),
        few => Some(join(few, ", ")),
    });
    join(spans, ", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_never_covers_a_release_that_did_otherwise() {
        let set = |text: &str| text.split(' ').map(|word| word.parse().unwrap()).collect();
        let all = set("12.0 12.4 12.6 12.8 13.0 13.1");
        let some = set("12.0 12.4 12.6 13.0 13.1");
        assert_eq!(spans(&some, &all), "12.0 to 12.6, 13.0, 13.1");
    }
}
