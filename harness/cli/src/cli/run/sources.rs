//! Takes scenarios from their sources through every stage, on each toolchain.

use std::sync::Mutex;

use itertools::iproduct;

use super::Args;
use crate::cli::progress::Progress;
use base::support::{Result, in_parallel, locked};
use suite::model::Stage;
use suite::pipeline::build::is_slow;
use suite::pipeline::bundle::Packer;
use suite::pipeline::{Session, Stages};
use suite::scenario::Scenario;

/// Runs only what the session has a GPU for.
pub fn build_and_run(
    session: &mut Session,
    scenarios: &[Scenario],
    args: &Args,
    progress: &Progress,
) -> Result<()> {
    let toolchains = session.toolchains_for(scenarios)?;
    let session = &*session;
    let jobs = session.machine.options.jobs;

    let try_canaries = |packer: Option<&Mutex<Packer>>| {
        in_parallel(jobs, toolchains.iter().collect(), |toolchain| {
            let canary = session.machine.canary(toolchain);
            let packed = packer.map_or(Ok(()), |to| locked(to).add_canary(&canary));
            let checked = packed.and_then(|()| canary.passed());
            checked.unwrap_or_else(|error| session.report(None, &error));
        });
    };
    // A bundle starts with its canaries. Otherwise each is built beside the first variants.
    if let Some(packer) = &session.packer {
        try_canaries(Some(packer));
    }

    let variants = scenarios
        .iter()
        .flat_map(|it| it.each_variant().enumerate());
    let variants = variants.filter(|(_, (_, it))| args.takes(&it.name));
    let mut work = Vec::from_iter(iproduct!(&toolchains, Vec::from_iter(variants)));
    // A scenario's variants share steps, and would wait for each other if they were started
    // together. Long builds go first, so that none is left running alone at the end.
    work.sort_by_cached_key(|&(on, (rank, (_, it)))| (&on.toolkit.version, !is_slow(it), rank));
    progress.start(work.len());
    let (last, compared) = (Stage::Run, &Stage::BOTH);
    in_parallel(jobs, work, |(toolchain, (_, (scenario, variant)))| {
        let (result, _) = session.test(scenario, variant, toolchain, Stages { last, compared });
        progress.advance(result.as_ref());
    });
    try_canaries(None);
    Ok(())
}
