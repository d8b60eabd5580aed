//! Software as pip, uv and conda install it: which package has a file, what it requires, and which
//! package is at fault when a file does not load.

mod blame;
mod breaks;
mod commands;
mod environment;
mod gravity;
mod marker;
mod mistake;
pub mod naming;
mod pins;
mod python;
mod records;
mod requirement;
mod survey;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use blame::{Blame, Cause};
pub use commands::Step;
pub use environment::{Environment, Need, Supply};
pub use mistake::Mistake;
pub use python::may_load_libraries;
pub use records::{Distribution, Package, PackageManager};

use super::package::{Root, without_dots};
use base::support::locked;

/// A package in its environment.
#[derive(Clone)]
pub struct Owner {
    pub environment: Arc<Environment>,
    pub at: usize,
}

impl Owner {
    pub fn record(&self) -> &Distribution {
        &self.environment.packages[self.at]
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.record(), other.record())
    }

    /// The position of `other` in this one's environment, if it is installed there too.
    pub fn beside(&self, other: &Self) -> Option<usize> {
        let mut all = self.environment.packages.iter();
        all.position(|it| std::ptr::eq(&**it, other.record()))
    }
}

/// Reads each folder's records when a file below it is first asked about.
#[derive(Default)]
pub struct Installed {
    /// The folders that wheels were unpacked into.
    pub wheels: HashSet<PathBuf>,
    pub roots: Vec<Root>,
    /// What those wheels are taken to be installed into.
    pub host: Option<Arc<Environment>>,
    /// Those that are checked as a whole.
    pub walked: Vec<Arc<Environment>>,
    /// The folders of editable installs.
    pub editable: Vec<(PathBuf, Owner)>,
    environments: Mutex<HashMap<PathBuf, Option<Arc<Environment>>>>,
    owners: Mutex<HashMap<PathBuf, Option<Owner>>>,
}

impl Installed {
    pub fn root_of(&self, path: &Path) -> Option<&Root> {
        self.roots.iter().find(|it| path.starts_with(&it.top))
    }

    /// The environment whose records are in this very folder, which has its real path.
    fn at(&self, folder: &Path) -> Option<Arc<Environment>> {
        let read = || {
            let (is_wheel, root) = (self.wheels.contains(folder), self.root_of(folder));
            let placed = |it: &Path| root.map_or(it.to_owned(), |root| root.real(it));
            let own = Environment::read(folder, is_wheel, placed)?;
            Some(Arc::new(match &self.host {
                Some(host) if is_wheel => own.within(host),
                _ => own,
            }))
        };
        let mut known = locked(&self.environments);
        known.entry(folder.to_owned()).or_insert_with(read).clone()
    }

    /// The environments that a real path lies in, the outermost first: conda installs Python's records too.
    fn around(&self, path: &Path) -> impl Iterator<Item = Arc<Environment>> {
        let top = self.root_of(path).map_or(Path::new("/"), |it| &it.top);
        let folders = Vec::from_iter(path.ancestors().filter(|it| it.starts_with(top)));
        folders.into_iter().rev().filter_map(|it| self.at(it))
    }

    /// The environment that this folder is, or is a `site-packages` of.
    pub fn environment(&self, folder: &Path) -> Option<Arc<Environment>> {
        let folder = folder.canonicalize().ok()?;
        let is_it =
            |it: &Arc<Environment>| it.prefix.iter().chain(&it.sites).any(|it| *it == folder);
        self.around(&folder).find(is_it)
    }

    pub fn owner(&self, file: &Path) -> Option<Owner> {
        if let Some(known) = locked(&self.owners).get(file) {
            return known.clone();
        }
        let listed = |file: PathBuf| {
            let own = self.around(file.parent()?).find_map(|environment| {
                let at = *environment.owners_of(&file).first()?;
                Some(Owner { environment, at })
            });
            let mut editable = self.editable.iter();
            own.or_else(|| Some(editable.find(|it| file.starts_with(&it.0))?.1.clone()))
        };
        // uv can install a file as a link into its cache.
        let owner =
            (in_real_folder(file).and_then(listed)).or_else(|| listed(file.canonicalize().ok()?));
        locked(&self.owners).insert(file.to_owned(), owner.clone());
        owner
    }

    /// The file that a path from within a wheel comes to, once the wheel is in its environment.
    pub fn once_installed(&self, path: &Path) -> Option<PathBuf> {
        let site = self.host.as_ref()?.sites.first()?;
        let wheel = self.wheels.iter().find(|it| path.starts_with(it))?;
        let moved = without_dots(&site.join(path.strip_prefix(wheel).ok()?));
        // What only its earlier version had is gone by then.
        let is_kept = !self.at(wheel)?.owners_of(&moved).is_empty();
        (is_kept && moved.is_file()).then_some(moved)
    }

    pub fn package_of(&self, file: &Path) -> Option<Package> {
        Some(self.owner(file)?.record().package.clone())
    }
}

/// The path by which a record would list the file.
fn in_real_folder(file: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(file)
        .ok()?
        .parent()?
        .canonicalize()
        .ok()?;
    Some(folder.join(file.file_name()?))
}
