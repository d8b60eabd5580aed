//! When each result was first and last seen in each environment, from the saved runs.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use super::Cell;
use base::support::Error;
use suite::model::{Environment, Subject, Summary};
use suite::store::results::saved;
use suite::store::{ResultFile, Suite};

/// One result of one variant in one environment.
#[derive(Clone, Debug, Serialize)]
pub struct Sighting {
    pub result: Summary,
    pub first: Timestamp,
    pub last: Timestamp,
    pub runs: usize,
}

/// In the order in which they first appeared.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sightings(pub Vec<Sighting>);

impl Sightings {
    fn note(&mut self, result: &Summary, when: Timestamp) {
        match self.0.iter_mut().find(|seen| seen.result == *result) {
            Some(seen) => {
                (seen.first, seen.last) = (seen.first.min(when), seen.last.max(when));
                seen.runs += 1;
            }
            None => self.0.push(Sighting {
                result: result.to_owned(),
                first: when,
                last: when,
                runs: 1,
            }),
        }
        self.0
            .sort_by(|a, b| (a.first, &a.result).cmp(&(b.first, &b.result)));
    }

    /// Whether one run gave several results, or one came back after another had appeared.
    pub fn varies(&self) -> bool {
        self.0.windows(2).any(|pair| pair[1].first <= pair[0].last)
    }

    /// Whether each result gave way to the next for good.
    pub fn changed(&self) -> bool {
        self.0.len() > 1 && !self.varies()
    }
}

pub type Past = BTreeMap<Subject, BTreeMap<Environment, Sightings>>;

#[derive(Default)]
pub struct History {
    pub scenarios: BTreeMap<String, Past>,
    /// The files that could not be read. One of them does not hide the others.
    pub errors: Vec<Error>,
    seen: HashSet<String>,
}

impl History {
    /// Keeps one file in memory at a time.
    pub fn of(suite: &Suite) -> Self {
        let mut history = Self::default();
        for path in saved::all(&suite.runs) {
            match ResultFile::read(&path) {
                Ok(run) => history.add(&run),
                Err(error) => history.errors.push(error),
            }
        }
        history
    }

    /// A run counts once, however many copies of it there are.
    pub fn add(&mut self, run: &ResultFile) {
        if !self.seen.insert(run.identity()) {
            return;
        }
        // `cargo test` records a failed build twice: in its build trial and in its run trial.
        let mut noted = HashSet::new();
        for measured in run.measurements() {
            let Some(cell) = Cell::of(measured) else {
                continue;
            };
            let past = self.scenarios.entry(measured.scenario.clone()).or_default();
            let environments = past.entry(measured.subject()).or_default();
            let sightings = environments.entry(cell.environment.clone()).or_default();
            for result in cell.results {
                if noted.insert((measured.name(), cell.environment.clone(), result.clone())) {
                    sightings.note(&result, run.started);
                }
            }
        }
    }
}

/// To the minute, in UTC.
pub fn date(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(days: &[(i64, &str)]) -> Sightings {
        let mut sightings = Sightings::default();
        for (day, result) in days {
            let when = Timestamp::from_second(day * 86_400).unwrap();
            sightings.note(&format!("exit {result}").parse().unwrap(), when);
        }
        sightings
    }

    #[test]
    fn a_change_is_told_from_variation_in_any_order_of_files() {
        let changed = seen(&[(3, "b"), (1, "a"), (4, "b"), (2, "a")]);
        assert!(changed.changed() && !changed.varies());
        assert_eq!(date(changed.0[1].first), "1970-01-04 00:00");
        assert!(seen(&[(1, "a"), (3, "a"), (2, "b")]).varies());
        assert!(seen(&[(1, "a"), (1, "b")]).varies());
        assert!(!seen(&[(1, "a"), (2, "a")]).changed());
    }
}
