//! The folder in which one variant is built and run.
//!
//! nvcc derives a module's id from the real path of its source. So that variants can share
//! objects without hiding or inventing a collision of ids, a source that nvcc may compile is a link
//! to a file whose path depends on its name and content alone: one source has one path, in every
//! variant, and two sources have two.
//!
//! What a `command` makes may contain the sandbox's own path, as does the id of a generated source.
//! A variant with such a step is therefore built at the same path every time.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::os::unix::MetadataExt;

use super::Cache;
use super::inputs::depends_on_its_folder;
use crate::scenario::{Source, Step, StepKind, Variant};
use base::support::{IoContext, Result, files};

pub const HEADER_NAME: &str = "linkpit.h";
pub const HEADER: &str = include_str!("../../../cuda/linkpit.h");

/// Removed when dropped, unless it is kept.
pub struct Sandbox {
    folder: TempDir,
    /// The folder around it and that folder's lock, if it has the same path every time.
    fixed: Option<(TempDir, File)>,
}

impl Sandbox {
    pub fn empty(cache: &Cache) -> Result<Self> {
        Ok(Self {
            folder: cache.work_folder()?,
            fixed: None,
        })
    }

    fn named(cache: &Cache, name: &str) -> Option<Self> {
        let fixed = cache.named_folder(name)?;
        let mut folder = tempfile::Builder::new();
        let folder = folder.prefix("build").rand_bytes(0).tempdir_in(&fixed.0);
        Some(Self {
            folder: folder.ok()?,
            fixed: Some(fixed),
        })
    }

    pub(super) fn has_fixed_path(&self) -> bool {
        self.fixed.is_some()
    }

    /// A sandbox that contains `linkpit.h` and the variant's sources. `name` tells this build from
    /// others, and stays the same when the variant is edited.
    pub fn with_sources(cache: &Cache, variant: &Variant, name: &str) -> Result<Self> {
        let mut steps = variant.steps.iter();
        let needs_fixed_path = steps.any(|step| depends_on_its_folder(step, variant));
        let named = needs_fixed_path.then(|| Self::named(cache, name)).flatten();
        let sandbox = named.map_or_else(|| Self::empty(cache), Ok)?;
        if !variant.sources.has(HEADER_NAME) {
            header_folder(sandbox.path())?;
        }
        let compiles = |step: &&Step| !matches!(step.kind, StepKind::Cmake | StepKind::Command);
        let compiling = variant.steps.iter().filter(compiles);
        let compiled: HashSet<&str> = compiling
            .flat_map(|it| &it.inputs)
            .map(|it| &**it)
            .collect();
        for (name, source) in variant.sources.iter() {
            let path = sandbox.path().join(name);
            files::create_parent(&path)?;
            if name.as_str().ends_with(".cu") || compiled.contains(name.as_str()) {
                files::link(stable_copy(cache, name.as_str(), source)?, &path)?;
            } else {
                fs::write(&path, &source.bytes).doing("write", &path)?;
                fs::set_permissions(&path, files::mode(source.executable)).doing("write", &path)?;
            }
        }
        Ok(sandbox)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A folder beside the sandbox, for one command's temporary files.
    pub fn scratch(&self) -> Result<TempDir> {
        let beside = self.path().parent().unwrap_or(self.path());
        TempDir::with_prefix_in("tmp-", beside).doing("write to", beside)
    }

    /// Whether copies of its files would make the same tree. They would lack an empty folder, a
    /// pipe, or a second name of one file, which the loader takes for the same library.
    pub(super) fn can_be_copied(&self) -> bool {
        let entries = walkdir::WalkDir::new(self.path()).into_iter();
        let mut entries = entries.filter_entry(|it| it.file_name() != "CMakeFiles");
        entries.all(|entry| {
            let Ok((about, entry)) = entry.and_then(|it| Ok((it.metadata()?, it))) else {
                return false;
            };
            about.is_symlink()
                || about.is_file() && about.nlink() == 1
                || !files::entries(entry.path()).is_empty()
        })
    }

    /// Moves the files to `destination`, in place of what an earlier run left there.
    pub fn keep(self, destination: &Path) -> Result<()> {
        // Real files in place of the links, so that they can be edited.
        for name in files::walk(self.path())? {
            let path = self.path().join(name);
            if fs::read_link(&path).is_ok_and(|target| target.is_absolute() && path.is_file()) {
                files::replace(&path, &fs::read(&path).doing("read", &path)?)?;
            }
        }
        let _lock =
            files::lock(&files::create_parent(destination)?.join(super::leftovers::KEPT_LOCK))?;
        files::remove_folder(destination)?;
        fs::rename(self.path(), destination).doing("create", destination)
    }
}

/// Writes `linkpit.h` into `folder`, and returns that.
pub(super) fn header_folder(folder: &Path) -> Result<&Path> {
    let path = folder.join(HEADER_NAME);
    if !path.exists() {
        fs::write(&path, HEADER).doing("write", &path)?;
    }
    Ok(folder)
}

fn stable_copy(cache: &Cache, name: &str, source: &Source) -> Result<PathBuf> {
    let id = files::digest_value(&(name, &*source.digest));
    let folder = cache.sources_folder().join(&id[..24]);
    let path = folder.join(files::name_of(Path::new(name)));
    if fs::read(&path).ok().as_deref() != Some(&source.bytes) {
        files::replace(&path, &source.bytes)?;
    }
    Ok(path)
}
