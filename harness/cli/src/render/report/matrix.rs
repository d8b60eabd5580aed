//! A variant's results along the columns, and how any two of them compare.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::absence;
use super::columns::{Columns, column_of};
use super::known::ScenarioRecord;
use crate::query::diff::ChangeKind;
use crate::query::{Cell, Reach, Relation, VaryingResults};
use base::support::printable;
use suite::model::{Environment, Outcome};
use suite::scenario::{Expectation, Variant};

pub struct Slot<'a> {
    pub on: &'a Environment,
    pub platform: usize,
    pub cell: Option<Cell>,
    /// What the snapshots alone have.
    recorded: Option<Cell>,
    /// Why there is no `cell`.
    absence: String,
    /// Whether a given run broke `expect`.
    unexpected: bool,
}

/// A variant with a slot for each column.
pub struct VariantLine<'a> {
    pub variant: &'a Variant,
    pub slots: Vec<Slot<'a>>,
    varying: VaryingResults,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Comparison {
    /// Also where repeats in one environment have given both results.
    Same,
    /// One was not measured, or only one was run.
    Unknown,
    #[serde(untagged)]
    Changed(ChangeKind),
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Reading {
    class: &'static str,
    text: String,
}

/// A line as the page's script reads it. The script only looks comparisons up, so the page and
/// `diff` cannot disagree on one.
#[derive(Serialize)]
pub struct Row {
    name: String,
    fix: bool,
    /// Each different one once. The other fields refer to them by index.
    readings: Vec<Reading>,
    /// By column.
    cells: Vec<usize>,
    /// By the earlier reading, then by the later.
    comparisons: Vec<Vec<Comparison>>,
    /// By column, what the snapshot has where a given run differs from it.
    snapshots: BTreeMap<usize, usize>,
    /// The columns in which a given run broke `expect`.
    unexpected: Vec<usize>,
}

impl Row {
    fn comparison(&self, a: usize, b: usize) -> Comparison {
        self.comparisons[self.cells[a]][self.cells[b]]
    }

    pub fn is_measured(&self, column: usize) -> bool {
        !matches!(self.comparison(column, column), Comparison::Unknown)
    }

    pub fn differs(&self, a: usize, b: usize) -> bool {
        matches!(self.comparison(a, b), Comparison::Changed(_))
    }
}

/// Cells by their column. A later one wins.
fn by_column<C: IntoIterator<Item = Cell>>(
    cells: C,
) -> impl Fn(&Environment) -> Option<Cell> + use<C> {
    let keyed = |cell: Cell| (column_of(&cell.environment), cell);
    let grid: HashMap<_, _> = cells.into_iter().map(keyed).collect();
    move |on| grid.get(on).or_else(|| grid.get(&on.for_build())).cloned()
}

impl<'a> VariantLine<'a> {
    pub fn new(known: &ScenarioRecord<'_>, variant: &'a Variant, columns: &'a Columns) -> Self {
        let (subject, expectation) = (&variant.subject(), Expectation::of(variant));
        let broke = |it| expectation.unexpected(it).is_some();
        let entry = |it| Some((Cell::of(it)?.environment, broke(it)));
        let given: HashMap<_, _> = known.results_of(variant).filter_map(entry).collect();
        let cells = |recorded, subject| Cell::all_in(recorded, subject, |_| true);
        // Of the cells that share a column, the one that was just run is the one to show.
        let mut latest = cells(&known.latest, subject);
        latest.sort_by_key(|cell| given.contains_key(&cell.environment));
        let latest = by_column(latest);
        let recorded = by_column(cells(&known.snapshots, subject));
        let stale = known.snapshots.subjects().into_iter();
        let stale = stale.filter(|old| old.variant == subject.variant && *old != subject);
        let stale = by_column(stale.flat_map(|old| cells(&known.snapshots, old)));
        let slots = columns.0.iter().map(|column| {
            let cell = latest(&column.on);
            Slot {
                on: &column.on,
                platform: column.platform,
                recorded: recorded(&column.on),
                absence: match cell {
                    Some(_) => String::new(),
                    None if stale(&column.on).is_some() => "edited since".to_owned(),
                    None => printable(&absence::reason(&known.scenario.id, variant, &column.on)),
                },
                unexpected: cell
                    .iter()
                    .any(|it| given.get(&it.environment) == Some(&true)),
                cell,
            }
        });
        Self {
            variant,
            slots: slots.collect(),
            varying: (known.latest.result_sets(subject))
                .chain(known.snapshots.result_sets(subject))
                .collect(),
        }
    }

    /// The class that gives a cell its sign and its colour, and its words.
    pub fn reading(&self, cell: &Cell) -> (&'static str, String) {
        let runs = self.variant.run.is_some();
        let class = match cell.outcomes().next() {
            _ if cell.results.len() > 1 => "varies",
            Some(Outcome::Built) if runs => return ("unrun", "built, not run".to_owned()),
            Some(Outcome::Success | Outcome::Built) => "good",
            Some(Outcome::WrongResult) => "wrong",
            Some(Outcome::Cuda(_)) => "error",
            _ if cell.reach == Reach::Refused => "refused",
            _ => "died",
        };
        (class, printable(&cell.to_string()))
    }

    fn compare(&self, before: Option<&Cell>, after: Option<&Cell>) -> Comparison {
        let Some((before, after)) = before.zip(after) else {
            return Comparison::Unknown;
        };
        match before.relation(after, &self.varying) {
            Relation::Same | Relation::Varies => Comparison::Same,
            Relation::Unknown => Comparison::Unknown,
            Relation::Differs => Comparison::Changed(ChangeKind::between(before, after)),
        }
    }

    pub fn row(&self) -> Row {
        let mut samples = IndexMap::new();
        let mut index_of = |cell, absence: &str| {
            let (class, text) = match cell {
                Some(cell) => self.reading(cell),
                None => ("none", absence.to_owned()),
            };
            let entry = samples.entry(Reading { class, text });
            let index = entry.index();
            entry.or_insert(cell);
            index
        };
        let (mut cells, mut snapshots, mut unexpected) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (column, slot) in self.slots.iter().enumerate() {
            let (recorded, cell) = (slot.recorded.as_ref(), slot.cell.as_ref());
            cells.push(index_of(cell, &slot.absence));
            if let Comparison::Changed(_) = self.compare(recorded, cell) {
                snapshots.insert(column, index_of(recorded, ""));
            }
            unexpected.extend(slot.unexpected.then_some(column));
        }
        let from = |before| Vec::from_iter(samples.values().map(|it| self.compare(before, *it)));
        Row {
            name: printable(&self.variant.name),
            fix: self.variant.fix.is_some(),
            comparisons: samples.values().copied().map(from).collect(),
            readings: samples.into_keys().collect(),
            cells,
            snapshots,
            unexpected,
        }
    }
}
