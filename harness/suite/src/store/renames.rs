//! Follows a scenario or a variant that has been renamed.
//!
//! A fingerprint stands for an experiment whatever its name. So rows that no longer belong to
//! anything are those of whichever variant now has their fingerprint.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::snapshot::Rows;
use super::{Snapshot, Suite};
use crate::model::{Stage, Subject};
use crate::scenario::Scenario;

/// By stage and fingerprint, each with the id of the file that it is in.
type Orphans = HashMap<(Stage, String), Vec<(String, Rows)>>;

pub struct Renames {
    suite: Suite,
    orphans: OnceLock<Orphans>,
}

impl Renames {
    pub fn new(suite: &Suite) -> Self {
        Self {
            suite: suite.clone(),
            orphans: OnceLock::new(),
        }
    }

    fn find_orphans(&self) -> Orphans {
        let (store, mut orphans) = (&self.suite.snapshots, Orphans::new());
        let entries = self.suite.entries().unwrap_or_default();
        let current: HashSet<&String> = entries.iter().map(|entry| &entry.id).collect();
        for stage in Stage::BOTH {
            // Snapshots that were handed over alone have lost no scenario.
            let ids = store.ids(stage).unwrap_or_default().into_iter();
            for id in ids.filter(|id| !current.contains(id) && !current.is_empty()) {
                for (subject, rows) in store.load(stage, &id).unwrap_or_default().0 {
                    let alike = orphans.entry((stage, subject.fingerprint)).or_default();
                    alike.push((id.clone(), rows));
                }
            }
        }
        orphans
    }

    /// Gives `subject` the rows that it had under other names, for the environments in which it has
    /// none of its own. Returns those names.
    pub fn adopt(
        &self,
        snapshot: &mut Snapshot,
        stage: Stage,
        subject: &Subject,
        scenario: Option<&Scenario>,
    ) -> Vec<String> {
        let is_former = |old: &Subject| {
            old.fingerprint == subject.fingerprint
                && scenario.is_some_and(|it| it.variant(&old.variant).is_none())
        };
        let renamed = snapshot.0.iter().filter(|(old, _)| is_former(old));
        let mut found =
            Vec::from_iter(renamed.map(|(old, rows)| (old.variant.clone(), rows.clone())));
        let orphans = self.orphans.get_or_init(|| self.find_orphans());
        let orphans = orphans.get(&(stage, subject.fingerprint.clone()));
        found.extend(orphans.into_iter().flatten().cloned());
        let mut names = Vec::new();
        for (name, rows) in found {
            let own = snapshot.0.entry(subject.clone()).or_default();
            let before = own.len();
            for (on, row) in rows {
                own.entry(on).or_insert(row);
            }
            names.extend((own.len() > before).then_some(name));
        }
        names
    }

    /// The same for every variant of `scenario`.
    pub fn adopt_all(&self, snapshot: &mut Snapshot, stage: Stage, scenario: &Scenario) {
        for variant in &scenario.variants {
            self.adopt(snapshot, stage, &variant.subject(), Some(scenario));
        }
    }
}
