//! The package managers that do the installing: a conda client, and pip.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Origin;
use super::error::{InstallFault, ToolchainError, failed};
use base::support::process::{Command, Finished, machine_trouble};
use base::support::{Error, Result, abridge};

const TIME_LIMIT: Duration = Duration::from_secs(2 * 3600);
const SEARCH_LIMIT: Duration = Duration::from_secs(600);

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

pub fn pip_client() -> Option<Command> {
    let program = first_found(["pip3", "pip"]).map(Command::new);
    let module = || Some(Command::new(which::which("python3").ok()?).args(["-m", "pip"]));
    program.or_else(module)
}

/// The inner error is the client's own refusal.
fn run(what: &str, command: Command, limit: Duration) -> Result<Result<Finished, InstallFault>> {
    let finished = command.inherit_all().run(limit)?;
    if finished.succeeded() {
        return Ok(Ok(finished));
    }
    if let Some(trouble) = machine_trouble(&finished) {
        let what = what.to_owned();
        let stopped = ToolchainError::InstallStopped { what, trouble };
        return Err(Error::machine(stopped));
    }
    Ok(Err(InstallFault::Refused(abridge(&finished.output(), 30))))
}

fn install(what: &str, command: Result<Command, InstallFault>) -> Result<()> {
    let command = command.map_err(|fault| failed(what, fault))?;
    let finished = run(what, command, TIME_LIMIT)?;
    finished.map(drop).map_err(|fault| failed(what, fault))
}

fn search(origin: Origin, command: Result<Command, InstallFault>) -> Result<String> {
    let unanswered = |fault| Error::machine(ToolchainError::Unanswered(origin.name(), fault));
    let finished = run("a toolkit", command.map_err(unanswered)?, SEARCH_LIMIT)?;
    Ok(finished.map_err(unanswered)?.stdout)
}

fn conda_to(verb: &str) -> Result<Command, InstallFault> {
    let client = conda_client().ok_or(InstallFault::NoClient("micromamba, mamba or conda"))?;
    Ok(Command::new(client).args([verb, "--override-channels", "--channel", "conda-forge"]))
}

fn pip_to(verb: &str) -> Result<Command, InstallFault> {
    let client = pip_client().ok_or(InstallFault::NoClient("pip"))?;
    Ok(client.args([verb]))
}

/// `verb` is `create` or `install`.
pub fn conda<S: AsRef<str>>(what: &str, verb: &str, prefix: &Path, packages: &[S]) -> Result<()> {
    let command = conda_to(verb).map(|it| it.args(["--yes", "--prefix"]).args([prefix]));
    let packages = packages.iter().map(AsRef::as_ref);
    install(what, command.map(|it| it.args(packages)))
}

pub fn pip<S: AsRef<str>>(what: &str, prefix: &Path, requirements: &[S]) -> Result<()> {
    let command = pip_to("install").map(|it| it.args(["--only-binary=:all:", "--target"]));
    let requirements = requirements.iter().map(AsRef::as_ref);
    install(what, command.map(|it| it.args([prefix]).args(requirements)))
}

pub fn conda_search(package: &str) -> Result<serde_json::Value> {
    let command = conda_to("search").map(|it| it.args(["--json", package]));
    serde_json::from_str(&search(Origin::Conda, command)?).map_err(|error| {
        let fault = InstallFault::Unreadable(error);
        Error::machine(ToolchainError::Unanswered(Origin::Conda.name(), fault))
    })
}

/// pip has had this command since 21.2.
pub fn pip_versions(package: &str) -> Result<String> {
    let command = pip_to("index").map(|it| it.args(["versions", "--only-binary=:all:", package]));
    search(Origin::Pip, command)
}
