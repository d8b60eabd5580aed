//! The `cargo test` entry point: a `build::<id>` and a `run::<id>` trial for each scenario.

mod context;
mod log;
mod record;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Trial};

use crate::frontend::output_of;
use crate::frontend::{self, BuildSettings, Exit, Part, Places, RunSettings};
use crate::model::Stage;
use crate::pipeline::SavedRun;
use crate::render::results;
use crate::scenario::Scenario;
use crate::store::Entry;
use crate::store::{OutputFile, OutputKind, keep_apart};
use base::support::{Error, Result, complain, process, tell};
use context::{Context, variants_in};
use log::Log;

#[derive(Debug, thiserror::Error)]
#[error("there is no trial `{0}` any longer")]
struct Gone(String);

/// Read from the `LINKPIT_*` variables alone: the arguments are the test runner's.
#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    building: BuildSettings,
    #[command(flatten)]
    running: RunSettings,
    #[command(flatten)]
    part: Part,
    #[arg(long, env = "LINKPIT_JSON", value_parser = output_of(OutputKind::Results))]
    json: Option<OutputFile>,
    #[arg(long, env = "LINKPIT_JUNIT", value_parser = output_of(OutputKind::Junit))]
    junit: Option<OutputFile>,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let settings = Settings::parse_from(["linkpit"]);
    run(&arguments, &settings).unwrap_or_else(|error| {
        complain(&error);
        Exit::of(&error).into()
    })
}

fn run(arguments: &Arguments, settings: &Settings) -> Result<ExitCode> {
    let (places, building, running) = (&settings.places, &settings.building, &settings.running);
    keep_apart([settings.json.as_ref(), settings.junit.as_ref()])?;
    let suite = places.suite()?;
    record::prepare(&suite.root);
    process::catch_interrupts()?;
    let entries = suite.select(&settings.part.selection(Vec::new()))?;
    let session = frontend::open_session(places, building, Some(running))?;
    session.set_shard(settings.part.shard);
    let context = Arc::new(Context::new(
        session,
        frontend::rerun("run", places, building, Some(running), &[]),
    )?);
    let lister = Lister {
        arguments,
        context: &context,
        log: Log::default(),
        nextest: std::env::var_os("NEXTEST").is_some(),
    };
    let conclusion = libtest_mimic::run(arguments, lister.trials(&entries));
    if arguments.list {
        return Ok(conclusion.exit_code());
    }
    if lister.runs_one() && conclusion.num_passed + conclusion.num_failed == 0 {
        return Err(Error::input(Gone(
            arguments.filter.clone().unwrap_or_default(),
        )));
    }
    // Each of nextest's processes would replace the file with its one trial's results.
    let json = settings.json.as_ref().filter(|_| !lister.nextest);
    let SavedRun { file, errors, .. } = context.session.finish(json);
    let notes = results::all_notes(&file.results);
    notes.iter().for_each(|note| tell(note));
    file.errors.iter().for_each(complain);
    // nextest runs each trial in a process of its own, and writes JUnit itself.
    if let Some(path) = settings.junit.as_ref().filter(|_| !lister.nextest) {
        crate::render::junit::write(path, &file, lister.log.take())?;
    }
    process::check_interrupt()?;
    Ok(if conclusion.has_failed() || errors.is_empty() {
        conclusion.exit_code()
    } else {
        Exit::Success.after(&errors).into()
    })
}

/// Makes the trials.
struct Lister<'a> {
    arguments: &'a Arguments,
    context: &'a Arc<Context>,
    log: Log,
    nextest: bool,
}

impl Lister<'_> {
    /// Builds first, so that a run finds its steps in the cache.
    fn trials(&self, entries: &[Entry]) -> Vec<Trial> {
        let (mut builds, mut runs) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry.load().map(Arc::new) {
                Ok(scenario) => {
                    builds.push(self.trial(&scenario, Stage::Build));
                    if variants_in(&scenario, Stage::Run).next().is_some() {
                        runs.push(self.trial(&scenario, Stage::Run));
                    }
                }
                Err(invalid) => {
                    let name = format!("build::{}", entry.id);
                    builds.push(self.log.trial(name, || Err(invalid.into())));
                }
            }
        }
        builds.append(&mut runs);
        builds
    }

    /// Whether the arguments ask for an `opt-in` scenario.
    fn names(&self, id: &str) -> bool {
        let filter = self.arguments.filter.as_ref();
        filter.is_some_and(|filter| filter.ends_with(id))
            || self.arguments.ignored
            || self.arguments.include_ignored
    }

    /// The name that nextest asks for, if it is this trial's. The machine may have changed since the
    /// trial was listed, and a name that matched nothing would be shown as passed.
    fn listed_as(&self, name: &str) -> Option<&str> {
        let asked = self
            .arguments
            .filter
            .as_deref()
            .filter(|_| self.runs_one())?;
        let rest = asked.strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with(" (") && self.arguments.ignored).then_some(asked)
    }

    fn runs_one(&self) -> bool {
        self.nextest && self.arguments.exact && !self.arguments.list
    }

    fn trial(&self, scenario: &Arc<Scenario>, stage: Stage) -> Trial {
        let mut name = format!("{}::{}", stage.name(), scenario.id);
        let impossible = self.context.cannot(scenario, stage);
        let opt_in = scenario
            .opt_in
            .then(|| "opt-in: name it to run it".to_owned());
        let idle = impossible.clone().or(opt_in);
        // nextest shows a trial that ignores itself as passed, so it must be told in the list,
        // where the name is the only place for the reason.
        let listed_idle = idle.as_ref().filter(|_| self.nextest);
        let ignored = match self.listed_as(&name) {
            Some(listed) => {
                name = listed.to_owned();
                self.arguments.ignored
            }
            None => {
                name.extend(listed_idle.map(|reason| format!(" ({reason})")));
                listed_idle.is_some()
            }
        };
        let idle = if self.names(&scenario.id) {
            impossible
        } else {
            idle
        };
        let (context, scenario, nextest) = (self.context.clone(), scenario.clone(), self.nextest);
        let trial = self.log.trial(name, move || match idle {
            Some(reason) if nextest => Err(format!("it cannot be run: {reason}").into()),
            Some(reason) => Ok(Completion::ignored_with(reason)),
            None => context.try_scenario(&scenario, stage),
        });
        trial.with_ignored_flag(ignored)
    }
}
