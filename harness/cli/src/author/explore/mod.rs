//! Generates link graphs, and says where toolchains, and `check` and the GPU, disagree about them.

mod graph;
mod program;
pub mod programs;
mod random;
mod survey;

use std::ops::RangeInclusive;
use std::str::FromStr;

pub use survey::{Group, Survey};

use itertools::Itertools;

use super::save::save;
use base::support::{Result, Version, pattern};
use graph::{LinkGraph, SEEDS_PER_PROGRAM};
use suite::model::{Axis, Measurement};
use suite::scenario::{Clause, Layout, Variant};
use suite::store::OutputFile;

const FAMILY: &str = "explore/";
/// The variant that is a failing seed after the first advice.
pub const ADVISED: &str = "advised";
/// Every result is kept in memory.
const MOST_SEEDS: u64 = 100_000;

pattern!(SEEDS = r"^\s*(\d+)\s*(?:\.\.(=?)\s*(\d+))?\s*$");

#[derive(Clone, Debug)]
pub struct Seeds(RangeInclusive<u64>);

#[derive(Debug, thiserror::Error)]
#[error("expected a seed, or A..B for A and up to {MOST_SEEDS} seeds before B")]
pub struct BadSeeds;

impl FromStr for Seeds {
    type Err = BadSeeds;

    fn from_str(text: &str) -> Result<Self, BadSeeds> {
        let read = || {
            let found = SEEDS.captures(text)?;
            let first: u64 = found[1].parse().ok()?;
            let last = match found.get(3).map(|end| end.as_str().parse::<u64>()) {
                Some(end) => end.ok()?.checked_sub(found[2].is_empty().into())?,
                None => first,
            };
            (last.checked_sub(first)? < MOST_SEEDS).then_some(Self(first..=last))
        };
        read().ok_or(BadSeeds)
    }
}

impl Seeds {
    pub fn all(&self) -> RangeInclusive<u64> {
        self.0.clone()
    }

    /// Neighbours share objects, and would wait for each other if they were started together.
    pub fn in_working_order(&self) -> Vec<u64> {
        let mut seeds = Vec::from_iter(self.0.clone());
        seeds.sort_by_key(|seed| seed % SEEDS_PER_PROGRAM);
        seeds
    }
}

pub fn id_of(seed: u64) -> String {
    format!("{FAMILY}{seed}")
}

pub fn seed_of(id: &str) -> Option<u64> {
    id.strip_prefix(FAMILY)?.parse().ok()
}

/// It expects success, since the program is right.
pub fn variant(seed: u64) -> Result<Variant> {
    LinkGraph::new(seed).built_at_random()
}

/// Has a clause for each toolchain's result, unless there is none.
fn expect_as_measured(base: &mut Variant, results: &[&Measurement]) {
    let clause = |measured: &&Measurement| {
        let phase = measured.last_phase().filter(|_| measured.stop.is_none())?;
        let mut clause = Clause::from(phase.observed.first()?.outcome.clone());
        for axis in [Axis::Toolkit, Axis::Compiler, Axis::Linker, Axis::OptLevel] {
            // nvcc's version is the toolkit's, so a compiler or a linker goes by its family alone.
            let by_family = |(family, version): (Option<&'static str>, Version)| {
                (family, family.is_none().then_some(version))
            };
            let values = |it: &Measurement| {
                Vec::from_iter(it.environment.values(axis).into_iter().map(by_family))
            };
            if let Some((family, version)) = values(measured).pop()
                && !results.iter().map(|it| values(it)).all_equal()
            {
                clause.when.pin(axis, family, version.as_ref());
            }
        }
        Some(clause)
    };
    let mut clauses = Vec::from_iter(results.iter().filter_map(clause));
    if let Some(last) = clauses.last_mut() {
        last.when = Default::default();
        let first_plain = clauses.iter().position(|it| it.when.axes.is_empty());
        clauses.truncate(first_plain.map_or(0, |at| at + 1));
        base.expect = clauses;
    }
}

/// Writes a seed as a scenario that expects what `results` show, with a plain build as its fix.
pub fn save_seed(file: &OutputFile, seed: u64, results: &[&Measurement]) -> Result<()> {
    let mut base = variant(seed)?;
    expect_as_measured(&mut base, results);
    let plain = Variant {
        name: "one-program".to_owned(),
        fix: Some("Link all of it into one program.".to_owned()),
        ..LinkGraph::new(seed).built_plainly()?
    };
    let layout = Layout {
        title: &format!("Seed {seed} of linkpit {}", env!("CARGO_PKG_VERSION")),
        comments: &[(
            "variants",
            "This has not been measured. It fails too where the toolchain is to blame.",
        )],
        ..Layout::default()
    };
    save(file, &[base, plain], &layout, usize::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_range_has_its_start_and_not_its_end(first: u64, count in 0..200u64, junk in "[0-9.= -]{0,8}") {
            let end = first.saturating_add(count);
            let mut seeds = format!("{first}..{end}").parse::<Seeds>().map(|it| it.in_working_order()).unwrap_or_default();
            seeds.sort();
            prop_assert_eq!(seeds, Vec::from_iter(first..end));
            prop_assert!(junk.parse::<Seeds>().iter().all(|it| !it.0.is_empty()));
        }
    }
}
