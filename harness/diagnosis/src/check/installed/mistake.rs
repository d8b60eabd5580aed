//! One thing that is wrong with an environment, with the files that do not load for it.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::blame::Cause;
use super::breaks::{Break, Lack};
use super::environment::{Environment, Need};
use super::in_real_folder;
use super::pins::Change;
use super::records::{Distribution, Package};
use crate::Severity;
use crate::check::File;
use crate::check::finding::{Hit, Names};
use crate::check::package::Root;
use crate::check::process::{exports_starting, relatives};
use base::support::{count, files, join};
use binary::demangle;

/// How many things a sentence lists.
const MOST_NAMED: usize = 3;

pub struct Mistake {
    pub environment: Arc<Environment>,
    /// The image that it is in.
    pub root: Option<Root>,
    pub cause: Cause,
    /// Of [`Cause::Unmet`].
    pub change: Option<Arc<Change>>,
    /// Of [`Cause::Shadowed`], the packages whose libraries are hidden.
    pub hidden: Vec<usize>,
    pub breaks: Vec<Break>,
    pub stops_import: bool,
}

/// The value of `_GLIBCXX_USE_CXX11_ABI` that the symbol was compiled with, if it has a string in it.
fn abi_of_symbol(name: &str) -> Option<u8> {
    match name.contains("cxx11") {
        true => Some(1),
        false => (name.contains("Ss") && demangle(name).contains("std::string")).then_some(0),
    }
}

/// It goes by the library's own functions, since a copy of libstdc++ in it has both.
fn abi_of_library(library: &File, symbol: &str) -> Option<u8> {
    let prefixes = relatives(symbol, true);
    let mut own = prefixes.iter().flat_map(|it| exports_starting(library, it));
    own.find_map(|it| abi_of_symbol(&it.name))
}

impl Mistake {
    pub fn record(&self, package: usize) -> &Distribution {
        &self.environment.packages[package]
    }

    pub fn package(&self, package: usize) -> &Package {
        &self.record(package).package
    }

    /// A path as a command must have it, which in an image is as the container sees it.
    pub fn shown(&self, path: &Path) -> String {
        let inner = self.root.as_ref().and_then(|it| it.inner(path));
        inner.as_deref().unwrap_or(path).display().to_string()
    }

    /// `a, b, c and 2 more`.
    pub fn some(all: impl IntoIterator<Item: ToString>) -> String {
        let mut all = all
            .into_iter()
            .map(|it| it.to_string())
            .unique()
            .collect_vec();
        let last = match all.len() > MOST_NAMED + 1 {
            true => Some(format!("{} more", all.drain(MOST_NAMED..).count())),
            false => all.pop(),
        };
        let before = Some(all.join(", ")).filter(|it| !it.is_empty());
        join(before.into_iter().chain(last), " and ")
    }

    pub fn names_of(paths: &[&Path]) -> String {
        Self::some(paths.iter().map(|it| files::name_of(it)))
    }

    /// The libraries that a package lists.
    pub fn libraries_of(&self, package: usize) -> Vec<&Path> {
        let own = self.record(package).libraries();
        own.map(|it| it.0.as_path()).sorted().collect()
    }

    /// The names of the libraries that are not found.
    pub fn absent(&self) -> Vec<&str> {
        let names = self.breaks.iter().filter_map(|it| match &it.lack {
            Lack::Library(name) => Some(name.as_str()),
            _ => None,
        });
        names.unique().collect()
    }

    /// Whether the package that has this need lacks C++ symbols of the one that it needs.
    pub fn lacks_cxx_symbols(&self, need: &Need) -> bool {
        self.breaks.iter().any(|it| match &it.lack {
            Lack::Symbols(library, names) => {
                let owners =
                    in_real_folder(&library.path).map(|it| self.environment.owners_of(&it));
                let is_its = owners
                    .zip(need.installed)
                    .is_some_and(|(all, own)| all.contains(&own));
                it.owner.at == need.by
                    && is_its
                    && names.iter().any(|it| it.starts_with("_Z"))
                    && library.image.dynamic.versions.is_empty()
            }
            _ => false,
        })
    }

    /// The file that fails for the most others comes first.
    fn failures(&self) -> Vec<&Break> {
        let failing = self
            .breaks
            .iter()
            .filter(|it| !matches!(it.lack, Lack::Copy(_)));
        let weights = failing.clone().counts_by(|it| &it.file.path);
        failing
            .sorted_by_key(|it| (std::cmp::Reverse(weights[&it.file.path]), &it.file.path))
            .collect()
    }

    /// Who needs what, and what comes of it.
    fn effect(&self) -> Option<String> {
        let failures = self.failures();
        let first = failures.first()?;
        let (file, package) = (&first.file, self.package(first.owner.at));
        let mut text = match &first.lack {
            Lack::Symbols(library, names) => {
                let mut text = format!(
                    "{file} of {package} needs {}, which {library} lacks.",
                    Names::of(names)?
                );
                let both = names
                    .iter()
                    .find_map(|it| Some((abi_of_symbol(it)?, abi_of_library(library, it)?)));
                if let Some((own, its)) = both.filter(|it| it.0 != it.1) {
                    text += &format!(
                        " It was compiled with _GLIBCXX_USE_CXX11_ABI={own}, and {library} with {its}."
                    );
                }
                text
            }
            _ => {
                let is_needed = |it: &&str| file.image.dynamic.needed.iter().any(|own| own == it);
                let names = Self::some(self.absent().into_iter().filter(is_needed));
                format!("{file} of {package} needs {names}, which the loader will not find.")
            }
        };
        let opened = failures.iter().unique_by(|it| it.opened.place()).count();
        text += &match (self.stops_import, opened) {
            (true, 1) => " The import will fail.".to_owned(),
            (true, _) => format!(
                " The import will fail, and {} will not load.",
                count(opened, "file")
            ),
            (false, _) => format!(
                " The import may work, but {} will not load when needed.",
                count(opened, "file")
            ),
        };
        Some(text)
    }

    /// The finding under `culprit`. `listed` are the files that it is about, besides those that do not load.
    pub fn hit(
        &self,
        culprit: Package,
        cause: String,
        listed: &[&Path],
        cure: Option<String>,
    ) -> Hit {
        let (mut places, mut symbols) = (Vec::new(), Vec::new());
        for found in self.failures().into_iter().chain(&self.breaks) {
            match &found.lack {
                Lack::Library(name) => symbols.push(name),
                Lack::Symbols(_, names) => symbols.extend(names),
                Lack::Copy(_) => {}
            }
            places.push(found.file.place());
            if let Lack::Symbols(library, _) | Lack::Copy(library) = &found.lack {
                places.push(library.place());
            }
        }
        places.extend(listed.iter().map(|it| it.display().to_string()));
        let message = join([cause].into_iter().chain(self.effect()), " ");
        let hit = Hit::of_package(
            Severity::error_if(self.stops_import),
            culprit,
            message,
            cure,
        );
        hit.at(places).about(Names::of(symbols).unwrap_or_default())
    }
}
