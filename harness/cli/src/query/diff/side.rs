//! One side of a diff: what the user wrote, and the rows that it stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::{Itertools, chain};

use crate::query::{Cell, Reach};
use base::support::{Error, Result, Version};
use suite::model::{Axis, Environment, Subject};
use suite::store::{ScenarioRows, results, shards};
use suite::toolchain::{Lanes, ToolkitName};

#[derive(Debug, thiserror::Error)]
pub enum SideError {
    #[error(
        "`{0}` is not a toolkit (12.9), a driver (580), both (12.9@580), a lane (lld, 12.9+clang+O2), `snapshots`, or a result file that exists"
    )]
    Unknown(String),
    #[error("the snapshots have no {0}; `linkpit run`, then `linkpit accept`, records one")]
    NoneAtAll(&'static str),
    #[error("the snapshots have no {0} {1}; they have {all}", all = .2.iter().join(", "))]
    Absent(&'static str, Version, BTreeSet<Version>),
    #[error("nothing is recorded for {0}; `linkpit run` measures it")]
    NoLane(String),
    #[error("{0} {1} could be any of {all}", all = .2.iter().join(", "))]
    Ambiguous(&'static str, Version, BTreeSet<Version>),
    #[error("{0} cannot be compared with {1}; to change both, write each side as TOOLKIT@DRIVER")]
    Unlike(String, String),
}

/// Drivers have been numbered above this since long before CUDA 12; toolkits are far below it.
const FIRST_DRIVER: u32 = 100;

pub type RowsById = BTreeMap<String, ScenarioRows>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum RowSource {
    /// The rows of the snapshots that `12.9`, `580`, `12.9@580`, `lld` or `12.9+clang` names.
    #[default]
    Versions,
    /// All of the snapshots, which have more than any one run could.
    Snapshots,
    Results(PathBuf),
}

#[derive(Default)]
pub struct Side {
    pub source: RowSource,
    pub label: String,
    pub toolkit: Option<Version>,
    pub driver: Option<Version>,
    /// What follows the versions, such as `clang+O2`, and the axes that it names.
    words: Vec<String>,
    lanes: Lanes,
    pub axes: Vec<Axis>,
    /// Whether an axis that it does not name must have its default.
    exact: bool,
    pub missing_shards: Vec<String>,
    pub rows: Rc<RowsById>,
}

/// The one recorded version that `written` names.
fn recorded(what: &'static str, written: &Version, all: BTreeSet<Version>) -> Result<Version> {
    let named = all.iter().filter(|it| it.is(written)).collect_vec();
    let error = match named[..] {
        [one] => return Ok(one.clone()),
        _ if named.contains(&written) => return Ok(written.clone()),
        // The updates of one release.
        [first, .., last] if first.part(0) < FIRST_DRIVER && first.release() == last.release() => {
            let name = ToolkitName::Version(written.clone());
            return Ok(name.among(named.clone()).unwrap_or(last).clone());
        }
        [] if all.is_empty() => SideError::NoneAtAll(what),
        [] => SideError::Absent(what, written.clone(), all),
        _ => SideError::Ambiguous(what, written.clone(), named.into_iter().cloned().collect()),
    };
    Err(Error::input(error))
}

impl Side {
    pub fn of_rows(source: RowSource, rows: Rc<RowsById>) -> Self {
        Self {
            source,
            rows,
            ..Self::default()
        }
    }

    /// What the user wrote, with no rows yet.
    pub fn parse(word: &str) -> Result<Self> {
        let (mut side, mut rest) = (Self::default(), Vec::new());
        let exists = Path::new(word).exists();
        for part in word.split('+') {
            let axis = if exists { None } else { side.lanes.add(part) };
            side.axes.extend(axis);
            axis.map_or(&mut rest, |_| &mut side.words)
                .push(part.to_owned());
        }
        let versions = rest.join("+");
        let both = versions
            .split_once('@')
            .map(|(a, b)| (a.parse(), b.parse()));
        match (versions.parse::<Version>(), both) {
            _ if rest.is_empty() => {}
            (Ok(driver), _) if driver.part(0) >= FIRST_DRIVER => side.driver = Some(driver),
            (Ok(toolkit), _) => side.toolkit = Some(toolkit),
            (_, Some((Ok(a), Ok(b)))) => (side.toolkit, side.driver) = (Some(a), Some(b)),
            _ if word.trim_end_matches('/').eq_ignore_ascii_case("snapshots") => {
                side.source = RowSource::Snapshots
            }
            _ if exists => side.source = RowSource::Results(word.into()),
            _ => return Err(Error::input(SideError::Unknown(word.to_owned()))),
        }
        Ok(side)
    }

    /// Finds its rows, its label and the whole of each version.
    pub fn open(&mut self, snapshots: &Rc<RowsById>) -> Result<()> {
        self.rows = snapshots.clone();
        match &self.source {
            RowSource::Snapshots => self.label = "snapshots".to_owned(),
            RowSource::Versions => {
                let all = || snapshots.values().flat_map(ScenarioRows::environments);
                let mut labels = Vec::new();
                let toolkits = all().map(|on| on.toolkit.clone()).collect();
                let drivers = all().filter_map(|on| on.driver.clone()).collect();
                for (what, version, all) in [
                    ("toolkit", &mut self.toolkit, toolkits),
                    ("driver", &mut self.driver, drivers),
                ] {
                    if let Some(version) = version {
                        *version = recorded(what, version, all)?;
                        labels.push(format!("{what} {version}"));
                    }
                }
                let label = Some(labels.join(" on ")).filter(|it| !it.is_empty());
                self.label = chain(&label, &self.words).join(" with ");
                // Someone who only ever builds with clang need not say so.
                self.exact = all().any(|on| self.has(on) && self.lanes.give(on));
                if !all().any(|on| self.has(on)) && !self.words.is_empty() {
                    return Err(Error::input(SideError::NoLane(self.label.clone())));
                }
            }
            RowSource::Results(path) => {
                let (mut table, mut extents) = (RowsById::new(), Vec::new());
                results::for_each_run(std::slice::from_ref(path), |run| {
                    extents.push(shards::Extent::of(&run));
                    for it in run.measurements() {
                        table.entry(it.scenario.clone()).or_default().add(it);
                    }
                })?;
                self.label = path.display().to_string();
                (self.missing_shards, self.rows) = (shards::gaps(&extents), Rc::new(table));
            }
        }
        Ok(())
    }

    pub fn is_from_snapshots(&self) -> bool {
        !matches!(self.source, RowSource::Results(_))
    }

    pub fn is_all_snapshots(&self) -> bool {
        self.source == RowSource::Snapshots
    }

    fn has(&self, on: &Environment) -> bool {
        let fits = if self.exact {
            Lanes::give
        } else {
            Lanes::admit
        };
        self.toolkit.as_ref().is_none_or(|own| *own == on.toolkit)
            && (self.driver.is_none() || on.driver.is_none() || self.driver == on.driver)
            && fits(&self.lanes, on)
    }

    pub fn cells(&self, id: &str, subject: &Subject) -> Vec<Cell> {
        let wanted = |on: &Environment| self.has(on);
        let measured = self.rows.get(id);
        let mut cells = measured.map_or_else(Vec::new, |rows| Cell::all_in(rows, subject, wanted));
        // A driver has no part in a build.
        if self.toolkit.is_none() && self.driver.is_some() {
            cells.retain(|cell| cell.reach == Reach::Ran);
        }
        cells
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn versions(word: &str) -> Option<[Option<Version>; 2]> {
        let side = Side::parse(word).ok()?;
        assert!(side.source == RowSource::Versions && side.words.is_empty());
        Some([side.toolkit, side.driver])
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn toolkits_and_drivers_are_told_apart(
            toolkit in "[1-9][0-9](\\.[0-9]{1,2}){0,2}",
            driver in "[1-9][0-9]{2}(\\.[0-9]{2}){0,2}",
        ) {
            let named = |words: [&str; 2]| Some(words.map(|it| it.parse().ok()));
            prop_assert_eq!(versions(&toolkit), named([&toolkit, ""]));
            prop_assert_eq!(versions(&driver), named(["", &driver]));
            prop_assert_eq!(versions(&format!("{toolkit}@{driver}")), named([&toolkit, &driver]));
            prop_assert_eq!(versions(&format!("{toolkit}@")).or(versions(&format!("@{driver}"))), None);
        }
    }
}
