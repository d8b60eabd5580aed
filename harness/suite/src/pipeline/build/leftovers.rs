//! Tells the folders that linkpit made in a cache from a user's, who may name any folder as the
//! cache. Nothing is removed unless it has a name that only linkpit would give it, and contents to match.

use std::fs::{self, File};

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::store::built_in;
use base::support::files::{self, entries, name_of};
use base::support::{IoContext, Result, pattern};

/// The files of an entry, besides its numbered ones.
pub const MANIFEST: &str = "entry";
pub const OUTSIDE: &str = "outside";
/// In a folder that has kept variants.
pub const KEPT_LOCK: &str = ".lock";

const WORK_PREFIX: &str = "linkpit-work-";
const WORK_LETTERS: usize = 10;
const WORK_LOCK: &str = "lock";

pattern!(KEPT = r"@[0-9]+(\.[0-9]+)+(\+[\w.-]+)*$");

/// A new folder, with the lock that tells others that it is in use. One `name` gives one path.
pub fn start_work(root: &Path, name: Option<&str>) -> Result<(TempDir, File)> {
    let mut letters = name.map_or(String::new(), |it| files::digest(it.as_bytes()));
    letters.truncate(WORK_LETTERS);
    let work = tempfile::Builder::new()
        .prefix(&format!("{WORK_PREFIX}{letters}"))
        .rand_bytes(WORK_LETTERS - letters.len())
        .tempdir_in(root.join("work"))
        .doing("write to", root)?;
    let lock = files::lock(&work.path().join(WORK_LOCK))?;
    Ok((work, lock))
}

fn is_in_use(work: &Path) -> bool {
    let lock = work.join(WORK_LOCK);
    // NFS gives no exclusive lock on a file that is open only for reading.
    lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Whether a process other than the one that works in `own` is using the cache.
pub fn is_shared(root: &Path, own: &Path) -> bool {
    let mut all = entries(&root.join("work")).into_iter();
    all.any(|work| work != own && is_in_use(&work))
}

/// Removes what killed processes left behind.
pub fn remove_abandoned_work(root: &Path) {
    for work in entries(&root.join("work")) {
        let letters = name_of(&work).strip_prefix(WORK_PREFIX).unwrap_or("");
        let is_own =
            letters.len() == WORK_LETTERS && letters.bytes().all(|it| it.is_ascii_alphanumeric());
        if is_own && !is_in_use(&work) {
            files::remove_folder(&work).ok();
        }
    }
}

/// The folders in `parent` that are named by a digest of `length`, and whose names inside `fit`.
fn named_by_digest(
    parent: PathBuf,
    length: usize,
    fit: fn(&[&str]) -> bool,
) -> impl Iterator<Item = PathBuf> {
    entries(&parent).into_iter().filter(move |folder| {
        let (name, inside) = (name_of(folder), entries(folder));
        name.len() == length
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
            && folder.is_dir()
            && fit(&Vec::from_iter(inside.iter().map(|it| name_of(it))))
    })
}

pub fn steps(root: &Path) -> impl Iterator<Item = PathBuf> {
    named_by_digest(root.join("steps"), 64, |names| {
        let is_own = |it: &&str| [MANIFEST, OUTSIDE].contains(it) || it.parse::<usize>().is_ok();
        names.iter().all(is_own)
    })
}

/// The copies of sources and of the catalogue, and the kept variants.
pub fn remove_all_but_steps(root: &Path) -> Result<()> {
    let sources = named_by_digest(root.join("sources"), 24, |names| names.len() == 1);
    let catalogues = named_by_digest(root.join(built_in::UNPACKED), 16, |names| {
        names == ["scenarios", "snapshots"]
    });
    sources
        .chain(catalogues)
        .try_for_each(|it| files::remove_folder(&it))?;
    remove_kept(&root.join("kept")).map(drop)
}

/// Returns whether there was any. A folder that this leaves empty goes too.
fn remove_kept(folder: &Path) -> Result<bool> {
    let (lock, mut found) = (folder.join(KEPT_LOCK), false);
    let is_marked = matches!(lock.metadata(), Ok(it) if it.is_file() && it.len() == 0);
    let inside = entries(folder);
    for below in inside.iter().filter(|it| it.is_dir() && !it.is_symlink()) {
        if is_marked && KEPT.is_match(name_of(below)) {
            files::remove_folder(below)?;
            found = true;
        } else {
            found |= remove_kept(below)?;
        }
    }
    if found && (!is_marked || entries(folder).len() == 1 && fs::remove_file(lock).is_ok()) {
        fs::remove_dir(folder).ok();
    }
    Ok(found)
}
