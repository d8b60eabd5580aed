//! What one program did, from its records.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::calls::{self, Call, Mapping};
use super::log::{Kind, Record};
use super::modules::CALLS;
use super::uses;
use crate::check::observed::{Library, Load, ObservedProcess, is_driver};
use base::support::files;

/// Whether CUDA calls were seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Cupti {
    /// The driver never loaded the module.
    #[default]
    NotStarted,
    Watching {
        path: String,
    },
    NotFound,
    Refused {
        path: String,
        result: u64,
    },
    /// By the program, or by a profiler.
    InUse,
}

/// A program that did not start, or a `dlopen` that failed.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct LoadFailure {
    pub at_start: bool,
    /// The program, or what `dlopen` was given.
    pub name: String,
    pub asked_by: Option<String>,
    /// The library that was not found, which may be `name` itself.
    pub missing: Option<String>,
    /// What `dlerror` told the program.
    pub message: Option<String>,
    /// Whether the program went on to load something else, or to launch a kernel.
    pub went_on: bool,
    /// The files that it had mapped, and the one that asked.
    #[serde(skip)]
    pub files: Vec<String>,
}

#[derive(Default)]
pub struct Run {
    pub pid: u32,
    pub ended_well: bool,
    pub observation: ObservedProcess,
    /// The last one. A program has survived any before it.
    pub load_failure: Option<LoadFailure>,
    /// It looked for the driver, and did not find it: the file that asked, and by which name.
    pub unfound_driver: Option<(Option<String>, String)>,
    /// What `dlerror` said of a `dlsym`, if nothing was found, loaded or launched after it.
    pub failed_lookup: Option<String>,
    pub driver: Option<PathBuf>,
    /// A file that the search for the driver came to, and that is no library.
    pub broken_driver: Option<PathBuf>,
    pub cupti: Cupti,
    pub calls: Vec<Call>,
    /// It had already called `exit` with an error when its static objects were destroyed.
    pub failed_before_exit: bool,
    pub jit_disabled: bool,
    /// Its glibc is from before 2.35.
    pub has_old_loader: bool,
    pub has_unreadable_scopes: bool,
}

/// A search for a name, until it maps a file.
struct Search {
    by: Option<usize>,
    name: String,
    found: Option<PathBuf>,
    message: Option<String>,
}

#[derive(Default)]
struct Reader<'a> {
    run: Run,
    /// Libraries by the address of their link map, which a later one may have again.
    maps: HashMap<u64, usize>,
    mappings: Vec<Mapping>,
    search: Option<Search>,
    /// The newest load, with what it was asked for by, until the next begins.
    load: Option<(Load, String)>,
    /// The dependency that its last search did not find, with the library that needs it.
    lacked: Option<(usize, String)>,
    is_ready: bool,
    failed_load: Option<Load>,
    /// The points of the log at which it last asked for a file, and last launched a kernel.
    last_asked: u64,
    last_launched: u64,
    /// Each with what the driver said of it.
    calls: Vec<(Record<'a>, Option<String>)>,
    reason: Option<String>,
    /// Those calls among the first successes, with its parent's if it was forked.
    uses: Vec<Record<'a>>,
}

impl Run {
    pub fn read(pid: u32, inherited: &[Record<'_>], own: &[Record<'_>]) -> Self {
        let mut reader = Reader::default();
        if !inherited.is_empty() {
            inherited.iter().for_each(|record| reader.take(*record));
            reader.end_search();
            reader.end_load();
            // Its parent answers for these.
            (reader.run.load_failure, reader.failed_load) = (None, None);
            (reader.run.observation.unfound, reader.calls) = (None, Vec::new());
        }
        own.iter().for_each(|record| reader.take(*record));
        Self {
            pid,
            ..reader.finish()
        }
    }

    /// One that the loader has no part in, of which only the file is known.
    pub fn unseen(pid: u32, path: PathBuf) -> Self {
        let mut run = Self {
            pid,
            ..Self::default()
        };
        run.observation.libraries.push(Library {
            path,
            ..Library::default()
        });
        run.observation.loads.push(Load {
            libraries: vec![0],
            ..Load::default()
        });
        run
    }

    /// Whether it loaded a file whose name starts so.
    pub fn has_loaded(&self, start: &str) -> bool {
        let mut libraries = self.observation.libraries.iter();
        libraries.any(|it| files::name_of(&it.path).starts_with(start))
    }

    pub fn program(&self) -> Option<&Path> {
        Some(&self.observation.libraries.first()?.path)
    }
}

/// As `stamp_of` in `native/log.h`.
fn stamp_of(path: &Path) -> Option<u64> {
    let file = path.metadata().ok()?;
    let time = (file.mtime() as u64).wrapping_mul(1_000_000_000);
    Some(time.wrapping_add(file.mtime_nsec() as u64 + file.len()) | 1)
}

impl<'a> Reader<'a> {
    fn take(&mut self, record: Record<'a>) {
        let library = |at| self.maps.get(&record.number(at)).copied();
        let (first, second) = (library(0), library(1));
        if matches!(
            record.kind,
            Kind::Ask | Kind::Lookup | Kind::Launched | Kind::Call
        ) {
            self.run.failed_lookup = None;
        }
        if matches!(record.kind, Kind::Call | Kind::Used) {
            self.uses.push(record);
        }
        let observation = &mut self.run.observation;
        match record.kind {
            Kind::Start => {
                observation.folder = record.path();
                let list = Some(record.bytes(1)).filter(|list| !list.is_empty());
                observation.library_path = list.iter().flat_map(std::env::split_paths).collect();
                self.run.has_old_loader = record.number(0) < 2;
                self.run.has_unreadable_scopes = record.number(1) == 0;
                self.run.jit_disabled = record.number(2) != 0;
            }
            Kind::Ask => {
                self.end_search();
                self.lacked = None;
                if self.is_ready {
                    self.end_load();
                }
                if self.is_programs_own(first) {
                    self.last_asked = record.offset;
                }
                self.search = Some(Search {
                    by: first,
                    name: record.text(0),
                    found: None,
                    message: None,
                });
            }
            Kind::Found => (self.search.iter_mut()).for_each(|it| it.found = Some(record.path())),
            Kind::Open => self.open(record),
            Kind::Ready => {
                self.end_search();
                self.is_ready = true;
            }
            Kind::Failed => self.fail(),
            Kind::Message => self.hear(record.text(0)),
            Kind::Global => {
                let members = record.numbers().filter_map(|map| self.maps.get(&map));
                observation.global = members.copied().collect();
                // The program's own scope is first written once it has started.
                if let Some((load, _)) = self.load.as_mut().filter(|it| it.0.global.is_empty()) {
                    load.global = Arc::clone(&observation.global);
                }
            }
            Kind::Bound => {
                if let Some((from, to)) = first.zip(second) {
                    observation.libraries[from].bound.insert(record.text(0), to);
                }
            }
            Kind::Lookup => {
                if let Some(owner) = first {
                    observation.libraries[owner]
                        .looked_up
                        .insert(record.text(0));
                }
            }
            Kind::Cupti => {
                let (path, result) = (record.text(0), record.number(1));
                self.run.cupti = match record.number(0) {
                    0 => Cupti::Watching { path },
                    1 => Cupti::NotFound,
                    2 => Cupti::Refused { path, result },
                    _ => Cupti::InUse,
                };
            }
            Kind::Call => self.calls.push((record, self.reason.take())),
            Kind::Reason => self.reason = Some(record.text(0)),
            Kind::Module => {
                let path = observation.folder.join(record.path());
                if !observation.device_code.contains(&path) {
                    observation.device_code.push(path);
                }
            }
            Kind::Close => {
                let closed = first.filter(|&at| self.is_programs_own(self.asker(at)));
                // They are in the order of the libraries.
                if let Some(at) = closed {
                    self.mappings[at].until = Some(record.offset);
                    self.run.observation.libraries[at].is_closed = true;
                }
            }
            Kind::Launched => self.last_launched = record.number(0),
            Kind::Exit => self.run.failed_before_exit = record.number(0) != 0,
            Kind::Used | Kind::Fork | Kind::Left | Kind::Program | Kind::Succeeded => {}
        }
    }

    fn open(&mut self, record: Record<'_>) {
        let (search, path) = (self.search.take(), record.path());
        let observation = &mut self.run.observation;
        let at = observation.libraries.len();
        let name = search.as_ref().map(|it| it.name.clone());
        let (load, _) = self.load.get_or_insert_with(|| {
            self.is_ready = false;
            let load = Load {
                global: Arc::clone(&observation.global),
                is_deep: record.number(5) != 0,
                ..Load::default()
            };
            (
                load,
                name.clone().unwrap_or_else(|| path.display().to_string()),
            )
        });
        load.libraries.push(at);
        load.found.extend(name.map(|name| (name, path.clone())));
        if files::name_of(&path).starts_with("libcuda.so") {
            self.run.driver = Some(path.clone());
        }
        self.maps.insert(record.number(0), at);
        self.mappings.push(Mapping {
            path: path.clone(),
            since: record.offset,
            until: None,
            base: record.number(1),
            addresses: record.number(2)..record.number(3),
        });
        observation.libraries.push(Library {
            is_gone: stamp_of(&path) != Some(record.number(4)),
            asked_by: search.and_then(|search| search.by),
            path,
            ..Library::default()
        });
    }

    fn shown(&self, library: usize) -> String {
        let path = &self.run.observation.libraries[library].path;
        path.display().to_string()
    }

    /// The driver and the tools look for much that they can do without.
    fn is_programs_own(&self, by: Option<usize>) -> bool {
        by.is_none_or(|by| {
            let name = files::name_of(&self.run.observation.libraries[by].path);
            let tools = ["libcuda.so", "libcupti", "libc.so", "libc-2.", CALLS];
            !is_driver(name) && !tools.iter().any(|it| name.starts_with(it))
        })
    }

    /// Settles a search that mapped nothing.
    fn end_search(&mut self) {
        let Some(search) = self.search.take() else {
            return;
        };
        if let Some((load, _)) = self.load.as_mut().filter(|_| !self.is_ready) {
            match search.found {
                // Another name for a file that it has already, or a file that it cannot load.
                Some(path) => load.found.push((search.name, path)),
                None => self.lacked = search.by.map(|by| (by, search.name)),
            }
        } else if let Some(path) = &search.found
            && search.name.starts_with("libcuda.so")
            && !binary::may_be_binary(path)
        {
            self.run.broken_driver = search.found;
        } else if search.found.is_some() && search.message.is_none() {
            // The same, or RTLD_NOLOAD.
        } else if search.found.is_none() && search.name.starts_with("libcuda.so") {
            self.run.unfound_driver = Some((search.by.map(|by| self.shown(by)), search.name));
        } else if self.is_programs_own(search.by) {
            let missing = search.found.is_none().then(|| search.name.clone());
            self.run.observation.unfound = search.by.zip(missing.clone());
            self.failed_load = None;
            let asked_by = search.by.map(|by| self.shown(by));
            self.run.load_failure = Some(LoadFailure {
                files: Vec::from_iter(asked_by.clone()),
                name: search.name,
                message: search.message,
                asked_by,
                missing,
                ..LoadFailure::default()
            });
        }
    }

    fn opener(&self, load: &Load) -> Option<usize> {
        self.asker(*load.libraries.first()?)
    }

    fn asker(&self, library: usize) -> Option<usize> {
        self.run.observation.libraries[library].asked_by
    }

    fn end_load(&mut self) {
        let Some((load, name)) = self.load.take() else {
            return;
        };
        let is_own = self.is_programs_own(self.opener(&load));
        if let Some(failure) = self.run.load_failure.as_mut().filter(|_| is_own) {
            failure.went_on = true;
            // It has tried again, or by another path.
            if Path::new(&failure.name).file_name() == Path::new(&name).file_name() {
                (self.run.load_failure, self.failed_load) = (None, None);
                self.run.observation.unfound = None;
            }
        }
        self.run.observation.loads.push(load);
    }

    fn fail(&mut self) {
        self.end_search();
        let Some((mut load, name)) = self.load.take() else {
            return;
        };
        let opener = self.opener(&load);
        self.is_ready = true;
        if !self.is_programs_own(opener) {
            return;
        }
        load.has_failed = true;
        let libraries = &self.run.observation.libraries;
        self.run.driver.take_if(|driver| {
            load.libraries
                .iter()
                .any(|it| libraries[*it].path == *driver)
        });
        load.missing = self.lacked.take();
        self.run.observation.unfound = None;
        self.run.load_failure = Some(LoadFailure {
            at_start: load.libraries.first() == Some(&0),
            asked_by: opener.map(|by| self.shown(by)),
            missing: load.missing.clone().map(|(_, name)| name),
            files: load.libraries.iter().map(|&it| self.shown(it)).collect(),
            name,
            ..LoadFailure::default()
        });
        self.failed_load = Some(load);
    }

    fn hear(&mut self, message: String) {
        let names = |name: &str| message.contains(files::name_of(Path::new(name)));
        if let Some(search) = self.search.as_mut().filter(|it| names(&it.name)) {
            search.message = Some(message);
        } else if let Some(failure) = &mut self.run.load_failure
            && self.load.is_none()
            && self.search.is_none()
            && !failure.went_on
        {
            failure.message.get_or_insert(message);
        } else if message.contains(": undefined symbol: ") {
            self.run.failed_lookup = Some(message);
        }
    }

    fn finish(mut self) -> Run {
        if !self.is_ready && self.run.observation.loads.is_empty() {
            self.fail();
        }
        self.end_search();
        self.end_load();
        let mut run = self.run;
        run.observation.loads.extend(self.failed_load);
        if let Some(failure) = &mut run.load_failure {
            failure.went_on |= self.last_launched > self.last_asked;
        }
        run.unfound_driver.take_if(|_| run.driver.is_some());
        run.broken_driver.take_if(|_| run.driver.is_some());
        run.calls = calls::read(&self.calls, &self.mappings);
        // With no driver, no call can have succeeded.
        let is_watched = matches!(run.cupti, Cupti::Watching { .. }) || run.driver.is_none();
        run.observation.uses = uses::read(&self.uses, &self.mappings, is_watched);
        run
    }
}
