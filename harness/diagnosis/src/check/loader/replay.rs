//! Puts a [`Process`] together as the real loader was seen to.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::{Loader, Search};
use crate::check::observed::{Library, Load, ObservedProcess};
use crate::check::process::{Lookups, MissingLibrary, Process, SeenBindings};
use crate::check::ran::{Ran, is_users};
use crate::check::{File, Files};

/// `unread` is told of each file that has to be left out.
pub fn replay(observation: &ObservedProcess, files: &Files, unread: &mut Vec<String>) -> Process {
    let search = Search::new(&observation.library_path, &observation.folder);
    let mut replay = Replay {
        loader: Loader::new(&search, files),
        observation,
        members: HashMap::new(),
        unread,
    };
    let loads = observation.loads.iter();
    let loads = Vec::from_iter(loads.map(|load| (load, replay.load(load))));
    let late_scope = Arc::from_iter(replay.members_of(&observation.global));
    for (group, (load, first_new)) in loads.into_iter().enumerate() {
        replay.bind(load, group, first_new, &late_scope);
    }
    for member in 0..replay.loader.process.members.len() {
        replay.loader.process.members[member].lookups = replay.lookups(member);
    }
    let device_code = observation.device_code.iter();
    let device_code = device_code.flat_map(|path| files.read(path).unwrap_or_default());
    replay.loader.process.device_code = device_code.collect();
    replay.loader.process.ran =
        Ran::new(&observation.uses, &replay.members, &replay.loader.process);
    if let Some(failure) = &observation.failure {
        let ran = &mut replay.loader.process.ran;
        let read = failure.neighbours.iter().map(|it| files.read(it));
        ran.neighbours = read.flatten().flatten().collect();
        ran.macro_clashes.clone_from(&failure.macro_clashes);
        (ran.has_crashed, ran.words) = (failure.has_crashed, failure.words.clone());
    }
    replay.loader.process
}

struct Replay<'a> {
    loader: Loader<'a>,
    observation: &'a ObservedProcess,
    /// The member for each library that could be read. A file that is loaded twice is one member.
    members: HashMap<usize, usize>,
    unread: &'a mut Vec<String>,
}

impl Replay<'_> {
    fn members_of(&self, libraries: &[usize]) -> impl Iterator<Item = usize> {
        libraries
            .iter()
            .flat_map(|it| self.members.get(it))
            .copied()
    }

    fn read(&mut self, library: &Library) -> Option<Arc<File>> {
        let path = library.path.display();
        let read = match library.is_gone {
            true => Err(format!("{path} was changed or removed after it was loaded")),
            false => (self.loader.files.read(&library.path)).map_err(|error| error.to_string()),
        };
        self.loader.process.is_partial |= read.is_err();
        read.map_err(|why| self.unread.push(why)).ok()?.pop()
    }

    fn member_at(&self, path: &Path) -> Option<usize> {
        let mut members = self.loader.process.members.iter();
        members.position(|it| it.file.path == path).or_else(|| {
            let file = self.loader.files.read(path).ok()?.pop()?;
            self.loader.members.get(&Arc::as_ptr(&file)).copied()
        })
    }

    /// Adds its files and its search list, and returns the first of the new members.
    fn load(&mut self, load: &Load) -> usize {
        let first_new = self.loader.process.members.len();
        for &at in &load.libraries {
            let library = &self.observation.libraries[at];
            if let Some(file) = self.read(library) {
                let by = library.asked_by.and_then(|by| self.members.get(&by));
                let member = self.loader.add(&file, &library.path, by.copied());
                self.members.insert(at, member);
            }
        }
        for (name, path) in &load.found {
            let found = self.member_at(path).map(|it| (name.clone(), it));
            self.loader.names.extend(found);
        }
        let Loader { process, names, .. } = &mut self.loader;
        for member in &mut process.members[first_new..] {
            let needed = member.file.image.dynamic.needed.iter();
            member.needs = needed.filter_map(|name| names.get(name).copied()).collect();
        }
        if let Some((by, name)) = &load.missing {
            process.is_partial = true;
            let by = self.members.get(by);
            process.missing.extend(by.map(|&by| MissingLibrary {
                needed_by: by,
                name: name.clone(),
                cause: None,
                foreign: false,
            }));
        }
        let list = self.search_list(load);
        self.loader.relocate(&list, first_new);
        self.loader.process.groups.push(list);
        first_new
    }

    /// Breadth first, as the loader makes it. What is preloaded is needed by nothing.
    fn search_list(&self, load: &Load) -> Vec<usize> {
        let members = &self.loader.process.members;
        let mapped = Vec::from_iter(self.members_of(&load.libraries));
        let mut list = match self.loader.process.groups.is_empty() {
            true => Vec::from_iter(self.members_of(&load.global)),
            false => Vec::from_iter(mapped.first().copied()),
        };
        let mut next = 0;
        while let Some(&member) = list.get(next) {
            extend_once(&mut list, &members[member].needs);
            next += 1;
        }
        extend_once(&mut list, &mapped);
        list
    }

    fn bind(&mut self, load: &Load, group: usize, first_new: usize, late_scope: &Arc<[usize]>) {
        let groups = &self.loader.process.groups;
        let mut global = Vec::from_iter(self.members_of(&load.global));
        // Where the scopes could not be read, the program's own libraries are sure to be global.
        extend_once(&mut global, &groups[0]);
        let (mut scope, rest) = match load.is_deep {
            true => (groups[group].clone(), &global),
            false => (global, &groups[group]),
        };
        extend_once(&mut scope, rest);
        let scope = Arc::<[usize]>::from(scope);
        for at in &load.libraries {
            let Some(&member) = self.members.get(at).filter(|&&it| it >= first_new) else {
                continue;
            };
            let bound = self.observation.libraries[*at].bound.iter();
            let bound = bound.filter_map(|(name, to)| Some((name.clone(), *self.members.get(to)?)));
            self.loader.process.members[member].seen = Some(SeenBindings {
                bound: bound.collect(),
                looked_up: self.observation.libraries[*at].looked_up.clone(),
                is_closed: self.observation.libraries[*at].is_closed,
                scope: Arc::clone(&scope),
                late_scope: match load.has_failed {
                    true => Arc::default(),
                    false => Arc::clone(late_scope),
                },
            });
        }
    }

    /// What the process did ask for takes the place of the guesses at what it might.
    fn lookups(&self, member: usize) -> Lookups {
        let file = self.loader.process.file(member);
        let unfound = self.observation.unfound.iter().filter(|(by, name)| {
            let is_beside = !name.contains('/') && file.path.with_file_name(name).is_file();
            is_beside && self.members.get(by) == Some(&member)
        });
        let driver = self.loader.names.get("libcuda.so.1").filter(|&&driver| {
            file.image.embeds_runtime()
                || self.loader.process.members[driver].loaded_by == Some(member)
        });
        Lookups {
            copies: (self.loader)
                .copies(member, self.observation.failure.is_some() && is_users(file)),
            driver: driver.map(|&it| Arc::clone(&self.loader.process.members[it].file)),
            unversioned_driver: None,
            unfound_neighbours: unfound.map(|(_, name)| name.clone()).collect(),
        }
    }
}

fn extend_once(list: &mut Vec<usize>, more: &[usize]) {
    let mut known: HashSet<_> = list.iter().copied().collect();
    list.extend(more.iter().filter(|&&it| known.insert(it)));
}
