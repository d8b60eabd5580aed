//! Software as it is shipped and installed: wheels, conda packages, tar archives and environments.

mod owners;
mod unpack;

use std::path::{Path, PathBuf};

pub use owners::{Installer, Owners, Package};
use tempfile::TempDir;
pub use unpack::Error as UnpackError;
use unpack::Format;

use super::Error;
use crate::support::process::catch_interrupts;
use crate::support::{files, on_all_cores};

/// A package in a temporary folder, which lasts as long as this does.
struct Unpacked {
    archive: PathBuf,
    root: PathBuf,
    _folder: TempDir,
}

/// The paths that were named, with a folder in the place of each package.
#[derive(Default)]
pub struct InputPaths {
    pub paths: Vec<PathBuf>,
    unpacked: Vec<Unpacked>,
}

impl InputPaths {
    /// A folder's wheels and conda packages are opened too, if they lie directly in it, as in
    /// `dist/`. Further down they are test data, or an installer's cache.
    pub fn open(
        named: &[PathBuf],
        is_excluded: impl Fn(&Path) -> bool,
        unreadable: &mut Vec<Error>,
    ) -> Self {
        let (mut places, mut archives) = (Self::default(), Vec::new());
        for path in named.iter().filter(|path| !is_excluded(path)) {
            if let Some(format) = Format::of(path) {
                archives.push((path.clone(), format));
                continue;
            }
            places.paths.push(path.clone());
            let inside = files::entries(path).into_iter();
            archives.extend(inside.filter(|it| !is_excluded(it)).filter_map(|it| {
                let format = Format::of(&it).filter(|format| format.is_package())?;
                Some((it, format))
            }));
        }
        archives.sort();
        archives.dedup();
        if !archives.is_empty() {
            // Or Ctrl-C would leave them behind. They are unpacked even if it cannot be caught.
            catch_interrupts().ok();
        }
        for unpacked in on_all_cores(&archives, |(path, format)| Unpacked::new(path, *format)) {
            match unpacked {
                Ok(unpacked) => {
                    places.paths.push(unpacked.root.clone());
                    places.unpacked.push(unpacked);
                }
                Err(error) => unreadable.push(error),
            }
        }
        places
    }

    pub fn has_packages(&self) -> bool {
        !self.unpacked.is_empty()
    }

    /// Whether `folder` may well have no binary: it is a package of Python alone, or contains packages.
    pub fn may_be_empty(&self, folder: &Path) -> bool {
        let mut unpacked = self.unpacked.iter();
        unpacked.any(|it| it.root == folder || it.archive.parent() == Some(folder))
    }

    /// `text`, with each temporary folder called by its package's name.
    pub fn shown(&self, text: &str) -> String {
        self.unpacked.iter().fold(text.to_owned(), |text, it| {
            text.replace(&*it.root.to_string_lossy(), &it.archive.to_string_lossy())
        })
    }

    pub fn shown_path(&self, path: &Path) -> String {
        self.shown(&path.to_string_lossy())
    }

    pub fn shown_error(&self, error: Error) -> Error {
        let text = error.to_string();
        match self.shown(&text) {
            shown if shown == text => error,
            shown => Error::InPackage(shown),
        }
    }
}

impl Unpacked {
    fn new(archive: &Path, format: Format) -> Result<Self, Error> {
        let unpack = || {
            let folder = TempDir::with_prefix("linkpit-")?;
            let root = folder.path().canonicalize()?;
            unpack::unpack(archive, format, &root)?;
            Ok(Self {
                archive: archive.to_owned(),
                root,
                _folder: folder,
            })
        };
        unpack().map_err(|cause| Error::Package {
            path: archive.to_owned(),
            cause,
        })
    }
}
