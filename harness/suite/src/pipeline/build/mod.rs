//! Runs a variant's steps in its sandbox, through the cache.

mod cache;
mod inputs;
mod leftovers;
mod sandbox;

use base::support::process::watch::{Kind, Seen, Zones};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use cache::Cache;
pub use sandbox::{HEADER, HEADER_NAME, Sandbox};

use crate::model::{Fact, FactKind, Log, Observed, Outcome, Phase};
use crate::pipeline::classify;
use crate::pipeline::plan::{Argv, Tools};
use crate::scenario::{FileName, Requires, Step, StepKind, Variant};
use base::support::process::{Command, Finished, Trouble, machine_trouble};
use base::support::{Error, IoContext, Result, files, pattern};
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
pattern!(HEAVY_HEADER = r"#\s*include\s*<(thrust|cub)/");

/// Whether a variant is likely to take several times as long to build as most do.
pub fn is_slow(variant: &Variant) -> bool {
    let mut sources = variant.sources.iter();
    let Requires {
        libraries,
        programs,
        ..
    } = &variant.requires;
    variant.uses_cmake()
        || programs
            .iter()
            .any(|it| BUILD_SYSTEMS.contains(&it.as_str()))
        || libraries.iter().any(|it| it.ends_with("_static"))
        || sources.any(|(_, source)| HEAVY_HEADER.is_match(&String::from_utf8_lossy(&source.bytes)))
}

/// Builds until a step fails. An `Err` is the machine's fault, never the scenario's.
pub fn build(
    variant: &Variant,
    tools: &Tools<'_>,
    cache: &Cache,
    sandbox: &Sandbox,
) -> Result<Phase> {
    let mut phase = Phase::default();
    let inputs = inputs::StepInputs::of(variant);
    for step in &variant.steps {
        let commands = tools.commands(step);
        let folder = sandbox.path();
        files::create_parent(&folder.join(&step.name))?;
        let run = |zones: Option<Zones>| run_step(step, &commands, tools, sandbox, zones.as_ref());
        let result = match step.kind {
            StepKind::Shared | StepKind::Executable if !cache.stores_links => run(None)?,
            _ => {
                let key = inputs.key(step, &commands, tools, sandbox)?;
                let zones = key.as_ref().map(|_| cache.zones(folder));
                cache.restore_or(key.as_deref(), folder, || run(zones))?
            }
        };
        let output: String = result.logs.iter().map(|log| log.output.as_str()).collect();
        let diagnostics =
            classify::diagnostics(&output, &[cache.root(), &tools.toolkit_of(step).root]);
        let said = diagnostics
            .iter()
            .map(|it| Fact::new(FactKind::Message, it));
        phase
            .facts
            .extend(said.map(|it| it.about(step.name.as_str())));
        phase.commands.extend(result.logs);
        if result.failed {
            phase
                .observed
                .push(classify::build_failure(step.name.as_str(), &output));
            return Ok(phase);
        }
        for image in result.files.iter().filter(|file| step.name.covers(file)) {
            let facts = link_facts(&folder.join(image)).into_iter();
            phase.facts.extend(facts.map(|fact| fact.about(image)));
        }
    }
    // So that `message` can pin a warning of a scenario that only builds.
    let diagnostic = phase
        .commands
        .iter()
        .map(|log| log.output.as_str())
        .collect();
    phase.observed.push(Observed {
        diagnostic,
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
        seen: zones.map(|_| Seen::default()),
        ..StepResult::default()
    };
    for argv in commands {
        let (finished, seen) = run_command(step, argv, tools, folder, scratch.path(), zones)?;
        result.seen = result
            .seen
            .zip(seen)
            .map(|(before, next)| before.then(next));
        if let Some(trouble) = machine_trouble(&finished) {
            return Err(Error::machine(StepError::Stopped(
                step.name.clone(),
                trouble,
            )));
        }
        result
            .logs
            .push(Log::new(Some(step.name.as_str()), argv, &finished));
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
    let new_files = files::walk(folder)?
        .into_iter()
        .filter(|file| !before.contains(file));
    let is_cmakes = |file: &String| file.contains("/CMakeFiles/") && file != step.name.as_str();
    result.files = new_files.filter(|file| !is_cmakes(file)).collect();
    Ok(result)
}

fn run_command(
    step: &Step,
    argv: &Argv,
    tools: &Tools<'_>,
    folder: &Path,
    scratch: &Path,
    zones: Option<&Zones>,
) -> Result<(Finished, Option<Seen>)> {
    let Some((program, args)) = argv.split_first() else {
        return Err(Error::input(StepError::NoCommand(step.name.clone())));
    };
    let program = match program.contains('/') {
        true => folder.join(program),
        false => program.into(),
    };
    let command = tools
        .host
        .equip(Command::new(program))
        .args(args)
        .in_folder(folder)
        .env("TMPDIR", scratch);
    let command = match step.kind {
        // CMake compiles from folders of its own, so `-I.` would not lead to linkpit.h.
        StepKind::Cmake => command.env("CPATH", sandbox::header_folder(scratch)?),
        StepKind::Command => with_rust(command),
        _ => command,
    };
    let command = match tools.first_on_path(step) {
        Some(first) => {
            let rest = std::env::var_os("PATH").unwrap_or_default();
            let path =
                std::env::join_paths([first].into_iter().chain(std::env::split_paths(&rest)));
            command.env(
                "PATH",
                path.map_err(std::io::Error::other)
                    .doing("search", folder)?,
            )
        }
        None => command,
    };
    let offline = OFFLINE.iter().filter(|_| tools.offline);
    let command = offline.fold(command, |command, (name, value)| command.env(name, value));
    let variables = tools.variables(step).into_iter();
    let command = variables.fold(command, |command, (name, value)| command.env(&name, value));
    let signs = classify::build_signs();
    let kind = match step.kind {
        StepKind::Cmake | StepKind::Command => Kind::Step,
        _ => Kind::Tool,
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

/// Lets cargo find its toolchains, settings and downloads, though a step has no `HOME`.
fn with_rust(command: Command) -> Command {
    let homes = [CARGO_HOME, RUSTUP_HOME].into_iter();
    homes.fold(command, |command, home| match rust_home(home) {
        Some(folder) => command.env(home.0, folder),
        None => command,
    })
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
