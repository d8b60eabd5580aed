//! The scenario that a reduction leaves.

use super::Reduction;
use super::candidate::Candidate;
use super::failure::KeptFailure;
use crate::author::save::save;
use base::support::Result;
use suite::model::{Axis, Outcome};
use suite::scenario::{BASE, Clause, Layout, Variant};
use suite::store::outputs::REDUCED_MARK;

const MOST_INLINE_BYTES: usize = 4 << 20;

/// `is_proved` is whether the fix has shown a right result, which it must to be called one.
pub fn write(
    reduction: &Reduction<'_>,
    candidate: &Candidate,
    failure: &KeptFailure,
    is_proved: bool,
) -> Result<()> {
    let mut variants = Vec::from_iter(candidate.variants().cloned());
    let mut comments = vec![("title", REDUCED_MARK)];
    // The program is there for `check`, and has not been run since the first cut.
    let is_unrun = failure.sought.is_some() && candidate.failing.run.is_some();
    let good = |variant: &Variant| Clause::from(Outcome::good(variant.run.is_some()));
    let mut clause = failure.clause(candidate.at.as_deref());
    if is_unrun {
        let given = candidate.failing.expect.last().cloned().unwrap_or_default();
        (clause.words, clause.outcomes) = (given.words, given.outcomes);
        let caveat = "Only `finds` was measured. The outcome is that of the whole scenario.";
        comments.push(("expect", caveat));
    }
    variants[0].expect = vec![clause];
    if let Some(toolchain) = reduction.bench.good_toolchain {
        let (mut clause, release) = (
            good(&candidate.failing),
            toolchain.toolkit.version.release(),
        );
        clause.when.pin(Axis::Toolkit, None, Some(&release));
        variants[0].expect.insert(0, clause);
    }
    if let Some(fixed) = variants.get_mut(1) {
        fixed.expect = vec![good(fixed)];
        fixed.fix = fixed.fix.take().filter(|_| is_proved && !is_unrun);
        if fixed.name == BASE {
            fixed.name = "fixed".to_owned();
        }
    }
    let scenario = reduction.scenario;
    let layout = Layout {
        title: &scenario.title,
        why: scenario.why.as_deref(),
        references: &scenario.references,
        comments: &comments,
        ..Layout::default()
    };
    save(reduction.output, &variants, &layout, MOST_INLINE_BYTES)
}
