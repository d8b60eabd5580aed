//! Puts a [`Process`] together as glibc's dynamic loader would.

mod cache;
mod imports;
mod replay;
mod search;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf, absolute};
use std::sync::{Arc, OnceLock};

pub use replay::replay;
pub use search::{Search, system_folders};

use itertools::Itertools;

use super::installed::Installed;
use super::process::{Lookups, Member, MissingLibrary, Process, is_driver, lies_in_stubs};
use super::{CheckError, File, Files, Inputs};
use crate::follow::Origin;
use binary::ImageKind;

/// What a process starts from.
pub struct Launch {
    /// A program, or libraries that are taken to be linked into one.
    pub linked: Vec<Arc<File>>,
    /// Libraries that it goes on to `dlopen`, in order.
    pub opened: Vec<Arc<File>>,
}

impl Launch {
    pub fn alone(file: Arc<File>) -> Self {
        Self {
            linked: vec![file],
            opened: Vec::new(),
        }
    }
}

/// Loads the files of `launch`, and looks up what the rules will ask about. `judged` has the
/// [settings](Process::setting) of the members that packages have loaded so far.
pub fn load(
    launch: &Launch,
    search: &Search,
    files: &Files,
    inputs: &Inputs,
    judged: &mut HashSet<Vec<*const File>>,
) -> Process {
    let start = |preloaded| {
        let mut loader = Loader {
            installed: Some(&inputs.installed),
            preloaded,
            ..Loader::new(search, files)
        };
        loader.process.loadable = inputs.loadable.clone();
        loader.process.device_code = inputs.device_code.clone();
        loader
    };
    let mut loader = start(HashMap::new());
    loader.launch(launch);
    if let Some(preloaded) = loader.loaded_before(start(HashMap::new())) {
        loader = start(preloaded);
        loader.launch(launch);
    }
    for member in 0..loader.process.members.len() {
        let process = &loader.process;
        let is_imported =
            !process.has_program() && inputs.installed.owner(&process.file(0).path).is_some();
        if is_imported && !judged.insert(process.setting(member)) {
            loader.process.members[member].is_settled = true;
        } else {
            loader.process.members[member].lookups = loader.lookups(member);
        }
    }
    loader.process
}

/// The process of one program or library, and the search that made it.
pub fn alone(path: &Path, library_path: &[PathBuf], folder: &Path) -> Option<(Process, Search)> {
    let (search, files) = (Search::new(library_path, folder), Files::default());
    let file = files
        .read(path)
        .ok()?
        .pop()
        .filter(|it| it.image.kind.is_loadable())?;
    Some((
        load(
            &Launch::alone(file),
            &search,
            &files,
            &Inputs::default(),
            &mut HashSet::new(),
        ),
        search,
    ))
}

struct Loader<'a> {
    process: Process,
    /// The names that a later request is satisfied by.
    names: HashMap<String, usize>,
    /// Which member each file is.
    members: HashMap<*const File, usize>,
    search: &'a Search,
    files: &'a Files,
    installed: Option<&'a Installed>,
    /// What each name comes to in a process that has already imported other packages.
    preloaded: HashMap<String, Found>,
    /// The members that no search found, and that something else must have loaded.
    supplied: HashSet<usize>,
    /// The Python that imports the first member, if that is in an environment.
    python: Option<Member>,
}

/// The library that a name comes to.
#[derive(Clone)]
struct Found {
    /// By which it is opened.
    path: PathBuf,
    file: Arc<File>,
    /// `None` if the search did not find it.
    origin: Option<Origin>,
    hides: Option<(PathBuf, Arc<File>)>,
}

impl<'a> Loader<'a> {
    fn new(search: &'a Search, files: &'a Files) -> Self {
        Self {
            process: Process::default(),
            names: HashMap::new(),
            members: HashMap::new(),
            search,
            files,
            installed: None,
            preloaded: HashMap::new(),
            supplied: HashSet::new(),
            python: None,
        }
    }

    fn launch(&mut self, launch: &Launch) {
        // A second library of one name is never linked; it is checked by itself.
        let mut sonames = HashSet::new();
        let mut linked = launch.linked.clone();
        linked.retain(|file| {
            file.image.dynamic.soname.is_none() || sonames.insert(file.soname().to_owned())
        });
        self.load_group(&linked);
        for library in &launch.opened {
            if self.is_plugin(library) {
                self.load_group(std::slice::from_ref(library));
            }
        }
    }

    /// Whether the library is left for `dlopen`, which is given a path and so loads a second file
    /// of one SONAME too. A copy of a library that came in as a dependency is checked by itself.
    fn is_plugin(&self, library: &Arc<File>) -> bool {
        let process = &self.process;
        let is_opened_by_path = |member: &usize| {
            let group = &process.groups[process.members[*member].group];
            process.was_opened(*member) && group.first() == Some(member)
        };
        let namesake = self.names.get(library.soname());
        namesake.is_none_or(is_opened_by_path) && !self.members.contains_key(&Arc::as_ptr(library))
    }

    fn copies(&self, member: usize, has_failed: bool) -> Vec<Arc<File>> {
        let process = &self.process;
        let lacks_symbols = has_failed
            || process.unresolved(member).next().is_some()
            || process.missing_versions(member).next().is_some();
        let needs = process.needs(member).filter(|_| lacks_symbols);
        let copies = needs.flat_map(|(_, library)| self.candidates(member, library.soname()));
        copies.flatten().map(|it| it.file).collect()
    }

    fn lookups(&self, member: usize) -> Lookups {
        let (process, file) = (&self.process, self.process.file(member));
        let opens = file.image.import("dlopen").is_some();
        let unfound = |name: &&str| {
            name.starts_with("lib")
                && !name.contains('/')
                && file.path.with_file_name(name).is_file()
                && !self.finds(member, name)
        };
        let named = (opens && process.has_program()).then(|| file.image.constants_with(b".so"));
        let neighbours = named.into_iter().flatten().filter(unfound);
        let open = |name, asks: bool| asks.then(|| self.open(member, name))?;
        Lookups {
            copies: self.copies(member, false),
            driver: open("libcuda.so.1", file.image.embeds_runtime()),
            unversioned_driver: open("libcuda.so", member == 0 && opens),
            unfound_neighbours: neighbours.map(str::to_owned).collect(),
        }
    }

    /// Loads `roots` and what they need, breadth first.
    fn load_group(&mut self, roots: &[Arc<File>]) {
        let known = self.process.members.len();
        let opener = self.process.has_program().then_some(0);
        let mut list = Vec::from_iter(roots.iter().map(|it| self.add(it, &it.path, opener)));
        if known == 0 && !list.is_empty() {
            self.python = self.interpreter();
        }
        let (mut next, mut listed) = (0, HashSet::<usize>::from_iter(list.clone()));
        while let Some(&member) = list.get(next) {
            if member >= known {
                let file = Arc::clone(&self.process.members[member].file);
                let needed = file.image.dynamic.needed.iter();
                let needs = needed.filter_map(|name| self.need(member, name)).collect();
                self.process.members[member].needs = needs;
            }
            let needs = self.process.members[member].needs.iter();
            list.extend(needs.filter(|&&needed| listed.insert(needed)));
            next += 1;
        }
        self.relocate(&list, known);
        self.process.groups.push(list);
    }

    /// Adds the members from `first_new` on to the order of relocation, which goes through the
    /// search list backwards and takes each one's dependencies before it.
    fn relocate(&mut self, list: &[usize], first_new: usize) {
        let mut seen = HashSet::new();
        let mut stack: Vec<_> = list.iter().map(|&member| (member, false)).collect();
        while let Some((member, is_ready)) = stack.pop() {
            if is_ready {
                self.process.relocation_order.push(member);
            } else if member >= first_new && seen.insert(member) {
                stack.push((member, true));
                let needs = self.process.members[member].needs.iter().rev();
                stack.extend(needs.map(|&needed| (needed, false)));
            }
        }
    }

    fn need(&mut self, by: usize, name: &str) -> Option<usize> {
        if let Some(&member) = self.names.get(name) {
            return Some(member);
        }
        match self.as_imported(by, name) {
            Some(Ok(found)) => {
                let member = self.add(&found.file, &found.path, Some(by));
                self.process.members[member].hides = found.hides;
                self.supplied
                    .extend(found.origin.is_none().then_some(member));
                self.names.insert(name.to_owned(), member);
                Some(member)
            }
            failed => {
                let cause = failed.and_then(Result::err).map(|error| error.to_string());
                let machine = self.process.file(by).image.machine_name();
                self.process.missing.push(MissingLibrary {
                    needed_by: by,
                    name: name.to_owned(),
                    cause,
                    foreign: !machine.starts_with(std::env::consts::ARCH),
                });
                None
            }
        }
    }

    /// A library that the search does not find, but that is being checked, is taken to be
    /// the one meant, if it is the only one. The driver's libraries and stubs never are.
    fn among_inputs(&self, by: usize, name: &str) -> Option<Found> {
        let top = |file: &File| Some(&self.installed?.root_of(&file.path)?.top);
        let called = self.process.loadable.called(name).iter();
        let matching = called.filter(|file| {
            self.suits(by, file) && !lies_in_stubs(file) && top(file) == top(self.process.file(by))
        });
        let file = Arc::clone(matching.exactly_one().ok().filter(|_| !is_driver(name))?);
        Some(Found {
            path: file.path.clone(),
            file,
            origin: None,
            hides: None,
        })
    }

    fn suits(&self, by: usize, file: &File) -> bool {
        file.image.kind == ImageKind::Shared
            && file.image.machine == self.process.members[by].file.image.machine
    }

    /// The files that `by` could get by asking for `name`, best first. The loader takes the
    /// first: it passes over another machine's library, but stops at a damaged one.
    fn candidates(&self, by: usize, name: &str) -> impl Iterator<Item = Result<Found, CheckError>> {
        self.paths(by, name)
            .filter_map(move |(path, origin)| self.read(by, path, Some(origin)))
    }

    fn read(
        &self,
        by: usize,
        path: PathBuf,
        origin: Option<Origin>,
    ) -> Option<Result<Found, CheckError>> {
        match self.files.read(&self.search.real(&path)) {
            Ok(files) => {
                let file = files.into_iter().find(|it| self.suits(by, it))?;
                Some(Ok(Found {
                    path,
                    file,
                    origin,
                    hides: None,
                }))
            }
            Err(CheckError::Foreign(_)) => None,
            Err(error) => Some(Err(error)),
        }
    }

    /// What `dlopen(name)` in `by` would give.
    fn open(&self, by: usize, name: &str) -> Option<Arc<File>> {
        match self.names.get(name) {
            Some(&member) => Some(Arc::clone(&self.process.members[member].file)),
            None => self.candidates(by, name).next()?.ok().map(|it| it.file),
        }
    }

    /// Whether the search for `name` from `by` would end at any file, which is not read.
    fn finds(&self, by: usize, name: &str) -> bool {
        let loaded = self.names.get(name);
        loaded.is_some_and(|&member| !self.process.was_opened(member))
            || self.paths(by, name).next().is_some()
    }

    /// A member, then the one that loaded it, and so on.
    fn chain(&self, member: usize) -> impl Iterator<Item = &Member> {
        let members = &self.process.members;
        std::iter::successors(members.get(member), |it| members.get(it.loaded_by?))
    }

    fn paths(&self, by: usize, name: &str) -> impl Iterator<Item = (PathBuf, Origin)> + use<'_> {
        let chain = self.chain(by).chain(&self.python).collect_vec();
        let mut paths = self.search.candidates(name, &chain);
        // What a conda environment has in `lib` is to a wheel what the system's libraries are.
        let of_python = self
            .python
            .as_ref()
            .map(|it| Origin::RunPath(it.file.path.clone()));
        for (_, origin) in paths
            .iter_mut()
            .filter(|it| Some(&it.1) == of_python.as_ref())
        {
            *origin = Origin::System;
        }
        let there = |(path, origin): (PathBuf, Origin)| match self.search.real(&path).is_file() {
            true => Some((path, origin)),
            false => Some((self.installed?.once_installed(&path)?, origin)),
        };
        paths.into_iter().filter_map(there)
    }

    fn add(&mut self, file: &Arc<File>, path: &Path, loaded_by: Option<usize>) -> usize {
        if let Some(&member) = self.members.get(&Arc::as_ptr(file)) {
            return member;
        }
        let member = self.process.members.len();
        self.members.insert(Arc::as_ptr(file), member);
        if file.image.dynamic.soname.is_some() {
            self.names.entry(file.soname().to_owned()).or_insert(member);
        }
        let added = self.member(file, path, loaded_by);
        self.process.members.push(added);
        member
    }

    fn member(&self, file: &Arc<File>, path: &Path, loaded_by: Option<usize>) -> Member {
        // The kernel resolves the links on the way to a program; the loader keeps a library's.
        let is_program = file.image.kind == ImageKind::Executable;
        let real = is_program.then(|| path.canonicalize().ok()).flatten();
        let mut origin = real.or_else(|| absolute(path).ok()).unwrap_or_default();
        origin.pop();
        Member {
            file: Arc::clone(file),
            needs: Vec::new(),
            origin,
            loaded_by,
            group: self.process.groups.len(),
            hides: None,
            is_settled: false,
            lookups: Lookups::default(),
            seen: None,
            runtime: OnceLock::new(),
        }
    }
}
