//! What each environment did: one file per scenario and stage.

pub mod merge;
mod store;
mod text;

use std::collections::BTreeMap;

use std::sync::Arc;

pub use store::SnapshotStore;

use crate::model::{Environment, Observation, Stage, Subject, what_differs};

/// The environments of one group in a file share their observation.
pub type Rows = BTreeMap<Environment, Arc<Observation>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot(pub BTreeMap<Subject, Rows>);

/// How a new result compares with a snapshot.
#[derive(Debug, PartialEq)]
pub enum Comparison {
    /// This environment has this result or, if it is not recorded, the nearest that is.
    Same,
    /// This environment is recorded, with another result.
    Changed(Vec<String>),
    UnlikeNearest {
        nearest: Box<Environment>,
        changes: Vec<String>,
    },
    /// The variant was edited after all that is recorded.
    Stale,
    Unrecorded,
}

impl Comparison {
    pub fn fails(&self, strict: bool) -> bool {
        match self {
            Self::Same => false,
            Self::Changed(_) => true,
            Self::UnlikeNearest { .. } | Self::Stale | Self::Unrecorded => strict,
        }
    }

    /// What to tell the user about a result in `environment`, if anything.
    pub fn remark(&self, stage: Stage, environment: &Environment) -> Option<String> {
        let stage = stage.name();
        Some(match self {
            Self::Same => return None,
            Self::Changed(changes) => format!(
                "the {stage} differs from its snapshot:\n{}",
                changes.join("\n")
            ),
            Self::UnlikeNearest { nearest, changes } => {
                let differs = what_differs(&environment.differing_axes(nearest));
                let changes = changes.join("\n");
                format!(
                    "the {stage} differs from the nearest snapshot, {nearest} ({differs}):\n{changes}"
                )
            }
            Self::Stale => format!("the {stage} snapshot is stale: the variant has been edited"),
            Self::Unrecorded => format!("the {stage} has no snapshot yet"),
        })
    }
}

impl Snapshot {
    pub fn rows<'a>(
        &'a self,
        subject: &Subject,
    ) -> impl Iterator<Item = (&'a Environment, &'a Observation)> + use<'a> {
        let rows = self.0.get(subject).into_iter().flatten();
        rows.map(|(on, observation)| (on, &**observation))
    }

    pub fn row(&self, subject: &Subject, on: &Environment) -> Option<&Arc<Observation>> {
        self.0.get(subject)?.get(on)
    }

    pub fn compare(
        &self,
        subject: &Subject,
        environment: &Environment,
        new: &Observation,
    ) -> Comparison {
        let rows = self.0.get(subject);
        let nearest = rows.and_then(|rows| rows.get_key_value(environment.nearest(rows.keys())?));
        match nearest {
            None if self.0.keys().any(|old| old.variant == subject.variant) => Comparison::Stale,
            None => Comparison::Unrecorded,
            Some((nearest, old)) => match (nearest == environment, old.covers(new)) {
                (_, true) => Comparison::Same,
                (true, false) => Comparison::Changed(old.changes_to(new)),
                (false, false) => Comparison::UnlikeNearest {
                    nearest: Box::new(nearest.clone()),
                    changes: old.changes_to(new),
                },
            },
        }
    }

    /// Makes `new` this environment's one row for the variant. No other environment is touched.
    pub fn set(&mut self, subject: Subject, environment: Environment, new: Observation) {
        self.0.retain(|old, rows| {
            if old.variant == subject.variant {
                rows.remove(&environment);
            }
            !rows.is_empty()
        });
        let rows = self.0.entry(subject).or_default();
        rows.insert(environment, Arc::new(new));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{environment, observation as saw};

    fn recorded() -> Snapshot {
        let mut snapshot = Snapshot::default();
        for (toolkit, results) in [("12.4", &["a", "b"][..]), ("13.0", &["c"])] {
            let on = environment(toolkit, Some("580.1"));
            snapshot.set(Subject::new("base", "f1"), on, saw(results));
        }
        snapshot
    }

    fn compare(fingerprint: &str, toolkit: &str, driver: &str, result: &str) -> Comparison {
        let on = environment(toolkit, Some(driver));
        recorded().compare(&Subject::new("base", fingerprint), &on, &saw(&[result]))
    }

    #[test]
    fn only_a_recorded_environment_fails_by_default() {
        assert_eq!(compare("f1", "12.4", "580.1", "b"), Comparison::Same);
        assert!(compare("f1", "13.0", "580.1", "a").fails(false));
        assert_eq!(compare("f1", "13.0", "580.2", "c"), Comparison::Same);
        let patched = compare("f1", "13.0", "580.2", "a");
        assert!(!patched.fails(false) && patched.fails(true));
        assert_eq!(compare("f2", "13.0", "580.1", "a"), Comparison::Stale);
    }

    #[test]
    fn a_comparison_says_when_several_parts_moved() {
        let on = environment("13.1", Some("595.1"));
        let remark = compare("f1", "13.1", "595.1", "a").remark(Stage::Run, &on);
        let several = "more than one part differs: toolkit, driver";
        assert!(remark.unwrap().contains(several));
    }

    #[test]
    fn a_new_result_replaces_its_own_row_and_no_other() {
        let mut snapshot = recorded();
        let (old, new) = (Subject::new("base", "f1"), Subject::new("base", "f2"));
        snapshot.set(old.clone(), environment("12.4", Some("580.1")), saw(&["z"]));
        snapshot.set(new.clone(), environment("13.0", Some("580.1")), saw(&["y"]));
        itertools::assert_equal(snapshot.0[&old].values(), [&Arc::new(saw(&["z"]))]);
        itertools::assert_equal(snapshot.0[&new].values(), [&Arc::new(saw(&["y"]))]);
    }
}
