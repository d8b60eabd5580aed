//! One side of a diff: what the user wrote, and the rows that it stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::query::{Cell, Reach};
use base::support::{Error, Result, Version, join};
use suite::model::{Axis, Environment, Subject};
use suite::store::{ScenarioRows, results, shards};
use suite::toolchain::Lanes;

#[derive(Debug, thiserror::Error)]
pub enum SideError {
    #[error(
        "`{0}` is not a toolkit (12.9), a driver (580), both (12.9@580), a lane (lld, 12.9+clang+O2), `snapshots`, or a result file that exists"
    )]
    Unknown(String),
    #[error("the snapshots have no {0}; `linkpit run`, then `linkpit accept`, records one")]
    NoneAtAll(&'static str),
    #[error("the snapshots have no {0} {1}; they have {all}", all = join(.2, ", "))]
    Absent(&'static str, Version, BTreeSet<Version>),
    #[error("nothing is recorded for {0}; `linkpit run` measures it")]
    NoLane(String),
    #[error("{0} {1} could be any of {all}", all = join(.2, ", "))]
    Ambiguous(&'static str, Version, BTreeSet<Version>),
    #[error("{0} cannot be compared with {1}; to change both, write each side as TOOLKIT@DRIVER")]
    Unlike(String, String),
}

/// Drivers have been numbered above this since long before CUDA 12; toolkits are far below it.
const FIRST_DRIVER: u32 = 100;

pub type Table = BTreeMap<String, ScenarioRows>;

/// What follows the versions, such as `clang+O2`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaneWords {
    words: Vec<String>,
    lanes: Lanes,
    pub axes: Vec<Axis>,
}

#[derive(Debug, PartialEq)]
pub enum Named {
    /// `12.9`, `580`, `12.9@580`, `lld` or `12.9+clang`.
    Versions {
        toolkit: Option<Version>,
        driver: Option<Version>,
        lane: LaneWords,
    },
    Snapshots,
    Results(PathBuf),
}

impl Named {
    pub fn parse(word: &str) -> Result<Self> {
        let (mut lane, mut rest) = (LaneWords::default(), Vec::new());
        let exists = Path::new(word).exists();
        for part in word.split('+') {
            match lane.lanes.add(part).filter(|_| !exists) {
                Some(axis) => {
                    lane.axes.push(axis);
                    lane.words.push(part.to_owned());
                }
                None => rest.push(part),
            }
        }
        let (rest, only_lane) = (rest.join("+"), rest.is_empty());
        let versions = |toolkit, driver| {
            Ok(Self::Versions {
                toolkit,
                driver,
                lane,
            })
        };
        let both = rest.split_once('@');
        match (
            rest.parse::<Version>(),
            both.map(|(a, b)| (a.parse(), b.parse())),
        ) {
            _ if only_lane => versions(None, None),
            (Ok(driver), _) if driver.part(0) >= FIRST_DRIVER => versions(None, Some(driver)),
            (Ok(toolkit), _) => versions(Some(toolkit), None),
            (_, Some((Ok(toolkit), Ok(driver)))) => versions(Some(toolkit), Some(driver)),
            _ if word.trim_end_matches('/').eq_ignore_ascii_case("snapshots") => {
                Ok(Self::Snapshots)
            }
            _ if exists => Ok(Self::Results(word.into())),
            _ => Err(Error::input(SideError::Unknown(word.to_owned()))),
        }
    }
}

pub struct Side<'a> {
    pub label: String,
    pub toolkit: Option<Version>,
    pub driver: Option<Version>,
    /// Whether this is all of the snapshots, which have more than any one run could.
    pub all_snapshots: bool,
    pub missing_shards: Vec<String>,
    pub lane: LaneWords,
    /// Whether an axis that it does not name must have its default.
    exact: bool,
    snapshots: &'a Table,
    results: Option<Table>,
}

/// The one recorded version that `written` names.
fn recorded<'a, I: Iterator<Item = &'a Version>>(
    what: &'static str,
    written: &Version,
    all: impl Fn() -> I,
) -> Result<Version> {
    let named: BTreeSet<&Version> = all().filter(|version| version.is(written)).collect();
    let named = Vec::from_iter(named);
    let error = match named[..] {
        [one] => return Ok(one.clone()),
        _ if named.contains(&written) => return Ok(written.clone()),
        [] if all().next().is_none() => SideError::NoneAtAll(what),
        [] => SideError::Absent(what, written.clone(), all().cloned().collect()),
        _ => SideError::Ambiguous(what, written.clone(), named.into_iter().cloned().collect()),
    };
    Err(Error::input(error))
}

impl<'a> Side<'a> {
    pub fn open(named: &Named, snapshots: &'a Table) -> Result<Self> {
        let mut side = Self {
            label: "snapshots".to_owned(),
            toolkit: None,
            driver: None,
            all_snapshots: *named == Named::Snapshots,
            missing_shards: Vec::new(),
            lane: LaneWords::default(),
            exact: false,
            snapshots,
            results: None,
        };
        match named {
            Named::Snapshots => {}
            Named::Versions {
                toolkit,
                driver,
                lane,
            } => {
                let all = || snapshots.values().flat_map(ScenarioRows::environments);
                let mut labels = Vec::new();
                let mut find = |what, written: &Option<_>, part: fn(&Environment) -> Option<&_>| {
                    let Some(written) = written else {
                        return Ok(None);
                    };
                    let version = recorded(what, written, || all().filter_map(part))?;
                    labels.push(format!("{what} {version}"));
                    Ok::<_, Error>(Some(version))
                };
                side.toolkit = find("toolkit", toolkit, |on| Some(&on.toolkit))?;
                side.driver = find("driver", driver, |on| on.driver.as_ref())?;
                let label = Some(labels.join(" on ")).filter(|it| !it.is_empty());
                side.label = join(label.iter().chain(&lane.words), " with ");
                side.lane = lane.clone();
                // Someone who only ever builds with clang need not say so.
                side.exact = all().any(|on| side.has(on) && lane.lanes.give(on));
                if !all().any(|on| side.has(on)) && !lane.words.is_empty() {
                    return Err(Error::input(SideError::NoLane(side.label)));
                }
            }
            Named::Results(path) => {
                let (mut table, mut extents) = (Table::new(), Vec::new());
                results::for_each_run(std::slice::from_ref(path), |run| {
                    extents.push(shards::Extent::of(&run));
                    for result in run.measurements() {
                        table
                            .entry(result.scenario.clone())
                            .or_default()
                            .add(result);
                    }
                })?;
                side.label = path.display().to_string();
                side.missing_shards = shards::gaps(&extents);
                side.results = Some(table);
            }
        }
        Ok(side)
    }

    pub fn table(&self) -> &Table {
        self.results.as_ref().unwrap_or(self.snapshots)
    }

    pub fn is_from_snapshots(&self) -> bool {
        self.results.is_none()
    }

    fn has(&self, on: &Environment) -> bool {
        let lanes = &self.lane.lanes;
        self.toolkit.as_ref().is_none_or(|own| *own == on.toolkit)
            && (self.driver.is_none() || on.driver.is_none() || self.driver == on.driver)
            && if self.exact {
                lanes.give(on)
            } else {
                lanes.admit(on)
            }
    }

    pub fn cells(&self, id: &str, subject: &Subject) -> Vec<Cell> {
        let wanted = |on: &Environment| self.has(on);
        let measured = self.table().get(id);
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

    proptest! {
            #![proptest_config(base::support::testing::seeded())]

            #[test]
            fn toolkits_and_drivers_are_told_apart(
                toolkit in "[1-9][0-9](\\.[0-9]{1,2}){0,2}",
                driver in "[1-9][0-9]{2}(\\.[0-9]{2}){0,2}",
            ) {
                let named = |toolkit: &str, driver: &str| Named::Versions {
    lane: LaneWords::default(),
                    toolkit: toolkit.parse().ok(),
                    driver: driver.parse().ok(),
                };
                prop_assert_eq!(Named::parse(&toolkit).unwrap(), named(&toolkit, ""));
                prop_assert_eq!(Named::parse(&driver).unwrap(), named("", &driver));
                prop_assert_eq!(Named::parse(&format!("{toolkit}@{driver}")).unwrap(), named(&toolkit, &driver));
                let (no_driver, no_toolkit) = (format!("{toolkit}@"), format!("@{driver}"));
                prop_assert!(Named::parse(&no_driver).is_err() && Named::parse(&no_toolkit).is_err());
            }
        }
}
