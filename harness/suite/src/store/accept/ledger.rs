//! When each accepted row was measured.
//!
//! A snapshot has no dates, so that it changes only when a result does. Without them a file
//! accepted later would win a row from one that was measured later.

use crate::store::results::latest_possible;
use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Environment, Observation, Stage, Subject};
use crate::store::{Snapshot, Suite};
use base::support::{Error, IoContext, Result, files};

#[derive(Debug, thiserror::Error)]
#[error("corrupt ({0}); remove it, and accept the newest results last")]
struct Corrupt(serde_json::Error);

/// Ordered by time. The digest settles a tie the same way in any order of files.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stamp(Timestamp, String);

fn digest(observation: &Observation) -> String {
    let mut digest = files::digest_value(&(&observation.results, &observation.facts));
    digest.truncate(16);
    digest
}

/// When a result was measured.
#[derive(Clone, Copy)]
pub enum Dated {
    At(Timestamp),
    /// In the future. It is written when it is first accepted, and never outranks another.
    Wrongly {
        is_new: bool,
    },
}

/// The stamps of one snapshot file's rows.
pub struct Ledger {
    path: PathBuf,
    stamps: BTreeMap<String, Stamp>,
    changed: bool,
}

impl Ledger {
    pub fn load(suite: &Suite, stage: Stage, id: &str) -> Result<Self> {
        let folder = suite.runs.with_file_name("dates").join(stage.name());
        let path = folder.join(format!("{id}.json"));
        let mut stamps = BTreeMap::new();
        if path.exists() {
            let bytes = std::fs::read(&path).doing("read", &path)?;
            stamps = serde_json::from_slice(&bytes)
                .map_err(|error| Error::bad_file(&path, Corrupt(error)))?;
        }
        Ok(Self {
            path,
            stamps,
            changed: false,
        })
    }

    /// Writes the row unless the snapshot has a newer one, and returns whether it did.
    pub fn offer(
        &mut self,
        snapshot: &mut Snapshot,
        (subject, environment, observation): (Subject, Environment, Observation),
        dated: Dated,
    ) -> bool {
        let key = format!("{} on {environment}", subject.variant);
        let (measured, outranks) = match dated {
            Dated::At(time) => (time, false),
            Dated::Wrongly { is_new } => (Timestamp::UNIX_EPOCH, is_new),
        };
        let stamp = Stamp(measured, digest(&observation));
        let row = snapshot.row(&subject, &environment);
        // Once version control or insta has changed a row, its stamp is about another row.
        let old = self.stamps.get(&key);
        let old = old.filter(|old| row.is_some_and(|row| digest(row) == old.1));
        // An earlier version kept a date in the future as it was.
        if !outranks && old.is_some_and(|old| *old > stamp && old.0 <= latest_possible()) {
            return false;
        }
        self.changed |= old != Some(&stamp);
        self.stamps.insert(key, stamp);
        snapshot.set(subject, environment, observation);
        true
    }

    pub fn save(&self) -> Result<()> {
        if !self.changed {
            return Ok(());
        }
        let bytes = serde_json::to_vec(&self.stamps).doing("write", &self.path)?;
        files::replace(&self.path, &bytes)
    }
}
