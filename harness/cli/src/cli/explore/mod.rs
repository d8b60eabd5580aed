//! `explore`.

mod exploration;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use itertools::Itertools;

use super::progress::Progress;
use super::{UsageError, conclude};
use crate::author::explore::programs::{Findings, Reduced};
use crate::author::explore::{self, Seeds, Survey};
use base::support::{Result, count, files, locked, process};
use exploration::Exploration;
use suite::frontend::{Exit, Settings, output_of};
use suite::model::Stage;
use suite::pipeline::build::CachedSteps;
use suite::store::suite::yaml_stem;
use suite::store::{OutputFile, OutputKind, ResultFile, ScenarioFilter, Shard, keep_apart};

#[derive(clap::Args)]
pub struct Args {
    /// Bundles of seeds to run, and result files of earlier explorations to report on
    #[arg(value_name = "BUNDLE|RESULTS", required_unless_present_any = ["seeds", "programs"])]
    inputs: Vec<PathBuf>,
    /// The seeds of the link graphs to build and run: from A, and up to but not including B
    #[arg(long, value_name = "A..B")]
    seeds: Option<Seeds>,
    /// The seeds of the programs with which to hunt for device-link bugs, each built in five ways
    #[arg(long, value_name = "A..B", conflicts_with = "seeds")]
    programs: Option<Seeds>,
    /// Reduce this many programs of each kind of finding. Those of a bundle or a result file need --toolkit
    #[arg(long, value_name = "N", default_value_t = 1)]
    reduce: usize,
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

/// Whether `--save` names one scenario, and not a folder.
fn names_a_file(place: &Path) -> bool {
    yaml_stem(files::name_of(place)).is_some()
}

/// Returns a line for each file that was written.
fn save(place: &Path, file: &ResultFile, survey: &Survey) -> Result<Vec<String>> {
    let ids = file.measurements().map(|it| &it.scenario);
    let mut seeds = BTreeSet::from_iter(ids.filter_map(|id| explore::seed_of(id)));
    if seeds.len() > 1 {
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

/// The same for reduced programs. Of those that are alike, the first is written.
fn save_reduced(place: &Path, reduced: &[Reduced]) -> Result<Vec<String>> {
    let distinct = reduced.iter().unique_by(|it| (&it.cause, &it.ingredients));
    let mut counts = HashMap::new();
    let save = |it: &Reduced| {
        let count: &mut usize = counts.entry(it.seed).or_default();
        *count += 1;
        let path = match *count {
            1 if names_a_file(place) => place.to_owned(),
            _ if names_a_file(place) => return Err(UsageError::SeveralFindings.into()),
            1 => place.join(format!("program-{}.yaml", it.seed)),
            number => place.join(format!("program-{}-{number}.yaml", it.seed)),
        };
        it.save(&OutputKind::Scenario.at(&path)?)?;
        Ok(format!("wrote {}", path.display()))
    };
    distinct.map(save).collect()
}

pub fn main(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let (json, bundle) = (args.json.as_ref(), args.bundle.as_ref());
    let seeds = args.seeds.as_ref().or(args.programs.as_ref());
    keep_apart([json, bundle])?;
    json.iter().try_for_each(|it| it.spare(&args.inputs))?;
    let has_several = |seeds: &Seeds| args.shard.is_none() && seeds.in_working_order().len() > 1;
    if args.save.as_deref().is_some_and(names_a_file) && seeds.is_some_and(has_several) {
        return Err(UsageError::SeveralSeeds.into());
    }
    let mut machine = settings.open_machine(bundle.map_or(Stage::Run, |_| Stage::Build))?;
    machine.require_gpu()?;
    // Neighbouring link graphs share objects, and two programs share nothing.
    machine.cache.steps = args
        .programs
        .as_ref()
        .map_or(CachedSteps::AllButLinks, |_| CachedSteps::Nothing);
    let builds = seeds.is_some() || !settings.toolkits.is_empty();
    let toolchains = if builds {
        machine.toolchains()?
    } else {
        Vec::new()
    };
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
    let measured = seeds.map_or(Ok(()), |seeds| {
        run.with_bundle(&toolchains, bundle, |packer| match args.programs {
            None => run.measure_graphs(seeds, &toolchains, packer),
            Some(_) => run.measure_programs(seeds, &toolchains, packer),
        })
    });
    let done = measured.and_then(|()| args.inputs.iter().try_for_each(|it| run.take_in(it)));
    done.unwrap_or_else(|error| run.report(error));

    let mut file = std::mem::take(&mut *locked(&run.file));
    file.toolkits.extend(machine.installed());
    file.finish();
    // The results are safe before anything is reduced.
    let is_whole = locked(&run.errors).is_empty();
    let written = json.map(|it| it.if_finished(is_whole)?.write_json(&file));
    written
        .and_then(Result::err)
        .into_iter()
        .for_each(|it| run.report(it));
    let findings = Findings::of(file.measurements());
    let reduced = run.reduce(&findings, &toolchains, args.reduce);
    let trimmed = machine.cache.trim(settings.cache_size);
    trimmed.unwrap_or_else(|error| run.report(error));
    run.progress.clear();
    let mut errors = locked(&run.errors);
    for result in &mut file.results {
        let findings = &mut result.measured.findings;
        findings.retain(|it| args.preview || it.rule.preview.is_none());
    }
    let survey = Survey::of(file.measurements());
    let mut text = crate::render::explore::text(&survey);
    text.append(&crate::render::explore::programs(&findings, &reduced));
    let absent = seeds.and(machine.runner.as_ref().err());
    let absent = absent.map(|it| format!("; {it}")).unwrap_or_default();
    let results = count(
        file.measurements()
            .filter(|it| it.variant != explore::ADVISED)
            .count(),
        "result",
    );
    text.line(format!("{results} in {:.1} s{absent}", file.seconds));
    let save_all =
        |place| Ok([save(place, &file, &survey)?, save_reduced(place, &reduced)?].concat());
    match args.save.as_deref().map(save_all) {
        Some(Ok(lines)) => {
            let nothing = "nothing was reported or reduced, so nothing was saved";
            text.lines(lines.is_empty().then_some(nothing)).lines(lines);
        }
        saved => errors.extend(saved.and_then(Result::err)),
    }
    run.progress.print(&text);
    Ok(conclude(Exit::Success, &errors))
}
