//! Identifies an experiment, so that an edit to it is never mistaken for a toolchain's change.

use std::collections::BTreeMap;

use super::{RunSpec, Sources, Step};
use base::support::files;

/// Raised when the harness changes what it builds from the same scenario, `linkpit.h` included.
const RECIPE: u32 = 1;

/// Covers neither prose nor `expect`, nor the order in which steps are written.
pub fn of(sources: &Sources, steps: &[Step], run: Option<&RunSpec>) -> String {
    let sources = BTreeMap::from_iter(sources.iter().map(|(name, it)| (name, &*it.digest)));
    let steps: BTreeMap<_, _> = steps.iter().map(|step| (&step.name, step)).collect();
    let mut digest = files::digest_value(&(RECIPE, sources, steps, run));
    digest.truncate(8);
    digest
}
