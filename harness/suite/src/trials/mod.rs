//! The `cargo test` entry point: a `build::<id>` and a `run::<id>` trial for each scenario.

mod context;
mod log;
mod record;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Trial};

use crate::frontend::{Exit, Settings, SuitePart, output_of};
use crate::model::Stage;
use crate::pipeline::SavedRun;
use crate::render::{junit, results};
use crate::scenario::Scenario;
use crate::store::{Entry, OutputFile, OutputKind, keep_apart};
use base::support::{Error, Result, Styled, complain, process, tell};
use context::{TrialContext, variants_in};
use log::TrialLog;

#[derive(Debug, thiserror::Error)]
#[error("there is no trial `{0}` any longer")]
struct Gone(String);

/// Read from the `LINKPIT_*` variables alone: the arguments are the test runner's.
#[derive(Parser)]
struct Variables {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    part: SuitePart,
    #[arg(long, env = "LINKPIT_JSON", value_parser = output_of(OutputKind::Results))]
    json: Option<OutputFile>,
    #[arg(long, env = "LINKPIT_JUNIT", value_parser = output_of(OutputKind::Junit))]
    junit: Option<OutputFile>,
}

pub fn main() -> ExitCode {
    run(&Arguments::from_args(), &Variables::parse_from(["linkpit"])).unwrap_or_else(|error| {
        complain(&error);
        Exit::of(&error).into()
    })
}

fn run(arguments: &Arguments, variables: &Variables) -> Result<ExitCode> {
    let (settings, part) = (&variables.settings, &variables.part);
    keep_apart([variables.json.as_ref(), variables.junit.as_ref()])?;
    let suite = settings.places.suite()?;
    record::prepare(&suite.root);
    process::catch_interrupts()?;
    let entries = suite.select(&part.selection(Vec::new()))?;
    let session = settings.open_session(Stage::Run)?;
    session.set_shard(part.shard);
    let context = Arc::new(TrialContext::new(session, settings.rerun("run", &[]))?);
    let lister = Lister {
        arguments,
        context: &context,
        log: TrialLog::default(),
        nextest: std::env::var_os("NEXTEST").is_some(),
    };
    let conclusion = libtest_mimic::run(arguments, lister.trials(&entries));
    if arguments.list {
        return Ok(conclusion.exit_code());
    }
    if lister.runs_one() && conclusion.num_passed + conclusion.num_failed == 0 {
        let name = arguments.filter.clone().unwrap_or_default();
        return Err(Error::input(Gone(name)));
    }
    // Each of nextest's processes would replace the file with its one trial's results.
    let json = variables.json.as_ref().filter(|_| !lister.nextest);
    let SavedRun { file, errors, .. } = context.session.finish(json);
    tell(Styled::new().notes(results::all_notes(&file.results)));
    file.errors.iter().for_each(complain);
    // nextest runs each trial in a process of its own, and writes JUnit itself.
    if let Some(path) = variables.junit.as_ref().filter(|_| !lister.nextest) {
        junit::write(path, &file, lister.log.take())?;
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
    context: &'a Arc<TrialContext>,
    log: TrialLog,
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
        let filter = self.arguments.filter.as_deref();
        let asked = filter.filter(|_| self.runs_one())?;
        let rest = asked.strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with(" (") && self.arguments.ignored).then_some(asked)
    }

    fn runs_one(&self) -> bool {
        self.nextest && self.arguments.exact && !self.arguments.list
    }

    fn trial(&self, scenario: &Arc<Scenario>, stage: Stage) -> Trial {
        let mut name = format!("{}::{}", stage.name(), scenario.id);
        let impossible = self.context.cannot(scenario, stage);
        let opt_in = scenario.opt_in.then_some("opt-in: name it to run it");
        let idle = impossible.clone().or(opt_in.map(str::to_owned));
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
        let idle = impossible.or(idle.filter(|_| !self.names(&scenario.id)));
        let (context, scenario, nextest) = (self.context.clone(), scenario.clone(), self.nextest);
        let trial = self.log.trial(name, move || match idle {
            Some(reason) if nextest => Err(format!("it cannot be run: {reason}").into()),
            Some(reason) => Ok(Completion::ignored_with(reason)),
            None => context.try_scenario(&scenario, stage),
        });
        trial.with_ignored_flag(ignored)
    }
}
