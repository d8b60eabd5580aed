//! Keeps what each trial came to, for `LINKPIT_JUNIT`.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use libtest_mimic::{Completion, Failed, Trial};

use crate::render::junit::{Case, CaseStatus};
use base::support::locked;

#[derive(Default)]
pub struct Log(Arc<Mutex<Vec<Case>>>);

impl Log {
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
            let status = match &ended {
                Ok(Completion::Completed) => CaseStatus::Passed,
                Ok(Completion::Ignored { reason }) => {
                    CaseStatus::Skipped(reason.clone().unwrap_or_default())
                }
                Err(failed) => CaseStatus::Failed(failed.message().unwrap_or("").to_owned()),
            };
            let (stage, id) = name.split_once("::").unwrap_or(("", &name));
            locked(&cases).push(Case {
                class: id.to_owned(),
                name: stage.to_owned(),
                seconds: started.elapsed().as_secs_f64(),
                status,
                output: String::new(),
            });
            ended
        })
    }

    pub fn take(&self) -> Vec<Case> {
        std::mem::take(&mut locked(&self.0))
    }
}
