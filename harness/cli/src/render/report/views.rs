//! The sets of columns that the page offers as tabs: one for each axis that varies, and all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::iproduct;
use serde::Serialize;
use serde_json::{Value, json};

use super::columns::{Column, Columns};
use crate::query::differing_axes;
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
pub fn of<'a>(columns: &Columns, given: impl Iterator<Item = &'a Environment>) -> Value {
    // Of several that are as wide, this takes the first.
    let widest = columns.by_platform().min_by_key(|it| Reverse(it.len()));
    let mut tabs = vec![View {
        key: "results",
        label: "result files",
        columns: around(given.collect(), columns),
        baseline: None,
    }];
    tabs.extend(Axis::ALL.iter().map(|axis| {
        View {
            key: axis.about().key,
            label: axis.about().noun,
            columns: along(*axis, widest.unwrap_or_default(), columns),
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
