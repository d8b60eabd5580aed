//! Records the chosen programs that a command starts, with the files that each read and made.
//!
//! A build may delete or replace what it has read, so such a file is copied just before that. It may
//! also copy, rename or pack what it has made, so a made file is known by its content.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use libc::pid_t;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::tracee::Access;
use super::tracer::Event;
use crate::support::files;
use crate::support::process::Ending;

#[derive(Serialize, Deserialize)]
pub struct Watchlist {
    /// A pattern for the names of programs. What one of them starts is a part of its invocation.
    pub programs: String,
    /// The only variables that are recorded, since others may be secret.
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Invocation {
    /// With its links followed, unlike the first of `argv`.
    pub program: PathBuf,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    pub ending: Option<Ending>,
    /// The programs that it started, and whether each failed.
    pub helpers: BTreeMap<PathBuf, bool>,
    /// Places in [`Recording::files`].
    pub read: BTreeSet<usize>,
    /// The files that it left, with their links followed.
    pub wrote: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadFile {
    /// As it was opened.
    pub path: PathBuf,
    /// With its links followed.
    pub real: PathBuf,
    /// Where what was read can be found now.
    pub content: PathBuf,
    /// The invocation that made this content, and the file that it put that in.
    pub maker: Option<(usize, PathBuf)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recording {
    /// In the order in which they started.
    pub invocations: Vec<Invocation>,
    pub files: Vec<ReadFile>,
    /// The names of the programs that ran outside any invocation.
    pub others: BTreeSet<String>,
    /// The names of the programs, such as debuggers, behind which nothing was seen.
    pub hiding: BTreeSet<String>,
    /// The program of an invocation whose paths could not all be read.
    pub unreadable: Option<PathBuf>,
    /// By size, the digest, the maker and the path of each file that was made.
    products: HashMap<u64, Vec<(String, usize, PathBuf)>>,
}

#[derive(Clone, Default)]
struct TracedProcess {
    invocation: Option<usize>,
    leads: bool,
    program: Option<PathBuf>,
}

pub struct Recorder {
    programs: Option<Regex>,
    variables: Vec<String>,
    store: PathBuf,
    recording: Recording,
    processes: HashMap<pid_t, TracedProcess>,
    /// By real path, the places in `files` whose content is still there.
    unchanged: BTreeMap<PathBuf, Vec<usize>>,
}

fn words(pid: pid_t, list: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{list}")).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.split_terminator('\0').map(str::to_owned).collect()
}

/// The process that `pid` is a thread of, or else its parent.
fn origin(pid: pid_t) -> Option<pid_t> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name| {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        value.trim().parse::<pid_t>().ok()
    };
    field("Tgid:").filter(|it| *it != pid).or(field("PPid:"))
}

/// With its links followed, though the file need not be there yet. JSON cannot hold every path.
fn real(path: &Path) -> Option<PathBuf> {
    let new = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(new)?;
    (real.to_str().is_some() && path.to_str().is_some()).then_some(real)
}

impl Recorder {
    pub fn new(wanted: Watchlist, earlier: Recording, store: &Path) -> Self {
        Self {
            programs: Regex::new(&wanted.programs).ok(),
            variables: wanted.variables,
            store: store.to_owned(),
            recording: earlier,
            processes: HashMap::from([(std::process::id() as pid_t, TracedProcess::default())]),
            unchanged: BTreeMap::new(),
        }
    }

    pub fn finish(self) -> Recording {
        self.recording
    }

    pub fn note(&mut self, pid: pid_t, event: Event) {
        match event {
            Event::Executed => self.executed(pid),
            Event::Ended(status) => self.ended(pid, status),
            Event::Accessing(Access::Read(path)) => {
                if let Some(at) = self.invocation_of(pid) {
                    self.read(at, path);
                }
            }
            Event::Accessing(Access::Changed(path) | Access::Appended(path)) => {
                self.changing(pid, &path, false);
            }
            Event::Accessing(Access::Moved(path)) => self.changing(pid, &path, true),
            Event::Accessing(Access::Unknown) => {
                if let Some(at) = self.invocation_of(pid) {
                    let program = &self.recording.invocations[at].program;
                    self.recording.unreadable = Some(program.clone());
                }
            }
            Event::Hiding(program) => {
                let name = files::name_of(&program).to_owned();
                self.recording.hiding.insert(name);
            }
            Event::Accessing(_) => {}
        }
    }

    /// A child can be heard of before its parent's fork is, so the kernel is asked whose it is.
    fn invocation_of(&mut self, pid: pid_t) -> Option<usize> {
        if let Some(process) = self.processes.get(&pid) {
            return process.invocation;
        }
        let invocation = origin(pid).and_then(|it| self.invocation_of(it));
        self.processes.entry(pid).or_default().invocation = invocation;
        invocation
    }

    fn executed(&mut self, pid: pid_t) {
        let link = |name| real(Path::new(&format!("/proc/{pid}/{name}"))).unwrap_or_default();
        let (program, argv) = (link("exe"), words(pid, "cmdline"));
        let within = self.invocation_of(pid);
        let process = self.processes.entry(pid).or_default();
        // A launcher such as ccache may go by the name of the program that it then starts.
        let is_wanted = |path: &Path| {
            let mut patterns = self.programs.iter();
            patterns.any(|it| it.is_match(files::name_of(path)))
        };
        if within.is_some() {
            process.program = Some(program);
        } else if is_wanted(&program) && argv.first().is_some_and(|it| is_wanted(it.as_ref())) {
            let variable = |word: &String| {
                let (name, value) = word.split_once('=')?;
                let name = self.variables.iter().find(|it| *it == name)?;
                Some((name.clone(), value.to_owned()))
            };
            (process.invocation, process.leads) = (Some(self.recording.invocations.len()), true);
            self.recording.invocations.push(Invocation {
                program,
                argv,
                folder: link("cwd"),
                env: words(pid, "environ").iter().filter_map(variable).collect(),
                ..Invocation::default()
            });
        } else {
            let name = files::name_of(&program).to_owned();
            self.recording.others.insert(name);
        }
    }

    fn ended(&mut self, pid: pid_t, status: Option<ExitStatus>) {
        let process = self.processes.remove(&pid).unwrap_or_default();
        let Some(at) = process.invocation else {
            return;
        };
        let invocation = &mut self.recording.invocations[at];
        if let Some(program) = process.program {
            *invocation.helpers.entry(program).or_default() |=
                status.is_some_and(|it| !it.success());
        }
        if !process.leads {
            return;
        }
        invocation.ending = status.map(Ending::from);
        invocation.wrote.retain(|path| path.is_file());
        for path in &invocation.wrote {
            if let (Ok(about), Ok(digest)) = (path.metadata(), files::digest_file(path)) {
                let alike = self.recording.products.entry(about.len()).or_default();
                alike.push((digest, at, path.clone()));
            }
        }
    }

    fn read(&mut self, at: usize, path: PathBuf) {
        let Some(about) = path.metadata().ok().filter(fs::Metadata::is_file) else {
            return;
        };
        let is_input = |real: &PathBuf| {
            !self.recording.invocations[at].wrote.contains(real)
                && !["/proc", "/sys"].iter().any(|it| real.starts_with(it))
        };
        let Some(real) = real(&path).filter(is_input) else {
            return;
        };
        let (invocations, files) = (&mut self.recording.invocations, &mut self.recording.files);
        let known = self.unchanged.entry(real.clone()).or_default();
        let place = known.iter().copied().find(|it| files[*it].path == path);
        invocations[at].read.insert(place.unwrap_or(files.len()));
        if place.is_some() {
            return;
        }
        let alike = self.recording.products.get(&about.len());
        let maker = alike.filter(|_| about.len() > 0).and_then(|alike| {
            let digest = files::digest_file(&real).ok()?;
            let same = alike.iter().filter(|(own, ..)| *own == digest);
            let (_, maker, made) = same.max_by_key(|(_, maker, made)| (*made == real, *maker))?;
            Some((*maker, made.clone()))
        });
        known.push(files.len());
        files.push(ReadFile {
            content: real.clone(),
            path,
            real,
            maker,
        });
    }

    fn changing(&mut self, pid: pid_t, path: &Path, with_contents: bool) {
        let Some(real) = real(path) else {
            return;
        };
        let lost = self.unchanged.range(real.clone()..).map(|(path, _)| path);
        let lost = lost.take_while(|it| **it == real || with_contents && it.starts_with(&real));
        for path in Vec::from_iter(lost.cloned()) {
            for place in self.unchanged.remove(&path).unwrap_or_default() {
                let copy = self.store.join(place.to_string());
                fs::copy(&path, &copy).ok();
                self.recording.files[place].content = copy;
            }
        }
        if let Some(at) = self.invocation_of(pid) {
            self.recording.invocations[at].wrote.insert(real);
        }
    }
}
