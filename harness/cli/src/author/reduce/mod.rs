//! Shrinks a scenario while it fails in the same way.

mod bench;
mod candidate;
mod cuts;
mod declaration;
mod direct;
mod failure;
mod flatten;
pub(super) mod graph;
mod large;
mod loops;
mod macros;
mod nodes;
mod outline;
mod output;
mod passes;
mod probe;
mod progress;
mod rewrites;
mod screen;
mod search;
mod splice;
mod structure;
mod sweep;
mod tidy;

pub use bench::Bench;
pub use candidate::Size;

use base::support::{Error, Result, notice};
use progress::Progress;
use suite::scenario::{Scenario, Variant};
use suite::store::OutputFile;

#[derive(Debug, thiserror::Error)]
pub enum ReduceError {
    #[error(
        "`{0}` does not fail, so there is nothing to reduce; for a wrong result, put a line of the right one in `run.stdout`"
    )]
    DoesNotFail(String),
    #[error("`check` does not find {0} in this scenario")]
    NotFound(String),
    #[error("`{0}` cannot be measured here: it {1}")]
    Skipped(String, String),
    #[error("it builds, and cannot be run here ({0}); with --finds RULE, `reduce` needs no GPU")]
    NotRun(String),
    #[error("{0} does not cure the failure: it gives {1}")]
    NoCure(String, String),
    #[error(
        "almost any cut gives a wrong result, so reducing one needs something that works: a variant with `fix`, --fix or --good-toolkit"
    )]
    NeedsCure,
}

impl From<ReduceError> for Error {
    fn from(error: ReduceError) -> Self {
        Self::input(error)
    }
}

pub struct Reduction<'a> {
    pub bench: Bench<'a>,
    pub scenario: &'a Scenario,
    pub output: &'a OutputFile,
}

pub struct Reduced {
    pub before: Size,
    pub after: Size,
    pub candidates: usize,
    /// The clause that the output expects.
    pub failure: String,
    pub is_cured: bool,
    /// What ended it early. The output has the best until then.
    pub stopped: Option<Error>,
}

impl Reduction<'_> {
    /// The first of `fixes` that works is reduced alongside. It is an error if that is none, and
    /// one was `named`.
    pub fn perform(&self, failing: Variant, fixes: Vec<Variant>, named: bool) -> Result<Reduced> {
        let (best, terms) = self.bench.start(failing, fixes, named)?;
        let before = best.size();
        let clause = terms.failure.describe(best.at.as_deref());
        let name = best.fixed.as_ref().map(|it| &it.name);
        let cure = name.map_or(String::new(), |it| format!(", cured by `{it}`"));
        notice(&format!("reducing {before}: {clause}{cure}"));
        output::write(self, &best, &terms.failure, true)?;

        let mut progress = Progress::new(self, &terms, best);
        let stopped = large::shrink(&mut progress)
            .and_then(|()| progress.finish())
            .err();
        let best = &progress.written;
        Ok(Reduced {
            after: best.size(),
            candidates: progress.tried(),
            failure: terms.failure.describe(best.at.as_deref()),
            is_cured: best.fixed.is_some() || self.bench.good_toolchain.is_some(),
            before,
            stopped,
        })
    }
}
