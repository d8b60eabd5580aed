//! Installs toolkits, the pinned host compiler and compatibility drivers into the user's cache.
//!
//! conda writes its prefix into the files, so an install cannot be made aside and renamed. Each
//! attempt gets a new folder instead, and a receipt that names the folder is written last. Only
//! what a receipt names is ever used.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::clients::{conda, conda_client, pip};
use super::error::{InstallFault, ToolchainError, failed};
use super::gaps;
use super::packages::{self, Extra, Origin, PinnedRelease};
use super::toolkit::Toolkit;
use base::support::{Error, IoContext, Result, Version, files, join, notice};

const HOST_COMPILER: &str = "gcc-12.4.0";

#[derive(Clone)]
pub struct Installer {
    pub folder: PathBuf,
    pub offline: bool,
}

pub struct InstallRequest {
    pub version: Version,
    /// `None` prefers what is installed, then conda.
    pub origin: Option<Origin>,
    pub extras: Vec<Extra>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// The name of the finished attempt's folder, beside the receipt.
    prefix: String,
    origin: Origin,
    extras: Vec<Extra>,
}

fn root(prefix: &Path, origin: Origin) -> PathBuf {
    match origin {
        Origin::Conda => prefix.to_owned(),
        Origin::Pip => prefix.join("nvidia/cu13"),
    }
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

    fn finished_toolkit(&self, name: &str) -> Option<Toolkit> {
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
    fn ensure(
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

    /// Installs what `request` asks for and does not yet have. Earlier extras are kept.
    pub fn toolkit(&self, request: &InstallRequest) -> Result<Toolkit> {
        let (releases, version) = (packages::releases(), request.version.clone());
        let Some(release) = releases.iter().rfind(|it| it.version().is(&version)) else {
            let known = join(releases.iter().map(PinnedRelease::version), ", ");
            let unknown = ToolchainError::UnknownRelease { version, known };
            return Err(Error::input(unknown));
        };
        let name = format!("cuda-{}", release.version().release());
        if request.origin.is_some_and(|origin| !release.is_on(origin)) {
            return Err(Error::input(ToolchainError::WrongOrigin(name)));
        }
        let will_do = |old: &Receipt| {
            request.origin.is_none_or(|origin| origin == old.origin)
                && request.extras.iter().all(|it| old.extras.contains(it))
                && self.finished_toolkit(&name).is_some()
        };
        self.ensure(&name, will_do, |prefix, old| {
            let on_conda = release.is_on(Origin::Conda)
                && (conda_client().is_some() || !release.is_on(Origin::Pip));
            let origin = request.origin.or(old.as_ref().map(|old| old.origin));
            let origin = origin.unwrap_or(if on_conda { Origin::Conda } else { Origin::Pip });
            let extras = old.iter().flat_map(|it| &it.extras).chain(&request.extras);
            let extras = extras.copied().sorted().dedup().collect_vec();
            self.fill_toolkit(&name, prefix, release, origin, &extras)
                .map(|()| (origin, extras))
        })?;
        self.finished_toolkit(&name)
            .ok_or_else(|| failed(&name, InstallFault::Broken))
    }

    fn fill_toolkit(
        &self,
        name: &str,
        prefix: &Path,
        release: &PinnedRelease,
        origin: Origin,
        extras: &[Extra],
    ) -> Result<()> {
        let root = root(prefix, origin);
        match origin {
            Origin::Conda => {
                let packages = release.conda_packages(extras);
                conda(name, "create", prefix, &packages)?;
                if extras.contains(&Extra::Cufft) {
                    gaps::add_static_cufft(name, &root, release, &packages)?;
                }
            }
            Origin::Pip => {
                pip(name, prefix, &release.wheel(extras))?;
                gaps::complete_wheels(name, &root)?;
            }
        }
        if conda_client().is_some() {
            self.packages(HOST_COMPILER, &packages::HOST_COMPILER)?;
        }
        Toolkit::at(&root).map(drop)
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
