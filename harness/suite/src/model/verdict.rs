//! What is made of a measurement.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Measurement, Outcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// A requirement is unmet.
    Skipped,
    /// It built as expected, and was not run.
    NotRun,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::NotRun => "not-run",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub status: Status,
    /// `None` where the variant was skipped or not run.
    pub outcome: Option<Outcome>,
    pub expected: Option<String>,
    /// Why it failed, was skipped or was not run.
    pub reason: Option<String>,
    /// Whether it failed against `expect`, which accepting cannot mend.
    pub unexpected: bool,
    /// What is worth knowing but is no failure.
    pub notes: Vec<String>,
}

impl Verdict {
    pub fn fail(&mut self, reason: String) {
        // Why it was not run is no part of why it failed.
        let earlier = self.reason.take().filter(|_| self.status != Status::NotRun);
        self.status = Status::Failed;
        self.reason = Some(match earlier {
            Some(earlier) => format!("{earlier}\n{reason}"),
            None => reason,
        });
    }
}

/// One entry of a result file.
#[derive(Clone, Debug, Default)]
pub struct VariantResult {
    pub measured: Measurement,
    pub verdict: Verdict,
    /// The scenario's file, where it is not one of the suite's and so its id does not lead to it.
    pub file: Option<String>,
    /// Where its files are.
    pub kept: Option<PathBuf>,
}
