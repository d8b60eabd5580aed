//! Keeps what each trial came to, for `LINKPIT_JUNIT`.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use libtest_mimic::{Completion, Failed, Trial};
use quick_junit::{TestCase, TestCaseStatus};

use crate::render::junit;
use base::support::locked;

#[derive(Default)]
pub struct TrialLog(Arc<Mutex<Vec<TestCase>>>);

impl TrialLog {
    /// A trial named `<stage>::<id>`, which is logged when it has run.
    pub fn trial(
        &self,
        name: String,
        work: impl FnOnce() -> Result<Completion, Failed> + Send + 'static,
    ) -> Trial {
        let cases = self.0.clone();
        Trial::ignorable_test(name.clone(), move || {
            let started = Instant::now();
            let ended = work();
            let (status, why) = match &ended {
                Ok(Completion::Completed) => (TestCaseStatus::success(), None),
                Ok(Completion::Ignored { reason }) => {
                    (TestCaseStatus::skipped(), reason.as_deref())
                }
                Err(failed) => (junit::failed(), failed.message()),
            };
            let (stage, id) = name.split_once("::").unwrap_or(("", &name));
            let mut case = junit::case(id, stage, status, why.unwrap_or(""));
            case.set_time(started.elapsed());
            locked(&cases).push(case);
            ended
        })
    }

    pub fn take(&self) -> Vec<TestCase> {
        std::mem::take(&mut locked(&self.0))
    }
}
