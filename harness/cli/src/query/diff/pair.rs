//! Chooses which of a variant's cells to compare with which, as indices into the two sides.

use itertools::{Itertools, iproduct};

use crate::query::Cell;
use suite::model::Axis;

/// How many axes differ, besides those that the user asked about.
fn distance(a: &Cell, b: &Cell, asked: &[Axis]) -> usize {
    let differing = a.differing_axes(b).into_iter();
    differing.filter(|axis| !asked.contains(axis)).count()
}

/// The cells of `pool` at `wanted` distance from `cell`: all that are alike, or else the nearest.
fn partners(cell: &Cell, pool: &[Cell], wanted: usize, asked: &[Axis]) -> Vec<usize> {
    let is_wanted = |other| distance(other, cell, asked) == wanted;
    let mut found = pool.iter().positions(is_wanted).collect_vec();
    if wanted > 0 {
        let environments = found.iter().map(|index| &pool[*index].environment);
        let nearest = cell.environment.nearest(environments);
        found.retain(|index| Some(&pool[*index].environment) == nearest);
    }
    found
}

/// Only the pairs that are most alike. Where like can be compared with like, a cell with no such
/// partner is left out: a difference from another cell could have another cause.
pub fn most_alike(before: &[Cell], after: &[Cell], asked: &[Axis]) -> Vec<(usize, usize)> {
    let distances = iproduct!(before, after).map(|(a, b)| distance(a, b, asked));
    let least = distances.min().unwrap_or(0);
    let of = |(b, cell)| iproduct!(partners(cell, before, least, asked), [b]);
    after.iter().enumerate().flat_map(of).collect()
}

/// Each new cell with its own row in the snapshots, or else the nearest, as `run` compares them.
pub fn with_snapshots(rows: &[Cell], new: &[Cell]) -> impl Iterator<Item = (usize, usize)> {
    let of = |(b, cell)| {
        let pairs = most_alike(rows, std::slice::from_ref(cell), &[]);
        pairs.into_iter().map(move |(a, _)| (a, b))
    };
    new.iter().enumerate().flat_map(of)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(places: &[(&str, &str)]) -> Vec<Cell> {
        let cell = |(toolkit, driver): &(&str, &str)| match *driver {
            "" => Cell::sample(toolkit, None, "compile-error"),
            driver => Cell::sample(toolkit, Some(driver), "success"),
        };
        places.iter().map(cell).collect()
    }

    #[test]
    fn like_is_compared_with_like_where_it_can_be() {
        let before = cells(&[("12.9", "580"), ("12.9", "595")]);
        let pairs = |after| most_alike(&before, &cells(after), &[Axis::Toolkit]);
        assert_eq!(pairs(&[("13.0", "590"), ("13.0", "595")]), [(1, 1)]);
        assert_eq!(pairs(&[("13.0", "590")]), [(0, 0)]);
        assert_eq!(pairs(&[("13.0", "")]), [(0, 0), (1, 0)]);
    }

    #[test]
    fn every_new_cell_finds_a_row_in_the_snapshots() {
        let rows = cells(&[("12.9", "580"), ("13.0", "580")]);
        let new = cells(&[("12.9", "580"), ("13.6", "595")]);
        itertools::assert_equal(with_snapshots(&rows, &new), [(0, 0), (1, 1)]);
    }
}
