//! The snapshot files of a suite, in insta's format.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::merge::Merged;
use super::{Snapshot, text};
use crate::model::Stage;
use base::support::{Error, IoContext, Result, files, yaml};

#[derive(Debug, thiserror::Error)]
enum SnapshotError {
    #[error("corrupt snapshot ({0}); restore it from version control")]
    Corrupt(Corruption),
    #[error(
        "unresolved merge conflict; keep one side of the markers, then accept the newer results again"
    )]
    Conflict,
}

#[derive(Debug, thiserror::Error)]
enum Corruption {
    #[error(transparent)]
    Io(std::io::Error),
    #[error("no header")]
    NoHeader,
    #[error("{error}, at `{line}`")]
    Yaml {
        error: yaml::YamlError,
        line: String,
    },
}

/// What insta writes above a snapshot that `cargo test` asserts.
const INSTA_HEADER: &str = "---\nsource: harness/src/trials/record.rs\n---\n";

#[derive(Clone, Debug)]
pub struct SnapshotStore {
    pub folder: PathBuf,
}

impl SnapshotStore {
    pub fn path(&self, stage: Stage, id: &str) -> PathBuf {
        self.folder.join(stage.name()).join(format!("{id}.snap"))
    }

    /// The ids that have a file.
    pub fn ids(&self, stage: Stage) -> Result<Vec<String>> {
        let folder = self.folder.join(stage.name());
        let names = folder.is_dir().then(|| files::walk(&folder)).transpose()?;
        let names = names.iter().flatten().filter(|it| !files::is_hidden(it));
        let ids = names.filter_map(|name| name.strip_suffix(".snap"));
        Ok(ids.map_into().collect())
    }

    /// The ids that have a file in either stage.
    pub fn all_ids(&self) -> Result<BTreeSet<String>> {
        let ids = [self.ids(Stage::Build)?, self.ids(Stage::Run)?];
        Ok(ids.into_iter().flatten().collect())
    }

    /// An absent file is an empty snapshot. One that cannot be read is an error, never absent.
    pub fn load(&self, stage: Stage, id: &str) -> Result<Snapshot> {
        Self::read(self.path(stage, id))
    }

    pub fn read(path: PathBuf) -> Result<Snapshot> {
        let whole = std::fs::read_to_string(&path);
        if whole.is_err() && !path.try_exists().doing("read", &path)? && !path.is_symlink() {
            return Ok(Snapshot::default());
        }
        let corrupt = |why| Error::bad_file(&path, SnapshotError::Corrupt(why));
        let whole = whole.map_err(|error| corrupt(Corruption::Io(error)))?;
        let is_marker = |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
        if whole.lines().any(is_marker) {
            return Err(Error::bad_file(&path, SnapshotError::Conflict));
        }
        // insta's own reader takes a damaged header for an older format, and so loses the body.
        let whole = whole.trim_start_matches('\u{feff}').trim_start();
        let mut lines = whole.lines().map(str::trim_end);
        if lines.next() != Some("---") || !lines.any(|line| line == "---") {
            return Err(corrupt(Corruption::NoHeader));
        }
        let body = lines.join("\n");
        text::parse(&body).map_err(|error| {
            let rest = body.get(error.span.start..).unwrap_or("");
            let line = rest.lines().next().unwrap_or("").to_owned();
            corrupt(Corruption::Yaml { error, line })
        })
    }

    /// Keeps other writers out until the result is dropped.
    pub fn lock(&self) -> Result<File> {
        files::create_folder(&self.folder)?;
        let folder = File::open(&self.folder).doing("open", &self.folder)?;
        files::wait_for_lock(folder, &self.folder)
    }

    /// Removes what a killed writer left. The caller has the lock.
    pub fn remove_unfinished(&self) {
        let entries = walkdir::WalkDir::new(&self.folder).into_iter().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_dir());
        folders.for_each(|folder| files::remove_unfinished(folder.path()));
    }

    /// Replaces a file whole, or removes it if there are no rows. The caller has the lock.
    pub fn save(&self, stage: Stage, id: &str, snapshot: &Snapshot) -> Result<()> {
        let path = self.path(stage, id);
        if snapshot.0.is_empty() {
            return std::fs::remove_file(&path).doing("remove", &path);
        }

        Self::write(&path, snapshot)
    }

    pub fn write(path: &Path, snapshot: &Snapshot) -> Result<()> {
        files::replace(path, format!("{INSTA_HEADER}{snapshot}").as_bytes())
    }

    /// Between git's markers, so that nothing reads it until one side is taken.
    pub fn write_conflict(path: &Path, Merged { ours, theirs, .. }: &Merged) -> Result<()> {
        let text = format!("{INSTA_HEADER}<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n");
        files::replace(path, text.as_bytes())
    }
}
