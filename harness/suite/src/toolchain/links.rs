//! Folders of links, which show a tool the layout that it expects and nothing else.

use std::path::{Path, PathBuf};

use base::support::{Result, files};

/// A folder in `place` that has these names, each a link to its path.
pub fn folder_of(place: &Path, links: &[(&str, PathBuf)]) -> Result<PathBuf> {
    let folder = place.join(&files::digest_value(&links)[..16]);
    files::create_folder(&folder)?;
    for (name, target) in links {
        match files::link(target, &folder.join(name)) {
            Err(_) if folder.join(name).is_symlink() => {}
            made => made?,
        }
    }
    Ok(folder)
}
