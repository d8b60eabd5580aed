//! The choices besides the toolkit: the CUDA compiler, the linker and the level of optimisation.

use std::path::PathBuf;

use itertools::{Itertools, chain, iproduct};

use super::{Clang, HostCompiler, HostLinker, Installer, KnownToolkits, Toolchain, clang, linker};
use crate::model::{Axis, Environment, Linker};
use base::support::Result;

/// The values of `--compiler`, `--linker` and `--opt-level`. Every combination is a lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lanes {
    pub compilers: Vec<String>,
    pub linkers: Vec<&'static str>,
    pub opt_levels: Vec<u32>,
    /// Whether `bfd` and level 0 also stand for no choice, of which they are the usual result.
    pub names_defaults: bool,
}

impl Lanes {
    /// Each combination on its own.
    pub fn each(&self) -> Vec<Self> {
        fn singly<T: Clone>(all: &[T]) -> Vec<Vec<T>> {
            let each = all.iter().map(|it| vec![it.clone()]);
            each.chain(all.is_empty().then(Vec::new)).collect()
        }
        let all = iproduct!(
            singly(&self.compilers),
            singly(&self.linkers),
            singly(&self.opt_levels)
        );
        Vec::from_iter(all.map(|(compilers, linkers, opt_levels)| Self {
            compilers,
            linkers,
            opt_levels,
            names_defaults: self.names_defaults,
        }))
    }

    /// Whether `on` has one of the values on each axis that has any. A path names no recorded clang.
    pub fn admit(&self, on: &Environment) -> bool {
        let is_compiler = |word: &String| match &on.compiler {
            None => word.eq_ignore_ascii_case("nvcc"),
            Some(own) => clang::read_name(word)
                .is_some_and(|version| version.is_none_or(|it| own.version.is(&it))),
        };
        let linker = on.linker.as_ref().map(|it| it.family);
        let linker = linker.or(self.names_defaults.then_some("bfd"));
        let level = on.opt_level.or(self.names_defaults.then_some(0));
        (self.compilers.is_empty() || self.compilers.iter().any(is_compiler))
            && (self.linkers.is_empty() || linker.is_some_and(|it| self.linkers.contains(&it)))
            && (self.opt_levels.is_empty() || level.is_some_and(|it| self.opt_levels.contains(&it)))
    }

    /// The same, where an axis with no value must have its default.
    pub fn give(&self, on: &Environment) -> bool {
        self.admit(on)
            && (!self.compilers.is_empty() || on.compiler.is_none())
            && (!self.linkers.is_empty() || on.linker.is_none())
            && (!self.opt_levels.is_empty() || on.opt_level.is_none())
    }

    /// Adds a word such as `clang`, `lld` or `O2`, and returns its axis.
    pub fn add(&mut self, word: &str) -> Option<Axis> {
        let word = word.to_lowercase();
        if let Some(family) = Linker::FAMILIES.iter().find(|it| **it == word) {
            self.names_defaults |= *family == "bfd";
            self.linkers.push(family);
            Some(Axis::Linker)
        } else if let Some(level) = word.strip_prefix('o') {
            let level: u32 = level.parse().ok().filter(|level| *level <= 3)?;
            self.names_defaults |= level == 0;
            self.opt_levels.push(level);
            Some(Axis::OptLevel)
        } else {
            let is_known = word == "nvcc" || clang::read_name(&word).is_some();
            is_known
                .then(|| self.compilers.push(word))
                .map(|()| Axis::Compiler)
        }
    }
}

/// `clang+lld+O2`, or nothing for the defaults.
impl std::fmt::Display for Lanes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let linkers = self.linkers.iter().map(|it| (*it).to_owned());
        let levels = self.opt_levels.iter().map(|it| format!("O{it}"));
        f.write_str(&chain!(self.compilers.clone(), linkers, levels).join("+"))
    }
}

/// One combination. The default is nvcc, the host compiler's own linker, and no `-O`.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    pub clang: Option<Clang>,
    pub linker: Option<HostLinker>,
    pub opt_level: Option<u32>,
}

/// The distinct values in order or, if there are none, the default alone.
fn choices<T, K: Ord>(mut values: Vec<Option<T>>, key: fn(&T) -> K) -> Vec<Option<T>> {
    values.sort_by_key(|it| it.as_ref().map(key));
    values.dedup_by_key(|it| it.as_ref().map(key));
    values.resize_with(values.len().max(1), || None);
    values
}

impl KnownToolkits {
    /// `toolchain` in each lane, with what is missing installed.
    pub fn in_lanes(&self, toolchain: &Toolchain, wanted: &Lanes) -> Result<Vec<Toolchain>> {
        let (installer, host) = (&self.installer, &toolchain.host);
        let clangs = wanted
            .compilers
            .iter()
            .map(|it| Clang::named(it, installer, host));
        let clangs = choices(clangs.try_collect()?, |it| it.identity.clone());
        let linkers = wanted
            .linkers
            .iter()
            .map(|it| HostLinker::named(it, installer, host).map(Some));
        let linkers = choices(linkers.try_collect()?, |it| it.identity.clone());
        let levels = choices(
            wanted.opt_levels.iter().map(|it| Some(*it)).collect(),
            |it| *it,
        );
        let in_lane = |(clang, linker, opt_level)| Toolchain {
            lane: Lane {
                clang,
                linker,
                opt_level,
            },
            ..toolchain.clone()
        };
        Ok(iproduct!(clangs, linkers, levels).map(in_lane).collect())
    }

    /// The lane with only the clang or the linker that a step names, if this machine has that.
    pub fn pinned(&self, family: &'static str, host: &HostCompiler) -> Option<Lane> {
        let (installer, mut lane) = (&self.installer, Lane::default());
        if family == "clang" {
            lane.clang = Some(Clang::at(&clang::find(installer, None)?, installer, host).ok()?);
        } else {
            let path = linker::find(installer, family, host)?;
            lane.linker = Some(HostLinker::at(family, path, installer, host).ok()?);
        }
        Some(lane)
    }
}

impl Installer {
    /// Installs `clang`, `clang-VERSION` or a linker. `None` if `word` is none of those.
    pub fn tool(&self, word: &str) -> Option<Result<PathBuf>> {
        let word = word.to_lowercase();
        match clang::read_name(&word) {
            Some(version) => Some(clang::install(self, version.as_ref())),
            None => Linker::FAMILIES
                .contains(&word.as_str())
                .then(|| linker::install(self, &word)),
        }
    }
}
