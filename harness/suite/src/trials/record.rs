//! Puts a trial's results through insta, so that `cargo insta review` and `INSTA_UPDATE` work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::model::{Stage, Status, VariantResult};
use crate::store::SnapshotStore;
use base::support::Error;

/// Call before any thread is started.
pub fn prepare(root: &Path) {
    // Otherwise insta runs `cargo metadata` in the folder where the test was compiled.
    // SAFETY: there is no other thread yet to read the environment.
    unsafe { std::env::set_var("INSTA_WORKSPACE_ROOT", root) };
}

/// Asserts that the file, with these results' rows in it, is the file on disk. Returns whether
/// insta took other rows than it had, as it does when told to update.
///
/// A result that breaks its `expect` never gets here. An unrecorded environment is no failure, so
/// its row is left out unless an update was asked for.
pub fn assert_snapshot(
    store: &SnapshotStore,
    stage: Stage,
    id: &str,
    results: &[VariantResult],
) -> Result<bool, String> {
    let mode = std::env::var("INSTA_UPDATE").unwrap_or_default();
    // Whether the user has asked for snapshots to be written or offered for review.
    let updating = !["", "no", "auto"].contains(&mode.as_str());
    let text = |error: Error| error.to_string();
    let _lock = updating.then(|| store.lock()).transpose().map_err(text)?;
    let recorded = store.load(stage, id).map_err(text)?;
    let mut snapshot = recorded.clone();
    for result in results {
        let (measured, verdict) = (&result.measured, &result.verdict);
        let is_wanted = !verdict.unexpected && (verdict.status == Status::Failed || updating);
        for (_, on, observation) in measured.rows().filter(|it| is_wanted && it.0 == stage) {
            snapshot.set(measured.subject(), on, observation);
        }
    }
    if snapshot.0.is_empty() {
        return Ok(false);
    }
    // insta writes in place, where a kill or a reader could find half a file.
    if ["always", "1", "force"].contains(&mode.as_str()) && snapshot != recorded {
        store.save(stage, id, &snapshot).map_err(text)?;
    }
    let path = store.path(stage, id);
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap_or(&path));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let name = id.rsplit('/').next().unwrap_or(id);
    let asserted = catch_unwind(AssertUnwindSafe(|| {
        settings.bind(|| insta::assert_snapshot!(name, snapshot.to_string()))
    }));
    match asserted {
        Ok(()) => Ok(snapshot != recorded),
        // The rows agree, and only the layout is not linkpit's: a byte order mark, say.
        Err(_) if snapshot == recorded => Ok(false),
        Err(_) => Err(format!("{} does not have these results", path.display())),
    }
}
