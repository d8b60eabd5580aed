//! A folder with `scenarios/` and `snapshots/`, and choosing scenarios from it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::scenario::{Invalid, Scenario};
use crate::store::SnapshotStore;
use base::support::{Error, IoContext, Result, files, hint, nearest};

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("a shard is I/N, with I from 1 to N and N at most 10000")]
    BadShard,
    #[error("no scenario matches `{filter}`{}", hint(near.as_deref()))]
    NoMatch {
        filter: String,
        near: Option<String>,
    },
    #[error("there is no scenario in {0}")]
    Empty(PathBuf),
    #[error("there is no scenario in {0} that is not excluded")]
    AllExcluded(PathBuf),
    #[error("only opt-in scenarios match; name one by its whole id")]
    OnlyOptIn,
    #[error("has the same id as {0}")]
    SameId(PathBuf),
    #[error(
        "the built-in catalogue cannot be changed; snapshots are kept for the scenarios in your own scenarios/, or for the catalogue in a folder with none"
    )]
    BuiltIn,
}

#[derive(Clone, Debug)]
pub struct Suite {
    pub root: PathBuf,
    pub snapshots: SnapshotStore,
    /// Where each run's result file is saved.
    pub runs: PathBuf,
    /// The unpacked catalogue, where it stands in for `scenarios/`.
    built_in: Option<PathBuf>,
}

/// One of several parts of a suite, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl FromStr for Shard {
    type Err = SuiteError;

    fn from_str(text: &str) -> Result<Self, SuiteError> {
        match text.split('/').map(str::parse).collect_tuple() {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) && count <= 10_000 => {
                Ok(Self { index, count })
            }
            _ => Err(SuiteError::BadShard),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Which scenarios a command is about.
#[derive(Clone, Debug, Default)]
pub struct ScenarioFilter {
    /// Parts of ids, YAML files and folders of them. None means all.
    pub targets: Vec<String>,
    pub exclude: Vec<String>,
    pub shard: Option<Shard>,
}

/// A chosen scenario, not yet read.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: String,
    pub path: PathBuf,
    /// Whether it was asked for by its whole id or its file, as an `opt-in` scenario must be.
    pub named: bool,
}

impl Entry {
    pub fn load(&self) -> Result<Scenario, Invalid> {
        Scenario::load(&self.id, &self.path)
    }
}

fn matches(id: &str, filter: &str) -> bool {
    id.to_lowercase().contains(&filter.to_lowercase())
}

/// A file's name without `.yaml` or `.yml`, if it has one of those in any letter case.
pub fn yaml_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    matches!(&*extension.to_ascii_lowercase(), "yaml" | "yml").then_some(stem)
}

/// The ids among `ids` that `filter` picks: itself if it is one, else all that contain it.
pub fn pick<'a>(filter: &str, ids: &[&'a str]) -> Result<Vec<&'a str>> {
    let picked = match ids.iter().find(|id| **id == filter) {
        Some(exact) => vec![*exact],
        None => Vec::from_iter(ids.iter().copied().filter(|id| matches(id, filter))),
    };
    if picked.is_empty() {
        let near = nearest(filter, ids.iter().flat_map(|id| id.split('/').chain([*id])));
        let (filter, near) = (filter.to_owned(), near.map(str::to_owned));
        return Err(Error::input(SuiteError::NoMatch { filter, near }));
    }
    Ok(picked)
}

impl ScenarioFilter {
    pub fn excludes(&self, id: &str) -> bool {
        // An empty LINKPIT_EXCLUDE, or a comma at its end, is no filter.
        let mut filters = self.exclude.iter().filter(|filter| !filter.is_empty());
        filters.any(|filter| matches(id, filter))
    }

    /// Goes by the id alone, so that adding a scenario moves no other to another shard.
    pub fn in_shard(&self, id: &str) -> bool {
        let hash = u64::from_str_radix(&files::digest(id.as_bytes())[..15], 16).unwrap_or(0);
        self.shard
            .is_none_or(|shard| hash % shard.count + 1 == shard.index)
    }
}

impl Suite {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            snapshots: SnapshotStore {
                folder: root.join("snapshots"),
            },
            runs: root.join(".linkpit/runs"),
            built_in: None,
        }
    }

    /// With the scenarios of the catalogue at `built_in`, and unless `own_snapshots` its snapshots.
    pub fn with_catalogue(mut self, built_in: PathBuf, own_snapshots: bool) -> Self {
        if !own_snapshots {
            self.snapshots = Self::at(&built_in).snapshots;
        }
        self.built_in = Some(built_in);
        self
    }

    /// The suite to write results to. The built-in snapshots are never changed: the first results
    /// for the built-in scenarios go to a copy in `snapshots/`, which is used from then on.
    pub fn for_writing<'a>(mut self, mut ids: impl Iterator<Item = &'a str>) -> Result<Self> {
        let own = Self::at(&self.root);
        let (from, to) = (&self.snapshots.folder, &own.snapshots.folder);
        if from == to {
            return Ok(self);
        }
        let entries = self.entries()?;
        if self.has_own_scenarios() || !ids.any(|id| entries.iter().any(|it| it.id == id)) {
            return Err(Error::input(SuiteError::BuiltIn));
        }
        let _lock = own.snapshots.lock()?;
        for name in files::walk(from)?.iter().filter(|it| !to.join(it).exists()) {
            let bytes = std::fs::read(from.join(name)).doing("read", from)?;
            files::replace(&to.join(name), &bytes)?;
        }
        self.snapshots = own.snapshots;
        Ok(self)
    }

    /// The suite at `named`, or else the nearest folder upwards that has `scenarios/`, or else here.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        if let Some(root) = named {
            let found = root.canonicalize().map_err(|it| Error::bad_file(root, it));
            return Ok(Self::at(&found?));
        }
        let here = std::env::current_dir().doing("find", Path::new("."))?;
        let found = here.ancestors().find(|it| it.join("scenarios").is_dir());
        Ok(Self::at(found.unwrap_or(&here)))
    }

    pub fn has_own_scenarios(&self) -> bool {
        self.root.join("scenarios").is_dir()
    }

    pub fn scenarios_folder(&self) -> PathBuf {
        let root = self.built_in.as_ref().unwrap_or(&self.root);
        root.join("scenarios")
    }

    /// Whether a scenario's file is one of this suite's.
    pub fn contains(&self, file: &Path) -> bool {
        let folder = self.scenarios_folder().canonicalize();
        folder.is_ok_and(|folder| file.starts_with(folder))
    }

    /// Every scenario of the suite, in order of id.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.entries_in(&self.scenarios_folder())
    }

    /// None if it is no folder.
    fn entries_in(&self, folder: &Path) -> Result<Vec<Entry>> {
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let folder = folder.canonicalize().doing("find", folder)?;
        let base = self.base_of(&folder);
        let is_shown = |found: &DirEntry| !files::is_hidden(files::name_of(found.path()));
        let mut entries = Vec::new();
        let walk = WalkDir::new(&folder).follow_links(true).min_depth(1);
        for found in walk.sort_by_file_name().into_iter().filter_entry(is_shown) {
            match found {
                Ok(found) if found.file_type().is_dir() => {}
                Ok(found) => entries.extend(entry(&base, found.path())),
                // A link that dangles, or leads back up, matters only if it is named as a scenario.
                Err(error) => match error.path().filter(|path| path.is_symlink()) {
                    Some(link) if files::is_hidden(files::name_of(link)) => {}
                    Some(link) => entries.extend(entry(&base, link)),
                    None => return Err(error).doing("list", &folder),
                },
            }
        }
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(entries)
    }

    /// The folder that ids are relative to: `scenarios/`, or for a path outside that, its parent.
    fn base_of(&self, path: &Path) -> PathBuf {
        let own = self.scenarios_folder().canonicalize().ok();
        let own = own.filter(|folder| path.starts_with(folder));
        let other = path.ancestors().find(|it| it.ends_with("scenarios"));
        own.unwrap_or_else(|| other.or(path.parent()).unwrap_or(path).to_owned())
    }

    /// The scenarios that filters, files and folders name. With none, all.
    pub fn named(&self, targets: &[String]) -> Result<Vec<Entry>> {
        self.select(&ScenarioFilter {
            targets: targets.to_vec(),
            ..ScenarioFilter::default()
        })
    }

    /// It is an error if a target matches nothing. A shard may be empty.
    pub fn select(&self, selection: &ScenarioFilter) -> Result<Vec<Entry>> {
        let all = self.entries()?;
        let ids: Vec<&str> = all.iter().map(|entry| entry.id.as_str()).collect();
        let mut found = match selection.targets.is_empty() {
            true => all.clone(),
            false => Vec::new(),
        };
        for target in &selection.targets {
            let path = Path::new(target);
            let in_folder = self.entries_in(path)?;
            if yaml_stem(target).is_some() {
                let file = std::path::absolute(path).doing("find", path)?;
                let folder = file
                    .metadata()
                    .and_then(|_| file.parent().unwrap_or(&file).canonicalize());
                let file = folder
                    .map_err(|error| Error::bad_file(path, error))?
                    .join(files::name_of(&file));
                found.extend(entry(&self.base_of(&file), &file).map(|entry| Entry {
                    named: true,
                    ..entry
                }));
            } else if in_folder.is_empty() {
                let picked = pick(target, &ids)?;
                let picked = all
                    .iter()
                    .filter(|entry| picked.binary_search(&entry.id.as_str()).is_ok());
                found.extend(picked.map(|entry| Entry {
                    named: entry.id == *target,
                    ..entry.clone()
                }));
            }
            found.extend(in_folder);
        }
        found.retain(|entry| !selection.excludes(&entry.id));
        let mut chosen: BTreeMap<String, Entry> = BTreeMap::new();
        for entry in found {
            let kept = chosen.entry(entry.id.clone()).or_insert(entry.clone());
            kept.named |= entry.named;
            if kept.path != entry.path {
                let same = SuiteError::SameId(kept.path.clone());
                return Err(Error::bad_file(&entry.path, same));
            }
        }
        if chosen.is_empty() {
            let folder = self.scenarios_folder();
            return Err(Error::input(match selection.exclude.is_empty() {
                true => SuiteError::Empty(folder),
                false => SuiteError::AllExcluded(folder),
            }));
        }
        chosen.retain(|id, _| selection.in_shard(id));
        Ok(chosen.into_values().collect())
    }
}

fn entry(base: &Path, file: &Path) -> Option<Entry> {
    let id = yaml_stem(file.strip_prefix(base).ok()?.to_str()?)?;
    Some(Entry {
        id: id.to_owned(),
        path: file.to_owned(),
        named: false,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn every_id_is_in_exactly_one_shard(id in "\\PC{0,20}", count in 1..9u64) {
            let shard = |index| ScenarioFilter { shard: format!("{index}/{count}").parse().ok(), ..ScenarioFilter::default() };
            prop_assert_eq!((1..=count).filter(|index| shard(*index).in_shard(&id)).count(), 1);
        }

        #[test]
        fn a_shard_outside_its_count_is_refused(index in 0..20u64, count in 0..20u64) {
            prop_assert_eq!(format!("{index}/{count}").parse::<Shard>().is_ok(), index >= 1 && index <= count);
        }
    }
}
