//! Runs the programs of bundles.

use std::path::Path;

use itertools::{Itertools, iproduct};

use super::Args;
use crate::cli::UsageError;
use crate::cli::progress::Progress;
use base::support::{Result, Version, in_parallel};
use suite::model::{Measurement, Stage};
use suite::pipeline::Session;
use suite::pipeline::bundle::Bundle;
use suite::store::ScenarioFilter;
use suite::store::suite::pick;

pub fn run_bundles(
    session: &Session,
    paths: &[String],
    selection: &ScenarioFilter,
    args: &Args,
    progress: &Progress,
) -> Result<()> {
    let (machine, cache) = (&session.machine, &session.machine.cache);
    let sm = machine.runner.as_ref().ok().map(|runner| runner.gpu.sm);
    let open = |path: &String| Bundle::open(Path::new(path), cache, &machine.builder.inventory, sm);
    let bundles: Vec<_> = paths.iter().map(open).try_collect()?;
    let mut work = Vec::from_iter(bundles.iter().flat_map(|it| iproduct!([it], &it.cases)));

    args.find_variants(work.iter().map(|(_, case)| &*case.result.measured.variant))?;
    let ids = Vec::from_iter(work.iter().map(|(_, case)| &*case.result.measured.scenario));
    let picked = selection.targets.iter().map(|it| pick(it, &ids));
    let picked: Vec<_> = picked.flatten_ok().try_collect()?;
    let words = machine.options.toolkits.iter();
    let versions = words.filter(|word| !word.eq_ignore_ascii_case("all"));
    let toolkits: Result<Vec<Version>, _> = versions.map(|word| word.parse()).collect();
    let toolkits = toolkits.map_err(UsageError::BundleToolkit)?;
    let wanted = |result: &Measurement| {
        toolkits.is_empty() || toolkits.iter().any(|it| result.environment.toolkit.is(it))
    };
    work.retain(|(_, case)| {
        let (measured, id) = (&case.result.measured, &*case.result.measured.scenario);
        (selection.targets.is_empty() || picked.contains(&id))
            && !selection.excludes(id)
            && args.takes(&measured.variant)
            && wanted(measured)
            && machine.options.lanes.admit(&measured.environment)
    });
    if work.is_empty() {
        return Err(UsageError::NotInBundle.into());
    }
    work.retain(|(_, case)| selection.in_shard(&case.result.measured.scenario));

    let jobs = machine.options.jobs;
    let canaries = bundles.iter().flat_map(|it| iproduct!([it], &it.canaries));
    let canaries = canaries.filter(|(_, canary)| wanted(&canary.result.measured));
    in_parallel(jobs, canaries.collect(), |(bundle, canary)| {
        let on = canary.result.measured.environment.toolchain();
        let unpacked = || bundle.case(canary, cache);
        let ran = machine.canary_from(on, unpacked).passed();
        ran.unwrap_or_else(|error| session.report(None, &error));
    });
    progress.start(work.len());
    in_parallel(jobs, work, |(bundle, packed)| {
        let case = bundle.case(packed, cache).map(|it| machine.run(it));
        let name = packed.result.measured.name();
        progress.advance(session.conclude(&name, case, None, &Stage::BOTH).0.as_ref());
    });
    Ok(())
}
