//! `reduce`.

use std::path::PathBuf;

use itertools::{Itertools, chain};
use serde_json::json;

use super::export::{only_scenario, variant_of};
use super::{JsonFlag, UsageError};
use crate::author::reduce::{Bench, Reduction, Size};
use crate::author::save::output_at;
use base::support::{Result, Styled, count, process, shell_line};
use suite::frontend::{Exit, Settings};
use suite::model::{Outcome, PitfallId, Stage};
use suite::pipeline::Machine;
use suite::scenario::{BASE, Scenario, Variant};
use suite::store::OutputKind;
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
    json: JsonFlag,
}

pub fn only_toolchain(machine: &mut Machine) -> Result<Toolchain> {
    let only = machine.toolchains()?.into_iter().exactly_one();
    only.map_err(|_| UsageError::SeveralToolchains.into())
}

/// The variants that are expected to work, with the fixes first.
fn working(scenario: &Scenario, failing: &Variant) -> Vec<Variant> {
    let works = |it: &&Variant| {
        let mut outcomes = it.expect.iter().flat_map(|it| &it.outcomes);
        it.name != failing.name && outcomes.all(Outcome::is_good)
    };
    let working = scenario.variants.iter().filter(works).cloned();
    working.sorted_by_key(|it| it.fix.is_none()).collect()
}

pub fn main(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let suite = settings.places.suite()?;
    let scenario = only_scenario(&suite, &args.scenario)?;
    let failing = variant_of(&scenario, &args.variant)?;
    let mut other = None;
    let fixes = match args.fix.as_ref().map(|it| (it, scenario.variant(it))) {
        Some((_, Some(variant))) => vec![variant.clone()],
        Some((name, None)) => other.insert(only_scenario(&suite, name)?).variants[..1].to_vec(),
        None => working(&scenario, failing),
    };
    let inputs = chain([&scenario], &other).map(|it| it.path.as_path());
    let output = output_at(OutputKind::Reduced, &args.output, &inputs.collect_vec())?;
    suite::store::keep_apart([Some(&output), args.json.file()])?;

    let mut machine = settings.open_machine(args.finds.map_or(Stage::Run, |_| Stage::Build))?;
    machine.require_gpu()?;
    let toolchain = only_toolchain(&mut machine)?;
    let good = args.good_toolkit.as_ref().map(|toolkit| {
        machine.options.toolkits = vec![toolkit.clone()];
        only_toolchain(&mut machine)
    });
    let good = good.transpose()?;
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
    let trimmed = machine.cache.trim(settings.cache_size);

    let file = args.output.display().to_string();
    let (before, after, failure) = (reduced.before, reduced.after, &reduced.failure);
    let (tried, mut text) = (count(reduced.candidates, "candidate"), Styled::new());
    text.line(format!("wrote {file}: {after}, from {before}"));
    text.field("expect: ", format!("{failure} ({tried} tried)"));
    if !reduced.is_cured {
        text.field(
            "note: ",
            "with no --fix or --good-toolkit, read it to see that the mistake is still yours",
        );
    }
    let next = shell_line(["linkpit", "run", &file]);
    text.field("next: ", next).whole();
    let size = |it: Size| json!({ "steps": it.steps, "files": it.files, "lines": it.lines });
    let fields = json!({
        "file": file, "before": size(before), "after": size(after),
        "expect": failure, "candidates": reduced.candidates, "finished": reduced.stopped.is_none(),
    });
    args.json.show(&text, fields)?;
    reduced.stopped.map_or(trimmed, Err).map(|()| Exit::Success)
}
