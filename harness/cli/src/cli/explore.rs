//! `explore`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use itertools::{Itertools, iproduct};

use super::progress::Progress;
use super::{UsageError, conclude};
use crate::author::explore::{self, Seeds, Survey};
use crate::author::fix;
use base::support::{Error, Result, Styled, count, files, in_parallel, locked, process, tell};
use suite::frontend::{Exit, Settings, output_of};
use suite::model::{Stage, VariantResult};
use suite::pipeline::bundle::{Bundle, Packer};
use suite::pipeline::{BuiltVariant, Machine, Strictness, judge};
use suite::store::suite::yaml_stem;
use suite::store::{OutputFile, OutputKind, ResultFile, ScenarioFilter, Shard, keep_apart};
use suite::toolchain::Toolchain;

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
}

struct Exploration<'a> {
    machine: &'a Machine,
    selection: ScenarioFilter,
    /// Whether to keep each seed's files.
    keeps: bool,
    progress: Progress,
    file: Mutex<ResultFile>,
    errors: Mutex<Vec<Error>>,
}

impl Exploration<'_> {
    fn report(&self, error: Error) {
        let mut file = locked(&self.file);
        if !file.errors.contains(&error.to_string()) {
            file.errors.push(error.to_string());
            locked(&self.errors).push(error);
        }
    }

    fn add(&self, case: BuiltVariant) {
        case.trouble.into_iter().for_each(|it| self.report(it));
        let mut measured = case.measured;
        // What `check` says is to be scored, and is no part of the verdict.
        measured.checks.clear();
        let name = format!("{}@{}", measured.scenario, measured.environment.lane());
        let kept = case
            .sandbox
            .filter(|_| self.keeps && measured.variant != explore::ADVISED)
            .and_then(|sandbox| {
                let folder = self.machine.cache.kept_folder().join(name);
                let kept = sandbox.keep(&folder).map(|()| folder);
                kept.map_err(|it| self.report(it)).ok()
            });
        let verdict = judge(&measured, &case.expectation, &[], Strictness::default());
        locked(&self.file).results.push(VariantResult {
            measured,
            verdict,
            file: None,
            kept,
        });
    }

    fn add_each<T: Send>(
        &self,
        work: Vec<T>,
        case: impl Fn(T) -> Result<BuiltVariant> + Sync,
    ) -> Result<()> {
        self.progress.start(work.len());
        in_parallel(self.machine.options.jobs, work, |item| {
            case(item).map_or_else(|it| self.report(it), |it| self.add(it));
            self.progress.advance(None);
        });
        process::check_interrupt()
    }

    fn measure(
        &self,
        seeds: &Seeds,
        toolchains: &[Toolchain],
        bundle: Option<&OutputFile>,
    ) -> Result<()> {
        let mut packer = bundle.map(|it| Packer::create(it, false)).transpose()?;
        for canary in toolchains.iter().map(|it| self.machine.canary(it)) {
            canary.passed()?;
            packer.iter_mut().try_for_each(|it| it.add_canary(&canary))?;
        }
        let (packer, mut seeds) = (Mutex::new(packer), seeds.in_working_order());
        seeds.retain(|seed| self.selection.in_shard(&explore::id_of(*seed)));
        self.add_each(iproduct!(seeds, toolchains).collect(), |(seed, on)| {
            let (id, variant) = (explore::id_of(seed), explore::variant(seed)?);
            let case = self.machine.measure(&id, &variant, on, Stage::Run)?;
            let packed = locked(&packer).as_mut().map(|it| it.add(&case, &variant));
            if let Some(mut advised) = fix::advised(&variant, &case).filter(|_| bundle.is_none()) {
                advised.name = explore::ADVISED.to_owned();
                self.add(self.machine.measure(&id, &advised, on, Stage::Run)?);
            }
            packed.transpose().map(|_| case)
        })?;
        // A bundle that lacks a seed would pass for a whole one.
        let is_whole = locked(&self.errors).is_empty();
        let packer = locked(&packer).take().filter(|_| is_whole);
        packer.map_or(Ok(()), Packer::finish)
    }

    fn take_in(&self, path: &Path) -> Result<()> {
        let (machine, cache) = (self.machine, &self.machine.cache);
        let extension = path.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("json") {
            let earlier = ResultFile::read(path)?;
            let note = |error| format!("{} is unfinished: {error}", path.display());
            tell(Styled::new().notes(earlier.errors.iter().map(note)));
            let mut file = locked(&self.file);
            file.results.extend(earlier.results);
            file.toolkits.extend(earlier.toolkits);
            return Ok(());
        }
        let sm = machine.runner.as_ref().ok().map(|runner| runner.gpu.sm);
        let bundle = Bundle::open(path, cache, &machine.builder.inventory, sm)?;
        for canary in &bundle.canaries {
            machine.try_packed_canary(&bundle, canary)?;
        }
        let mut work = bundle.cases.iter().collect_vec();
        work.retain(|it| self.selection.in_shard(&it.result.measured.scenario));
        self.add_each(work, |it| Ok(machine.run(bundle.case(it, cache)?)))
    }
}

/// Whether `--save` names one scenario, and not a folder.
fn names_a_file(place: &Path) -> bool {
    yaml_stem(files::name_of(place)).is_some()
}

/// Returns a line for each file that was written.
fn save(place: &Path, file: &ResultFile, survey: &Survey) -> Result<Vec<String>> {
    let ids = file.measurements().map(|it| &it.scenario);
    let mut seeds = BTreeSet::from_iter(ids.filter_map(|id| explore::seed_of(id)));
    if seeds.len() != 1 {
        if names_a_file(place) {
            return Err(UsageError::SeveralSeeds.into());
        }
        let groups = survey.sections().into_iter().flat_map(|(_, groups)| groups);
        seeds = groups.filter_map(|it| it.seeds.first().copied()).collect();
    }
    let save = |seed: u64| {
        let path = match names_a_file(place) {
            true => place.to_owned(),
            false => place.join(format!("{seed}.yaml")),
        };
        let id = explore::id_of(seed);
        let own = file
            .measurements()
            .filter(|it| it.scenario == id && it.variant != explore::ADVISED);
        explore::save_seed(&OutputKind::Scenario.at(&path)?, seed, &own.collect_vec())?;
        Ok(format!("wrote {}", path.display()))
    };
    seeds.into_iter().map(save).collect()
}

pub fn main(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let (json, bundle) = (args.json.as_ref(), args.bundle.as_ref());
    let seeds = args.seeds.as_ref();
    keep_apart([json, bundle])?;
    json.iter().try_for_each(|it| it.spare(&args.inputs))?;
    let has_several = |seeds: &Seeds| args.shard.is_none() && seeds.in_working_order().len() > 1;
    if args.save.as_deref().is_some_and(names_a_file) && seeds.is_some_and(has_several) {
        return Err(UsageError::SeveralSeeds.into());
    }
    let mut machine = settings.open_machine(bundle.map_or(Stage::Run, |_| Stage::Build))?;
    machine.require_gpu()?;
    machine.cache.stores_links = false;
    let toolchains = seeds.map_or(Ok(Vec::new()), |_| machine.toolchains())?;
    let (mut file, mut selection) = (ResultFile::start(), ScenarioFilter::default());
    (file.shard, selection.shard) = (args.shard.map(|it| it.to_string()), args.shard);
    if let Ok(runner) = &machine.runner {
        (file.gpu, file.fast_start) = (Some(runner.gpu.name.clone()), runner.options.fast_start);
    }
    let run = Exploration {
        machine: &machine,
        selection,
        keeps: settings.keep,
        progress: Progress::new(json.is_some_and(OutputFile::is_stdout)),
        file: Mutex::new(file),
        errors: Mutex::default(),
    };
    let measured = seeds.map_or(Ok(()), |it| run.measure(it, &toolchains, bundle));
    let done = measured.and_then(|()| args.inputs.iter().try_for_each(|it| run.take_in(it)));
    let done = done.and(machine.cache.trim(settings.cache_size));
    done.unwrap_or_else(|error| run.report(error));
    run.progress.clear();

    let (mut file, mut errors) = (locked(&run.file), locked(&run.errors));
    file.toolkits.extend(machine.installed());
    file.finish();
    let written = json.map(|it| it.if_finished(errors.is_empty())?.write_json(&*file));
    errors.extend(written.and_then(Result::err));
    for result in &mut file.results {
        let findings = &mut result.measured.findings;
        findings.retain(|it| args.preview || it.rule.preview.is_none());
    }
    let survey = Survey::of(file.measurements());
    let mut text = crate::render::explore::text(&survey);
    let absent = seeds.and(machine.runner.as_ref().err());
    let absent = absent.map(|it| format!("; {it}")).unwrap_or_default();
    let results = count(
        file.measurements()
            .filter(|it| it.variant != explore::ADVISED)
            .count(),
        "result",
    );
    text.line(format!("{results} in {:.1} s{absent}", file.seconds));
    match args.save.as_ref().map(|place| save(place, &file, &survey)) {
        Some(Ok(lines)) => {
            let nothing = "nothing was reported, so nothing was saved";
            text.lines(lines.is_empty().then_some(nothing)).lines(lines);
        }
        saved => errors.extend(saved.and_then(Result::err)),
    }
    run.progress.print(&text);
    Ok(conclude(Exit::Success, &errors))
}
