//! The folder of past runs.

use std::path::{Path, PathBuf};

use super::ResultFile;
use base::support::{Result, files};

/// Apart from the suite's own runs, so that none of these is taken for "the last run".
const ACCEPTED: &str = "accepted";

/// A name that sorts by time.
fn time_name(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H-%M-%S%.6fZ").to_string()
}

pub(super) fn path_of(runs: &Path, run: &ResultFile) -> PathBuf {
    let (time, process) = (time_name(run.started), std::process::id());
    runs.join(format!("{time}-{process}.json"))
}

pub fn add(runs: &Path, run: &ResultFile) -> Result<PathBuf> {
    let path = path_of(runs, run);
    run.save(&path).map(|()| path)
}

/// Keeps a copy of an accepted run, unless it is already among the saved ones, `own`. Returns
/// whether it had not been accepted before.
pub fn add_accepted(runs: &Path, own: &[PathBuf], run: &ResultFile) -> Result<bool> {
    let (time, identity) = (time_name(run.started), run.identity());
    let path = runs
        .join(ACCEPTED)
        .join(format!("{time}-{}.json", &identity[..12]));
    let is_own = |own: &PathBuf| {
        files::name_of(own).starts_with(&time)
            && ResultFile::read(own).is_ok_and(|own| own.identity() == identity)
    };
    // A run with a wrong date is always copied: that is how it is known the next time.
    if path.exists() || !run.is_future() && own.iter().any(is_own) {
        return Ok(false);
    }
    run.save(&path).map(|()| true)
}

/// The suite's own runs, from the oldest up. One that is dated in the future counts as the oldest.
pub fn own(runs: &Path) -> Vec<PathBuf> {
    super::journal::recover(runs);
    let now = time_name(super::latest_possible());
    let mut paths = in_folder(runs);
    paths.sort_by_cached_key(|path| files::name_of(path) < now.as_str());
    paths
}

/// The suite's own runs, then those accepted from elsewhere.
pub fn all(runs: &Path) -> Vec<PathBuf> {
    [own(runs), in_folder(&runs.join(ACCEPTED))].concat()
}

/// The files of the newest run in `runs`: several if nextest, CTest or pytest made it.
pub fn last(runs: &Path) -> Result<Vec<ResultFile>> {
    let mut last: Vec<ResultFile> = Vec::new();
    for path in own(runs).iter().rev() {
        let file = ResultFile::read(path)?;
        if last.first().is_some_and(|it| it.batch != file.batch) {
            break;
        }
        let alone = file.batch.is_none();
        last.push(file);
        if alone {
            break;
        }
    }
    Ok(last)
}

/// The result files in a folder, in order of name.
pub fn in_folder(runs: &Path) -> Vec<PathBuf> {
    let mut paths = files::entries(runs);
    paths.retain(|path| files::name_of(path).ends_with(".json"));
    paths
}
