//! What a run shows of a toolkit that has no snapshots, against the nearest that has them.

use std::rc::Rc;

use super::side::{RowSource, RowsById, Side};
use super::{Diff, compare};
use base::support::{Result, Version, grouped};
use suite::model::{Axis, Status, VariantResult};
use suite::store::{ScenarioRows, Suite};

/// The snapshots of the same scenarios, unless one of them has the toolkit.
fn snapshots_without(suite: &Suite, toolkit: &Version, new: &RowsById) -> Result<Option<RowsById>> {
    let mut recorded = RowsById::new();
    for id in new.keys() {
        let rows = ScenarioRows::load(&suite.snapshots, id)?;
        if rows.environments().any(|on| on.toolkit == *toolkit) {
            return Ok(None);
        }
        recorded.insert(id.clone(), rows);
    }
    Ok(Some(recorded))
}

/// One for each such toolkit among the results. It has only the changes.
pub fn of_unrecorded(suite: &Suite, results: &[VariantResult]) -> Result<Vec<Diff>> {
    let measured = results.iter().filter(|it| it.measured.build.is_some());
    let mut diffs = Vec::new();
    for (toolkit, own) in grouped(measured.map(|it| (&it.measured.environment.toolkit, it))) {
        let mut new = RowsById::new();
        for it in own.iter().map(|it| &it.measured) {
            new.entry(it.scenario.clone()).or_default().add(it);
        }
        let Some(recorded) = snapshots_without(suite, toolkit, &new)? else {
            continue;
        };
        let sides = [
            Side::of_rows(RowSource::Snapshots, Rc::new(recorded)),
            Side::of_rows(RowSource::Results(Default::default()), Rc::new(new)),
        ];
        let whole = compare(suite, &sides, &[])?;
        let usual = whole.toolkits_before.iter().max_by_key(|it| it.1);
        let others = if whole.toolkits_before.len() > 1 {
            ", or the nearest that has the variant"
        } else {
            ""
        };
        let is_unrun = own.iter().any(|it| it.verdict.status == Status::NotRun);
        let unrun = if is_unrun {
            " (some were only built)"
        } else {
            ""
        };
        diffs.extend(usual.map(|(usual, _)| Diff {
            before: format!("toolkit {usual}{others}"),
            after: format!("toolkit {toolkit}, which has no snapshots{unrun}"),
            compared: whole.compared,
            changes: whole.changes,
            differing: whole.differing,
            asked: vec![Axis::Toolkit],
            ..Diff::default()
        }));
    }
    Ok(diffs)
}
