//! Asks git which files it tracks.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use base::support::process::Command;

/// So few that the answer is kept whole.
const PATHS_AT_ONCE: usize = 100;

/// Those of `files` that are tracked in a repository which also tracks one of `sources`. Another
/// one, such as a home folder's, is not the project's. All paths have their links followed.
pub fn tracked(sources: &BTreeSet<&Path>, files: &BTreeSet<&Path>) -> HashSet<PathBuf> {
    let pairs = sources
        .iter()
        .flat_map(|source| source.ancestors().map(move |top| (top, *source)));
    let repositories = pairs
        .filter(|(top, _)| top.join(".git").exists())
        .into_group_map();
    let mut tracked = HashSet::new();
    for (top, sources) in repositories {
        let files = Vec::from_iter(files.iter().copied().filter(|it| it.starts_with(top)));
        if !files.is_empty() && listed(top, &sources).next().is_some() {
            tracked.extend(listed(top, &files));
        }
    }
    tracked
}

/// Nothing where git is not installed, or refuses.
fn listed(top: &Path, paths: &[&Path]) -> impl Iterator<Item = PathBuf> {
    paths.chunks(PATHS_AT_ONCE).flat_map(move |paths| {
        // The user's settings say whose repositories git may open.
        let git = Command::new("git").inherit(&["HOME", "XDG_CONFIG_HOME"]);
        let git = git.in_folder(top).args(["--literal-pathspecs", "ls-files"]);
        let git = git.args(["-z", "--recurse-submodules", "--"]).args(paths);
        let names = git.run(Duration::from_secs(60)).map(|it| it.stdout);
        let names = names.unwrap_or_default();
        Vec::from_iter(names.split_terminator('\0').map(|it| top.join(it)))
    })
}
