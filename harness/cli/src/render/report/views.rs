//! The sets of columns that the page offers as tabs: one for each axis that varies, and all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::iproduct;
use serde::Serialize;
use serde_json::{Value, json};

use super::columns::{Column, Columns};
use super::matrix::Row;
use crate::query::differing_axes;
use base::support::grouped;
use suite::model::{Axis, Environment};

/// No more than these fit side by side on a laptop.
const MOST_AT_ONCE: usize = 13;

#[derive(Serialize)]
struct View {
    key: &'static str,
    label: &'static str,
    columns: BTreeSet<usize>,
    /// The platform that a cell is compared with, in its own toolkit, so that each mark is due to the
    /// tab's axis.
    baseline: Option<usize>,
}

fn differ_only_in(axis: Axis, a: &Environment, b: &Environment) -> bool {
    let axes = differing_axes(a, b);
    // A driver is most often installed together with its kernel module.
    axes == [axis] || (axis == Axis::Driver && axes == [Axis::Driver, Axis::Module])
}

/// The columns that differ from one of `main` only in `axis`, and those of `main` that they do from.
fn along(axis: Axis, main: &[Column], columns: &Columns) -> BTreeSet<usize> {
    let mut chosen = BTreeSet::new();
    for (from, (index, to)) in iproduct!(main, columns.0.iter().enumerate()) {
        if differ_only_in(axis, &from.on, &to.on) {
            chosen.insert(index);
            chosen.extend(columns.position(&from.on));
        }
    }
    chosen
}

/// Of each release's updates, the one with the most results and those that differ from it.
fn telling_updates(all: &BTreeSet<usize>, columns: &Columns, rows: &[&Row]) -> BTreeSet<usize> {
    let release = |it: &usize| (columns.0[*it].on.toolkit.release(), *it);
    let results = |column: &usize| rows.iter().filter(|it| it.is_measured(*column)).count();
    let mut chosen = BTreeSet::new();
    for updates in grouped(all.iter().map(release)).into_values() {
        let fullest = updates.iter().copied().max_by_key(results);
        let tells = |it: &usize| {
            fullest.is_some_and(|other| rows.iter().any(|row| row.differs(other, *it)))
        };
        chosen.extend(updates.into_iter().filter(tells).chain(fullest));
    }
    chosen
}

/// The columns of the given results, and the columns that their marks refer to.
fn around(given: BTreeSet<&Environment>, columns: &Columns) -> BTreeSet<usize> {
    let (all, mut chosen) = (&columns.0, BTreeSet::new());
    for index in given.into_iter().filter_map(|on| columns.position(on)) {
        let before = index.checked_sub(1);
        chosen.insert(index);
        chosen.extend(before.filter(|it| all[*it].platform == all[index].platform));
        chosen.extend(columns.nearest(&all[index]).first());
    }
    chosen
}

/// `given` are the environments of the results in result files.
pub fn of<'a>(
    columns: &Columns,
    rows: &[&Row],
    given: impl Iterator<Item = &'a Environment>,
) -> Value {
    // Of several that are as wide, this takes the first.
    let widest = columns.by_platform().min_by_key(|it| Reverse(it.len()));
    let mut tabs = vec![View {
        key: "results",
        label: "result files",
        columns: around(given.collect(), columns),
        baseline: None,
    }];
    tabs.extend(Axis::ALL.iter().map(|axis| {
        let all = along(*axis, widest.unwrap_or_default(), columns);
        let is_crowded = *axis == Axis::Toolkit && all.len() > MOST_AT_ONCE;
        View {
            key: axis.about().key,
            label: axis.about().noun,
            columns: if is_crowded {
                telling_updates(&all, columns, rows)
            } else {
                all
            },
            baseline: widest
                .and_then(<[Column]>::first)
                .map(|it| it.platform)
                .filter(|_| *axis != Axis::Toolkit),
        }
    }));
    tabs.retain(|view| !view.columns.is_empty());
    let count = columns.0.len();
    let first = tabs.first().filter(|_| count > MOST_AT_ONCE);
    let opening = first.map_or("all", |view| view.key);
    tabs.push(View {
        key: "all",
        label: "all",
        columns: (0..count).collect(),
        baseline: None,
    });
    json!({ "tabs": tabs, "opening": opening })
}
