//! This machine's toolchains, cache and GPU, and measuring a variant with them.

use crate::toolchain::BuildTarget;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::build::{Cache, Sandbox};
use super::bundle::{Bundle, Packed};
use super::plan::Tools;
use super::run::{Program, RunOptions, Runner, Unusable};
use super::{Builder, DEFAULT_SM};
use crate::model::{Environment, Measurement, Stage, Stop};
use crate::scenario::{Expectation, RunSpec, Step, StepKind, Variant};
use crate::toolchain::{self, Installed, Installer, KnownToolkits, Lanes, Toolchain};
use base::gpu::{Gpu, NoGpu};
use base::support::{Error, Result, Version, in_parallel, locked};

#[derive(Debug, thiserror::Error)]
enum OptionError {
    #[error("--driver `{0}` is neither a version nor a folder with libcuda.so.1")]
    NotADriver(String),
    #[error("--arch is sm_{asked} but the GPU is sm_{own}; `build` makes code for another")]
    OtherArch { asked: u32, own: u32 },
}

/// A measurement, with the files that it was made of.
pub struct BuiltVariant {
    pub measured: Measurement,
    pub expectation: Expectation,
    /// Present once it has built as expected and has something to run.
    pub program: Option<Program>,
    pub sandbox: Option<Sandbox>,
    /// What kept its program from being run, where that is an error.
    pub trouble: Option<Error>,
}

impl BuiltVariant {
    pub fn new(measured: Measurement, expectation: Expectation) -> Self {
        Self {
            measured,
            expectation,
            program: None,
            sandbox: None,
            trouble: None,
        }
    }

    /// Gives a variant that has built its program.
    pub fn await_run(&mut self, run: &RunSpec, variant: &Variant, tools: &Tools<'_>) {
        self.measured.stop = Some(Stop::NotRun(Unusable::OnlyBuilt.to_string()));
        self.program = Some(Program {
            run: run.clone(),
            requires: variant.requires.clone(),
            folders: tools.folders(tools.toolkit),
            host_libraries: tools.host.library_path.clone(),
        });
    }

    pub fn skipped(mut self, why: String) -> Self {
        self.measured.stop = Some(Stop::Skipped(why));
        self
    }
}

/// A correct program. Unless it builds, and then passes, nothing else from its toolchain counts.
pub struct Canary {
    /// Its toolkit's packages, if linkpit installed them.
    pub installed: Option<Installed>,
    pub built: Result<BuiltVariant>,
    ran: Result<()>,
}

impl Canary {
    pub fn passed(&self) -> Result<()> {
        self.built.as_ref().map_err(Error::clone)?;
        self.ran.clone()
    }
}

#[derive(Clone)]
pub struct MachineOptions {
    /// Versions, paths, `latest` and `all`. With none, the default toolkit.
    pub toolkits: Vec<String>,
    pub host_compiler: Option<PathBuf>,
    pub lanes: Lanes,
    pub arch: Option<u32>,
    pub jobs: usize,
    /// `None` only builds.
    pub running: Option<RunOptions>,
}

pub struct Machine {
    pub cache: Cache,
    pub options: MachineOptions,
    pub builder: Builder,
    target: BuildTarget,
    pub runner: Result<Runner, Unusable>,
    canaries: Mutex<HashMap<Environment, Arc<OnceLock<Arc<Canary>>>>>,
}

/// The GPU, under the driver that `--driver` names if it names one.
pub fn open_gpu(
    installer: &Installer,
    cache: &Cache,
    driver: Option<&str>,
) -> Result<Result<Gpu, NoGpu>> {
    let folder = |driver: &str| match driver.parse() {
        Ok(version) if !Path::new(driver).is_dir() => installer.driver(&version),
        _ => toolchain::find_driver(Path::new(driver))
            .ok_or_else(|| Error::input(OptionError::NotADriver(driver.to_owned()))),
    };
    let compat = driver.map(folder).transpose()?;
    Gpu::open(compat.as_deref(), cache.work_folder()?)
}

impl Machine {
    pub fn open(cache: Cache, installer: Installer, options: MachineOptions) -> Result<Self> {
        let inventory = KnownToolkits::new(installer);
        let driver = options.running.as_ref().and_then(|it| it.driver.as_deref());
        let wants_gpu = options.running.is_some() || options.arch.is_none();
        let gpu = wants_gpu
            .then(|| open_gpu(&inventory.installer, &cache, driver))
            .transpose()?;
        let own = gpu.iter().flatten().next().map(|gpu| gpu.sm);
        let sm = options.arch.or(own).unwrap_or(DEFAULT_SM);
        let target = BuildTarget::of(sm, gpu.iter().flatten().next());
        let runner = match options.running.clone().zip(gpu) {
            None => Err(Unusable::OnlyBuilt),
            Some((_, Err(why))) => Err(Unusable::Absent(why)),
            Some((_, Ok(gpu))) if gpu.sm != sm => {
                let (asked, own) = (sm, gpu.sm);
                return Err(Error::input(OptionError::OtherArch { asked, own }));
            }
            Some((running, Ok(gpu))) => {
                let folders = inventory.toolkits.iter().map(|it| it.bin()).collect();
                Ok(Runner::new(gpu, running, options.jobs, folders))
            }
        };
        Ok(Self {
            builder: Builder::new(inventory, sm),
            canaries: Mutex::default(),
            cache,
            options,
            runner,
            target,
        })
    }

    /// Fails if there is no GPU, and the options insist on one or on a driver for it.
    pub fn require_gpu(&self) -> Result<()> {
        match (&self.runner, &self.options.running) {
            (Err(absent), Some(running)) if running.require_gpu || running.driver.is_some() => {
                Err(Error::machine(absent.clone()))
            }
            _ => Ok(()),
        }
    }

    /// The toolchains that the options ask for, installed if need be.
    pub fn toolchains(&mut self) -> Result<Vec<Toolchain>> {
        let host = self.options.host_compiler.as_deref();
        let inventory = &mut self.builder.inventory;
        let mut all = Vec::new();
        for toolchain in inventory.select(&self.options.toolkits, host, &self.target)? {
            all.extend(inventory.in_lanes(&toolchain, &self.options.lanes)?);
        }
        Ok(all)
    }

    /// Builds `variant` and, if `last` is the run, runs it. An `Err` is the machine's fault.
    pub fn measure(
        &self,
        id: &str,
        variant: &Variant,
        toolchain: &Toolchain,
        last: Stage,
    ) -> Result<BuiltVariant> {
        let can_build = || match &self.canary(toolchain).built {
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        };
        let on = self.builder.toolchain_environment(toolchain);
        let is_under_way = locked(&self.canaries)
            .get(&on)
            .is_some_and(|it| it.get().is_none());
        // While another thread has the canary, this one need not stand idle.
        if !is_under_way {
            can_build()?;
        }
        let built = self.builder.build(&self.cache, id, variant, toolchain);
        let built = can_build().and(built)?;
        Ok(match last {
            Stage::Build => built,
            Stage::Run => self.run(built),
        })
    }

    /// Puts into the cache, on all cores, the steps of `variant` that need no other. One variant's
    /// steps are otherwise run in turn.
    pub fn warm(&self, id: &str, variant: &Variant, toolchain: &Toolchain) {
        let is_first = |step: &&Step| {
            matches!(step.kind, StepKind::Object | StepKind::Command)
                && step.files().all(|it| variant.sources.has(it))
        };
        let (jobs, steps) = (self.options.jobs, variant.steps.iter().filter(is_first));
        let share = |first| Vec::from_iter(steps.clone().skip(first).step_by(jobs).cloned());
        let shares = (0..jobs).map(share).filter(|it| !it.is_empty());
        in_parallel(jobs, shares.collect(), |steps| {
            let part = Variant::new(variant.sources.clone(), steps, None, Vec::new());
            // What goes wrong here does so again when the whole is measured.
            self.builder.build(&self.cache, id, &part, toolchain).ok();
        });
    }

    /// It is built and run once, by whoever asks first.
    pub fn canary(&self, toolchain: &Toolchain) -> Arc<Canary> {
        let on = self.builder.toolchain_environment(toolchain);
        let installed = || Installed::of(&toolchain.toolkit);
        self.canary_from(on, installed, || {
            self.builder.canary(&self.cache, toolchain)
        })
    }

    /// The same for a toolchain that is elsewhere, as a bundle's is.
    fn canary_from(
        &self,
        toolchain: Environment,
        installed: impl FnOnce() -> Option<Installed>,
        built: impl FnOnce() -> Result<BuiltVariant>,
    ) -> Arc<Canary> {
        let slot = locked(&self.canaries).entry(toolchain).or_default().clone();
        let try_it = || {
            let mut built = built();
            let ran = built.as_mut().map_or(Ok(()), |case| self.run_canary(case));
            let installed = installed();
            Arc::new(Canary {
                installed,
                built,
                ran,
            })
        };
        slot.get_or_init(try_it).clone()
    }

    /// Runs the canary that a bundle has for one of its toolchains.
    pub fn try_packed_canary(&self, bundle: &Bundle, canary: &Packed) -> Result<()> {
        let on = canary.result.measured.environment.toolchain();
        let (installed, unpacked) = (
            || canary.installed.clone(),
            || bundle.case(canary, &self.cache),
        );
        self.canary_from(on, installed, unpacked).passed()
    }

    /// The packages of each toolkit that has been used.
    pub fn installed(&self) -> BTreeMap<Version, Installed> {
        let canaries = locked(&self.canaries);
        let known = canaries.iter().filter_map(|(on, canary)| {
            Some((on.toolkit.clone(), canary.get()?.installed.clone()?))
        });
        known.collect()
    }

    fn run_canary(&self, case: &mut BuiltVariant) -> Result<()> {
        let (Ok(runner), Some(_)) = (&self.runner, &case.program) else {
            return Ok(());
        };
        let ran = runner.run(case);
        let why = match ran.map(|()| case.expectation.unexpected(&case.measured)) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => error.to_string(),
            Ok(Some((got, _))) => format!("it gave {got}"),
            Ok(None) => return Ok(()),
        };
        Err(Error::machine(Unusable::CanaryFailed {
            toolkit: case.measured.environment.toolkit.clone(),
            driver: runner.gpu.driver.clone(),
            why,
        }))
    }

    /// Runs a built case, if it has a program and its toolchain's canary has passed.
    pub fn run(&self, mut case: BuiltVariant) -> BuiltVariant {
        let stop = match &self.runner {
            _ if case.program.is_none() => return case,
            Err(absent) => Some(absent.to_string()),
            Ok(runner) => {
                let on = case.measured.environment.toolchain();
                let unknown = Unusable::NoCanary(on.toolkit.clone());
                let canary = self.canary_from(on, || None, || Err(Error::machine(unknown)));
                case.trouble = canary.passed().and_then(|()| runner.run(&mut case)).err();
                case.trouble.as_ref().map(Error::to_string)
            }
        };
        case.measured.stop = stop.map(Stop::NotRun).or(case.measured.stop);
        case
    }
}
