//! The catalogue inside the `linkpit` command, which is unpacked into the cache when first needed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use include_dir::Dir;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use base::support::{IoContext, Result, files};

pub type Folder = &'static Dir<'static>;

/// The folder in the cache that contains a copy for each version of the catalogue.
pub const UNPACKED: &str = "catalogue";

static FOLDERS: OnceLock<[(&str, Folder); 2]> = OnceLock::new();

pub fn register(scenarios: Folder, snapshots: Folder) {
    FOLDERS.get_or_init(|| [("scenarios", scenarios), ("snapshots", snapshots)]);
}

pub fn has_scenario(id: &str) -> bool {
    let scenarios = FOLDERS.get().map(|[(_, scenarios), _]| scenarios);
    scenarios.is_some_and(|it| it.contains(format!("{id}.yaml")))
}

fn collect(name: &str, folder: Folder, found: &mut Vec<(PathBuf, &'static [u8])>) {
    let files = folder.files();
    found.extend(files.map(|file| (Path::new(name).join(file.path()), file.contents())));
    folder.dirs().for_each(|below| collect(name, below, found));
}

/// The folder that has the built-in `scenarios/` and `snapshots/`. A test executable has none.
pub fn unpack(cache: &Path) -> Result<Option<PathBuf>> {
    let Some(folders) = FOLDERS.get() else {
        return Ok(None);
    };
    let mut contents = Vec::new();
    for (name, folder) in folders {
        collect(name, folder, &mut contents);
    }
    let mut hasher = Sha256::new();
    for (path, bytes) in &contents {
        hasher.update(format!("{} {}\0", path.display(), bytes.len()));
        hasher.update(bytes);
    }
    // Named for its content, so that two versions of linkpit can share a cache.
    let name = hex::encode(&hasher.finalize()[..8]);
    let root = cache.join(UNPACKED).join(name);
    if !root.is_dir() {
        let parent = files::create_parent(&root)?;
        let partial = TempDir::with_prefix_in(".", parent).doing("write to", parent)?;
        for (path, bytes) in contents {
            files::create(&partial.path().join(path), bytes, false)?;
        }
        fs::set_permissions(partial.path(), files::mode(true)).doing("write to", parent)?;
        match fs::rename(partial.path(), &root) {
            // Another process got there first.
            Err(_) if root.is_dir() => {}
            renamed => renamed.doing("create", &root)?,
        }
    }
    Ok(Some(root))
}
