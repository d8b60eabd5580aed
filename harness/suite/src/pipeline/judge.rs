//! Makes a verdict of a measurement. It reads no file and starts no process.

use crate::model::{Measurement, Stage, Status, Stop, Verdict};
use crate::scenario::Expectation;
use crate::store::Snapshot;

#[derive(Clone, Copy, Default)]
pub struct Strictness {
    /// Whether a stale or missing snapshot, or a difference from the nearest, is a failure.
    pub snapshots: bool,
    /// Whether an unmet requirement is.
    pub skips: bool,
}

/// A stage that has no entry in `snapshots` is compared with `expect` alone.
pub fn judge(
    measured: &Measurement,
    expectation: &Expectation,
    snapshots: &[(Stage, Snapshot)],
    strictness: Strictness,
) -> Verdict {
    let (wrong, reason) = expectation.unexpected(measured).unzip();
    let shown = wrong.or_else(|| measured.last_phase()?.observed.first());
    let (status, shown, reason) = match (reason, &measured.stop) {
        (Some(reason), _) => (Status::Failed, shown, Some(reason)),
        (None, Some(Stop::Skipped(why))) => (Status::Skipped, None, Some(why.clone())),
        (None, Some(Stop::NotRun(why))) => (Status::NotRun, None, Some(why.clone())),
        (None, None) => (Status::Passed, shown, None),
    };
    let expected = |_| expectation.expected(measured.known());
    let mut verdict = Verdict {
        status,
        outcome: shown.map(|observed| observed.outcome.clone()),
        expected: measured.build.as_ref().map(expected),
        reason,
        unexpected: wrong.is_some(),
        notes: measured.notes.clone(),
    };
    for (stage, environment, observation) in measured.rows().filter(|_| wrong.is_none()) {
        for (_, snapshot) in snapshots.iter().filter(|(own, _)| *own == stage) {
            let comparison = snapshot.compare(&measured.subject(), &environment, &observation);
            match comparison.remark(stage, &environment) {
                Some(remark) if comparison.fails(strictness.snapshots) => verdict.fail(remark),
                remark => verdict.notes.extend(remark),
            }
        }
    }
    if let Some(reason) = expectation.unexpected_findings(measured) {
        verdict.fail(reason);
        verdict.unexpected = true;
    }
    if verdict.status == Status::Skipped && strictness.skips {
        verdict.fail("skips are not allowed".to_owned());
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{environment, observation};
    use crate::model::{Observed, StageResult};
    use crate::scenario::testing::scenario;

    /// Of a run that gave `outcome`, or was skipped, where the snapshot has `wrong-result`.
    fn verdict(outcome: Option<&str>, toolkit: &str, strict: bool) -> (Status, bool, usize) {
        let yaml = "title: t\nbuild: { app: { kind: archive } }\nexpect: [wrong-result, timeout]";
        let phase = |outcome: &str| StageResult {
            observed: vec![Observed::new(outcome.parse().unwrap())],
            ..StageResult::default()
        };
        let measured = Measurement {
            environment: environment(toolkit, Some("580")),
            build: Some(phase("built")),
            run: outcome.map(phase),
            stop: outcome.is_none().then(|| Stop::Skipped("no tool".into())),
            ..Measurement::default()
        };
        let mut snapshot = Snapshot::default();
        let on = environment("13.0", Some("580"));
        snapshot.set(measured.subject(), on, observation(&["wrong-result"]));
        let strictness = Strictness {
            snapshots: strict,
            skips: strict,
        };
        let expectation = Expectation::of(&scenario(yaml).variants[0]);
        let snapshots = [(Stage::Run, snapshot)];
        let verdict = judge(&measured, &expectation, &snapshots, strictness);
        (verdict.status, verdict.unexpected, verdict.notes.len())
    }

    #[test]
    fn expect_comes_first_then_the_snapshot_then_strictness() {
        use Status::*;
        assert_eq!(
            verdict(Some("wrong-result"), "13.0", true),
            (Passed, false, 0)
        );
        assert_eq!(verdict(Some("success"), "13.1", false), (Failed, true, 0));
        assert_eq!(verdict(Some("timeout"), "13.0", false), (Failed, false, 0));
        assert_eq!(verdict(Some("timeout"), "13.1", false), (Passed, false, 1));
        assert_eq!(verdict(Some("timeout"), "13.1", true), (Failed, false, 0));
        assert_eq!(verdict(None, "13.0", false), (Skipped, false, 0));
        assert_eq!(verdict(None, "13.0", true), (Failed, false, 0));
    }
}
