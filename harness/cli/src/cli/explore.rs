//! `explore`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use suite::store::suite::yaml_stem;

use super::progress::Progress;
use super::{conclude, say};
use crate::author::explore::{self, Seeds, Survey};
use crate::cli::error::Usage;
use base::support::{Error, Result, count, files, in_parallel, join, locked, process, tell};
use suite::frontend::output_of;
use suite::frontend::{self, BuildSettings, Exit, Places, RunSettings};
use suite::model::{Stage, VariantResult};
use suite::pipeline::bundle::{Bundle, Packer};
use suite::pipeline::{BuiltVariant, Machine, Strictness, judge};
use suite::store::{OutputFile, OutputKind, keep_apart};
use suite::store::{ResultFile, ScenarioFilter, Shard};

#[derive(clap::Args)]
pub struct Args {
    /// Bundles of seeds to run, and result files of earlier explorations to report on
    #[arg(value_name = "BUNDLE|RESULTS", required_unless_present = "seeds")]
    inputs: Vec<PathBuf>,
    /// The seeds to build and run: from A, and up to but not including B
    #[arg(long, value_name = "A..B")]
    seeds: Option<Seeds>,
    /// Take only the Ith of N stable parts
    #[arg(long, env = "LINKPIT_SHARD", value_name = "I/N")]
    shard: Option<Shard>,
    /// Run nothing, and pack the programs into FILE, for `explore FILE` on another machine
    #[arg(long, value_name = "FILE", conflicts_with = "inputs", value_parser = output_of(OutputKind::Bundle))]
    bundle: Option<OutputFile>,
    /// Write the seeds that are reported as scenarios into a folder, or the only seed into a .yaml file
    #[arg(long, value_name = "FOLDER|FILE")]
    save: Option<PathBuf>,
    /// Write the results as JSON, to standard output if FILE is `-` or left out
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", value_parser = output_of(OutputKind::Results))]
    json: Option<OutputFile>,
    /// Count the findings of `check`'s preview rules too
    #[arg(long)]
    preview: bool,
    #[command(flatten)]
    building: BuildSettings,
    #[command(flatten)]
    running: RunSettings,
}

struct Exploration<'a> {
    args: &'a Args,
    machine: &'a Machine,
    progress: Progress,
    gathered: Mutex<(ResultFile, Vec<Error>)>,
}

impl Exploration<'_> {
    fn in_shard(&self, id: &str) -> bool {
        let selection = ScenarioFilter {
            shard: self.args.shard,
            ..ScenarioFilter::default()
        };
        selection.in_shard(id)
    }

    fn report(&self, error: Error) {
        let (file, errors) = &mut *locked(&self.gathered);
        if !file.errors.contains(&error.to_string()) {
            file.errors.push(error.to_string());
            errors.push(error);
        }
    }

    fn add(&self, case: Result<BuiltVariant>) {
        self.progress.advance(None);
        let Ok(BuiltVariant {
            mut measured,
            expectation,
            sandbox,
            trouble,
            ..
        }) = case.map_err(|it| self.report(it))
        else {
            return;
        };
        trouble.into_iter().for_each(|it| self.report(it));
        // What `check` says is to be scored, and is no part of the verdict.
        measured.checks.clear();
        let name = format!("{}@{}", measured.scenario, measured.environment.lane());
        let kept = sandbox
            .filter(|_| self.args.building.keep)
            .and_then(|sandbox| {
                let folder = self.machine.cache.kept_folder().join(name);
                sandbox
                    .keep(&folder)
                    .map_err(|it| self.report(it))
                    .ok()
                    .map(|()| folder)
            });
        let verdict = judge(&measured, &expectation, &[], Strictness::default());
        locked(&self.gathered).0.results.push(VariantResult {
            measured,
            verdict,
            file: None,
            kept,
        });
    }

    fn measure(&self, seeds: &Seeds, toolchains: &[suite::toolchain::Toolchain]) -> Result<()> {
        let packer = self
            .args
            .bundle
            .as_ref()
            .map(|it| Packer::create(it, false))
            .transpose()?;
        let (packer, machine) = (Mutex::new(packer), self.machine);
        for toolchain in toolchains {
            let canary = machine.canary(toolchain);
            canary.passed()?;
            locked(&packer)
                .iter_mut()
                .zip(&canary.built)
                .try_for_each(|(it, case)| it.add_canary(case))?;
        }
        let mut seeds = seeds.in_working_order();
        seeds.retain(|seed| self.in_shard(&explore::id_of(*seed)));
        let work = Vec::from_iter(
            seeds
                .iter()
                .flat_map(|seed| toolchains.iter().map(move |it| (*seed, it))),
        );
        self.progress.start(work.len());
        in_parallel(machine.options.jobs, work, |(seed, toolchain)| {
            self.add(explore::variant(seed).and_then(|variant| {
                let case =
                    machine.measure(&explore::id_of(seed), &variant, toolchain, Stage::Run)?;
                locked(&packer)
                    .iter_mut()
                    .try_for_each(|it| it.add(&case, &variant))?;
                Ok(case)
            }));
        });
        process::check_interrupt()?;
        // A bundle that lacks a seed would pass for a whole one.
        let whole = locked(&packer)
            .take()
            .filter(|_| locked(&self.gathered).1.is_empty());
        whole.map_or(Ok(()), Packer::finish)
    }

    fn take_in(&self, path: &Path) -> Result<()> {
        let (machine, cache) = (self.machine, &self.machine.cache);
        if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"))
        {
            let earlier = ResultFile::read(path)?;
            earlier
                .errors
                .iter()
                .for_each(|it| tell(&format!("note: {} is unfinished: {it}", path.display())));
            locked(&self.gathered).0.results.extend(earlier.results);
            return Ok(());
        }
        let sm = machine.runner.as_ref().ok().map(|runner| runner.gpu.sm);
        let bundle = Bundle::open(path, cache, &machine.builder.inventory, sm)?;
        for canary in &bundle.canaries {
            let on = canary.result.measured.environment.toolchain();
            machine
                .canary_from(on, || bundle.case(canary, cache))
                .passed()?;
        }
        let work = Vec::from_iter(
            bundle
                .cases
                .iter()
                .filter(|it| self.in_shard(&it.result.measured.scenario)),
        );
        self.progress.start(work.len());
        in_parallel(machine.options.jobs, work, |packed| {
            self.add(bundle.case(packed, cache).map(|it| machine.run(it)))
        });
        process::check_interrupt()
    }
}

/// Whether `--save` names one scenario, and not a folder.
fn names_a_file(place: &Path) -> bool {
    yaml_stem(files::name_of(place)).is_some()
}

/// Returns the files that were written.
fn save(place: &Path, file: &ResultFile, survey: &Survey) -> Result<Vec<PathBuf>> {
    let all = BTreeSet::from_iter(
        file.measurements()
            .filter_map(|it| explore::seed_of(&it.scenario)),
    );
    let groups = survey.sections().into_iter().flat_map(|(_, groups)| groups);
    let mut seeds = BTreeSet::from_iter(groups.filter_map(|it| it.seeds.first().copied()));
    let is_file = names_a_file(place);
    if is_file && all.len() != 1 {
        return Err(Usage::SeveralSeeds.into());
    } else if all.len() == 1 {
        seeds = all;
    }
    let save = |seed: u64| {
        let path = if is_file {
            place.to_owned()
        } else {
            place.join(format!("{seed}.yaml"))
        };
        let output = OutputKind::Scenario.at(&path)?;
        let own = Vec::from_iter(
            file.measurements()
                .filter(|it| it.scenario == explore::id_of(seed)),
        );
        explore::save_seed(&output, seed, &own).map(|()| path)
    };
    seeds.into_iter().map(save).collect()
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    keep_apart([args.json.as_ref(), args.bundle.as_ref()])?;
    args.json.iter().try_for_each(|it| it.spare(&args.inputs))?;
    let has_several = |seeds: &Seeds| args.shard.is_none() && seeds.in_working_order().len() > 1;
    if args.save.as_deref().is_some_and(names_a_file)
        && args.seeds.as_ref().is_some_and(has_several)
    {
        return Err(Usage::SeveralSeeds.into());
    }
    let running = Some(&args.running).filter(|_| args.bundle.is_none());
    let mut machine = frontend::open_machine(places, &args.building, running)?;
    machine.require_gpu()?;
    machine.cache.stores_links = false;
    let toolchains = args
        .seeds
        .as_ref()
        .map(|_| machine.toolchains())
        .transpose()?;
    let mut file = ResultFile::start();
    file.shard = args.shard.map(|it| it.to_string());
    if let Ok(runner) = &machine.runner {
        (file.gpu, file.fast_start) = (Some(runner.gpu.name.clone()), runner.options.fast_start);
    }
    let takes_stdout = args.json.iter().any(OutputFile::is_stdout);
    let exploration = Exploration {
        args,
        machine: &machine,
        progress: Progress::new(takes_stdout),
        gathered: Mutex::new((file, Vec::new())),
    };
    let measured = args
        .seeds
        .iter()
        .zip(&toolchains)
        .try_for_each(|(seeds, it)| exploration.measure(seeds, it));
    let done = measured.and_then(|()| {
        args.inputs
            .iter()
            .try_for_each(|it| exploration.take_in(it))
    });
    let done = done.and(machine.cache.trim(args.building.cache_size));
    done.unwrap_or_else(|error| exploration.report(error));
    exploration.progress.clear();

    let (mut file, mut errors) = std::mem::replace(
        &mut *locked(&exploration.gathered),
        (ResultFile::start(), Vec::new()),
    );
    file.finish();
    let write = |json: &OutputFile| json.if_finished(errors.is_empty())?.write_json(&file);
    let written = args.json.as_ref().map(write);
    errors.extend(written.and_then(Result::err));
    for result in file.results.iter_mut().filter(|_| !args.preview) {
        result
            .measured
            .findings
            .retain(|it| it.rule.preview.is_none());
    }
    let survey = Survey::of(file.measurements());
    let mut lines = crate::render::explore::lines(&survey);
    let absent = machine
        .runner
        .as_ref()
        .err()
        .filter(|_| args.seeds.is_some());
    lines.push(format!(
        "{} in {:.1} s{}",
        count(file.results.len(), "result"),
        file.seconds,
        join(absent.map(|it| format!("; {it}")), "")
    ));
    match args
        .save
        .iter()
        .map(|place| save(place, &file, &survey))
        .next()
    {
        Some(Ok(paths)) if paths.is_empty() => {
            lines.push("nothing was reported, so nothing was saved".to_owned())
        }
        Some(Ok(paths)) => lines.extend(paths.iter().map(|it| format!("wrote {}", it.display()))),
        saved => errors.extend(saved.and_then(Result::err)),
    }
    lines
        .iter()
        .for_each(|line| if takes_stdout { tell(line) } else { say(line) });
    Ok(conclude(Exit::Success, &errors))
}
