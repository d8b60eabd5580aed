//! Files that other processes share: atomic writes, locks and digests.

mod whole;

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use whole::{as_json, fill_folder, is_stream, is_vacant, remove_unfinished, replace, write_to};

use crate::support::process::check_interrupt;
use crate::support::{IoContext, Result};

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).doing("create", path)
}

/// Creates the folder that `path` is in, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    let parent = parent.unwrap_or(Path::new("."));
    create_folder(parent).map(|()| parent)
}

/// Removes a folder with all that it contains, or a file in its place. One that is absent is no error.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(_) if path.is_file() => fs::remove_file(path).doing("remove", path),
        other => other.doing("remove", path),
    }
}

/// The entries of a folder in order of name, or none if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    listing.map(|entry| entry.path()).sorted().collect()
}

/// The last component of `path`, or "" if it has none that is text.
pub fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or("")
}

/// When the file was last written. One that is absent sorts before all others.
pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

/// Editors' leftovers, and the YAML that a CMake build in a scenario's project leaves.
pub fn is_hidden(name: &str) -> bool {
    name.split('/')
        .any(|part| part.starts_with('.') || part == "CMakeFiles")
}

/// Every file and link under `folder`, relative to it, in order of name.
pub fn walk(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.doing("list", folder)?;
        if !entry.file_type().is_dir()
            && let Ok(name) = entry.path().strip_prefix(folder)
        {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

pub fn mode(executable: bool) -> Permissions {
    Permissions::from_mode(if executable { 0o755 } else { 0o644 })
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}

/// Writes a new file, and the folders that it lies in. One that is there already is an error.
pub fn create(path: &Path, bytes: &[u8], executable: bool) -> Result<()> {
    create_parent(path)?;
    let mut file = File::create_new(path).doing("create", path)?;
    file.write_all(bytes)
        .and_then(|()| file.set_permissions(mode(executable)))
        .inspect_err(|_| drop(fs::remove_file(path)))
        .doing("write", path)
}

/// Makes a symbolic link, and the folders that it lies in.
pub fn link(target: impl AsRef<Path>, link: &Path) -> Result<()> {
    create_parent(link)?;
    std::os::unix::fs::symlink(target, link).doing("create", link)
}

/// The entries of a folder whose names start with `prefix`, in order.
pub fn entries_starting(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = entries(folder).into_iter();
    all.filter(|it| name_of(it).starts_with(prefix)).collect()
}

/// Opens the file that a lock is taken on. The kernel frees a lock when its holder dies.
pub fn lock_file(path: &Path) -> Result<File> {
    create_parent(path)?;
    File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(path)
        .doing("open", path)
}

/// Waits for an exclusive lock, which lasts until the returned file is dropped.
pub fn lock(path: &Path) -> Result<File> {
    wait_for_lock(lock_file(path)?, path)
}

/// Polls, because Ctrl-C would not end a wait in the kernel.
pub fn wait_for_lock(file: File, path: &Path) -> Result<File> {
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => check_interrupt()?,
            Err(TryLockError::Error(error)) => return Err(error).doing("lock", path),
            Ok(()) => return Ok(file),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The digest of a value's JSON, in which no two values of one type look alike.
pub fn digest_value(value: &impl Serialize) -> String {
    digest(&serde_json::to_vec(value).unwrap_or_default())
}

pub fn digest_reader(mut reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            read => hasher.update(&buffer[..read]),
        }
    }
}

pub fn digest_file(path: &Path) -> Result<String> {
    File::open(path).and_then(digest_reader).doing("read", path)
}
