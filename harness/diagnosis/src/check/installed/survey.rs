//! What is wrong with one environment.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::blame::{Blame, Cause};
use super::breaks::{Break, Lack};
use super::environment::{Environment, Supply};
use super::mistake::Mistake;
use super::naming::{is_cuda_package, is_named_for, provides, without_digits};
use super::pins::{self, Change};
use super::{Installed, Owner, in_real_folder};
use crate::check::File;
use crate::check::package::kind::{is_flattened_link, is_named_library};
use crate::check::process::is_cuda_library;
use binary::Contents;

/// One environment, with the checked files of each of its packages.
pub struct Survey<'a> {
    pub environment: Arc<Environment>,
    installed: &'a Installed,
    pub files: HashMap<usize, Vec<&'a Arc<File>>>,
    changes: Vec<Arc<Change>>,
    pub breaks: Vec<Break>,
}

impl<'a> Survey<'a> {
    pub fn new(
        environment: &Arc<Environment>,
        installed: &'a Installed,
        files: HashMap<usize, Vec<&'a Arc<File>>>,
    ) -> Self {
        let changes = pins::changes(environment)
            .into_iter()
            .map(Arc::new)
            .collect();
        Self {
            environment: Arc::clone(environment),
            installed,
            files,
            changes,
            breaks: Vec::new(),
        }
    }

    fn is_checked(&self, package: usize) -> bool {
        self.files.contains_key(&package)
            || self
                .installed
                .walked
                .iter()
                .any(|it| Arc::ptr_eq(it, &self.environment))
    }

    pub(super) fn owner(&self, file: &File) -> Option<usize> {
        let own = Owner {
            environment: Arc::clone(&self.environment),
            at: 0,
        };
        own.beside(&self.installed.owner(&file.path)?)
    }

    pub(super) fn files_of(&self, package: usize) -> impl Iterator<Item = &Arc<File>> + Clone {
        self.files.get(&package).into_iter().flatten().copied()
    }

    fn has_cuda(&self, package: usize) -> bool {
        is_cuda_package(&self.environment.packages[package].key)
            || self.files_of(package).any(|it| it.uses_cuda())
    }

    pub fn judge(&self, blame: &mut Blame) {
        let failing = self
            .breaks
            .iter()
            .filter(|it| !matches!(it.lack, Lack::Copy(_)));
        let failing = HashSet::<String>::from_iter(failing.map(|it| it.opened.place()));
        let all = self.files.values().flatten();
        let loading = HashSet::<String>::from_iter(
            all.filter(|it| !failing.contains(&it.place()))
                .map(|it| without_digits(&it.place())),
        );
        let mut causes = BTreeMap::from_iter(
            self.seen_without_loading()
                .into_iter()
                .map(|it| (it, Vec::new())),
        );
        let mut untold = HashSet::new();
        for found in &self.breaks {
            let name = match &found.lack {
                Lack::Library(name) => Some(name),
                _ => None,
            };
            let is_spare = failing.contains(&found.opened.place())
                && loading.contains(&without_digits(&found.opened.place()));
            match (
                name.and_then(|it| self.promise(found, it)),
                self.cause_of(found),
            ) {
                (Some(by), _) => blame.promised.extend(name.map(|it| (it.clone(), by))),
                _ if is_spare => {}
                (None, Some(cause)) => causes.entry(cause).or_default().push(found.clone()),
                (None, None) if name.is_some_and(|it| !is_cuda_library(it)) => continue,
                (None, None) => {
                    untold.insert(found.file.place());
                    continue;
                }
            }
            blame.accounted.extend(name.cloned());
            blame.told.insert(found.file.place());
        }
        blame.told.retain(|it| !untold.contains(it));
        // A build for the framework that is there also goes with that framework's CUDA.
        for cause in causes.keys().cloned().collect_vec() {
            if let Cause::OtherBuild(own, _) = cause {
                let sequel = causes.remove(&Cause::Unprovided(own));
                causes
                    .entry(cause)
                    .or_default()
                    .extend(sequel.into_iter().flatten());
            }
        }
        // One of two twins is to go, and its requirements with it.
        let twins = causes.keys().flat_map(|it| match *it {
            Cause::Twins(one, other) => vec![one, other],
            _ => Vec::new(),
        });
        let twins = HashSet::<usize>::from_iter(twins);
        causes.retain(|cause, breaks| match cause {
            Cause::Unmet(at) if breaks.is_empty() => !self.changes[*at]
                .unmet
                .iter()
                .all(|it| twins.contains(&it.by)),
            _ => true,
        });
        for (cause, breaks) in causes {
            let change = match cause {
                Cause::Unmet(at) => Some(Arc::clone(&self.changes[at])),
                _ => None,
            };
            blame.mistakes.push(Mistake {
                environment: Arc::clone(&self.environment),
                root: self
                    .environment
                    .sites
                    .first()
                    .and_then(|it| self.installed.root_of(it))
                    .cloned(),
                stops_import: self.stops_import(&cause, &breaks),
                hidden: breaks
                    .iter()
                    .filter_map(|it| self.owner(&it.hides.as_ref()?.1))
                    .unique()
                    .collect(),
                change,
                cause,
                breaks,
            });
        }
    }

    /// The requirement of a wheel that has the library, or of the framework that it is loaded after.
    fn promise(&self, found: &Break, library: &str) -> Option<String> {
        let promise = |name: &str| self.environment.promise(found.owner.at, name);
        let own = self
            .files_of(found.owner.at)
            .flat_map(|it| &it.image.dynamic.needed);
        let mut frameworks = own.filter(|it| is_cuda_library(library) && !is_cuda_library(it));
        let by = promise(library).or_else(|| frameworks.find_map(|it| promise(it)));
        Some(by.filter(|_| self.environment.is_shipped)?.name.clone())
    }

    /// What the records show of the packages that have to do with CUDA.
    fn seen_without_loading(&self) -> BTreeSet<Cause> {
        let environment = &self.environment;
        let is_checked = |it: usize| self.is_checked(it);
        let mut found = BTreeSet::new();
        for (at, change) in self.changes.iter().enumerate() {
            let matters = change.unmet.iter().any(|need| {
                let is_in_view = is_checked(need.by) || need.installed.is_some_and(is_checked);
                let is_cudas = is_cuda_package(&need.requirement.name)
                    || need
                        .installed
                        .is_some_and(|it| self.has_cuda(it) && self.files.contains_key(&need.by));
                is_in_view && is_cudas
            });
            found.extend(matters.then_some(Cause::Unmet(at)));
        }
        let with_cuda = (0..environment.packages.len()).filter(|it| self.has_cuda(*it));
        let with_cuda = HashSet::<usize>::from_iter(with_cuda);
        let builds_on_cuda = |it: usize| {
            environment
                .needs_of(it)
                .any(|it| it.installed.is_some_and(|it| with_cuda.contains(&it)))
        };
        for (package, record) in environment.packages.iter().enumerate() {
            if is_checked(package) && (with_cuda.contains(&package) || builds_on_cuda(package)) {
                found.extend(record.lost().next().map(|_| Cause::Damaged(package)));
                found.extend(record.libraries().filter_map(|it| self.twins(&it.0)));
            }
        }
        found
    }

    fn twins(&self, path: &Path) -> Option<Cause> {
        let owners = self
            .environment
            .owners_of(&in_real_folder(path).filter(|it| is_named_library(it))?);
        let (first, second) = owners.into_iter().sorted().next_tuple()?;
        let [one, other] = [first, second].map(|it| &self.environment.packages[it]);
        (one.package.installer == other.package.installer).then_some(Cause::Twins(first, second))
    }

    /// pip's package and conda's, if pip has installed this one over the other's libraries, or the
    /// other over this one's. Some of conda's packages come with a record that says pip.
    fn overwritten(&self, package: usize) -> Option<Cause> {
        let environment = &self.environment;
        let is_condas = |it: &usize| environment.packages[*it].is_condas();
        let is_pips = |it: &usize| {
            let record = environment.packages[*it].place.join("RECORD");
            !is_condas(it) && !environment.owners_of(&record).iter().any(is_condas)
        };
        environment.packages[package].libraries().find_map(|it| {
            let owners = Some(environment.owners_of(&it.0)).filter(|it| it.len() > 1)?;
            let (conda, pip) = (
                owners.iter().copied().find(is_condas)?,
                owners.into_iter().find(is_pips)?,
            );
            Some(Cause::Twins(conda, pip))
        })
    }

    /// The change for a package of libraries that this one requires, and does not have as it must. They need
    /// not be named after it, as `libabsl_base.so` is not after `libabseil`, nor `libucp.so` after `libucx-cu12`.
    fn change_below(&self, package: usize) -> Option<Cause> {
        let is_condas = self.environment.packages[package].is_condas();
        let unmet = self.environment.needs_of(package).filter(|it| !it.is_met);
        let names = unmet
            .sorted_by_key(|it| it.installed.is_some())
            .map(|it| &it.requirement.name);
        names
            .filter(|it| is_condas || it.starts_with("lib"))
            .find_map(|it| self.change_for(it))
    }

    /// The change that brings the library for the sake of any package.
    fn change_with(&self, library: &str) -> Option<Cause> {
        let mut unmet = self.environment.needs.iter().filter(|it| !it.is_met);
        let need = unmet.find(|it| is_named_for(&it.requirement.name, library))?;
        self.change_for(&need.requirement.name)
    }

    /// The change that installs, or replaces, a package of this name.
    fn change_for(&self, name: &str) -> Option<Cause> {
        self.changes
            .iter()
            .position(|it| it.touched.contains(name))
            .map(Cause::Unmet)
    }

    fn change_of(&self, package: usize) -> Option<Cause> {
        self.change_for(&self.environment.packages[package].key)
    }

    fn cause_of(&self, found: &Break) -> Option<Cause> {
        let shadowed = |names: &[String]| {
            let (entry, copy) = found.hides.as_ref()?;
            let has = |it: &String| {
                copy.image.export(it).is_some() || copy.image.dynamic.versions.contains(it)
            };
            names
                .iter()
                .all(has)
                .then(|| Cause::Shadowed(entry.clone()))
        };
        match &found.lack {
            Lack::Copy(_) => shadowed(&[]),
            Lack::Library(name) => self.cause_of_absence(found, name),
            Lack::Symbols(library, names) => {
                shadowed(names).or_else(|| self.cause_of_symbols(found, library, names))
            }
        }
    }

    fn cause_of_absence(&self, found: &Break, name: &str) -> Option<Cause> {
        let (environment, own) = (&self.environment, found.owner.at);
        match environment.supply(own, name) {
            Supply::Meant(path, package) if is_flattened_link(path) => {
                return Some(Cause::Flattened(package));
            }
            Supply::Meant(path, package) => {
                let is_sound = matches!(binary::read(path), Ok(Contents::Image(_)));
                return match is_sound && is_cuda_library(name) {
                    true => Some(Cause::OutOfReach(own)),
                    // A link may lead into a package that is gone.
                    false => (self.change_of(package))
                        .or_else(|| path.is_symlink().then(|| self.change_below(package))?)
                        .or(Some(Cause::Damaged(package))),
                };
            }
            Supply::Lacking(need) => {
                return self
                    .change_for(&need.requirement.name)
                    .or(self.change_of(need.by));
            }
            _ if is_flattened_link(&found.file.path.with_file_name(name)) => {
                return Some(Cause::Flattened(own));
            }
            _ if environment.is_shipped => return None,
            _ => {}
        }
        let used = found
            .uses
            .iter()
            .filter_map(|it| found.owner.beside(it))
            .collect_vec();
        let named_after = used
            .iter()
            .copied()
            .find(|it| provides(&environment.packages[*it].key, name));
        let frameworks = used
            .iter()
            .copied()
            .filter(|_| is_cuda_library(name) || named_after.is_some());
        let without_cuda = named_after.filter(|it| name.contains("cuda") && !self.has_cuda(*it));
        let is_ours = is_cuda_library(name) || named_after.is_some();
        let changed = frameworks.chain([own]).find_map(|it| self.change_of(it));
        let twins = self
            .twins(&found.file.path)
            .or_else(|| self.overwritten(own));
        (twins.or(changed).filter(|_| is_ours))
            .or(without_cuda.map(Cause::WithoutCuda))
            .or_else(|| self.change_with(name))
            .or(is_cuda_library(name).then_some(Cause::Unprovided(own)))
            .or(named_after.map(|it| Cause::OtherBuild(own, it)))
            .or_else(|| self.change_below(own))
    }

    fn cause_of_symbols(&self, found: &Break, library: &File, names: &[String]) -> Option<Cause> {
        let own = found.owner.at;
        let twins = self
            .twins(&library.path)
            .or_else(|| self.twins(&found.file.path));
        let Some(other) = self.owner(library).filter(|it| *it != own) else {
            let is_unlisted = self.owner(library).is_none();
            return (twins.or_else(|| self.overwritten(own)))
                .or_else(|| is_unlisted.then(|| self.change_below(own))?);
        };
        let is_replaced = || self.environment.packages[other].is_replaced(&library.path);
        let known = (twins.or(self.change_of(other)))
            .or_else(|| self.overwritten(other).or_else(|| self.overwritten(own)))
            .or(self.change_of(own))
            .or_else(|| is_replaced().then_some(Cause::Damaged(other)));
        if known.is_some() {
            return known;
        }
        let is_versioned = |it: &String| {
            found
                .file
                .image
                .import(it)
                .is_none_or(|it| it.version.is_some())
        };
        let is_versioned = names.iter().any(is_versioned);
        let is_held = self
            .environment
            .needs_for(other)
            .any(|it| it.requirement.is_capped());
        // C++ changes its symbols from one version to the next, and C only adds to them.
        let is_added_to = is_versioned || !is_held && !names.iter().any(|it| it.starts_with("_Z"));
        match library.is_nvidias || is_added_to {
            _ if found.is_defined_elsewhere && !is_versioned && !library.is_nvidias => None,
            true => Some(Cause::Stale(other)),
            false => Some(Cause::OtherBuild(own, other)),
        }
    }
}
