//! The folder that toolkits, compilers, linkers and compatibility drivers are installed into.
//!
//! conda writes its prefix into the files, so an install cannot be made aside and renamed. Each
//! attempt gets a new folder instead, and a receipt that names the folder is written last. Only
//! what a receipt names is ever used.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::clients::conda;
use super::error::{InstallFault, failed};
use super::packages::{self, Extra, Origin};
use super::toolkit::Toolkit;
use base::support::{IoContext, Result, Version, files, notice};

pub(super) const HOST_COMPILER: &str = "gcc-12.4.0";

#[derive(Clone)]
pub struct Installer {
    pub folder: PathBuf,
    pub offline: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    /// The name of the finished attempt's folder, beside the receipt.
    prefix: String,
    pub origin: Origin,
    pub extras: Vec<Extra>,
}

/// The wheels of a toolkit share a folder that is named for its major version.
pub(super) fn root(prefix: &Path, origin: Origin) -> PathBuf {
    let mut shared = files::entries_starting(&prefix.join("nvidia"), "cu").into_iter();
    let wheels = shared.find(|it| origin == Origin::Pip && it.join("bin/nvcc").exists());
    wheels.unwrap_or(prefix.to_owned())
}

/// The install folder may be one that has a user's own `cuda-12.4/`, whose folders must stay.
fn is_attempt(path: &Path) -> bool {
    let name = files::name_of(path);
    name.len() == 11 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) && path.is_dir()
}

/// The folder in or under `place` that contains a driver library.
pub fn find_driver(place: &Path) -> Option<PathBuf> {
    let inside = ["cuda-compat", "compat"].map(|name| place.join(name));
    let mut folders = [place.to_owned()].into_iter().chain(inside);
    folders.find(|folder| folder.join("libcuda.so.1").exists())
}

impl Installer {
    fn receipt(&self, name: &str) -> Option<(PathBuf, Receipt)> {
        let slot = self.folder.join(name);
        let receipt: Receipt =
            serde_json::from_slice(&std::fs::read(slot.join("receipt.json")).ok()?).ok()?;
        let prefix = slot.join(&receipt.prefix);
        prefix.is_dir().then_some((prefix, receipt))
    }

    pub(super) fn finished_toolkit(&self, name: &str) -> Option<Toolkit> {
        let (prefix, Receipt { origin, .. }) = self.receipt(name)?;
        Some(Toolkit {
            managed: Some(origin),
            ..Toolkit::at(&root(&prefix, origin)).ok()?
        })
    }

    /// The names in the cache that start with `kind`, without it.
    fn slots(&self, kind: &str) -> Vec<String> {
        let slots = files::entries_starting(&self.folder, kind).into_iter();
        Vec::from_iter(slots.map(|it| files::name_of(&it)[kind.len()..].to_owned()))
    }

    /// The finished toolkits, from the newest down.
    pub fn installed(&self) -> Vec<Toolkit> {
        let finished = |release: String| self.finished_toolkit(&format!("cuda-{release}"));
        let toolkits = self.slots("cuda-").into_iter().filter_map(finished);
        Vec::from_iter(toolkits.sorted_by(|a, b| b.version.cmp(&a.version)))
    }

    /// Where folders of links are kept.
    pub(super) fn links(&self) -> PathBuf {
        self.folder.join("links")
    }

    pub fn pinned_compiler(&self) -> Option<PathBuf> {
        self.receipt(HOST_COMPILER)
            .map(|(prefix, _)| prefix.join(packages::HOST_COMPILER_PATH))
    }

    /// Returns the prefix under `name`, having called `fill` on a new one unless `will_do`.
    pub(super) fn ensure(
        &self,
        name: &str,
        will_do: impl Fn(&Receipt) -> bool,
        fill: impl FnOnce(&Path, Option<Receipt>) -> Result<(Origin, Vec<Extra>)>,
    ) -> Result<PathBuf> {
        let slot = self.folder.join(name);
        let _lock = files::lock(&slot.join("lock"))?;
        let (old_prefix, old) = match self.receipt(name) {
            Some((prefix, receipt)) if will_do(&receipt) => return Ok(prefix),
            other => other.unzip(),
        };
        if self.offline {
            return Err(failed(name, InstallFault::Offline));
        }
        let remove_all_but = |kept: Option<&PathBuf>| {
            let all = files::entries(&slot).into_iter();
            let mut attempts = all.filter(|path| is_attempt(path) && Some(path) != kept);
            attempts.try_for_each(|path| files::remove_folder(&path))
        };
        remove_all_but(old_prefix.as_ref())?;
        notice(&format!("installing {name} into {}", slot.display()));
        // A new name each time: a package manager orphaned by a kill may still write to the last.
        let folder = format!("{:x}", jiff::Timestamp::now().as_millisecond());
        let prefix = slot.join(&folder);
        let (origin, extras) =
            fill(&prefix, old).inspect_err(|_| drop(files::remove_folder(&prefix)))?;
        let receipt = serde_json::to_vec(&Receipt {
            prefix: folder,
            origin,
            extras,
        });
        files::replace(&slot.join("receipt.json"), &receipt.doing("write", &slot)?)?;
        remove_all_but(Some(&prefix))?;
        Ok(prefix)
    }

    /// The prefix with these packages of conda-forge, which are installed under `name` if need be.
    pub(super) fn packages<S: AsRef<str>>(&self, name: &str, packages: &[S]) -> Result<PathBuf> {
        let fill = |prefix: &Path, _| {
            conda(name, "create", prefix, packages)?;
            Ok((Origin::Conda, Vec::new()))
        };
        self.ensure(name, |_| true, fill)
    }

    /// The finished prefixes named `family-VERSION`, from the oldest up.
    pub fn versions_of(&self, family: &str) -> Vec<(Version, PathBuf)> {
        let finished = |version: String| {
            let (prefix, _) = self.receipt(&format!("{family}-{version}"))?;
            Some((version.parse().ok()?, prefix))
        };
        let slots = self.slots(&format!("{family}-")).into_iter();
        slots.filter_map(finished).sorted().collect()
    }

    /// The installed forward-compatibility drivers, with their folders.
    pub fn drivers(&self) -> Vec<(Version, PathBuf)> {
        let all = self.versions_of("driver").into_iter();
        all.filter_map(|(version, prefix)| Some((version, find_driver(&prefix)?)))
            .collect()
    }

    /// The folder of a forward-compatibility driver, which is installed if need be.
    pub fn driver(&self, version: &Version) -> Result<PathBuf> {
        if let Some((_, folder)) = self.drivers().into_iter().rfind(|(own, _)| own.is(version)) {
            return Ok(folder);
        }
        let name = format!("driver-{version}");
        let package = format!("cuda-compat-impl={version}");
        let prefix = self.packages(&name, &["--no-deps", &package])?;
        find_driver(&prefix).ok_or_else(|| failed(&name, InstallFault::Lacks("libcuda.so.1")))
    }
}
