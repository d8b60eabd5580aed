//! Installs a toolkit: a pinned one, any other that is served, or exactly one that was recorded.

use std::path::Path;

use itertools::Itertools;

use super::clients::{conda, pip};
use super::error::{InstallFault, ToolchainError, failed};
use super::install::{HOST_COMPILER, Receipt, root};
use super::packages::{self, Extra, Origin, is_pinned, releases};
use super::served::{self, Served, Wheels};
use super::{Installed, Installer, Toolkit, ToolkitName, gaps};
use base::support::{Error, Result, Version, join, process};

pub struct InstallRequest {
    pub name: ToolkitName,
    /// `None` prefers what is installed, then conda.
    pub origin: Option<Origin>,
    pub extras: Vec<Extra>,
}

impl InstallRequest {
    pub fn of(name: ToolkitName) -> Self {
        Self {
            name,
            origin: None,
            extras: Vec::new(),
        }
    }

    fn allows(&self, origin: Origin) -> bool {
        self.origin.is_none_or(|own| own == origin)
    }

    fn among(&self, mut offers: Served) -> Option<(Version, Vec<Origin>)> {
        offers.retain(|_, origins| {
            origins.retain(|it| self.allows(*it));
            !origins.is_empty()
        });
        offers.remove_entry(&self.name.among(offers.keys())?.clone())
    }
}

/// A pinned update has the name of its release.
fn slot(nvcc: &Version) -> String {
    match is_pinned(nvcc) {
        true => format!("cuda-{}", nvcc.release()),
        false => format!("cuda-{nvcc}"),
    }
}

fn pins() -> Served {
    let origins = |pin| {
        Origin::ALL
            .into_iter()
            .filter(move |it| packages::PinnedRelease::is_on(pin, *it))
    };
    let all = releases().iter();
    all.map(|it| (it.version(), origins(it).collect()))
        .collect()
}

impl Installer {
    /// What `origin` serves, or else every source that this machine has a client for.
    pub fn served(&self, origin: Option<Origin>) -> Result<Served> {
        match self.ask(origin)? {
            (served, None) => Ok(served),
            (_, Some(unanswered)) => Err(unanswered),
        }
    }

    /// The same, as far as the sources answer, and why one did not.
    pub fn ask(&self, origin: Option<Origin>) -> Result<(Served, Option<Error>)> {
        let (mut served, mut unanswered) = (Served::new(), None);
        let is_asked = |it: &Origin| origin.map_or_else(|| it.has_client(), |own| own == *it);
        let asked = Origin::ALL.into_iter().filter(is_asked).collect_vec();
        if self.offline {
            return Ok((served, Some(Error::machine(ToolchainError::CannotAsk))));
        } else if asked.is_empty() {
            return Ok((served, Some(Error::machine(ToolchainError::NoClient))));
        }
        for origin in asked {
            let versions = origin.serves().map_err(|error| unanswered = Some(error));
            process::check_interrupt()?;
            for version in versions.into_iter().flatten() {
                served.entry(version).or_default().push(origin);
            }
        }
        Ok((served, unanswered))
    }

    /// The nvcc that is meant, and the sources to have it from. No source is asked about one that
    /// is pinned, or is installed and named whole.
    pub(super) fn resolve(&self, request: &InstallRequest) -> Result<(Version, Vec<Origin>)> {
        let (name, is_latest) = (&request.name, request.name == ToolkitName::Latest);
        let is_whole = |nvcc: &Version| *name == ToolkitName::Version(nvcc.clone());
        let installed = || {
            let all = self.installed().into_iter();
            let all = all.map(|it| (it.version, Vec::from_iter(it.managed)));
            let found = request.among(all.collect());
            found.filter(|(nvcc, _)| self.offline || is_whole(nvcc))
        };
        let known = || request.among(pins()).or_else(installed);
        if let Some(found) = (!is_latest).then(known).flatten() {
            return Ok(found);
        }
        let (served, unanswered) = self.ask(request.origin)?;
        match (request.among(served.clone()), unanswered) {
            // A source that did not answer may have a later one.
            (Some(found), unanswered) if unanswered.is_none() || is_whole(&found.0) => Ok(found),
            (_, Some(unanswered)) => Err(unanswered),
            (_, None) => {
                let is_asked = |it: &Origin| request.allows(*it) && it.has_client();
                let from = Origin::ALL.into_iter().filter(is_asked).map(Origin::name);
                Err(Error::input(ToolchainError::NotServed {
                    name: name.clone(),
                    from: join(from, " or "),
                    served: match served.is_empty() {
                        true => "is none".to_owned(),
                        false => format!("are {}", served.keys().join(", ")),
                    },
                }))
            }
        }
    }

    /// Installs what `request` asks for and does not yet have. Earlier extras are kept.
    pub fn toolkit(&self, request: &InstallRequest) -> Result<Toolkit> {
        let (nvcc, origins) = self.resolve(request)?;
        let name = slot(&nvcc);
        let will_do = |old: &Receipt| {
            request.allows(old.origin)
                && request.extras.iter().all(|it| old.extras.contains(it))
                && self.finished_toolkit(&name).is_some()
        };
        self.ensure(&name, will_do, |prefix, old| {
            let usual = || origins.iter().copied().find_or_first(|it| it.has_client());
            let origin = request.origin.or(old.as_ref().map(|old| old.origin));
            let origin = origin.or_else(usual).unwrap_or(Origin::Pip);
            let extras = old.iter().flat_map(|it| &it.extras).chain(&request.extras);
            let extras = extras.copied().sorted().dedup().collect_vec();
            match origin {
                Origin::Conda => {
                    let packages = served::conda_packages(&nvcc, &extras)?;
                    conda(&name, "create", prefix, &packages)?;
                    if extras.contains(&Extra::Cufft) {
                        gaps::add_static_cufft(&name, prefix, &nvcc, &packages)?;
                    }
                }
                Origin::Pip => {
                    let parts = extras.iter().map(|it| it.name());
                    let parts = Vec::from_iter(packages::WHEEL_PARTS.into_iter().chain(parts));
                    Wheels::of(&name, &nvcc, prefix)?.install(&name, prefix, &parts)?;
                }
            }
            self.complete(&nvcc, prefix, origin)
                .map(|()| (origin, extras))
        })?;
        self.finished(&name)
    }

    /// Installs these packages and no others, in place of any other copy of that toolkit.
    pub fn exactly(&self, nvcc: &Version, wanted: &Installed) -> Result<Toolkit> {
        if let Some(stranger) = wanted.stranger() {
            return Err(Error::input(ToolchainError::Stranger(stranger.clone())));
        }
        let (name, packages) = (slot(nvcc), &wanted.packages);
        let own = || Installed::of(&self.finished_toolkit(&name)?);
        let will_do = |_: &Receipt| own().as_ref() == Some(wanted);
        self.ensure(&name, will_do, |prefix, _| {
            let alone = [&packages[..], &["--no-deps".to_owned()]].concat();
            match wanted.from {
                Origin::Conda => conda(&name, "create", prefix, packages)?,
                Origin::Pip => pip(&name, prefix, &alone)?,
            }
            if wanted.has(packages::STATIC_CUFFT) {
                gaps::add_static_cufft(&name, prefix, nvcc, packages)?;
            }
            self.complete(nvcc, prefix, wanted.from)?;
            Ok((wanted.from, wanted.extras()))
        })?;
        self.finished(&name)
    }

    /// Makes a working toolchain of the packages in `prefix`.
    fn complete(&self, nvcc: &Version, prefix: &Path, origin: Origin) -> Result<()> {
        let root = root(prefix, origin);
        if origin == Origin::Pip {
            gaps::complete_wheels(&slot(nvcc), &root, nvcc)?;
        }
        if Origin::Conda.has_client() {
            self.packages(HOST_COMPILER, &packages::HOST_COMPILER)?;
        }
        match Toolkit::at(&root)?.version {
            own if own == *nvcc => Ok(()),
            other => Err(failed(&slot(nvcc), InstallFault::Other(other))),
        }
    }

    fn finished(&self, name: &str) -> Result<Toolkit> {
        let toolkit = self.finished_toolkit(name);
        toolkit.ok_or_else(|| failed(name, InstallFault::Broken))
    }
}
