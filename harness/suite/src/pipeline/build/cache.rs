//! The results of build steps, shared between variants, runs and processes.
//!
//! An entry is a folder that appears by a rename and is checked against its digests on every use,
//! so one that is half-written or damaged is only a miss.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::leftovers::{self, MANIFEST, OUTSIDE};
use super::{CARGO_HOME, rust_home};
use crate::model::CommandLog;
use crate::toolchain::check_path;
use base::support::process::watch::{PathState, PathsUsed, Zones};
use base::support::{Error, IoContext, Result, files, locked};

#[derive(Debug, thiserror::Error)]
#[error("another linkpit is using the cache")]
struct InUse;

/// What running one step did.
#[derive(Default, Serialize, Deserialize)]
pub struct StepResult {
    pub logs: Vec<CommandLog>,
    pub failed: bool,
    /// What it depended on. Without that it is not stored.
    #[serde(skip)]
    pub seen: Option<PathsUsed>,
    /// The new files in the sandbox.
    pub files: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Stored {
    Digest(String),
    Link(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Manifest<R> {
    result: R,
    stored: Vec<Stored>,
    /// The sources and built files that it used, or looked for.
    own: BTreeMap<PathBuf, PathState>,
    /// The digest of the file that lists all else, which most steps have alike.
    outside: String,
}

/// Where a step never comes twice, tracing and storing it would only cost time.
#[derive(Clone, Copy, PartialEq)]
pub enum CachedSteps {
    All,
    AllButLinks,
    Nothing,
}

pub struct Cache {
    root: PathBuf,
    /// False to run every step, and so replace its entry.
    reuses: bool,
    pub steps: CachedSteps,
    /// The lists of outside files that are known to be up to date.
    unchanged: Mutex<HashSet<String>>,
    /// This process's sandboxes, with the lock that tells others that they are in use.
    work: TempDir,
    _in_use: File,
}

impl Cache {
    pub fn open(root: &Path, reuses: bool) -> Result<Self> {
        check_path("the cache", root)?;
        files::create_folder(&root.join("work"))?;
        let root = root.canonicalize().doing("find", root)?;
        let _no_sweeping = files::lock(&root.join("locks/work"))?;
        leftovers::remove_abandoned_work(&root);
        let (work, _in_use) = leftovers::start_work(&root, None)?;
        Ok(Self {
            unchanged: Mutex::default(),
            steps: CachedSteps::All,
            root,
            reuses,
            work,
            _in_use,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// How a step in `sandbox` is to be watched.
    pub(super) fn zones(&self, sandbox: &Path) -> Zones {
        Zones {
            own: sandbox.to_owned(),
            sources: self.sources_folder(),
            ignored: self.root.join("work"),
            cargo_home: rust_home(CARGO_HOME).map(|it| it.canonicalize().unwrap_or(it)),
            made: Vec::new(),
        }
    }

    pub fn work_folder(&self) -> Result<TempDir> {
        TempDir::with_prefix_in("", self.work.path()).doing("write to", self.work.path())
    }

    /// A folder whose path depends on `name` alone, with the lock that marks it as in use. `None`
    /// while another build has it.
    pub(super) fn named_folder(&self, name: &str) -> Option<(TempDir, File)> {
        let _no_sweeping = files::lock(&self.root.join("locks/work")).ok()?;
        leftovers::start_work(&self.root, Some(name)).ok()
    }

    pub(super) fn sources_folder(&self) -> PathBuf {
        self.root.join("sources")
    }

    /// Where the files of failed variants stay.
    pub fn kept_folder(&self) -> PathBuf {
        self.root.join("kept")
    }

    /// Keys share a fixed number of locks, so that no lock file need ever be removed.
    fn lock(&self, key: &str) -> Result<File> {
        files::lock(&self.root.join("locks").join(key.get(..3).unwrap_or(key)))
    }

    /// Copies the step's files into `sandbox`, or has `run` make them and stores those.
    /// Whoever wants the same key meanwhile waits, so a step is run once.
    pub fn restore_or(
        &self,
        key: Option<&str>,
        sandbox: &Path,
        run: impl FnOnce() -> Result<StepResult>,
    ) -> Result<StepResult> {
        let run = || {
            let result = run()?;
            // It may have changed any file.
            if result.seen.is_none() {
                locked(&self.unchanged).clear();
            }
            Ok(result)
        };
        let Some(key) = key else {
            return run();
        };
        let _lock = self.lock(key)?;
        let entry = self.root.join("steps").join(key);
        if let Some(manifest) = self.reuses.then(|| self.usable(&entry, sandbox)).flatten() {
            return restore(&entry, manifest.result, &manifest.stored, sandbox);
        }
        let mut result = run()?;
        files::remove_folder(&entry)?;
        if let Some(seen) = result.seen.take() {
            self.store(&entry, &result, seen, sandbox)?;
        }
        Ok(result)
    }

    /// The entry, if it is whole and all that the step used or looked for is as it was.
    fn usable(&self, entry: &Path, sandbox: &Path) -> Option<Manifest<StepResult>> {
        let text = fs::read_to_string(entry.join(MANIFEST)).ok()?;
        let (digest, json) = text.split_once('\n')?;
        let json = Some(json).filter(|json| digest == files::digest(json.as_bytes()))?;
        let manifest: Manifest<StepResult> = serde_json::from_str(json).ok()?;
        let is_current = |states: &BTreeMap<PathBuf, PathState>| {
            states
                .iter()
                .all(|(path, state)| state.describes(&sandbox.join(path)))
        };
        if !locked(&self.unchanged).contains(&manifest.outside) {
            let list = fs::read(entry.join(OUTSIDE)).ok();
            let list = list.filter(|list| files::digest(list) == manifest.outside)?;
            serde_json::from_slice(&list).ok().filter(is_current)?;
            locked(&self.unchanged).insert(manifest.outside.clone());
        }
        let whole = |(index, stored): (usize, &Stored)| match stored {
            Stored::Digest(digest) => {
                files::digest_file(&entry.join(index.to_string())).is_ok_and(|own| own == *digest)
            }
            Stored::Link(_) => true,
        };
        (is_current(&manifest.own) && manifest.stored.iter().enumerate().all(whole))
            .then_some(manifest)
    }

    fn store(
        &self,
        entry: &Path,
        result: &StepResult,
        seen: PathsUsed,
        sandbox: &Path,
    ) -> Result<()> {
        let staging = self.work_folder()?;
        let mut stored = Vec::new();
        for (index, name) in result.files.iter().enumerate() {
            let (from, to) = (sandbox.join(name), staging.path().join(index.to_string()));
            stored.push(match fs::read_link(&from) {
                Ok(target) => Stored::Link(target),
                Err(_) => {
                    fs::copy(&from, &to).doing("write", &to)?;
                    Stored::Digest(files::digest_file(&to)?)
                }
            });
        }
        let list = serde_json::to_vec(&seen.outside).doing("write", entry)?;
        fs::write(staging.path().join(OUTSIDE), &list).doing("write", entry)?;
        let (own, outside) = (seen.own, files::digest(&list));
        let manifest = Manifest {
            result,
            stored,
            own,
            outside,
        };
        let json = serde_json::to_string(&manifest).doing("write", entry)?;
        let manifest = format!("{}\n{json}", files::digest(json.as_bytes()));
        fs::write(staging.path().join(MANIFEST), manifest).doing("write", entry)?;
        files::create_parent(entry)?;
        fs::rename(staging.path(), entry).doing("create", entry)
    }

    /// Each entry with when it was last used and its size.
    fn entries(&self) -> Vec<(Option<SystemTime>, u64, PathBuf)> {
        let describe = |entry: PathBuf| {
            let used = entry.join(MANIFEST).metadata().and_then(|it| it.modified());
            let files = files::entries(&entry).into_iter();
            let sizes = files.filter_map(|file| Some(file.metadata().ok()?.len()));
            (used.ok(), sizes.sum(), entry)
        };
        leftovers::steps(&self.root).map(describe).collect()
    }

    /// The number of entries, and their bytes.
    pub fn size(&self) -> (usize, u64) {
        let entries = self.entries();
        (entries.len(), entries.iter().map(|it| it.1).sum())
    }

    /// Removes the least recently used entries until the rest fit in `limit` bytes.
    pub fn trim(&self, limit: u64) -> Result<()> {
        let mut entries = self.entries();
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, entry) in entries {
            if total <= limit && limit > 0 {
                break;
            }
            let _lock = self.lock(files::name_of(&entry))?;
            files::remove_folder(&entry)?;
            total -= bytes;
        }
        Ok(())
    }

    /// Removes every entry and kept folder. Toolkits stay.
    pub fn clean(&self) -> Result<()> {
        let _no_newcomers = files::lock(&self.root.join("locks/work"))?;
        if leftovers::is_shared(&self.root, self.work.path()) {
            return Err(Error::machine(InUse));
        }
        self.trim(0)?;
        leftovers::remove_all_but_steps(&self.root)
    }
}

fn restore(
    entry: &Path,
    mut result: StepResult,
    stored: &[Stored],
    sandbox: &Path,
) -> Result<StepResult> {
    for (index, (name, stored)) in result.files.iter().zip(stored).enumerate() {
        let to = sandbox.join(name);
        files::create_parent(&to)?;
        match stored {
            // A copy and not a hard link: a later step may change it, and the loader takes two
            // names of one inode for one library.
            Stored::Digest(_) => fs::copy(entry.join(index.to_string()), &to).map(drop),
            Stored::Link(target) => symlink(target, &to),
        }
        .doing("write", &to)?;
    }
    // The time only orders evictions.
    let touch = |file: File| file.set_modified(SystemTime::now());
    File::open(entry.join(MANIFEST)).and_then(touch).ok();
    result.logs.iter_mut().for_each(|log| log.cached = true);
    Ok(result)
}
