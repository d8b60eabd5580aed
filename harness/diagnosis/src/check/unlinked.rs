//! What shows that the build in a folder did not come to its end.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::observed::is_installed;
use super::{File, Inputs};
use crate::Finding;
use crate::follow::unfinished;
use base::support::{files, on_all_cores};
use binary::{Reach, symbol_tables};

#[derive(Default)]
pub struct Unlinked {
    /// The links that the build files describe, and that were not made.
    pub outputs: Vec<PathBuf>,
    /// Why not, where the files tell.
    pub findings: Vec<Finding>,
    /// In folders with no such files, the objects that are in no program, library or archive.
    pub objects: Vec<Arc<File>>,
}

fn own_names(file: &File) -> impl Iterator<Item = &str> {
    let strong = file.image.exports().filter(|it| !it.weak && !it.unique);
    strong
        .map(|it| it.name.as_str())
        .filter(|it| !it.starts_with("__gnu_lto"))
}

impl Unlinked {
    pub fn find(folders: &[PathBuf], inputs: &Inputs) -> Self {
        let mut found = Self::default();
        for folder in folders.iter().filter(|it| it.is_dir()) {
            let build = unfinished(folder);
            found.outputs.extend(build.outputs);
            found.findings.extend(build.findings);
            let loose = inputs
                .objects
                .iter()
                .filter(|it| !build.is_described && it.member.is_none());
            let is_own = |it: &&Arc<File>| {
                it.path.starts_with(folder)
                    && !is_installed(&it.path)
                    && own_names(it).next().is_some()
            };
            found.objects.extend(loose.filter(is_own).cloned());
        }
        if found.objects.is_empty() {
            return found;
        }
        let tables = on_all_cores(&inputs.loadable.files, |it| {
            symbol_tables(&it.path, &|_| true).unwrap_or_default()
        });
        let linked = tables
            .iter()
            .flatten()
            .flat_map(|it| &it.symbols)
            .filter(|it| it.reach != Reach::Undefined);
        let archived = inputs
            .objects
            .iter()
            .filter(|it| it.member.is_some())
            .flat_map(|it| own_names(it));
        let names = HashSet::<_>::from_iter(linked.map(|it| it.name.as_str()).chain(archived));
        // A stripped file does not say what went into it.
        let made = |file: &File| files::modified(&file.path);
        let stripped = inputs
            .loadable
            .files
            .iter()
            .filter(|it| !it.image.has_local_symbols && !it.is_nvidias);
        let newest = stripped.filter_map(|it| made(it)).max();
        found
            .objects
            .retain(|it| made(it) > newest && !own_names(it).any(|name| names.contains(name)));
        found
    }
}
