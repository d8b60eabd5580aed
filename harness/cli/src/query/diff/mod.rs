//! What differs between two toolkits, drivers or runs. Starts no process.

mod pair;
mod side;
mod unrecorded;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::{Itertools, chain};
use serde::Serialize;

use super::{Cell, Reach, Relation, VaryingResults};
use base::support::{Error, Result, Version, count, notice, on_all_cores};
use side::{RowSource, RowsById, Side, SideError};
use suite::model::{Axis, Environment, Fact, Subject, Summary};
use suite::scenario::{BASE, Scenario};
use suite::store::{ScenarioRows, Suite, accept};

pub use unrecorded::of_unrecorded;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Broke,
    Cured,
    FailsDifferently,
    #[serde(rename = "facts-moved")]
    FactsDiffer,
    /// Not a change: repeats in one environment have given both results.
    Varies,
    /// Not a change: the same step is refused by the same tool, in other words.
    Reworded,
}

impl ChangeKind {
    /// Of two cells whose results differ.
    pub fn between(before: &Cell, after: &Cell) -> Self {
        match (before.is_good(), after.is_good()) {
            (true, _) => Self::Broke,
            (false, true) => Self::Cured,
            (false, false) => Self::FailsDifferently,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VariantName {
    pub scenario: String,
    pub variant: String,
}

/// What differs, wherever it does.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Difference {
    pub kind: ChangeKind,
    pub before: BTreeSet<Summary>,
    pub after: BTreeSet<Summary>,
    pub facts_removed: Vec<Fact>,
    pub facts_added: Vec<Fact>,
}

#[derive(Debug, Serialize)]
pub struct EnvironmentPair {
    pub before: Environment,
    pub after: Environment,
    #[serde(rename = "moved")]
    pub differing: Vec<Axis>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub name: VariantName,
    pub title: Option<String>,
    #[serde(flatten)]
    pub difference: Difference,
    pub on: Vec<EnvironmentPair>,
    /// Whether `on` is every pair in which the variant was compared.
    pub everywhere: bool,
}

#[derive(Debug, Serialize)]
pub struct OneSided {
    #[serde(flatten)]
    pub name: VariantName,
    pub on: BTreeSet<Environment>,
    /// Whether the variant was compared in some other environment.
    pub compared: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Diff {
    pub before: String,
    pub after: String,
    /// How many variants were measured on both sides.
    pub compared: usize,
    pub changes: Vec<Change>,
    pub varies: Vec<Change>,
    pub reworded: Vec<Change>,
    pub only_before: Vec<OneSided>,
    pub only_after: Vec<OneSided>,
    /// Edited or removed since one side, or both, was measured.
    pub edited: Vec<VariantName>,
    pub missing_shards: Vec<String>,
    /// Each set of axes that differ in some comparison.
    #[serde(skip)]
    pub differing: BTreeSet<Vec<Axis>>,
    /// How often each toolkit of the first side was compared.
    #[serde(skip)]
    pub toolkits_before: BTreeMap<Version, usize>,
    /// The axes that the user asked about.
    #[serde(skip)]
    pub asked: Vec<Axis>,
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// The snapshots, if a side needs them. Where both name versions, with the latest runs in them.
fn read_snapshots(suite: &Suite, sides: &[Side; 2]) -> Result<RowsById> {
    if !sides.iter().any(Side::is_from_snapshots) {
        return Ok(RowsById::new());
    }
    let store = &suite.snapshots;
    let load = |id: String| ScenarioRows::load(store, &id).map(|rows| (id, rows));
    let loaded = on_all_cores(store.all_ids()?, load);
    let mut table = loaded.into_iter().try_collect()?;
    if sides.iter().all(|it| it.source == RowSource::Versions)
        && let changed @ 1.. = accept::preview(suite, &mut table)?
    {
        let rows = count(changed, "row");
        notice(&format!(
            "the latest runs are included, with {rows} not yet accepted"
        ));
    }
    Ok(table)
}

pub fn diff(suite: &Suite, before: &str, after: &str, targets: &[String]) -> Result<Diff> {
    let mut sides = [Side::parse(before)?, Side::parse(after)?];
    let snapshots = Rc::new(read_snapshots(suite, &sides)?);
    sides.iter_mut().try_for_each(|it| it.open(&snapshots))?;
    compare(suite, &sides, targets)
}

fn compare(suite: &Suite, sides: &[Side; 2], targets: &[String]) -> Result<Diff> {
    let [a, b] = sides;
    let mut diff = Diff {
        before: a.label.clone(),
        after: b.label.clone(),
        missing_shards: [&a.missing_shards[..], &b.missing_shards].concat(),
        ..Diff::default()
    };
    let toolkits = [a.toolkit.is_some(), b.toolkit.is_some()];
    let drivers = [a.driver.is_some(), b.driver.is_some()];
    if toolkits[0] != toolkits[1] && drivers == [toolkits[1], toolkits[0]] {
        return Err(Error::input(SideError::Unlike(diff.before, diff.after)));
    }
    diff.asked
        .extend((toolkits == [true; 2]).then_some(Axis::Toolkit));
    diff.asked.extend(chain(&a.axes, &b.axes));
    if drivers == [true; 2] {
        diff.asked.extend([Axis::Driver, Axis::Module]);
    }

    let ids = a.rows.keys().merge(b.rows.keys()).dedup();
    let ids = ids.map(String::as_str).collect_vec();
    let entries = suite.entries()?;
    let entries: HashMap<_, _> = entries.iter().map(|entry| (&entry.id, entry)).collect();
    let comparer = Comparer {
        tried: [(a, b), (b, a)].map(|(own, other)| own.is_all_snapshots().then(|| tried_by(other))),
        checks_edits: sides.iter().any(Side::is_from_snapshots),
        knows_all: suite.has_own_scenarios(),
        sides,
    };
    let chosen = Vec::from_iter(super::choose(suite, targets, &ids)?);
    let scenarios = on_all_cores(&chosen, |id| entries.get(id).map(|entry| entry.load()));
    for (id, scenario) in chosen.iter().zip(scenarios) {
        match scenario.transpose() {
            Err(invalid) if comparer.checks_edits => diff.errors.push(invalid.into()),
            scenario => comparer.scenario(id, scenario.ok().flatten().as_ref(), &mut diff),
        }
    }
    Ok(diff)
}

type Tried<'a> = BTreeSet<(String, &'a Option<Version>)>;

fn tried_by(side: &Side) -> Tried<'_> {
    let environments = side.rows.values().flat_map(ScenarioRows::environments);
    environments.map(|on| (on.lane(), &on.driver)).collect()
}

struct Comparer<'a> {
    sides: &'a [Side; 2],
    /// For a side that is all of the snapshots, the toolkits and drivers that the other has.
    tried: [Option<Tried<'a>>; 2],
    /// Whether rows are compared with the scenarios as they now stand.
    checks_edits: bool,
    /// Whether an id with no scenario was removed. Snapshots may also be handed over alone.
    knows_all: bool,
}

impl Comparer<'_> {
    /// The snapshots have rows for environments that a run never tried, which are no news.
    fn is_of_interest(&self, side: usize, cell: &Cell) -> bool {
        let on = &cell.environment;
        let tried = self.tried[side].as_ref();
        tried.is_none_or(|tried| tried.contains(&(on.lane(), &on.driver)))
    }

    fn scenario(&self, id: &str, scenario: Option<&Scenario>, diff: &mut Diff) {
        let measured = || self.sides.iter().filter_map(|side| side.rows.get(id));
        let mut variants: BTreeMap<_, BTreeSet<&Subject>> = BTreeMap::new();
        for subject in measured().flat_map(ScenarioRows::subjects) {
            let order = (subject.variant != BASE, &subject.variant);
            variants.entry(order).or_default().insert(subject);
        }
        for ((_, variant), subjects) in variants {
            let name = VariantName {
                scenario: id.to_owned(),
                variant: variant.clone(),
            };
            let current = scenario.and_then(|scenario| scenario.variant(variant));
            let cells = |subject| self.sides.each_ref().map(|it| it.cells(id, subject));
            let versions = Vec::from_iter(subjects.into_iter().map(|it| (it, cells(it))));
            let has_any = |side: usize| versions.iter().any(|(_, cells)| !cells[side].is_empty());
            let mut edited = false;
            for (subject, cells) in &versions {
                let stale = self.checks_edits
                    && (scenario.is_some() || self.knows_all)
                    && current.is_none_or(|current| current.fingerprint != subject.fingerprint);
                if stale || (0..2).any(|side| cells[side].is_empty() && has_any(side)) {
                    let shown = |i: usize| cells[i].iter().any(|cell| self.is_of_interest(i, cell));
                    edited |= shown(0) || shown(1);
                } else {
                    let varying = measured().flat_map(|rows| rows.result_sets(subject));
                    let title = scenario.map(|scenario| &scenario.title);
                    self.variant(&name, title, cells, &varying.collect(), diff);
                }
            }
            if edited {
                diff.edited.push(name);
            }
        }
    }

    fn variant(
        &self,
        name: &VariantName,
        title: Option<&String>,
        cells: &[Vec<Cell>; 2],
        varying: &VaryingResults,
        diff: &mut Diff,
    ) {
        let [before, after] = cells;
        let pairs = match self.sides.each_ref().map(Side::is_all_snapshots) {
            [true, _] => pair::with_snapshots(before, after).collect(),
            [_, true] => Vec::from_iter(pair::with_snapshots(after, before).map(|(b, a)| (a, b))),
            _ => pair::most_alike(before, after, &diff.asked),
        };
        diff.compared += usize::from(!pairs.is_empty());
        let mut answered = cells.each_ref().map(|cells| vec![false; cells.len()]);
        let mut differences: IndexMap<Difference, Vec<EnvironmentPair>> = IndexMap::new();
        for &(i, j) in &pairs {
            let (a, b) = (&before[i], &after[j]);
            let differing = a.differing_axes(b);
            *diff
                .toolkits_before
                .entry(a.environment.toolkit.clone())
                .or_default() += 1;
            diff.differing.insert(differing.clone());
            let mut relation = a.relation(b, varying);
            // A run that the other side lacks is one-sided, though the builds can be compared.
            answered[0][i] |= relation != Relation::Unknown || a.reach == Reach::Built;
            answered[1][j] |= relation != Relation::Unknown || b.reach == Reach::Built;
            // One run may show only some of a recorded set.
            if self.sides[0].is_all_snapshots() && b.results.is_subset(&a.results) {
                relation = Relation::Same;
            }
            if let Some(difference) = Difference::of(a, b, relation) {
                differences
                    .entry(difference)
                    .or_default()
                    .push(EnvironmentPair {
                        before: a.environment.clone(),
                        after: b.environment.clone(),
                        differing,
                    });
            }
        }
        for (difference, on) in differences {
            let change = Change {
                name: name.clone(),
                title: title.cloned(),
                everywhere: on.len() == pairs.len(),
                difference,
                on,
            };
            match change.difference.kind {
                ChangeKind::Varies => diff.varies.push(change),
                ChangeKind::Reworded => diff.reworded.push(change),
                _ => diff.changes.push(change),
            }
        }
        for (side, list) in [(0, &mut diff.only_before), (1, &mut diff.only_after)] {
            let on: BTreeSet<Environment> = std::iter::zip(&cells[side], &answered[side])
                .filter(|(cell, answered)| !**answered && self.is_of_interest(side, cell))
                .map(|(cell, _)| cell.environment.clone())
                .collect();
            let compared = answered[side].contains(&true);
            if !(on.is_empty() || compared && self.sides[side].is_all_snapshots()) {
                let name = name.clone();
                list.push(OneSided { name, on, compared });
            }
        }
    }
}

impl Difference {
    fn of(a: &Cell, b: &Cell, relation: Relation) -> Option<Self> {
        let (facts_removed, facts_added) = (a.facts_beyond(b), b.facts_beyond(a));
        let kind = match relation {
            Relation::Differs => ChangeKind::between(a, b),
            // A build's facts do not vary with its runs, so they count whatever those did.
            Relation::Varies if a.build_facts == b.build_facts => ChangeKind::Varies,
            _ if facts_removed.is_empty() && facts_added.is_empty() => return None,
            // Such messages quote versioned names, and would differ with every release.
            _ if (facts_removed.iter().chain(&facts_added)).all(|fact| b.is_refusal(fact)) => {
                ChangeKind::Reworded
            }
            _ => ChangeKind::FactsDiffer,
        };
        Some(Self {
            kind,
            before: a.results.clone(),
            after: b.results.clone(),
            facts_removed,
            facts_added,
        })
    }
}
