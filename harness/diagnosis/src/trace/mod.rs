//! Runs a user's own command, and says why it failed.
//!
//! Two small modules from `native/` are put into each of its processes, and write one `log`. That
//! is split into `streams`, each of which makes a `run` for `check`; `failure` gives the ranking its evidence.
//! `build` and `load` have a failed compile, link or load followed.

mod build;
mod calls;
mod circumstances;
mod diagnosis;
mod failure;
mod json;
mod load;
mod log;
mod macros;
mod modules;
mod run;
mod streams;
#[cfg(test)]
mod tests;
mod tools;
mod unseen;
mod uses;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use build::BuildFailure;
pub use calls::{Api, Call, image_is};
pub use diagnosis::{Binding, Diagnosis, Note};
pub use failure::{Failure, Verdict};
use log::Log;
pub use run::{LoadFailure, Run};

use base::support::process::{Ending, foreground};
use base::support::{self, IoContext, Result};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("trace works only on x86-64 and aarch64")]
    Processor,
    #[error(
        "neither the cache nor the temporary folder can hold a library for the loader; set LINKPIT_CACHE to a folder that is not mounted noexec, and has no `:` or `$` in its path"
    )]
    NoFolder,
    #[error("cannot start {}: {cause}", program.display())]
    NotStarted { program: OsString, cause: io::Error },
}

#[derive(Default)]
pub struct Options {
    /// Where the modules may be kept.
    pub cache: Option<PathBuf>,
    /// The GPU, where this machine's is not to be asked.
    pub sm: Option<u32>,
    /// The CUPTI for a program that has not loaded one.
    pub cupti: Option<PathBuf>,
    pub loader_only: bool,
    pub preview: bool,
}

/// A new folder that `fill` has succeeded in. The command may well run with a `TMPDIR` that is
/// missing or full, as a batch job's often is on another node.
fn scratch(options: &Options, fill: impl Fn(&Path) -> Result<()>) -> Result<TempDir> {
    let within = |parent: &Path| {
        let folder = std::path::absolute(parent)
            .and_then(|it| TempDir::with_prefix_in("linkpit-trace", it))
            .doing("create a folder in", parent)?;
        fill(folder.path()).map(|()| folder)
    };
    within(&std::env::temp_dir()).or_else(|error| {
        let others = ["/tmp", "/dev/shm"].map(Path::new).into_iter();
        let mut others = others.chain(options.cache.as_deref());
        others.find_map(|it| within(it).ok()).ok_or(error)
    })
}

pub fn trace(program: &OsStr, arguments: &[OsString], options: &Options) -> Result<Diagnosis> {
    let folder = scratch(options, |it| Log::create(&it.join("log")))?;
    let modules = modules::install(options.cache.as_deref(), folder.path())?;
    let path = folder.path().join("log");
    let log = File::open(&path).doing("open", &path)?;
    let (variables, note) = modules::variables(&modules, &path, options);

    let (pid, ending) = foreground::run(program, arguments, &variables).map_err(|cause| {
        let program = program.to_owned();
        support::Error::input(Error::NotStarted { program, cause })
    })?;

    let (tools, compiles) = match ending {
        Ending::Exit(0) => Default::default(),
        _ => (tools::read(&path), tools::compiles(&path)),
    };
    // Now if it has none of their files, so that a Ctrl-C during the check leaves nothing behind.
    let _kept = Some(folder).filter(|_| !tools.is_empty());
    let log = Log::read(log).doing("read", &path)?;
    let command = diagnosis::Command {
        program: which::which(program).ok(),
        arguments: Vec::from_iter(arguments.iter().map(|it| it.display().to_string())),
        unwatched: note,
        tools,
        compiles,
        pid,
        ending,
    };
    Ok(Diagnosis::of(&log, command, options))
}
