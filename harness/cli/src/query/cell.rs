//! A variant's build and run in one environment, taken together as one result.

use std::collections::BTreeSet;
use std::fmt;

use itertools::{Itertools, iproduct};
use similar::ChangeTag;

use suite::model::{
    Axis, AxisScope, Environment, Fact, Measurement, Observation, Outcome, Subject, Summary,
};
use suite::store::{Last, ScenarioRows};

/// How far a variant got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The build failed, which it does under every driver.
    Refused,
    /// It built, and no run is known.
    Built,
    Ran,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// Has a driver only if it ran.
    pub environment: Environment,
    pub reach: Reach,
    pub results: BTreeSet<Summary>,
    pub build_facts: BTreeSet<Fact>,
    pub run_facts: BTreeSet<Fact>,
}

/// How the results of two cells stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    Differs,
    /// They differ, but repeats in one environment have given both.
    Varies,
    /// Both built, and only one was run.
    Unknown,
}

/// The sets of results that one variant's repeats have given.
#[derive(Debug, Default)]
pub struct VaryingResults(BTreeSet<BTreeSet<Summary>>);

impl<'a> FromIterator<&'a BTreeSet<Summary>> for VaryingResults {
    fn from_iter<T: IntoIterator<Item = &'a BTreeSet<Summary>>>(sets: T) -> Self {
        let sets = sets.into_iter().filter(|set| set.len() > 1);
        Self(sets.cloned().collect())
    }
}

impl Cell {
    fn of_build(environment: &Environment, build: &Observation) -> Self {
        Self {
            environment: environment.clone(),
            reach: match build.is_built() {
                true => Reach::Built,
                false => Reach::Refused,
            },
            results: build.results.clone(),
            build_facts: build.facts.clone(),
            run_facts: BTreeSet::new(),
        }
    }

    fn of_run(environment: &Environment, build: Option<&Observation>, run: &Observation) -> Self {
        Self {
            environment: environment.clone(),
            reach: Reach::Ran,
            results: run.results.clone(),
            build_facts: build.map(|build| build.facts.clone()).unwrap_or_default(),
            run_facts: run.facts.clone(),
        }
    }

    /// `None` if nothing was built.
    pub fn of(result: &Measurement) -> Option<Self> {
        let build = result.build.as_ref()?.observation();
        Some(match &result.run {
            Some(run) => Self::of_run(&result.environment, Some(&build), &run.observation()),
            None => Self::of_build(&result.environment.for_build(), &build),
        })
    }

    /// A cell for each of [`ScenarioRows::last`].
    pub fn all_in(
        recorded: &ScenarioRows,
        subject: &Subject,
        wanted: impl Fn(&Environment) -> bool,
    ) -> Vec<Self> {
        let cell = |last| match last {
            Last::Build((on, build)) => Self::of_build(on, build),
            Last::Run((on, run), build) => Self::of_run(on, build, run),
        };
        let last = recorded.last(subject, wanted);
        last.into_iter().map(cell).collect()
    }

    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.results.iter().map(|result| result.outcome.clone())
    }

    /// Whether nothing went wrong, as far as it got.
    pub fn is_good(&self) -> bool {
        self.outcomes().all(|outcome| outcome.is_good())
    }

    /// Whether `fact` is something that the step said at which the build failed.
    pub fn is_refusal(&self, fact: &Fact) -> bool {
        self.reach == Reach::Refused && self.results.iter().any(|result| result.at == fact.about)
    }

    pub fn relation(&self, other: &Self, varying: &VaryingResults) -> Relation {
        let has_both =
            |set: &BTreeSet<_>| !set.is_disjoint(&self.results) && !set.is_disjoint(&other.results);
        match (self.reach, other.reach) {
            (Reach::Built, Reach::Ran) | (Reach::Ran, Reach::Built) => Relation::Unknown,
            _ if self.results == other.results => Relation::Same,
            _ if has_both(&self.results) || varying.0.iter().any(has_both) => Relation::Varies,
            _ => Relation::Differs,
        }
    }

    /// The facts that `other` lacks, of those that it got far enough to have.
    pub fn facts_beyond(&self, other: &Self) -> Vec<Fact> {
        let mut facts = Vec::new();
        if other.reach != Reach::Refused || self.reach == Reach::Refused {
            facts.extend(&self.build_facts - &other.build_facts);
        }
        if self.reach == Reach::Ran && other.reach == Reach::Ran {
            facts.extend(&self.run_facts - &other.run_facts);
        }
        facts
    }

    /// The facts that go and those that come, from this cell to `after`, each after its sign.
    pub fn signed_facts(&self, after: &Self) -> impl Iterator<Item = (ChangeTag, Fact)> + use<> {
        let gone = iproduct!([ChangeTag::Delete], self.facts_beyond(after));
        gone.chain(iproduct!([ChangeTag::Insert], after.facts_beyond(self)))
    }

    pub fn differing_axes(&self, other: &Self) -> Vec<Axis> {
        differing_axes(&self.environment, &other.environment)
    }
}

/// The axes on which they differ. What did not run has no driver to differ in.
pub fn differing_axes(a: &Environment, b: &Environment) -> Vec<Axis> {
    let mut axes = a.differing_axes(b);
    if a.driver.is_none() || b.driver.is_none() {
        axes.retain(|axis| axis.about().scope != AxisScope::Run);
    }
    axes
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.results.iter().format(" or ").fmt(f)
    }
}

#[cfg(test)]
impl Cell {
    /// `results` are joined by `|`. It ran if it has a driver.
    pub fn sample(toolkit: &str, driver: Option<&str>, results: &str) -> Self {
        let environment = suite::model::testing::environment(toolkit, driver);
        let observation = suite::model::testing::observation(&Vec::from_iter(results.split('|')));
        match driver {
            Some(_) => Self::of_run(&environment, None, &observation),
            None => Self::of_build(&environment, &observation),
        }
    }
}
