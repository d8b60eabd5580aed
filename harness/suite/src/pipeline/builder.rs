//! Takes a variant and a toolchain to a built [`BuiltVariant`].

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use itertools::Itertools;

use super::{BuiltVariant, Unusable, classify};
use crate::model::{Environment, Measurement, Outcome, Pinned};
use crate::pipeline::build::{self, Cache, Sandbox};
use crate::pipeline::plan::Tools;
use crate::scenario::{Expectation, RunSpec, Source, Sources, Step, StepKind, Variant};
use crate::toolchain::{HostCompiler, KnownToolkits, Lane, Toolchain};
use base::support::process::Command;
use base::support::{Error, Result, Version, abridge, locked, pattern};
use diagnosis::check::SystemFiles;

const CANARY_ID: &str = "canary";
const CANARY: &str = include_str!("../../cuda/canary.cu");
/// What `native` stands for with no GPU.
pub const DEFAULT_SM: u32 = 90;

pattern!(CMAKE_VERSION = r"cmake version (\d+(\.\d+)*)");

pub struct Builder {
    pub inventory: KnownToolkits,
    pub sm: u32,
    cmake: OnceLock<Option<(PathBuf, Version)>>,
    /// What steps name, by its family and the host compiler that it is used with.
    pinned: Mutex<BTreeMap<(&'static str, PathBuf), Option<Lane>>>,
    system_files: SystemFiles,
}

impl Builder {
    pub fn new(inventory: KnownToolkits, sm: u32) -> Self {
        Self {
            inventory,
            sm,
            cmake: OnceLock::new(),
            pinned: Mutex::default(),
            system_files: SystemFiles::default(),
        }
    }

    fn cmake(&self) -> Option<&(PathBuf, Version)> {
        let find = || {
            let path = which::which("cmake").ok()?;
            let banner = Command::new(&path).ask(&["--version"]).ok()?.stdout;
            Some((path, CMAKE_VERSION.captures(&banner)?[1].parse().ok()?))
        };
        self.cmake.get_or_init(find).as_ref()
    }

    fn pinned(&self, family: &'static str, host: &HostCompiler) -> Option<Lane> {
        let (mut known, find) = (locked(&self.pinned), || self.inventory.pinned(family, host));
        let entry = known.entry((family, host.path.clone()));
        entry.or_insert_with(find).clone()
    }

    /// What to build `variant` with, or the requirement that this machine does not meet.
    pub fn tools<'a>(
        &'a self,
        variant: &Variant,
        toolchain: &'a Toolchain,
    ) -> Result<Tools<'a>, String> {
        let Toolchain { toolkit, host, .. } = toolchain;
        super::requirements::check(variant, toolchain, &self.toolchain_environment(toolchain))?;
        let mut second = BTreeMap::new();
        for version in variant.second_toolkits() {
            let other = self.inventory.find(&version);
            let other = other.ok_or_else(|| {
                format!("needs toolkit {version} too: linkpit toolkit install {version}")
            })?;
            second.insert(version, other);
        }
        let lack = "needs the program cmake: install it with your package manager, or pip";
        let cmake = variant.uses_cmake().then(|| self.cmake().ok_or(lack));
        let (cmake, mut pinned) = (cmake.transpose()?, BTreeMap::new());
        for family in variant.steps.iter().flat_map(Step::pinned) {
            let lack = || format!("needs {family}: linkpit toolkit install {family}");
            pinned.insert(family, self.pinned(family, host).ok_or_else(lack)?);
        }
        let tools = Tools {
            toolkit,
            host,
            lane: toolchain.lane.clone(),
            sm: self.sm,
            second,
            pinned,
            cmake: cmake.map(|(path, _)| path.clone()),
            offline: self.inventory.installer.offline,
        };
        match variant.steps.iter().find_map(|step| tools.needs_nvcc(step)) {
            Some(what) => Err(format!("needs nvcc, for {what}")),
            None => Ok(tools),
        }
    }

    pub fn toolchain_environment(&self, toolchain: &Toolchain) -> Environment {
        let lane = &toolchain.lane;
        Environment {
            compiler: lane.clang.as_ref().map(|it| it.identity.clone()),
            linker: lane.linker.as_ref().map(|it| it.identity.clone()),
            opt_level: lane.opt_level,
            toolkit: toolchain.toolkit.version.clone(),
            sm: self.sm,
            host: toolchain.host.identity.clone(),
            ..Environment::default()
        }
    }

    /// The environment that `variant` is built in, as far as this machine has its parts.
    pub fn environment(&self, variant: &Variant, toolchain: &Toolchain) -> Environment {
        let second = variant.second_toolkits();
        let second = second.iter().filter_map(|it| self.inventory.find(it));
        let cmake = variant.uses_cmake().then(|| self.cmake()).flatten();
        let identify = |family| {
            let Lane { clang, linker, .. } = self.pinned(family, &toolchain.host)?;
            let clang = clang.map(|it| it.identity.version);
            let version = clang.or(linker.map(|it| it.identity.version))?;
            Some(Pinned { family, version })
        };
        let pinned = variant.steps.iter().flat_map(Step::pinned);
        Environment {
            pinned: pinned.filter_map(identify).sorted().dedup().collect(),
            cmake: cmake.map(|(_, version)| version.clone()),
            second_toolkits: second.map(|it| it.version.clone()).dedup().collect(),
            ..self.toolchain_environment(toolchain)
        }
    }

    pub fn build(
        &self,
        cache: &Cache,
        id: &str,
        variant: &Variant,
        toolchain: &Toolchain,
    ) -> Result<BuiltVariant> {
        let measured = Measurement {
            scenario: id.to_owned(),
            variant: variant.name.clone(),
            fingerprint: variant.fingerprint.clone(),
            environment: self.environment(variant, toolchain),
            ..Measurement::default()
        };
        let mut case = BuiltVariant::new(measured, Expectation::of(variant));
        let tools = match self.tools(variant, toolchain) {
            Ok(tools) => tools,
            Err(reason) => return Ok(case.skipped(reason)),
        };
        let name = format!("{id} {} {}", variant.name, case.measured.environment);
        let sandbox = Sandbox::with_sources(cache, variant, &name)?;
        let phase = build::build(variant, &tools, cache, &sandbox)?;
        if tools.offline && phase.observed.iter().any(classify::lacks_download) {
            return Ok(case.skipped("needs a download, and linkpit is offline".to_owned()));
        }
        let built = phase.observed.iter().all(|it| it.outcome == Outcome::Built);
        (case.measured.build, case.sandbox) = (Some(phase), Some(sandbox));
        if case.expectation.unexpected(&case.measured).is_some() {
            super::findings::after_failed_build(&mut case, variant);
            return Ok(case);
        }
        if let Some(run) = variant.run.as_ref().filter(|_| built) {
            case.await_run(run, variant, &tools);
        }
        super::findings::after_build(&mut case, variant, &self.system_files);
        Ok(case)
    }

    /// Without this check, a toolchain that can build nothing would pass every expected build failure.
    pub fn canary(&self, cache: &Cache, toolchain: &Toolchain) -> Result<BuiltVariant> {
        let name = |name: &str| name.parse().map_err(Error::input);
        let sources = Sources([(name("canary.cu")?, Source::new(CANARY.as_bytes(), false))].into());
        let inputs = vec!["canary.cu".to_owned()];
        let step = Step::new(name("app")?, StepKind::Executable, inputs);
        let run = RunSpec {
            timeout_ms: 120_000,
            ..RunSpec::default()
        };
        let expect = vec![Outcome::Success.into()];
        let variant = Variant::new(sources, vec![step], Some(run), expect);
        let mut case = self.build(cache, CANARY_ID, &variant, toolchain)?;
        case.expectation.is_fix = true;
        // Where it is skipped, as for an architecture that the toolkit lacks, so is every variant.
        if case.program.is_none() && case.measured.build.is_some() {
            let logs = case.measured.build.iter().flat_map(|phase| &phase.commands);
            let output: String = logs
                .map(|log| format!("$ {}\n{}", log.command, abridge(&log.output, 12)))
                .collect();
            let on = Box::new(case.measured.environment);
            return Err(Error::machine(Unusable::CanaryNotBuilt { on, output }));
        }
        Ok(case)
    }
}
