//! clang as the CUDA compiler.

use std::path::{Path, PathBuf};

use super::error::ToolchainError;
use super::packages::{CLANG, CLANG_PACKAGES};
use super::{HostCompiler, Installer};
use crate::model::{Compiler, Host};
use base::support::{Error, Result, Version, files};

/// The first with `--gcc-install-dir` and `--no-default-config`.
const OLDEST: u32 = 16;

#[derive(Clone, Debug)]
pub struct Clang {
    pub path: PathBuf,
    pub identity: Compiler,
    /// What makes it use the host compiler's libraries, and work with a toolkit that has no cuRAND.
    pub switches: Vec<String>,
}

/// Reads `clang` or `clang-VERSION`, in any letter case. The inner `None` names no version.
pub fn read_name(word: &str) -> Option<Option<Version>> {
    match word.to_lowercase().strip_prefix("clang")? {
        "" => Some(None),
        rest => rest.strip_prefix('-')?.parse().ok().map(Some),
    }
}

/// Installs `version`, or the pinned one, and returns its `clang++`.
pub fn install(installer: &Installer, version: Option<&Version>) -> Result<PathBuf> {
    let pinned = Version::new(&CLANG);
    let version = version.filter(|it| !pinned.is(it)).unwrap_or(&pinned);
    let packages = CLANG_PACKAGES.map(|package| format!("{package}={version}"));
    let prefix = installer.packages(&format!("clang-{version}"), &packages)?;
    Ok(prefix.join("bin/clang++"))
}

/// One that linkpit has installed, or else one on `PATH`.
pub fn find(installer: &Installer, version: Option<&Version>) -> Option<PathBuf> {
    let (pinned, own) = (Version::new(&CLANG), installer.versions_of("clang"));
    let installed = own
        .iter()
        .rfind(|(own, _)| own.is(version.unwrap_or(&pinned)));
    let on_path =
        || which::which(version.map_or("clang++".to_owned(), |it| format!("clang++-{it}"))).ok();
    installed
        .map(|(_, prefix)| prefix.join("bin/clang++"))
        .or_else(on_path)
}

impl Clang {
    /// For a value of `--compiler`. `None` stands for nvcc.
    pub fn named(word: &str, installer: &Installer, host: &HostCompiler) -> Result<Option<Self>> {
        let lower = word.to_lowercase();
        let version = match read_name(word) {
            Some(version) => version,
            _ if lower == "nvcc" => return Ok(None),
            _ if which::which(word).is_ok() => {
                return Self::at(word.as_ref(), installer, host).map(Some);
            }
            _ => return Err(Error::input(ToolchainError::NotACompiler(word.to_owned()))),
        };
        let path = match find(installer, version.as_ref()) {
            Some(path) => path,
            None if installer.offline => {
                return Err(Error::machine(ToolchainError::OfflineTool(lower)));
            }
            None => install(installer, version.as_ref())?,
        };
        Self::at(&path, installer, host).map(Some)
    }

    pub fn at(path: &Path, installer: &Installer, host: &HostCompiler) -> Result<Self> {
        let suits = |it: &Host| it.family == "clang" && it.version.part(0) >= OLDEST;
        let own = HostCompiler::at(path).ok().filter(|it| suits(&it.identity));
        let refusal = || ToolchainError::NotACompiler(path.display().to_string());
        let own = own.ok_or_else(|| Error::input(refusal()))?;
        // clang includes this header of cuRAND in every file, and needs nothing from it.
        let headers = installer.folder.join("clang.include");
        let stand_in = headers.join("curand_mtgp32_kernel.h");
        if !stand_in.exists() {
            files::replace(&stand_in, b"")?;
        }
        let mut switches = host.switches_for_clang()?;
        switches.push(format!("-idirafter{}", headers.display()));
        Ok(Self {
            path: own.path,
            identity: Compiler {
                family: "clang",
                version: own.identity.version,
            },
            switches,
        })
    }
}
