//! Runs a variant's steps in its sandbox, through the cache.

mod cache;
mod inputs;
mod leftovers;
mod sandbox;

use base::support::process::watch::{PathState, PathsUsed, TraceMode, Zones};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use cache::{Cache, CachedSteps};
pub use sandbox::{HEADER, HEADER_NAME, Sandbox};

use crate::model::{CommandLog, Fact, FactKind, Observed, Outcome, StageResult};
use crate::pipeline::classify;
use crate::pipeline::plan::{Argv, Tools};
use crate::scenario::{FileName, Step, StepKind, Variant};
use base::support::process::{Command, Finished, Trouble, machine_trouble};
use base::support::{Error, IoContext, Result, files};
use cache::StepResult;

#[derive(Debug, thiserror::Error)]
enum StepError {
    #[error("step `{0}` could not be finished: {1}")]
    Stopped(FileName, Trouble),
    #[error("step `{0}` succeeded, but made no file `{0}`")]
    NoOutput(FileName),
    #[error("step `{0}` has no command")]
    NoCommand(FileName),
    #[error(
        "the cache's disk has {0} MiB free, and a build cannot be trusted with under {ROOM_MIB}"
    )]
    NoRoom(u64),
}

const STEP_TIME_LIMIT: Duration = Duration::from_secs(3600);
/// Several times what the temporary files of one nvcc call take.
const ROOM_MIB: u64 = 100;

/// Each a variable, and the folder in the user's home that it stands for when it is not set.
const CARGO_HOME: (&str, &str) = ("CARGO_HOME", ".cargo");
const RUSTUP_HOME: (&str, &str) = ("RUSTUP_HOME", ".rustup");

/// What keeps cargo, pip, uv and conda from the network.
const OFFLINE: [(&str, &str); 5] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("CONDA_OFFLINE", "true"),
    ("MAMBA_OFFLINE", "true"),
];

const BUILD_SYSTEMS: [&str; 3] = ["cargo", "meson", "python3"];
const HEAVY_HEADERS: [&str; 2] = ["thrust/", "cub/"];

fn has_heavy_header(source: &[u8]) -> bool {
    let text = String::from_utf8_lossy(source);
    let mut included = base::cxx::includes(&text).into_iter();
    included.any(|it| {
        HEAVY_HEADERS
            .iter()
            .any(|start| it.header.starts_with(start))
    })
}

/// Whether a variant is likely to take several times as long to build as most do.
pub fn is_slow(variant: &Variant) -> bool {
    let (mut sources, requires) = (variant.sources.iter(), &variant.requires);
    variant.uses_cmake()
        || requires
            .programs
            .iter()
            .any(|it| BUILD_SYSTEMS.contains(&it.as_str()))
        || requires.libraries.iter().any(|it| it.ends_with("_static"))
        || sources.any(|(_, source)| has_heavy_header(&source.bytes))
}

/// Builds until a step fails. An `Err` is the machine's fault, never the scenario's.
pub fn build(
    variant: &Variant,
    tools: &Tools<'_>,
    cache: &Cache,
    sandbox: &Sandbox,
) -> Result<StageResult> {
    let mut phase = StageResult::default();
    let inputs = inputs::StepInputs::of(variant);
    for step in &variant.steps {
        let commands = tools.commands(step);
        let folder = sandbox.path();
        files::create_parent(&folder.join(&step.name))?;
        let run = |zones: Option<Zones>| run_step(step, &commands, tools, sandbox, zones.as_ref());
        let result = match step.kind {
            _ if cache.steps == CachedSteps::Nothing => run(None)?,
            StepKind::Shared | StepKind::Executable if cache.steps == CachedSteps::AllButLinks => {
                run(None)?
            }
            _ => {
                let key = inputs.key(step, &commands, tools, sandbox)?;
                let zones = key.as_ref().map(|_| cache.zones(folder));
                cache.restore_or(key.as_deref(), folder, || run(zones))?
            }
        };
        let output: String = result.logs.iter().map(|log| log.output.as_str()).collect();
        let (name, folders) = (
            step.name.as_str(),
            [cache.root(), &tools.toolkit_of(step).root],
        );
        for said in classify::diagnostics(&output, &folders) {
            phase
                .facts
                .push(Fact::new(FactKind::Message, said).about(name));
        }
        phase.commands.extend(result.logs);
        if result.failed {
            phase.observed.push(classify::build_failure(name, &output));
            return Ok(phase);
        }
        for image in result.files.iter().filter(|file| step.name.covers(file)) {
            let facts = link_facts(&folder.join(image)).into_iter();
            phase.facts.extend(facts.map(|fact| fact.about(image)));
        }
    }
    // So that `message` can pin a warning of a scenario that only builds.
    phase.observed.push(Observed {
        diagnostic: phase.commands.iter().map(|log| &*log.output).collect(),
        ..Observed::new(Outcome::Built)
    });
    Ok(phase)
}

/// A scenario may damage an image on purpose, so that is a fact and not an error.
fn link_facts(image: &Path) -> Vec<Fact> {
    match binary::link_facts(image) {
        _ if image.is_symlink() => Vec::new(),
        Ok(facts) => facts.unwrap_or_default(),
        Err(_) => vec![Fact::new(FactKind::Unreadable, "")],
    }
}

/// With no `zones` it is not watched, and so not cached.
fn run_step(
    step: &Step,
    commands: &[Argv],
    tools: &Tools<'_>,
    sandbox: &Sandbox,
    zones: Option<&Zones>,
) -> Result<StepResult> {
    let folder = sandbox.path();
    let before: HashSet<String> = files::walk(folder)?.into_iter().collect();
    let scratch = sandbox.scratch()?;
    let mut result = StepResult {
        seen: zones.map(|_| PathsUsed::default()),
        ..StepResult::default()
    };
    let mut zones = zones.cloned();
    for argv in commands {
        let (finished, seen) =
            run_command(step, argv, tools, folder, scratch.path(), zones.as_ref())?;
        if let Some((zones, seen)) = zones.as_mut().zip(seen.as_ref()) {
            let absent = seen.own.iter().filter(|it| *it.1 == PathState::Absent);
            zones
                .made
                .extend(absent.map(|it| folder.join(it.0)).filter(|it| it.exists()));
        }
        result.seen = result.seen.zip(seen).map(|(all, next)| all.then(next));
        if let Some(trouble) = machine_trouble(&finished) {
            let stopped = StepError::Stopped(step.name.clone(), trouble);
            return Err(Error::machine(stopped));
        }
        let log = CommandLog::new(Some(step.name.as_str()), argv, &finished);
        result.logs.push(log);
        result.failed = !finished.succeeded();
        if result.failed {
            result.seen = result.seen.filter(|_| !classify::may_not_recur(&finished));
            break;
        }
    }
    if !result.failed && folder.join(&step.name).symlink_metadata().is_err() {
        return Err(Error::input(StepError::NoOutput(step.name.clone())));
    }
    let is_storable = || step.kind != StepKind::Command || sandbox.can_be_copied();
    result.seen = result.seen.filter(|_| is_storable());
    let is_cmakes = |file: &String| file.contains("/CMakeFiles/") && file != step.name.as_str();
    result.files = files::walk(folder)?;
    result
        .files
        .retain(|it| !before.contains(it) && !is_cmakes(it));
    Ok(result)
}

fn run_command(
    step: &Step,
    argv: &Argv,
    tools: &Tools<'_>,
    folder: &Path,
    scratch: &Path,
    zones: Option<&Zones>,
) -> Result<(Finished, Option<PathsUsed>)> {
    let Some((program, args)) = argv.split_first() else {
        return Err(Error::input(StepError::NoCommand(step.name.clone())));
    };
    let program = match program.contains('/') {
        true => folder.join(program),
        false => program.into(),
    };
    let command = tools.host.equip(Command::new(program)).args(args);
    let command = command.in_folder(folder).env("TMPDIR", scratch);
    let command = match step.kind {
        // CMake compiles from folders of its own, so `-I.` would not lead to linkpit.h.
        StepKind::Cmake => command.env("CPATH", sandbox::header_folder(scratch)?),
        // So that cargo finds its toolchains, settings and downloads, though a step has no `HOME`.
        StepKind::Command => {
            let homes = [CARGO_HOME, RUSTUP_HOME].into_iter();
            command.envs(homes.filter_map(|home| Some((home.0, rust_home(home)?))))
        }
        _ => command,
    };
    let command = match tools.first_on_path(step) {
        Some(first) => {
            let rest = std::env::var_os("PATH").unwrap_or_default();
            let path =
                std::env::join_paths([first].into_iter().chain(std::env::split_paths(&rest)));
            let path = path.map_err(std::io::Error::other);
            command.env("PATH", path.doing("search", folder)?)
        }
        None => command,
    };
    let offline = OFFLINE.into_iter().filter(|_| tools.offline);
    let command = command.envs(offline).envs(tools.variables(step));
    let signs = classify::build_signs();
    let kind = match step.kind {
        StepKind::Cmake | StepKind::Command => TraceMode::Step,
        _ => TraceMode::Tool,
    };
    let (finished, seen) = match zones {
        Some(zones) => command.run_watched(STEP_TIME_LIMIT, &signs, zones, kind, scratch)?,
        None => (command.run_seeking(STEP_TIME_LIMIT, &signs)?, None),
    };
    check_room(scratch)?;
    if !finished.succeeded() {
        // A quota, or a lack of inodes, shows only in a write.
        std::fs::write(scratch.join("room"), vec![0; 1 << 20]).doing("write to", scratch)?;
        // Installing a toolkit again, with more extras, removes the earlier copy.
        let nvcc = &tools.toolkit_of(step).nvcc;
        nvcc.metadata().doing("find", nvcc)?;
    }
    Ok((finished, seen))
}

fn rust_home((variable, usual): (&str, &str)) -> Option<PathBuf> {
    let usual = std::env::home_dir().map(|home| home.join(usual));
    std::env::var_os(variable).map(Into::into).or(usual)
}

/// On a full disk ptxas and fatbinary succeed with a truncated file, and cicc crashes. nvcc then
/// frees its temporary files, so a disk that is nearly full afterwards may have been quite full.
fn check_room(folder: &Path) -> Result<()> {
    let disk = rustix::fs::statvfs(folder).doing("measure", folder)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    // Some file systems give no size.
    if disk.f_blocks == 0 || free >= ROOM_MIB {
        return Ok(());
    }
    Err(Error::machine(StepError::NoRoom(free)))
}
