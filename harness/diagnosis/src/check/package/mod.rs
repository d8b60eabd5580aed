//! Software as it is shipped and installed: wheels, conda packages, tar archives and environments.

pub mod kind;
mod owners;
mod stream;
mod unpack;

use std::io;
use std::path::{Path, PathBuf};

pub use owners::{Owners, Package, PackageManager};
use tempfile::TempDir;
pub use unpack::{Allowance, UnpackError, unpack};

use super::CheckError;
use base::support::process::catch_interrupts;

/// A temporary folder with one numbered folder for each archive. It lasts as long as this does.
#[derive(Default)]
pub struct Unpacked {
    /// With its real path.
    folder: Option<(TempDir, PathBuf)>,
    /// What the user would call each.
    archives: Vec<String>,
}

impl Unpacked {
    /// The folder to unpack `archive` into, which is not there yet.
    pub fn place_for(&mut self, archive: &Path) -> io::Result<PathBuf> {
        let (number, name) = (self.archives.len(), self.shown_path(archive));
        let (_, top) = match &mut self.folder {
            Some(made) => made,
            none => {
                // Or Ctrl-C would leave it behind. It is made even if that cannot be caught.
                catch_interrupts().ok();
                let folder = TempDir::with_prefix("linkpit-")?;
                let real = folder.path().canonicalize()?;
                none.insert((folder, real))
            }
        };
        self.archives.push(name);
        Ok(top.join(number.to_string()))
    }

    /// `text`, with each temporary folder called by its archive's name.
    pub fn shown(&self, text: &str) -> String {
        let Some((_, top)) = &self.folder else {
            return text.to_owned();
        };
        let top = format!("{}/", top.display());
        let mut parts = text.split(&top);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |shown, part| {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
            let number = part[..part.len() - rest.len()].parse::<usize>().ok();
            match number.and_then(|it| self.archives.get(it)) {
                Some(archive) => shown + archive + rest,
                None => shown + &top + part,
            }
        })
    }

    pub fn shown_path(&self, path: &Path) -> String {
        self.shown(&path.to_string_lossy())
    }

    pub fn shown_error(&self, error: CheckError) -> CheckError {
        let text = error.to_string();
        match self.shown(&text) {
            shown if shown == text => error,
            shown => CheckError::Told(shown),
        }
    }
}

/// Whether the archive, now in `root`, is a wheel or a conda package. One of Python alone has no binary.
pub fn is_package(archive: &Path, root: &Path) -> bool {
    let ending = archive.extension();
    ending.is_some_and(|it| it.eq_ignore_ascii_case("whl") || it.eq_ignore_ascii_case("conda"))
        || root.join("info/index.json").is_file()
}
