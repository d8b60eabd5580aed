//! The files that the named paths come to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Error;
use super::files::distinct;
use super::package::InputPaths;
use crate::binary;
use crate::support::{Glob, on_all_cores};

struct Listed {
    path: PathBuf,
    /// The named folder that it was found in.
    folder: Option<usize>,
}

impl AsRef<Path> for Listed {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

pub struct Listing {
    pub places: InputPaths,
    /// Those that were named come first.
    files: Vec<Listed>,
}

impl Listing {
    pub fn new(named: &[PathBuf], exclude: &[Glob], unreadable: &mut Vec<Error>) -> Self {
        let is_excluded = |path: &Path| exclude.iter().any(|glob| glob.matches(path));
        let places = InputPaths::open(named, is_excluded, unreadable);
        let (mut files, mut in_folders) = (Vec::new(), Vec::new());
        for (index, path) in places.paths.iter().enumerate() {
            if !path.is_dir() {
                let path = path.clone();
                files.push(Listed { path, folder: None });
                continue;
            }
            let walk = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|it| {
                exclude.is_empty() || !is_excluded(places.shown_path(it.path()).as_ref())
            }) {
                match entry {
                    // This follows a link to a file, and passes over a dangling one.
                    Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                        let (path, folder) = (entry.into_path(), Some(index));
                        in_folders.push(Listed { path, folder });
                    }
                    Ok(_) => {}
                    Err(error) => {
                        let path = error.path().unwrap_or(path).to_owned();
                        let cause = error.into();
                        unreadable.push(binary::Error::Io { path, cause }.into());
                    }
                }
            }
        }
        // Nearly all of an environment is sources and data.
        let is_binary = on_all_cores(&in_folders, |it| binary::may_be_binary(&it.path));
        let in_folders = in_folders.into_iter().zip(is_binary);
        let in_folders: Vec<_> = in_folders.filter_map(|(it, is)| is.then_some(it)).collect();
        let filled: HashSet<_> = in_folders.iter().filter_map(|it| it.folder).collect();
        for (index, path) in places.paths.iter().enumerate() {
            if path.is_dir() && !filled.contains(&index) && !places.may_be_empty(path) {
                unreadable.push(Error::EmptyFolder(path.clone()));
            }
        }
        files.extend(in_folders);
        let files = distinct(files);
        Self { places, files }
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(AsRef::as_ref).collect()
    }

    /// Takes what came of reading each of [`Self::paths`], and gives that of the named files and that
    /// of the folders. It is no error that a folder has files of other kinds.
    pub fn sort_out<T>(
        &self,
        read: Vec<Result<Vec<T>, Error>>,
        unreadable: &mut Vec<Error>,
    ) -> [Vec<T>; 2] {
        let (mut named, mut in_folders) = (Vec::new(), Vec::new());
        for (listed, read) in self.files.iter().zip(read) {
            match (read, listed.folder) {
                (Ok(found), None) => named.extend(found),
                (Ok(found), Some(_)) => in_folders.extend(found),
                (Err(Error::NotBinary(_) | Error::Foreign(_)), Some(_)) => {}
                (Err(error), _) => unreadable.push(error),
            }
        }
        [named, in_folders]
    }
}
