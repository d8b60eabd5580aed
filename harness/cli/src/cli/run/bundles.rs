//! Runs the programs of bundles.

use std::path::Path;

use itertools::{Itertools, iproduct};

use super::Args;
use crate::cli::UsageError;
use crate::cli::progress::Progress;
use base::support::{Result, in_parallel};
use suite::model::{Measurement, Stage};
use suite::pipeline::Session;
use suite::pipeline::bundle::Bundle;
use suite::store::ScenarioFilter;
use suite::store::suite::pick;
use suite::toolchain::ToolkitName;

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
    let toolkits: Result<Vec<ToolkitName>, _> = versions.map(|word| word.parse()).collect();
    let toolkits = toolkits.map_err(UsageError::BundleToolkit)?;
    let packed = work
        .iter()
        .map(|(_, it)| &it.result.measured.environment.toolkit);
    let newest = packed.max().cloned();
    let wanted = |result: &Measurement| {
        let own = &result.environment.toolkit;
        toolkits.is_empty()
            || toolkits.iter().any(|name| match name {
                ToolkitName::Latest => Some(own) == newest.as_ref(),
                ToolkitName::Version(version) => own.is(version),
            })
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
        let ran = machine.try_packed_canary(bundle, canary);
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
