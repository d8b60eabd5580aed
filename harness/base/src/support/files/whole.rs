//! Writes a file so that a reader, or a crash, sees the old one or the whole new one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat};
use serde::Serialize;
use tempfile::TempPath;

use super::{create_folder, create_parent, entries, name_of};
use crate::support::{IoContext, Result};

/// How the name of a file starts before it is put in place.
const UNFINISHED: &str = ".linkpit-";
/// Less the umask, as for any new file.
const MODE: u32 = 0o666;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces `path` with what `write` produces. That has no name until it is whole, so a process
/// that is killed while it writes leaves nothing. It keeps the permissions of the old file.
fn replace_with(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let folder = create_parent(path)?;
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let file = rustix::fs::open(folder, flags, Mode::from(MODE)).map(File::from);
    let file = file.or_else(|_| tempfile::tempfile_in(folder));
    let mut file = file.doing("write", path)?;
    write(&mut file).doing("write", path)?;
    let named = give_name(&mut file, folder).doing("write", path)?;
    if let Ok(old) = path.metadata() {
        // Some file systems have no permissions.
        fs::set_permissions(&named, old.permissions()).ok();
    }
    named.persist(path).doing("write", path)
}

fn give_name(file: &mut File, folder: &Path) -> io::Result<TempPath> {
    file.sync_all()?;
    let mut names = tempfile::Builder::new();
    names.prefix(UNFINISHED);
    let own = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
    if let Ok(linked) = names.make_in(folder, link) {
        return Ok(linked.into_temp_path());
    }
    // NFS, for one, cannot name a file that has none.
    names.permissions(Permissions::from_mode(MODE));
    let mut copy = names.tempfile_in(folder)?;
    file.rewind()?;
    io::copy(file, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    Ok(copy.into_temp_path())
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

/// Removes what a killed [`replace`] left in `folder`. The caller keeps other writers out.
pub fn remove_unfinished(folder: &Path) {
    for path in super::entries_starting(folder, UNFINISHED) {
        fs::remove_file(path).ok();
    }
}

/// Fills `folder`, which must be absent or empty, with what `fill` puts into the folder that it is
/// given. If that fails, nothing of it is left.
pub fn fill_folder(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let is_new = !folder.exists();
    create_folder(folder)?;
    // Inside, since `folder` may be a mount point, or the one that the user's shell is in.
    let staging = tempfile::TempDir::with_prefix_in(UNFINISHED, folder);
    let filled = staging.doing("write", folder).and_then(|staging| {
        fill(staging.path())?;
        entries(staging.path()).iter().try_for_each(|path| {
            fs::rename(path, folder.join(name_of(path))).doing("write", folder)
        })
    });
    if filled.is_err() && is_new {
        fs::remove_dir(folder).ok();
    }
    filled
}

/// Whether `folder` is absent, or has nothing but what a killed writer left.
pub fn is_vacant(folder: &Path) -> bool {
    let is_unfinished = |path: &PathBuf| name_of(path).starts_with(UNFINISHED);
    !folder.is_file() && entries(folder).iter().all(is_unfinished)
}

pub fn as_json(to: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    writeln!(to, "{}", crate::support::terminal::inert_json(&json))
}

/// Whether `path` is standard output, a device, a pipe, or whatever a shell has opened.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    path == Path::new("-")
        || descriptors.iter().any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|it| !it.is_file())
}

/// Adds to a stream, or replaces a file. A symbolic link stays, and what it leads to is replaced.
pub fn write_to(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = |to: &mut dyn Write| {
        let mut to = BufWriter::new(to);
        fill(&mut to).and_then(|()| to.flush())
    };
    if !is_stream(path) {
        return replace_with(&end_of_links(path), |file| write(file));
    }
    let written = match path == Path::new("-") {
        true => write(&mut io::stdout().lock()),
        false => (File::options().append(true).open(path)).and_then(|mut it| write(&mut it)),
    };
    match written {
        // The reader, such as `head`, has had enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write", path),
    }
}

/// Unlike a canonical path, this need not exist.
fn end_of_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next);
    chain.take(MOST_LINKS).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_has_a_name_while_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("bundle");
        let write = |file: &mut File| {
            assert_eq!(entries(folder.path()).len(), 0);
            file.write_all(b"new")
        };
        replace_with(&path, write).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(entries(folder.path()), [path]);
    }

    #[test]
    fn a_file_that_cannot_be_linked_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let mut unlinked = tempfile::NamedTempFile::new().unwrap().into_file();
        unlinked.write_all(b"new").unwrap();
        let named = give_name(&mut unlinked, folder.path()).unwrap();
        assert_eq!(fs::read(named).unwrap(), b"new");
    }
}
