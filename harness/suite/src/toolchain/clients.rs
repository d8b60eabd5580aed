//! The package managers that do the installing: a conda client, and pip.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{InstallFault, ToolchainError, failed};
use base::support::process::{Command, machine_trouble};
use base::support::{Error, Result, abridge};

const TIME_LIMIT: Duration = Duration::from_secs(2 * 3600);

pub fn conda_client() -> Option<PathBuf> {
    let on_path = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    // A shell may know them only as functions, which these variables stand behind.
    let set_up = || {
        ["MAMBA_EXE", "CONDA_EXE"]
            .into_iter()
            .find_map(|name| which::which(std::env::var_os(name)?).ok())
    };
    on_path
        .or_else(set_up)
        .filter(|_| cfg!(target_arch = "x86_64"))
}

fn run(what: &str, command: Command) -> Result<()> {
    let finished = command.inherit_all().run(TIME_LIMIT)?;
    if finished.succeeded() {
        return Ok(());
    }
    if let Some(trouble) = machine_trouble(&finished) {
        let what = what.to_owned();
        return Err(Error::machine(ToolchainError::InstallStopped {
            what,
            trouble,
        }));
    }
    Err(failed(
        what,
        InstallFault::Refused(abridge(&finished.output(), 30)),
    ))
}

/// `verb` is `create` or `install`.
pub fn conda<S: AsRef<str>>(what: &str, verb: &str, prefix: &Path, packages: &[S]) -> Result<()> {
    let client = conda_client()
        .ok_or_else(|| failed(what, InstallFault::NoClient("micromamba, mamba or conda")))?;
    let command = Command::new(client).args([
        verb,
        "--yes",
        "--override-channels",
        "--channel",
        "conda-forge",
    ]);
    run(
        what,
        command
            .args(["--prefix"])
            .args([prefix])
            .args(packages.iter().map(AsRef::as_ref)),
    )
}

pub fn pip(what: &str, prefix: &Path, requirement: &str) -> Result<()> {
    let program = ["pip3", "pip"]
        .into_iter()
        .find_map(|name| which::which(name).ok())
        .map(Command::new);
    let module = || Some(Command::new(which::which("python3").ok()?).args(["-m", "pip"]));
    let command = program
        .or_else(module)
        .ok_or_else(|| failed(what, InstallFault::NoClient("pip")))?;
    run(
        what,
        command
            .args(["install", "--only-binary=:all:", "--target"])
            .args([prefix])
            .args([requirement]),
    )
}
