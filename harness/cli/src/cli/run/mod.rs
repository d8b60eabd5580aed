//! `run` and `build`.

mod bundles;
mod sources;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use suite::frontend::output_of;
use suite::store::suite::yaml_stem;
use suite::store::{OutputFile, OutputKind, keep_apart};

use super::progress::Progress;
use super::{complain, dry_run};
use crate::render::junit;
use crate::render::results::Rerun;
use base::support::{Error, Result, process};
use bundles::run_bundles;
use sources::build_and_run;
use suite::frontend::{self, BuildSettings, Exit, Part, Places, RunSettings};
use suite::model::Status;
use suite::pipeline::bundle::Packer;
use suite::pipeline::{SavedRun, Session};
use suite::scenario::Scenario;
use suite::store::{Entry, Shard, SuiteError};

#[derive(Debug, thiserror::Error)]
#[error("the bundle was not written, because some scenarios have no result")]
struct Unfinished;

#[derive(clap::Args)]
pub struct Common {
    /// Parts of scenario ids, YAML files, folders of them, or (for `run`) bundles [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER|BUNDLE")]
    targets: Vec<String>,
    #[command(flatten)]
    part: Part,
    /// Write the results as JSON, to standard output if FILE is `-` or left out
    #[arg(long, env = "LINKPIT_JSON", value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML, to standard output if FILE is `-`
    #[arg(long, env = "LINKPIT_JUNIT", value_name = "FILE", value_parser = output_of(OutputKind::Junit))]
    junit: Option<OutputFile>,
    #[command(flatten)]
    settings: BuildSettings,
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    running: RunSettings,
}

#[derive(clap::Args)]
pub struct BuildArgs {
    #[command(flatten)]
    common: Common,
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

impl Common {
    /// Where `--json` writes `kind`, which only `--dry-run` makes other than results.
    fn json(&self, kind: OutputKind, bundle: Option<&OutputFile>) -> Result<Option<OutputFile>> {
        let json = self.json.as_ref().map(|path| kind.at(path)).transpose()?;
        keep_apart([json.as_ref(), self.junit.as_ref(), bundle]).map(|()| json)
    }

    fn progress(&self, json: Option<&OutputFile>) -> Progress {
        Progress::new(
            json.into_iter()
                .chain(&self.junit)
                .any(OutputFile::is_stdout),
        )
    }
}

/// Any file that is not named as YAML. A missing one is told by its usual ending.
fn is_bundle(target: &str) -> bool {
    yaml_stem(target).is_none() && (Path::new(target).is_file() || target.ends_with(".lpb"))
}

pub fn run(places: &Places, RunArgs { common, running }: RunArgs) -> Result<Exit> {
    process::catch_interrupts()?;
    let json = common.json(OutputKind::Results, None)?;
    let targets = common.targets.iter().cloned();
    let (bundles, filters): (Vec<_>, Vec<_>) = targets.partition(|it| is_bundle(it));
    let selection = common.part.selection(filters);
    let entries = bundles
        .is_empty()
        .then(|| places.suite()?.select(&selection))
        .transpose()?;
    let mut session = frontend::open_session(places, &common.settings, Some(&running))?;
    session.machine.require_gpu()?;
    session.set_shard(common.part.shard);
    let progress = common.progress(json.as_ref());
    match entries {
        Some(entries) => {
            let scenarios = load(&session, &entries, common.part.shard)?;
            build_and_run(&mut session, &scenarios, &progress)?;
        }
        None => run_bundles(&session, &bundles, &selection, &progress)?,
    }
    let rerun = frontend::rerun("run", places, &common.settings, Some(&running), &bundles);
    Ok(conclude(
        &session,
        &common,
        json.as_ref(),
        &progress,
        &rerun,
    ))
}

pub fn build(places: &Places, args: BuildArgs) -> Result<Exit> {
    process::catch_interrupts()?;
    let common = &args.common;
    let kind = if args.dry_run {
        OutputKind::Json
    } else {
        OutputKind::Results
    };
    let json = common.json(kind, args.bundle.as_ref())?;
    let entries = places
        .suite()?
        .select(&common.part.selection(common.targets.clone()))?;
    let mut session = frontend::open_session(places, &common.settings, None)?;
    let scenarios = load(&session, &entries, common.part.shard)?;
    session.set_shard(common.part.shard);
    if args.dry_run {
        return dry_run::main(&mut session, &scenarios, json.as_ref());
    }
    let packer = args
        .bundle
        .as_ref()
        .map(|path| Packer::create(path, args.leave_large_libraries))
        .transpose()?;
    session.packer = packer.map(Mutex::new);
    let progress = common.progress(json.as_ref());
    build_and_run(&mut session, &scenarios, &progress)?;
    // A bundle that lacks a case would pass for a whole one on the target.
    if let Some(packer) = session
        .packer
        .take()
        .and_then(|packer| packer.into_inner().ok())
    {
        let written = if !session.has_errors() && process::check_interrupt().is_ok() {
            packer.finish()
        } else {
            Err(Error::machine(Unfinished))
        };
        if let Err(error) = written {
            session.report(None, &error);
        }
    }
    let rerun = frontend::rerun("build", places, &common.settings, None, &[]);
    Ok(conclude(&session, common, json.as_ref(), &progress, &rerun))
}

fn conclude(
    session: &Session,
    common: &Common,
    json: Option<&OutputFile>,
    progress: &Progress,
    rerun: &Rerun,
) -> Exit {
    if let Err(interrupted) = process::check_interrupt() {
        session.report(None, &interrupted);
    }
    let SavedRun {
        file,
        errors,
        saved,
    } = session.finish(json);
    let mut exit = Exit::of_results(&file).after(&errors);
    let rerun = rerun.with_results(saved.as_deref());
    progress.finish(&file, &rerun);
    if let Some(path) = &common.junit
        && let Err(error) = junit::write(path, &file, junit::cases(&file, &rerun))
    {
        complain(&error);
        exit = exit.max(Exit::of(&error));
    }
    file.errors.iter().for_each(complain);
    let mut statuses = file.results.iter().map(|result| result.verdict.status);
    if !file.results.is_empty() && statuses.all(|status| status == Status::Skipped) {
        complain(&"everything was skipped");
        return exit.max(Exit::Unusable);
    }
    exit
}

/// The scenarios that can be read, less the `opt-in` ones that were not named. Only a shard may
/// have none.
fn load(session: &Session, entries: &[Entry], shard: Option<Shard>) -> Result<Vec<Scenario>> {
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
    Ok(scenarios)
}
