//! A host linker that is chosen by name.

use std::path::PathBuf;

use super::error::ToolchainError;
use super::links::folder_of;
use super::packages::LINKERS;
use super::{HostCompiler, Installer, check_path};
use crate::model::Linker;
use base::support::process::Command;
use base::support::{Error, Result, pattern};

// gold states that of binutils first, and then its own, which has not moved since 2018.
pattern!(
    VERSION = r"^(?:GNU ld (?:\(.*\) )?(?:version )?|GNU gold \(\D*|.*\bLLD |mold )(\d+(?:\.\d+)+)"
);

#[derive(Clone, Debug)]
pub struct HostLinker {
    pub identity: Linker,
    /// What makes the host compiler, or clang, link with it.
    pub switches: Vec<String>,
    /// Where it goes by the name `ld`.
    pub folder: Option<PathBuf>,
}

fn pinned(family: &str) -> Option<(&'static str, &'static str, &'static str)> {
    let (_, package, path) = LINKERS.into_iter().find(|(own, ..)| *own == family)?;
    Some((package, package.split_once('=')?.1, path))
}

/// Installs the pinned `family`, and returns the program.
pub fn install(installer: &Installer, family: &str) -> Result<PathBuf> {
    let (package, version, path) =
        pinned(family).ok_or_else(|| Error::machine(ToolchainError::NoBfd))?;
    let prefix = installer.packages(&format!("{family}-{version}"), &[package])?;
    Ok(prefix.join(path))
}

/// One that linkpit has installed, or else the host compiler's, or one on `PATH`.
pub fn find(installer: &Installer, family: &str, host: &HostCompiler) -> Option<PathBuf> {
    let installed = installer.versions_of(family).pop().zip(pinned(family));
    let hosts = || which::which(host.ask(&format!("-print-prog-name=ld.{family}")).ok()?).ok();
    let on_path = || which::which(format!("ld.{family}")).ok();
    installed
        .map(|((_, prefix), (.., path))| prefix.join(path))
        .or_else(hosts)
        .or_else(on_path)
}

impl HostLinker {
    /// For a value of `--linker`.
    pub fn named(family: &'static str, installer: &Installer, host: &HostCompiler) -> Result<Self> {
        let path = match find(installer, family, host) {
            Some(path) => path,
            None if installer.offline => {
                return Err(Error::machine(ToolchainError::OfflineTool(family.into())));
            }
            None => install(installer, family)?,
        };
        Self::at(family, path, installer, host)
    }

    pub fn at(
        family: &'static str,
        path: PathBuf,
        installer: &Installer,
        host: &HostCompiler,
    ) -> Result<Self> {
        let banner = host.equip(Command::new(&path)).ask(&["--version"])?.stdout;
        let version = VERSION.captures(&banner).and_then(|it| it[1].parse().ok());
        let version =
            version.ok_or_else(|| Error::machine(ToolchainError::BadLinker(path.clone())))?;
        // `-B` with its own folder would replace the assembler too.
        let names = [("ld", path.clone()), (&format!("ld.{family}"), path)];
        let folder = folder_of(&installer.links(), &names)?;
        check_path("the linker", &folder)?;
        let mut switches = vec![format!("-B{}/", folder.display())];
        // An older gcc refuses the name, and takes the folder's `ld`.
        if family != "mold" || host.identity.version.part(0) >= 12 {
            switches.push(format!("-fuse-ld={family}"));
        }
        Ok(Self {
            identity: Linker { family, version },
            switches,
            folder: Some(folder),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::VERSION;

    #[test]
    fn the_version_is_read_from_each_banner() {
        for (banner, version) in [
            ("GNU ld (GNU Binutils for Debian) 2.40", "2.40"),
            ("GNU ld version 2.35.2-43.el9", "2.35.2"),
            ("GNU gold (GNU Binutils for Ubuntu 2.42) 1.16", "2.42"),
            ("GNU gold (version 2.35.2-43.el9) 1.16", "2.35.2"),
            ("Ubuntu LLD 18.1.3 (compatible with GNU linkers)", "18.1.3"),
            ("mold 2.40.4 (compatible with GNU ld)", "2.40.4"),
        ] {
            assert_eq!(&VERSION.captures(banner).unwrap()[1], version);
        }
    }
}
