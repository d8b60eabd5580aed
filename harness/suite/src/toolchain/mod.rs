//! Toolkits, host compilers and drivers: finding them, choosing among them and installing them.

mod clang;
mod clients;
mod default;
mod discover;
mod error;
mod fetch;
mod gaps;
mod host;
mod install;
mod installed;
mod lanes;
mod linker;
mod links;
mod name;
mod packages;
mod served;
mod system;
mod toolkit;

use error::MissingToolkit;
use std::path::{Path, PathBuf};

pub use clang::Clang;
pub use default::BuildTarget;
pub use error::{ToolchainError, check_path};
pub use fetch::InstallRequest;
pub use host::HostCompiler;
pub use install::{Installer, find_driver};
pub use installed::Installed;
pub use lanes::{Lane, Lanes};
pub use linker::HostLinker;
pub use name::{BadToolkitName, ToolkitName};
pub use packages::{DEFAULT_RELEASE, Extra, Origin, is_pinned, releases};
pub use toolkit::Toolkit;

use base::support::{Error, Result, Version, notice};

/// A toolkit with the host compiler that it is used with.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub toolkit: Toolkit,
    pub host: HostCompiler,
    pub lane: Lane,
    /// Those that the toolkit builds for, if it says.
    pub architectures: Option<Vec<u32>>,
}

/// The toolkits on this machine, and the means to get more.
pub struct KnownToolkits {
    pub installer: Installer,
    /// In order of preference.
    pub toolkits: Vec<Toolkit>,
}

impl KnownToolkits {
    pub fn new(installer: Installer) -> Self {
        Self {
            toolkits: discover::all(&installer),
            installer,
        }
    }

    /// The first of the machine's own toolkits that `version` names, or else the one of linkpit's.
    pub fn find(&self, version: &Version) -> Option<&Toolkit> {
        let mut named = self.toolkits.iter().filter(|it| it.version.is(version));
        let name = ToolkitName::Version(version.clone());
        let meant = name.among(named.clone().map(|it| &it.version))?;
        named.find(|it| it.managed.is_none() || it.version == *meant)
    }

    fn latest(&self) -> Result<Version> {
        let (newest, _) = self
            .installer
            .resolve(&InstallRequest::of(ToolkitName::Latest))?;
        Ok(newest)
    }

    /// The toolchains for `--toolkit` values: versions, paths, `latest` and `all`.
    pub fn select(
        &mut self,
        wanted: &[String],
        host: Option<&Path>,
        target: &BuildTarget,
    ) -> Result<Vec<Toolchain>> {
        let mut toolkits = Vec::new();
        if wanted.is_empty() {
            toolkits.push(self.default_for(target)?);
        }
        for word in wanted {
            if word.eq_ignore_ascii_case("all") {
                if self.toolkits.is_empty() {
                    return Err(Error::machine(ToolchainError::NoToolkit));
                }
                toolkits.extend(self.toolkits.iter().cloned());
            } else if let Ok(name) = word.parse() {
                let version = match name {
                    ToolkitName::Latest => self.latest()?,
                    ToolkitName::Version(version) => version,
                };
                toolkits.push(match self.find(&version) {
                    Some(toolkit) => toolkit.clone(),
                    None => self.install(&version, MissingToolkit::Release(version.clone()))?,
                });
            } else {
                toolkits.push(discover::at(&self.installer, &PathBuf::from(word))?);
            }
        }
        // Two copies of one version would write the same rows.
        toolkits.sort_by(|a, b| a.version.cmp(&b.version));
        toolkits.dedup_by(|later, kept| {
            let same = later.version == kept.version;
            if same && later.root != kept.root {
                let (later, version) = (later.root.display(), &kept.version);
                notice(&format!("{later} is left out, as a second CUDA {version}"));
            }
            same
        });
        let toolchain = |toolkit| self.toolchain(toolkit, host);
        toolkits.into_iter().map(toolchain).collect()
    }

    pub fn toolchain(&self, toolkit: Toolkit, host: Option<&Path>) -> Result<Toolchain> {
        let pinned = toolkit
            .managed
            .and_then(|_| self.installer.pinned_compiler());
        let host = match host.or(pinned.as_deref()) {
            Some(path) => HostCompiler::at(path)?,
            None => HostCompiler::of_machine(toolkit.own_host_compiler())?,
        };
        let links = self.installer.links();
        let toolkit = system::give_home(system::set_apart(toolkit, &links)?, &links)?;
        check_path("the toolkit", &toolkit.root)?;
        Ok(Toolchain {
            architectures: toolkit.architectures(),
            lane: Lane::default(),
            toolkit,
            host,
        })
    }

    fn install(&mut self, version: &Version, why: MissingToolkit) -> Result<Toolkit> {
        if self.installer.offline {
            return Err(Error::machine(ToolchainError::Offline(why)));
        }
        notice(&why.to_string());
        let request = InstallRequest::of(ToolkitName::Version(version.clone()));
        let toolkit = self.installer.toolkit(&request)?;
        self.toolkits.push(toolkit.clone());
        Ok(toolkit)
    }
}
