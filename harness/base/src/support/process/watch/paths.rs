//! What each path that a command used was like, just before it first did so.
//!
//! A path is resolved a part at a time, as the kernel does, and each folder and link on the way counts.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use libc::pid_t;
use serde::{Deserialize, Serialize};

use super::tracee::{Access, Tracee};
use super::tracer::Event;
use crate::support::files;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Zones {
    /// The folder that the command works in. Its paths are kept relative, and its files by content.
    pub own: PathBuf,
    /// Another folder whose files are kept by content.
    pub sources: PathBuf,
    /// Temporary files, besides those in `own`.
    pub ignored: PathBuf,
    /// Where cargo has its locks and downloads. A crate's version never changes once it is there.
    pub cargo_home: Option<PathBuf>,
    /// What earlier commands of the same step have made, which this one may change.
    pub made: Vec<PathBuf>,
}

/// The sockets at which glibc looks up users and hosts, and those that NVIDIA's driver tries as it
/// starts, which it does when CMake or Meson asks which GPU there is.
const SYSTEM_SERVICES: [&str; 6] = [
    "/var/run/nscd",
    "/var/lib/sss",
    "/run/systemd",
    "/tmp/nvidia-mps",
    "/var/run/nvidia-persistenced",
    "/var/run/nvidia-fabricmanager",
];
/// In cargo's home: what is no input to a build, by the start of its name.
const CARGOS_OWN: [&str; 3] = ["registry", ".package-cache", ".global-cache"];
/// In one lookup, the kernel follows no more than this.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PathState {
    Absent,
    Folder,
    /// A symbolic link, with its target.
    Link(PathBuf),
    /// A folder, with the digest of its names.
    Names(String),
    /// A file's digest, and whether it can be run.
    Content(String, bool),
    /// A file's inode, size, and time of last change, which unlike its `mtime` cannot be set.
    Stamp(u64, u64, i64, i64),
}

impl PathState {
    fn of(path: &Path, by_content: bool) -> Self {
        match path.symlink_metadata() {
            Err(_) => Self::Absent,
            Ok(it) if it.is_dir() => Self::Folder,
            Ok(it) if it.is_symlink() => Self::Link(path.read_link().unwrap_or_default()),
            Ok(it) if by_content && it.is_file() => Self::Content(
                files::digest_file(path).unwrap_or_default(),
                files::is_executable(&it),
            ),
            Ok(it) => Self::Stamp(it.ino(), it.len(), it.ctime(), it.ctime_nsec()),
        }
    }

    fn listing(folder: &Path, counts: impl Fn(&PathBuf) -> bool) -> Self {
        let entries = files::entries(folder).into_iter().filter(counts);
        let names: Vec<Option<OsString>> =
            entries.map(|it| it.file_name().map(Into::into)).collect();
        Self::Names(files::digest_value(&names))
    }

    /// Whether `path` is like this now.
    pub fn describes(&self, path: &Path) -> bool {
        match self {
            Self::Names(_) => {
                Self::Folder.describes(path) && *self == Self::listing(path, |_| true)
            }
            _ => *self == Self::of(path, matches!(self, Self::Content(..))),
        }
    }

    /// Whether a second change could still get the same time as the last one.
    fn is_fresh(&self) -> bool {
        let Self::Stamp(.., seconds, nanoseconds) = *self else {
            return false;
        };
        // Some file systems keep whole seconds, and the others go by the kernel's tick.
        let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 10 });
        let changed = Duration::new(seconds.unsigned_abs(), nanoseconds as u32);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        now.abs_diff(changed) < tick
    }
}

/// All that a command depended on. It changed nothing but by making files in its own folder.
#[derive(Default, Serialize, Deserialize)]
pub struct PathsUsed {
    pub own: BTreeMap<PathBuf, PathState>,
    pub outside: BTreeMap<PathBuf, PathState>,
}

impl PathsUsed {
    /// With what a second command depended on, other than what the first made.
    pub fn then(mut self, next: Self) -> Self {
        for (all, more) in [(&mut self.own, next.own), (&mut self.outside, next.outside)] {
            for (path, state) in more {
                let is_new = path
                    .ancestors()
                    .any(|it| all.get(it) == Some(&PathState::Absent));
                if !is_new && matches!(all.get(&path), None | Some(PathState::Folder)) {
                    all.insert(path, state);
                }
            }
        }
        self
    }
}

#[derive(Default)]
pub struct Paths {
    zones: Zones,
    states: BTreeMap<PathBuf, PathState>,
    /// The folders in `states`. These sets spare most accesses any work, since a compiler asks for
    /// the same paths again and again. They have strings, which hash several times as fast.
    folders: HashSet<OsString>,
    /// Those that were absent, and that the command may have made since.
    absent: HashSet<OsString>,
    /// Paths outside the temporary folder, as they were spelled. Those resolve alike until one changes.
    spelled: HashSet<OsString>,
    changed: BTreeSet<PathBuf>,
    complete: bool,
}

impl Paths {
    pub fn new(zones: Zones) -> Self {
        Self {
            absent: zones.made.iter().map(Into::into).collect(),
            zones,
            complete: true,
            ..Self::default()
        }
    }

    fn is_new(&self, path: &Path) -> bool {
        let mut folders = path.ancestors();
        folders.any(|above| self.absent.contains(above.as_os_str()))
    }

    fn is_temporary(&self, path: &Path) -> bool {
        path.starts_with(&self.zones.ignored) && !path.starts_with(&self.zones.own)
    }

    /// Whether it is the kernel's or cargo's, where not even a link counts.
    fn is_foreign(&self, path: &Path) -> bool {
        let is_in = |folder: &str| path.starts_with(folder);
        let inside = (self.zones.cargo_home.as_ref()).and_then(|it| path.strip_prefix(it).ok());
        let name = inside.and_then(Path::to_str).unwrap_or_default();
        ["/proc", "/sys", "/dev"].into_iter().any(is_in) && !is_in("/dev/shm")
            || CARGOS_OWN.iter().any(|it| name.starts_with(it))
    }

    /// Adds all that a lookup goes through. Returns the links that it ends in, and where those lead.
    fn follow(&mut self, path: &Path) -> Vec<PathBuf> {
        let backwards = |path: &Path| Vec::from_iter(path.iter().rev().map(OsString::from));
        let (mut parts, mut at) = (backwards(path), PathBuf::new());
        let (mut ends, mut links) = (Vec::new(), 0);
        while let Some(part) = parts.pop() {
            if part == ".." {
                at.pop();
            } else if part != "." {
                at.push(part);
            }
            if self.folders.contains(at.as_os_str()) || self.is_foreign(&at) {
                continue;
            }
            self.add(&at);
            if let Some(target) = at.read_link().ok().filter(|_| links < MOST_LINKS) {
                ends.extend(parts.is_empty().then(|| at.clone()));
                parts.extend(backwards(&target));
                at.pop();
                links += 1;
            }
        }
        ends.push(at);
        ends
    }

    fn is_repeated(&mut self, path: &Path) -> bool {
        !path.starts_with(&self.zones.ignored) && !self.spelled.insert(path.into())
    }

    pub fn note(&mut self, pid: pid_t, event: Event) {
        match event {
            Event::Accessing(access) => self.access(access),
            // With binfmt_misc, this is a file that neither the call nor the program names.
            Event::Executed => {
                self.access(Tracee(pid).program().map_or(Access::Unknown, Access::Used));
            }
            Event::Hiding(_) | Event::Ended(None) => self.complete = false,
            Event::Ended(Some(_)) => {}
        }
    }

    fn access(&mut self, access: Access) {
        let (path, listed, changed) = match access {
            Access::Used(path) | Access::Read(path) if self.is_repeated(&path) => return,
            Access::Used(path) | Access::Read(path) => (path, false, false),
            Access::Listed(path) => (path, true, false),
            // A log, such as that of a compiler's wrapper, is no part of the result.
            Access::Appended(path) if !path.starts_with(&self.zones.own) => return,
            Access::Changed(path) | Access::Moved(path) | Access::Appended(path) => {
                (path, false, true)
            }
            // What a server reads is not seen, and it may answer otherwise the next time.
            Access::Connected { program, socket } => {
                let names = |it: PathBuf| SYSTEM_SERVICES.iter().any(|own| it.starts_with(own));
                return self.complete &= socket.is_some_and(names) || program.ends_with("cargo");
            }
            Access::Unknown => return self.complete = false,
        };
        for path in self.follow(&path) {
            if listed && self.states.get(&path) == Some(&PathState::Folder) {
                let names = PathState::listing(&path, |entry| !self.is_new(entry));
                self.states.insert(path, names);
            } else if changed && !self.is_temporary(&path) && !self.is_foreign(&path) {
                self.spelled.clear();
                self.changed.insert(path);
            }
        }
    }

    fn add(&mut self, path: &Path) {
        if self.is_temporary(path) || self.is_new(path) || self.states.contains_key(path) {
            return;
        }
        let by_content = path.starts_with(&self.zones.own) || path.starts_with(&self.zones.sources);
        let state = PathState::of(path, by_content);
        self.complete &= !state.is_fresh();
        match state {
            // One missing folder stands for all that is looked for in it.
            PathState::Absent => self.absent.insert(path.into()),
            PathState::Folder => self.folders.insert(path.into()),
            _ => false,
        };
        self.states.insert(path.to_owned(), state);
    }

    /// `None` if running the command again could do more than to make the same new files.
    pub fn finish(self) -> Option<PathsUsed> {
        let harmless = |path: &PathBuf| match self.is_new(path) {
            true => path.starts_with(&self.zones.own) || PathState::Absent.describes(path),
            // As after `mkdir -p`.
            false => match self.states.get(path) {
                Some(PathState::Folder | PathState::Names(_)) => PathState::Folder.describes(path),
                Some(link @ PathState::Link(_)) => link.describes(path),
                _ => false,
            },
        };
        if !self.complete || !self.changed.iter().all(harmless) {
            return None;
        }
        let mut seen = PathsUsed::default();
        for (path, state) in self.states {
            match path.strip_prefix(&self.zones.own) {
                Ok(name) => seen.own.insert(name.to_owned(), state),
                Err(_) if path.starts_with(&self.zones.sources) => seen.own.insert(path, state),
                Err(_) => seen.outside.insert(path, state),
            };
        }
        Some(seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drivers_own_services_are_no_server_of_the_builds() {
        let is_cached = |socket: &str| {
            let mut paths = Paths::new(Zones {
                own: "/own".into(),
                sources: "/sources".into(),
                ignored: "/ignored".into(),
                ..Zones::default()
            });
            let (program, socket) = ("/own/probe".into(), Some(socket.into()));
            paths.access(Access::Connected { program, socket });
            paths.finish().is_some()
        };
        assert!(is_cached("/tmp/nvidia-mps/control"));
        assert!(!is_cached("/tmp/sccache.sock"));
    }
}
