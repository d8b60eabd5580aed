//! The package managers that do the installing: a conda client, and pip.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{InstallFault, ToolchainError, failed};
use base::support::process::{Command, machine_trouble};
use base::support::{Error, Result, abridge};

const TIME_LIMIT: Duration = Duration::from_secs(2 * 3600);

fn first_found<S: AsRef<std::ffi::OsStr>>(names: impl IntoIterator<Item = S>) -> Option<PathBuf> {
    names.into_iter().find_map(|name| which::which(name).ok())
}

pub fn conda_client() -> Option<PathBuf> {
    let on_path = first_found(["micromamba", "mamba", "conda"]);
    // A shell may know them only as functions, which these variables stand behind.
    let set_up = ["MAMBA_EXE", "CONDA_EXE"].iter().flat_map(std::env::var_os);
    let client = on_path.or_else(|| first_found(set_up));
    client.filter(|_| cfg!(target_arch = "x86_64"))
}

fn run(what: &str, command: Command) -> Result<()> {
    let finished = command.inherit_all().run(TIME_LIMIT)?;
    if finished.succeeded() {
        return Ok(());
    }
    if let Some(trouble) = machine_trouble(&finished) {
        let what = what.to_owned();
        let stopped = ToolchainError::InstallStopped { what, trouble };
        return Err(Error::machine(stopped));
    }
    let said = abridge(&finished.output(), 30);
    Err(failed(what, InstallFault::Refused(said)))
}

/// `verb` is `create` or `install`.
pub fn conda<S: AsRef<str>>(what: &str, verb: &str, prefix: &Path, packages: &[S]) -> Result<()> {
    let client = conda_client()
        .ok_or_else(|| failed(what, InstallFault::NoClient("micromamba, mamba or conda")))?;
    let command = Command::new(client).args([verb, "--yes", "--override-channels"]);
    let command = command.args(["--channel", "conda-forge", "--prefix"]);
    let packages = packages.iter().map(AsRef::as_ref);
    run(what, command.args([prefix]).args(packages))
}

pub fn pip(what: &str, prefix: &Path, requirement: &str) -> Result<()> {
    let program = first_found(["pip3", "pip"]).map(Command::new);
    let module = || Some(Command::new(which::which("python3").ok()?).args(["-m", "pip"]));
    let command = program
        .or_else(module)
        .ok_or_else(|| failed(what, InstallFault::NoClient("pip")))?;
    let command = command.args(["install", "--only-binary=:all:", "--target"]);
    run(what, command.args([prefix]).args([requirement]))
}
