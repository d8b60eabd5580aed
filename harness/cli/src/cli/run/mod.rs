//! `run` and `build`.

mod bundles;
mod sources;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use itertools::{Itertools, chain};

use super::progress::Progress;
use super::{UsageError, complain, dry_run};
use crate::query::diff::of_unrecorded;
use crate::render::junit;
use crate::render::results::Rerun;
use base::support::{Error, Result, process};
use bundles::run_bundles;
use sources::build_and_run;
use suite::frontend::{Exit, Settings, SuitePart, output_of};
use suite::model::{Stage, Status};
use suite::pipeline::Session;
use suite::pipeline::bundle::Packer;
use suite::scenario::Scenario;
use suite::store::suite::yaml_stem;
use suite::store::{Entry, OutputFile, OutputKind, SuiteError, keep_apart};

#[derive(Debug, thiserror::Error)]
#[error("the bundle was not written, because some scenarios have no result")]
struct Unfinished;

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, folders of them, or (for `run`) bundles [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER|BUNDLE")]
    targets: Vec<String>,
    #[command(flatten)]
    part: SuitePart,
    /// Take only the variants of this name; may be repeated
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    /// Exit with this code if every result is skipped or not run, as a test runner may want
    #[arg(long, value_name = "CODE")]
    skip_code: Option<u8>,
    /// Write the results as JSON, to standard output if FILE is `-` or left out
    #[arg(long, env = "LINKPIT_JSON", value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML, to standard output if FILE is `-`
    #[arg(long, env = "LINKPIT_JUNIT", value_name = "FILE", value_parser = output_of(OutputKind::Junit))]
    junit: Option<OutputFile>,
}

#[derive(clap::Args)]
pub struct BuildArgs {
    #[command(flatten)]
    common: Args,
    /// Print the commands, and run none
    #[arg(long, conflicts_with = "bundle")]
    dry_run: bool,
    /// Pack the programs into FILE, for `run FILE` on another machine
    #[arg(long, value_name = "FILE", value_parser = output_of(OutputKind::Bundle))]
    bundle: Option<OutputFile>,
    /// Leave a toolkit's shared libraries of over 16 MiB out of the bundle, for the target to supply
    #[arg(long, requires = "bundle")]
    leave_large_libraries: bool,
}

impl Args {
    fn takes(&self, variant: &str) -> bool {
        self.variants.is_empty() || self.variants.iter().any(|it| it == variant)
    }

    /// Fails if a variant that was asked for is not among `known`.
    fn find_variants<'a>(&self, known: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        match self
            .variants
            .iter()
            .find(|it| !known.clone().contains(it.as_str()))
        {
            Some(name) => Err(UsageError::NoVariant(name.clone()).into()),
            None => Ok(()),
        }
    }
}

/// Where the results go.
struct Reporter<'a> {
    json: Option<OutputFile>,
    junit: Option<&'a OutputFile>,
    progress: Progress,
    skip_code: Option<u8>,
}

impl<'a> Reporter<'a> {
    /// `--json` writes `kind`, which only `--dry-run` makes other than results.
    fn new(args: &'a Args, kind: OutputKind, bundle: Option<&OutputFile>) -> Result<Self> {
        let json = args.json.as_ref().map(|path| kind.at(path)).transpose()?;
        let junit = args.junit.as_ref();
        keep_apart([json.as_ref(), junit, bundle])?;
        let progress = Progress::new(chain(&json, junit).any(OutputFile::is_stdout));
        Ok(Self {
            json,
            junit,
            progress,
            skip_code: args.skip_code,
        })
    }

    fn conclude(self, session: &Session, mut rerun: Rerun) -> Exit {
        process::check_interrupt().unwrap_or_else(|error| session.report(None, &error));
        let run = session.finish(self.json.as_ref());
        let file = &run.file;
        let statuses = || file.results.iter().map(|result| result.verdict.status);
        let mut exit = Exit::BadResult.when(statuses().contains(&Status::Failed));
        // The file to accept is named, so that the command stays right after later runs.
        let saved = run.saved.map(|it| it.display().to_string());
        rerun.accept.extend(saved);
        // A snapshot that cannot be read has been reported with its scenario.
        let comparisons = of_unrecorded(&session.suite, &file.results).unwrap_or_default();
        self.progress.finish(file, &comparisons, &rerun);
        if let Some(output) = self.junit
            && let Err(error) = junit::write(output, file, junit::cases(file, &rerun))
        {
            exit = super::conclude(exit, &[error]);
        }
        file.errors.iter().for_each(complain);
        let is_untried = |it| matches!(it, Status::Skipped | Status::NotRun);
        let is_untried = statuses().all(is_untried) && exit.after(&run.errors) == Exit::Success;
        if let Some(code) = self.skip_code.filter(|_| is_untried) {
            return Exit::Skipped(code);
        }
        if statuses().all_equal_value() == Ok(Status::Skipped) {
            complain(&"everything was skipped");
            exit = exit.max(Exit::Unusable);
        }
        exit.after(&run.errors)
    }
}

/// Any file that is not named as YAML. A missing one is told by its usual ending.
fn is_bundle(target: &str) -> bool {
    yaml_stem(target).is_none() && (Path::new(target).is_file() || target.ends_with(".lpb"))
}

pub fn run(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let reporter = Reporter::new(args, OutputKind::Results, None)?;
    let targets = args.targets.iter().cloned();
    let (bundles, filters): (Vec<_>, Vec<_>) = targets.partition(|it| is_bundle(it));
    let selection = args.part.selection(filters);
    let entries = match bundles[..] {
        [] => settings.places.suite()?.select(&selection)?,
        _ => Vec::new(),
    };
    let mut session = settings.open_session(Stage::Run)?;
    session.machine.require_gpu()?;
    session.set_shard(selection.shard);
    if bundles.is_empty() {
        let scenarios = load(&session, &entries, args)?;
        build_and_run(&mut session, &scenarios, args, &reporter.progress)?;
    } else {
        run_bundles(&session, &bundles, &selection, args, &reporter.progress)?;
    }
    Ok(reporter.conclude(&session, settings.rerun("run", &bundles)))
}

pub fn build(settings: &Settings, args: &BuildArgs) -> Result<Exit> {
    process::catch_interrupts()?;
    let (common, bundle) = (&args.common, args.bundle.as_ref());
    let reporter = match args.dry_run {
        true => Reporter::new(common, OutputKind::Json, None)?,
        false => Reporter::new(common, OutputKind::Results, bundle)?,
    };
    let selection = common.part.selection(common.targets.clone());
    let entries = settings.places.suite()?.select(&selection)?;
    let mut session = settings.open_session(Stage::Build)?;
    let scenarios = load(&session, &entries, common)?;
    session.set_shard(selection.shard);
    if args.dry_run {
        let mut scenarios = scenarios;
        scenarios
            .iter_mut()
            .for_each(|it| it.variants.retain(|it| common.takes(&it.name)));
        return dry_run::main(&mut session, &scenarios, reporter.json.as_ref());
    }
    let packer = bundle.map(|path| Packer::create(path, args.leave_large_libraries));
    session.packer = packer.transpose()?.map(Mutex::new);
    build_and_run(&mut session, &scenarios, common, &reporter.progress)?;
    // A bundle that lacks a case would pass for a whole one on the target.
    if let Some(Ok(packer)) = session.packer.take().map(Mutex::into_inner) {
        let written = match !session.has_errors() && process::check_interrupt().is_ok() {
            true => packer.finish(),
            false => Err(Error::machine(Unfinished)),
        };
        written.unwrap_or_else(|error| session.report(None, &error));
    }
    Ok(reporter.conclude(&session, settings.rerun("build", &[])))
}

/// The scenarios that can be read, less the `opt-in` ones that were not named. Only a shard may
/// have none.
fn load(session: &Session, entries: &[Entry], args: &Args) -> Result<Vec<Scenario>> {
    let shard = args.part.selection(Vec::new()).shard;
    let mut scenarios = Vec::new();
    for entry in entries {
        match entry.load() {
            Ok(scenario) if scenario.opt_in && !entry.named => {}
            Ok(scenario) => scenarios.push(scenario),
            Err(invalid) => session.report(None, &invalid.into()),
        }
    }
    if scenarios.is_empty() && shard.is_none() && !session.has_errors() {
        return Err(Error::input(SuiteError::OnlyOptIn));
    }
    if shard.is_none() && !session.has_errors() {
        args.find_variants(
            scenarios
                .iter()
                .flat_map(|it| &it.variants)
                .map(|it| &*it.name),
        )?;
    }
    Ok(scenarios)
}
