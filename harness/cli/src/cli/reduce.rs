//! `reduce`.

use std::path::PathBuf;

use serde_json::json;

use super::export::only_scenario;
use super::output::Output;
use crate::author::reduce::{self, Bench, Reduction, Size};
use crate::cli::error::Usage;
use base::support::{Result, count, process, shell_line};
use suite::frontend::{self, BuildSettings, Exit, Places, RunSettings};
use suite::model::{Outcome, PitfallId};
use suite::pipeline::Machine;
use suite::scenario::{BASE, Scenario, Variant};
use suite::toolchain::Toolchain;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's id, a part of it that no other has, or its file
    #[arg(value_name = "ID|FILE")]
    scenario: String,
    /// The scenario to write, which always has the smallest so far
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The variant that fails
    #[arg(long, default_value = BASE, value_name = "NAME")]
    variant: String,
    /// A variant, or another scenario, that works and must go on working [default: the first fix]
    #[arg(long, value_name = "NAME|ID|FILE")]
    fix: Option<String>,
    /// The version or path of a toolkit on which it works, and must go on working
    #[arg(long, value_name = "TOOLKIT")]
    good_toolkit: Option<String>,
    /// Keep this rule of `check` firing, and run nothing
    #[arg(long, value_parser = |text: &str| PitfallId::find(text, PitfallId::rules()), value_name = "RULE")]
    finds: Option<PitfallId>,
    #[command(flatten)]
    json: Output,
    #[command(flatten)]
    building: BuildSettings,
    #[command(flatten)]
    running: RunSettings,
}

fn only_toolchain(machine: &mut Machine) -> Result<Toolchain> {
    let [only] = machine
        .toolchains()?
        .try_into()
        .map_err(|_| Usage::SeveralToolchains)?;
    Ok(only)
}

/// The variants that are expected to work, with the fixes first.
fn working(scenario: &Scenario, failing: &Variant) -> Vec<Variant> {
    let works = |it: &&Variant| {
        let mut outcomes = it.expect.iter().flat_map(|it| &it.outcomes);
        it.name != failing.name && outcomes.all(Outcome::is_good)
    };
    let mut all = Vec::from_iter(scenario.variants.iter().filter(works).cloned());
    all.sort_by_key(|it| it.fix.is_none());
    all
}

pub fn main(places: &Places, mut args: Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let suite = places.suite()?;
    let scenario = only_scenario(&suite, &args.scenario)?;
    let failing = scenario
        .variant(&args.variant)
        .ok_or_else(|| Usage::NoVariant(args.variant.clone()))?;
    let other = args
        .fix
        .iter()
        .filter(|name| scenario.variant(name).is_none());
    let other = other
        .map(|name| only_scenario(&suite, name))
        .next()
        .transpose()?;
    let fixes = match (
        &other,
        args.fix.as_ref().and_then(|name| scenario.variant(name)),
    ) {
        (Some(other), _) => other.variants.iter().take(1).cloned().collect(),
        (None, Some(variant)) => vec![variant.clone()],
        (None, None) => working(&scenario, failing),
    };
    let inputs = [&scenario]
        .into_iter()
        .chain(&other)
        .map(|it| it.path.as_path());
    let output = reduce::output_at(&args.output, &Vec::from_iter(inputs))?;
    suite::store::keep_apart([Some(&output), args.json.file()])?;

    (args.building.no_cache, args.running.sanitize) = (false, false);
    let running = Some(&args.running).filter(|_| args.finds.is_none());
    let mut machine = frontend::open_machine(places, &args.building, running)?;
    machine.require_gpu()?;
    let toolchain = only_toolchain(&mut machine)?;
    machine.options.toolkits = args.good_toolkit.iter().cloned().collect();
    let good = args
        .good_toolkit
        .as_ref()
        .map(|_| only_toolchain(&mut machine))
        .transpose()?;
    let reduction = Reduction {
        bench: Bench {
            machine: &machine,
            id: &scenario.id,
            toolchain: &toolchain,
            good_toolchain: good.as_ref(),
            finds: args.finds,
        },
        scenario: &scenario,
        output: &output,
    };
    let reduced = reduction.perform(failing.clone(), fixes, args.fix.is_some())?;
    let trimmed = machine.cache.trim(args.building.cache_size);

    let file = args.output.display().to_string();
    let mut lines = vec![
        format!("wrote {file}: {}, from {}", reduced.after, reduced.before),
        format!(
            "expect: {} ({} tried)",
            reduced.failure,
            count(reduced.candidates, "candidate")
        ),
    ];
    if !reduced.is_cured {
        lines.push(
            "note: with no --fix or --good-toolkit, read it to see that the mistake is still yours"
                .to_owned(),
        );
    }
    lines.push(format!("next: {}", shell_line(["linkpit", "run", &file])));
    let size = |it: Size| json!({ "steps": it.steps, "files": it.files, "lines": it.lines });
    let fields = json!({
        "file": file, "before": size(reduced.before), "after": size(reduced.after),
        "expect": reduced.failure, "candidates": reduced.candidates, "finished": reduced.stopped.is_none(),
    });
    args.json.show(lines, fields)?;
    reduced.stopped.map_or(trimmed, Err).map(|()| Exit::Success)
}
