//! Runs the programs of bundles.

use std::path::Path;
use suite::store::suite::pick;

use crate::cli::error::Usage;
use crate::cli::progress::Progress;
use base::support::{Result, Version, in_parallel};
use suite::model::{Measurement, Stage};
use suite::pipeline::Session;
use suite::pipeline::bundle::Bundle;
use suite::store::ScenarioFilter;

pub fn run_bundles(
    session: &Session,
    paths: &[String],
    selection: &ScenarioFilter,
    progress: &Progress,
) -> Result<()> {
    let sm = session
        .machine
        .runner
        .as_ref()
        .ok()
        .map(|runner| runner.gpu.sm);
    let (cache, inventory) = (&session.machine.cache, &session.machine.builder.inventory);
    let jobs = session.machine.options.jobs;
    let open = |path: &String| Bundle::open(Path::new(path), cache, inventory, sm);
    let bundles = paths.iter().map(open).collect::<Result<Vec<Bundle>>>()?;
    let cases = bundles
        .iter()
        .flat_map(|bundle| bundle.cases.iter().map(move |case| (bundle, case)));
    let mut work = Vec::from_iter(cases);

    let ids = Vec::from_iter(work.iter().map(|(_, case)| &*case.result.measured.scenario));
    let picked = selection.targets.iter().map(|it| pick(it, &ids));
    let picked = picked.collect::<Result<Vec<_>>>()?.concat();
    let words = session.machine.options.toolkits.iter();
    let versions = words.filter(|word| !word.eq_ignore_ascii_case("all"));
    let toolkits: Result<Vec<Version>, _> = versions.map(|word| word.parse()).collect();
    let toolkits = toolkits.map_err(Usage::BundleToolkit)?;
    let wanted = |result: &Measurement| {
        toolkits.is_empty()
            || toolkits
                .iter()
                .any(|version| result.environment.toolkit.is(version))
    };
    work.retain(|(_, case)| {
        let id = case.result.measured.scenario.as_str();
        (selection.targets.is_empty() || picked.contains(&id))
            && !selection.excludes(id)
            && wanted(&case.result.measured)
            && session
                .machine
                .options
                .lanes
                .admit(&case.result.measured.environment)
    });
    if work.is_empty() {
        return Err(Usage::NotInBundle.into());
    }
    work.retain(|(_, case)| selection.in_shard(&case.result.measured.scenario));

    let canaries = bundles
        .iter()
        .flat_map(|bundle| bundle.canaries.iter().map(move |canary| (bundle, canary)));
    let canaries = canaries.filter(|(_, canary)| wanted(&canary.result.measured));
    in_parallel(jobs, canaries.collect(), |(bundle, canary)| {
        let on = canary.result.measured.environment.toolchain();
        let unpacked = || bundle.case(canary, cache);
        let ran = session.machine.canary_from(on, unpacked).passed();
        ran.unwrap_or_else(|error| session.report(None, &error));
    });
    progress.start(work.len());
    in_parallel(jobs, work, |(bundle, packed)| {
        let case = bundle.case(packed, cache).map(|it| session.machine.run(it));
        let name = packed.result.measured.name();
        progress.advance(session.conclude(&name, case, None, &Stage::BOTH).0.as_ref());
    });
    Ok(())
}
