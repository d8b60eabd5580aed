//! Runs a built program on the GPU, and checks the GPU after a fault.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use itertools::chain;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGKILL, SIGTERM};

use super::BuiltVariant;
use crate::model::{
    Axis, CommandLog, Environment, ErrorCode, Fact, FactKind, Measurement, Observed, Outcome,
    StageResult, Stop, Summary,
};
use crate::pipeline::classify;
use crate::scenario::{Expect, Expectation, Folders, Requires, RunSpec};
use base::gpu::{Gpu, NoGpu, driver_in_log};
use base::support::process::{Command, Ending, Finished, SoughtLine};
use base::support::{Error, Range, Result, Version, files, join, locked, pattern};

/// What stops every variant of a toolchain, or every run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unusable {
    #[error("only built")]
    OnlyBuilt,
    #[error("no GPU: {0}")]
    Absent(NoGpu),
    #[error("the GPU failed its health check, so nothing more is run: {0}")]
    Unhealthy(NoGpu),
    #[error("toolkit {0} has no canary")]
    NoCanary(Version),
    #[error("{on} cannot build a correct program:\n{output}")]
    CanaryNotBuilt {
        on: Box<Environment>,
        output: String,
    },
    #[error("a correct program from toolkit {toolkit} fails on driver {driver}: {why}")]
    CanaryFailed {
        toolkit: Version,
        driver: Version,
        why: String,
    },
}

#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error("the build made no program `{0}`")]
    NoProgram(String),
    #[error("the program was killed from outside, as for want of memory")]
    Killed,
    #[error("the GPU could not be used: {0}")]
    GpuUnusable(Summary),
    #[error("this machine's system libraries are older than the build's: {0}")]
    OldSystem(String),
}

/// Whether one run, which may be that of a wrong program, is all that the error spoils.
pub fn blames_program(error: &Error) -> bool {
    error.cause::<RunError>().is_some()
}

/// The family whose scenarios call through invalid device function pointers. Under a
/// forward-compatibility driver such a call can hang instead of faulting.
const HANGING: &str = "function-pointers";

pub fn may_hang_under_another_driver(scenario: &str) -> bool {
    scenario.split('/').any(|it| it == HANGING)
}

const SANITIZER: &str = "compute-sanitizer";
/// The driver makes one context at a time. More processes than this contend for it, which is slower
/// than taking turns and eats into their time limits.
const MOST_AT_ONCE: usize = 4;

// The machine's own C or C++ library is older than the one that the program was built against.
pattern!(OLD_SYSTEM = r"(?m)^\S+: /(usr/)?lib\S*: version .(GLIBC|GLIBCXX|CXXABI|GCC)_.*not found");

/// How to start a variant's program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub run: RunSpec,
    pub requires: Requires,
    #[serde(flatten)]
    pub folders: Folders,
    /// The host compiler's own libraries, which come after the driver's.
    #[serde(skip)]
    pub host_libraries: Vec<PathBuf>,
}

impl Program {
    /// Its `LD_LIBRARY_PATH`, up to the driver.
    pub fn library_path(&self, sm: u32) -> Vec<String> {
        self.run.loader_path(&self.folders, sm)
    }
}

#[derive(Clone)]
pub struct RunOptions {
    /// A forward-compatibility driver: its folder, or its version.
    pub driver: Option<String>,
    pub require_gpu: bool,
    pub repeat: Option<u32>,
    pub sanitize: bool,
    pub fast_start: bool,
    pub allow_faults: bool,
}

/// A program in its folder, and what is noted of it while it runs.
struct Launch<'a> {
    program: &'a Program,
    folder: &'a Path,
    signs: Vec<SoughtLine>,
    /// A folder for the loader to say in which libraries each process loads.
    loader_logs: &'a Path,
}

pub struct Runner {
    pub gpu: Gpu,
    pub options: RunOptions,
    /// Where to look for compute-sanitizer, after a program's own toolkit and before `PATH`.
    tool_folders: Vec<PathBuf>,
    free_slots: (Mutex<usize>, Condvar),
    /// Set for good once a health check has failed.
    health_failure: OnceLock<NoGpu>,
}

impl Runner {
    pub fn new(gpu: Gpu, options: RunOptions, jobs: usize, tool_folders: Vec<PathBuf>) -> Self {
        let slots = jobs.clamp(1, if gpu.exclusive { 1 } else { MOST_AT_ONCE });
        Self {
            free_slots: (Mutex::new(slots), Condvar::new()),
            health_failure: OnceLock::new(),
            gpu,
            options,
            tool_folders,
        }
    }

    /// Runs a case's program, if it has one. After an `Err` the case has no run.
    pub fn run(&self, case: &mut BuiltVariant) -> Result<()> {
        let (Some(program), Some(sandbox)) = (&case.program, &case.sandbox) else {
            return Ok(());
        };
        let (measured, expectation) = (&mut case.measured, &case.expectation);
        let folder = sandbox.path();
        let (run, toolkit) = (&program.run, &program.folders.toolkit);
        let (requires, expect) = (&program.requires, &expectation.expect);
        if let Some(reason) = self.unmet(&measured.scenario, run, requires, expect, toolkit) {
            measured.stop = Some(Stop::Skipped(reason));
            return Ok(());
        }
        let mut ran = measured.clone();
        ran.environment.driver = Some(self.gpu.driver.clone());
        ran.environment.module = self.gpu.module.clone();
        (ran.driver_cuda, ran.stop) = (Some(self.gpu.driver_cuda.clone()), None);
        let logs = sandbox.scratch()?;
        let launch = Launch {
            program,
            folder,
            signs: classify::run_signs(&run.stdout, expectation.messages()),
            loader_logs: logs.path(),
        };
        let mut phase = self.in_slot(|| self.repeat(&launch, expectation))?;
        self.name_loaded_driver(&mut ran, logs.path(), folder);

        let risky = phase.observed.iter().any(|it| it.outcome.may_harm_gpu());
        if program.run.sanitize || self.options.sanitize && !risky {
            match self.in_slot(|| self.sanitize(&launch, &mut phase))? {
                Ok(error) => ran.sanitizer = error,
                Err(why) if program.run.sanitize => {
                    measured.stop = Some(Stop::Skipped(why));
                    return Ok(());
                }
                Err(why) => ran.notes.push(why),
            }
        }
        ran.run = Some(phase);
        if let Some((observed, _)) = expectation.unexpected(&ran) {
            blame_machine(observed).map_err(Error::machine)?;
            // Another program may have harmed the GPU while this one ran.
            if !risky {
                self.in_slot(|| self.check_health(true))?;
            }
        }
        *measured = ran;
        Ok(())
    }

    /// A program's own run path, say, can lead to another driver than the one that it was given.
    fn name_loaded_driver(&self, ran: &mut Measurement, logs: &Path, folder: &Path) {
        let logs = files::entries(logs).into_iter().flat_map(std::fs::read);
        let mut loaded =
            logs.filter_map(|log| driver_in_log(&String::from_utf8_lossy(&log), folder));
        let given = &self.gpu.driver;
        if let Some(driver) = loaded.find(|driver| driver != given) {
            ran.notes.push(format!(
                "the program loaded driver {driver}, and not {given}"
            ));
            let module = self.gpu.module.as_ref().unwrap_or(given);
            ran.environment.module = Some(module.clone()).filter(|module| *module != driver);
            (ran.environment.driver, ran.driver_cuda) = (Some(driver), None);
        }
    }

    /// Why this machine cannot run the program, if it cannot.
    pub fn unmet(
        &self,
        scenario: &str,
        run: &RunSpec,
        requires: &Requires,
        expect: &Expect,
        toolkit: &Path,
    ) -> Option<String> {
        let mut outcomes = expect.iter().flat_map(|clause| &clause.outcomes);
        if self.gpu.mps && !self.options.allow_faults && outcomes.any(Outcome::may_harm_gpu) {
            return Some("it may fault the GPU, which under MPS reaches every client; --allow-faults runs it".to_owned());
        }
        let may_hang = self.options.driver.is_some() && may_hang_under_another_driver(scenario);
        if may_hang && !self.options.allow_faults {
            return Some(
                "its family has hung a GPU under --driver; --allow-faults runs it".to_owned(),
            );
        }
        let outside = |what: &str, range: Option<&Range>, version: &Version| {
            let range = range.filter(|range| !range.contains(version))?;
            Some(format!("needs {what} {range}, and this is {version}"))
        };
        let external = requires.programs.contains(&run.program);
        let lacks = |name: &str| {
            self.find(toolkit, name)
                .is_none()
                .then(|| format!("needs the program {name}"))
        };
        let (when, gpu) = (&requires.when, &self.gpu);
        outside("driver", when.range(Axis::Driver), &gpu.driver)
            .or_else(|| {
                outside(
                    "a driver for CUDA",
                    when.driver_cuda.as_ref(),
                    &gpu.driver_cuda,
                )
            })
            .or_else(|| external.then(|| lacks(&run.program))?)
            .or_else(|| run.sanitize.then(|| lacks(SANITIZER))?)
    }

    fn find(&self, toolkit: &Path, name: &str) -> Option<PathBuf> {
        let own = toolkit.join("bin");
        let paths = chain([&own], &self.tool_folders).map(|folder| folder.join(name));
        chain(paths, [name.into()]).find_map(|path| which::which(path).ok())
    }

    fn in_slot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (free, changed) = &self.free_slots;
        *changed
            .wait_while(locked(free), |free| *free == 0)
            .unwrap_or_else(PoisonError::into_inner) -= 1;
        let result = work();
        *locked(free) += 1;
        changed.notify_one();
        result
    }

    fn repeat(&self, launch: &Launch<'_>, expectation: &Expectation) -> Result<StageResult> {
        let (program, folder) = (launch.program, launch.folder);
        let mut phase = StageResult::default();
        let mut seen = HashSet::new();
        for _ in 0..self.options.repeat.unwrap_or(1).max(program.run.repeat) {
            let (log, finished) = self.start(launch, &[], program.run.timeout())?;
            let observed = classify::classify_run(&finished, &program.run.stdout);
            let outcome = observed.outcome.clone();
            self.check_health(outcome.may_harm_gpu())?;
            // Repeats that no clause can tell apart are one result.
            let messages = expectation.messages();
            let said = Vec::from_iter(messages.map(|it| observed.diagnostic.contains(it)));
            let (summary, at) = (observed.summary(), observed.at.clone());
            if seen.insert((summary, at, observed.proved, said)) {
                if outcome == Outcome::LoadError {
                    let lines = classify::diagnostics(&log.output, &[folder, &program.folders.lib]);
                    phase.facts.extend(lines.iter().map(|it| Fact::read(it)));
                }
                phase.observed.push(observed);
                phase.commands.push(log);
            }
            if outcome == Outcome::Timeout {
                break;
            }
        }
        Ok(phase)
    }

    /// Reruns under compute-sanitizer. The inner error says why that could not be done.
    fn sanitize(
        &self,
        launch: &Launch<'_>,
        phase: &mut StageResult,
    ) -> Result<Result<Option<String>, String>> {
        let program = launch.program;
        let Some(sanitizer) = self.find(&program.folders.toolkit, SANITIZER) else {
            return Ok(Err(format!("{SANITIZER} was not found")));
        };
        let limit = program.run.timeout() * 10;
        let (log, finished) = self.start(launch, &[sanitizer.display().to_string()], limit)?;
        self.check_health(!finished.succeeded())?;
        let error = classify::swallowed_error(&log.output);
        // Only a scenario's own `sanitize` may change its verdict and its snapshot.
        if let (Ok(error), true) = (&error, program.run.sanitize) {
            let seen = error.as_deref().unwrap_or("no error");
            phase.facts.push(Fact::new(FactKind::Sanitizer, seen));
            for observed in &mut phase.observed {
                observed.diagnostic += &log.output;
            }
        }
        phase.commands.push(log);
        Ok(error.map_err(|why| format!("{SANITIZER} cannot watch it here: {why}")))
    }

    fn start(
        &self,
        launch: &Launch<'_>,
        wrapper: &[String],
        limit: Duration,
    ) -> Result<(CommandLog, Finished)> {
        self.check_health(false)?;
        let (program, run, folder) = (launch.program, &launch.program.run, launch.folder);
        let expand = |word: &String| program.folders.expand(word, self.gpu.sm);
        let own = Path::new(".").join(&run.program);
        let built = folder.join(&own).is_file();
        let Some(path) = built.then(|| own.clone()).or_else(|| {
            self.find(&program.folders.toolkit, &run.program)
                .filter(|_| program.requires.programs.contains(&run.program))
        }) else {
            return Err(Error::input(RunError::NoProgram(run.program.clone())));
        };
        let mut library_path = program.library_path(self.gpu.sm);
        let hosts = program.host_libraries.iter().map(PathBuf::as_path);
        let rest = chain([self.gpu.driver_folder()], hosts);
        library_path.extend(rest.map(|it| it.display().to_string()));

        let mut env = BTreeMap::from([("LD_LIBRARY_PATH".to_owned(), join(library_path, ":"))]);
        if self.options.fast_start {
            env.insert("CUDA_DEVICE_MAX_CONNECTIONS".to_owned(), "1".to_owned());
        }
        for (name, value) in &run.env {
            env.insert(name.clone(), expand(value));
        }
        let mut argv = [wrapper, &[path.display().to_string()]].concat();
        argv.extend(run.args.iter().map(expand));

        let command = Command::new(&argv[0]).args(&argv[1..]).in_folder(folder);
        let command = self.gpu.attach(command);
        let command = match run.env.contains_key("LD_DEBUG") {
            true => command,
            false => command
                .env("LD_DEBUG", "libs")
                .env("LD_DEBUG_OUTPUT", launch.loader_logs.join("log")),
        };
        let finished = command.envs(&env).run_seeking(limit, &launch.signs)?;
        if matches!(finished.ending, Ending::Signal(SIGKILL | SIGTERM)) {
            return Err(Error::machine(RunError::Killed));
        }
        let settings = env.iter().map(|(name, value)| format!("{name}={value}"));
        let shown = Vec::from_iter(chain!(["env".to_owned()], settings, argv));
        Ok((CommandLog::new(None, &shown, &finished), finished))
    }

    /// Fails if the GPU is known to be unhealthy, having first looked if `afresh`.
    pub fn check_health(&self, afresh: bool) -> Result<()> {
        if afresh
            && self.health_failure.get().is_none()
            && let Some(why) = self.gpu.health_failure()?
        {
            self.health_failure.get_or_init(|| why);
        }
        match self.health_failure.get() {
            Some(why) => Err(Error::machine(Unusable::Unhealthy(why.clone()))),
            None => Ok(()),
        }
    }
}

/// Fails if an unexpected result says more about the machine than about the link.
fn blame_machine(observed: &Observed) -> Result<(), RunError> {
    let code = observed.outcome.code();
    if code.is_some_and(ErrorCode::blames_machine) {
        return Err(RunError::GpuUnusable(observed.summary()));
    }
    match (OLD_SYSTEM.find(&observed.diagnostic), &observed.outcome) {
        (Some(line), Outcome::LoadError) => Err(RunError::OldSystem(line.as_str().to_owned())),
        _ => Ok(()),
    }
}
