//! The packages that are installed together, and which of them has a file.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::marker::{self, Platform};
use super::naming::{is_cuda_package, is_named_for, major_of_library, major_of_package, provides};
use super::records::{Distribution, PackageManager, text_of};
use super::requirement::Requirement;
use crate::check::package::kind::is_named_library;
use base::support::{files, grouped, on_all_cores, pattern};

pattern!(PYTHON = r"/python([0-9]+\.[0-9]+)t?/");
pattern!(EXTRA = r#"extra\s*==\s*["']([^"']+)"#);
pattern!(HOME = r"(?m)^home\s*=\s*(.*\S)");
pattern!(SEES_SYSTEM = r"(?im)^include-system-site-packages\s*=\s*true");

/// A requirement that holds here. Packages are named by their position in [`Environment::packages`].
#[derive(Clone)]
pub struct Need {
    pub by: usize,
    pub requirement: Requirement,
    pub installed: Option<usize>,
    pub is_met: bool,
}

/// Where a library that the loader's search does not find is to be had.
pub enum Supply<'a> {
    /// In the file's own package, in one that it depends on, or in the one that is named after it.
    Meant(&'a Path, usize),
    /// In a package that something else may have imported.
    Stray(&'a Path),
    /// The package that should have it is not installed, or is another version.
    Lacking(&'a Need),
    Unknown,
}

#[derive(Default)]
pub struct Environment {
    /// The folder of a virtualenv or a conda environment.
    pub prefix: Option<PathBuf>,
    pub sites: Vec<PathBuf>,
    pub packages: Vec<Arc<Distribution>>,
    /// It is one package as it is shipped, with nothing installed beside it.
    pub is_shipped: bool,
    /// The folder of a package that has all the files below it, whatever it lists.
    pub whole: Option<(PathBuf, usize)>,
    pub needs: Vec<Need>,
    /// For each package, the positions in `needs` of what it requires, and of what requires it.
    needs_by: Vec<Vec<usize>>,
    needs_on: Vec<Vec<usize>>,
    owners: HashMap<PathBuf, Vec<usize>>,
    libraries: HashMap<String, Vec<(PathBuf, usize)>>,
    platform: Platform,
}

fn sites_below(prefix: &Path) -> Vec<PathBuf> {
    let pythons =
        ["lib", "lib64", "local/lib"].map(|it| files::entries_starting(&prefix.join(it), "python"));
    let pythons = pythons.into_iter().flatten();
    let sites = pythons.flat_map(|it| ["site-packages", "dist-packages"].map(|site| it.join(site)));
    let real = sites.filter_map(|it| it.canonicalize().ok());
    real.filter(|it| it.starts_with(prefix)).unique().collect()
}

/// The nearest first.
fn reachable<I: Iterator<Item = usize>>(
    first: impl IntoIterator<Item = usize>,
    step: impl Fn(usize) -> I,
) -> IndexSet<usize> {
    let (mut found, mut next) = (IndexSet::from_iter(first), 0);
    while let Some(&package) = found.get_index(next) {
        found.extend(step(package));
        next += 1;
    }
    found
}

impl Environment {
    /// The one whose records are in `folder`, if any are. `placed` gives the place of a path that a record names.
    pub fn read(folder: &Path, is_wheel: bool, placed: impl Fn(&Path) -> PathBuf) -> Option<Self> {
        let (settings, records) = (folder.join("pyvenv.cfg"), folder.join("conda-meta"));
        let prefix = (settings.is_file() || records.is_dir()).then(|| folder.to_owned());
        let mut sites = prefix
            .as_deref()
            .map_or_else(|| vec![folder.to_owned()], sites_below);
        let python = sites
            .iter()
            .find_map(|it| Some(PYTHON.captures(it.to_str()?)?[1].to_owned()));
        let settings = text_of(&settings);
        if let Some(home) = HOME
            .captures(&settings)
            .filter(|_| SEES_SYSTEM.is_match(&settings))
        {
            let is_own = |site: &PathBuf| {
                let own = site.to_str().and_then(|it| PYTHON.captures(it));
                own.is_none_or(|it| Some(&it[1]) == python.as_deref())
            };
            let base = placed(&Path::new(&home[1]).with_file_name(""));
            sites.extend(
                sites_below(&base.canonicalize().unwrap_or(base))
                    .into_iter()
                    .filter(is_own),
            );
        }

        let conda = Distribution::of_conda(&folder.join("info/index.json"), folder);
        let is_whole = is_wheel || conda.is_some();
        let records = files::entries(&records);
        let of_conda = on_all_cores(&records, |it| Distribution::of_conda(it, folder));
        let is_record = |it: &PathBuf| {
            ["-info", "-link"]
                .iter()
                .any(|end| files::name_of(it).ends_with(end))
        };
        let entries = sites
            .iter()
            .flat_map(|it| files::entries(it))
            .filter(is_record);
        let of_python = on_all_cores(entries, |it| Distribution::of_python(&it));
        let packages = chain!([conda], of_conda, of_python)
            .flatten()
            .map(Arc::new)
            .collect_vec();
        packages.first()?;
        let found = Self {
            is_shipped: is_whole
                || prefix.is_none() && packages.iter().all(|it| it.installer.is_empty()),
            whole: is_whole.then(|| (folder.to_owned(), 0)),
            platform: Platform {
                python,
                machine: None,
            },
            prefix,
            sites,
            packages,
            ..Self::default()
        };
        Some(found.indexed())
    }

    /// This package as it is shipped, installed into `other` in the place of any of its name.
    pub fn within(self, other: &Self) -> Self {
        let is_replaced = |it: &Distribution| self.packages.iter().any(|own| own.key == it.key);
        let kept = other.packages.iter().filter(|it| !is_replaced(it));
        let joined = Self {
            packages: self.packages.iter().chain(kept).cloned().collect(),
            whole: self.whole,
            prefix: other.prefix.clone(),
            sites: other.sites.clone(),
            platform: other.platform.clone(),
            ..Self::default()
        };
        joined.indexed()
    }

    fn indexed(mut self) -> Self {
        for (at, package) in self.packages.iter().enumerate() {
            for (path, _) in &package.files {
                self.owners.entry(path.clone()).or_default().push(at);
                if is_named_library(path) && !path.with_file_name("").ends_with("stubs") {
                    let alike = self.libraries.entry(files::name_of(path).to_owned());
                    alike.or_default().push((path.clone(), at));
                }
            }
        }
        let machine = self.packages.iter().find_map(|it| it.machine.clone());
        self.platform.machine = machine.or(Some(std::env::consts::ARCH.to_owned()));
        self.needs = self.all_needs();
        self.needs_by = vec![Vec::new(); self.packages.len()];
        self.needs_on = self.needs_by.clone();
        for (at, need) in self.needs.iter().enumerate() {
            self.needs_by[need.by].push(at);
            if let Some(installed) = need.installed {
                self.needs_on[installed].push(at);
            }
        }
        self
    }

    /// No record says which extras the user asked for. One that brings several of CUDA's packages was,
    /// if most of those are there at the very versions that it pins. A range is often met by chance.
    fn extras_in_use(
        &self,
        package: &Distribution,
        is_met: impl Fn(&Requirement) -> bool,
    ) -> Vec<String> {
        let of_cuda = package
            .requires
            .iter()
            .filter(|it| is_cuda_package(&it.name));
        let asked = of_cuda.filter_map(|it| {
            let marker = it.marker.as_ref()?;
            let extra = EXTRA.captures(marker)?[1].to_owned();
            marker::holds(marker, &self.platform, &extra)?
                .then(|| (extra, it.is_exact() && is_met(it)))
        });
        let is_used = |met: &[bool]| {
            met.len() > 3 && 3 * met.iter().filter(|it| **it).count() > 2 * met.len()
        };
        let all = grouped(asked).into_iter();
        all.filter(|it| is_used(&it.1)).map(|it| it.0).collect()
    }

    fn all_needs(&self) -> Vec<Need> {
        // The first site that has a package is the one that Python takes it from.
        let keyed = self.packages.iter().enumerate().rev();
        let places = HashMap::<_, _>::from_iter(
            keyed.map(|(at, it)| ((it.package.installer, &*it.key), at)),
        );
        let mut waiting = Vec::from_iter(
            places
                .values()
                .sorted()
                .rev()
                .map(|at| (*at, String::new())),
        );
        let is_met = |by: &Distribution, requirement: &Requirement| {
            let installed = places
                .get(&(by.package.installer, &*requirement.name))
                .map(|it| &self.packages[*it]);
            installed.is_some_and(|it| {
                requirement.admits(it.version()) && requirement.admits_build(&it.build)
            })
        };
        for (at, package) in self.packages.iter().enumerate() {
            let extras = self.extras_in_use(package, |it| is_met(package, it));
            waiting.extend(extras.into_iter().map(|it| (at, it)));
        }
        let (mut asked, mut taken, mut needs) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        while let Some((by, extra)) = waiting.pop() {
            let package = &self.packages[by];
            for (line, requirement) in package.requires.iter().enumerate() {
                let holds = |it: &String| marker::holds(it, &self.platform, &extra) == Some(true);
                if !requirement.marker.iter().all(holds) || !taken.insert((by, line)) {
                    continue;
                }
                let installed = places
                    .get(&(package.package.installer, &requirement.name))
                    .copied();
                let extras = installed
                    .into_iter()
                    .cartesian_product(requirement.extras.clone());
                waiting.extend(extras.filter(|it| asked.insert(it.clone())));
                let is_met = is_met(package, requirement);
                needs.push(Need {
                    by,
                    requirement: requirement.clone(),
                    installed,
                    is_met,
                });
            }
        }
        needs
    }

    /// Those that list the file. If there are two, the one whose size it has comes first.
    pub fn owners_of(&self, file: &Path) -> Vec<usize> {
        let mut owners = self.owners.get(file).cloned().unwrap_or_default();
        owners.dedup();
        if owners.len() > 1 {
            let size = file.metadata().ok().map(|it| it.len());
            owners.sort_by_cached_key(|it| {
                !self.packages[*it].files.contains(&(file.to_owned(), size))
            });
        }
        let whole = self
            .whole
            .iter()
            .filter(|it| owners.is_empty() && file.starts_with(&it.0));
        let whole = whole.map(|it| it.1).collect_vec();
        [owners, whole].concat()
    }

    pub fn needs_of(&self, package: usize) -> impl Iterator<Item = &Need> {
        self.needs_by[package].iter().map(|it| &self.needs[*it])
    }

    pub fn needs_for(&self, package: usize) -> impl Iterator<Item = &Need> + Clone {
        self.needs_on[package].iter().map(|it| &self.needs[*it])
    }

    /// These packages, and then all that they depend on, the nearest first.
    pub fn closure(&self, packages: impl IntoIterator<Item = usize>) -> IndexSet<usize> {
        reachable(packages, |it| {
            self.needs_of(it).filter_map(|it| it.installed)
        })
    }

    /// This package, and then all that depend on it.
    pub fn users(&self, package: usize) -> IndexSet<usize> {
        reachable([package], |it| self.needs_for(it).map(|it| it.by))
    }

    pub fn supply(&self, package: usize, library: &str) -> Supply<'_> {
        let copies = self.libraries.get(library).map_or(&[][..], Vec::as_slice);

        let own = copies.iter().find(|it| it.1 == package);
        let closure = self.closure([package]);
        let nearness = |it: &&(PathBuf, usize)| closure.get_index_of(&it.1).unwrap_or(usize::MAX);
        let named = copies
            .iter()
            .filter(|it| is_named_for(&self.packages[it.1].key, library));
        if let Some((path, owner)) = own.or(named.min_by_key(nearness)) {
            return Supply::Meant(path, *owner);
        }
        // Another package's private copy does not stand in for one that is required.
        let mut needs = closure.iter().flat_map(|it| self.needs_of(*it));
        let lacking = needs.find(|it| {
            !it.is_met && !self.is_shipped && is_named_for(&it.requirement.name, library)
        });
        match (lacking, copies.iter().min_by_key(nearness)) {
            (Some(need), _) => Supply::Lacking(need),
            (None, Some((path, owner))) if closure.contains(owner) => Supply::Meant(path, *owner),
            (None, Some((path, _))) => Supply::Stray(path),
            (None, None) => Supply::Unknown,
        }
    }

    /// The requirement by which a package that is not installed yet gets the library, with or without an extra.
    pub fn promise(&self, package: usize, library: &str) -> Option<&Requirement> {
        self.packages[package].requires.iter().find(|it| {
            let first = || it.examples().next()?.split('.').next()?.parse().ok();
            let is_toolkit = matches!(&*it.name, "cuda-toolkit" | "cudatoolkit");
            let major = major_of_package(&it.name)
                .or_else(|| first().filter(|_| is_toolkit && it.is_capped()));
            let has_part = it
                .extras
                .iter()
                .any(|it| it == "all" || provides(it, library));
            let is_for_conda = self.packages[package].package.installer == PackageManager::Conda;
            (provides(&it.name, library) || is_toolkit && (has_part || is_for_conda))
                && major
                    .zip(major_of_library(library))
                    .is_none_or(|(own, its)| own == its)
        })
    }
}
