//! What can be wrong with a toolchain, or with installing one.

use std::path::{Path, PathBuf};

use super::ToolkitName;
use base::support::process::Trouble;
use base::support::{Error, Result, Version};

const HOW_TO_INSTALL: &str =
    "`linkpit toolkit install VERSION` installs one, and `--toolkit PATH` names one";

#[derive(Debug, thiserror::Error)]
pub enum MissingToolkit {
    #[error("no CUDA toolkit was found")]
    Any,
    #[error("CUDA {0} was not found")]
    Release(Version),
    #[error("no toolkit was found that suits sm_{sm} and the driver, as CUDA {release} does")]
    Fitting { release: Version, sm: u32 },
}

#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("{}; {HOW_TO_INSTALL}", MissingToolkit::Any)]
    NoToolkit,
    #[error("{0}, and linkpit is offline; {HOW_TO_INSTALL}")]
    Offline(MissingToolkit),
    #[error(
        "--toolkit `{0}` is not a version, `latest`, `all`, or a path with a toolkit (bin/nvcc)"
    )]
    NotAToolkit(PathBuf),
    #[error("the toolkit at {0} lacks {1}")]
    Incomplete(PathBuf, &'static str),
    #[error(
        "{what} is at {path}, and {tool} cannot take the `{sign}` in that path; use another folder"
    )]
    BadPath {
        what: &'static str,
        path: PathBuf,
        tool: &'static str,
        sign: char,
    },
    #[error(
        "no toolkit that linkpit can install suits sm_{0} and this driver; name one with --toolkit"
    )]
    NoneFits(u32),
    #[error("no C++ compiler: {0}")]
    NoCompiler(cc::Error),
    #[error("the C++ compiler `{0}` {1}; install g++, or name another with --host-compiler")]
    BadCompiler(PathBuf, CompilerFault),
    #[error(
        "--compiler `{0}` is not nvcc, clang, clang-VERSION, or a working clang++ of 16 or later"
    )]
    NotACompiler(String),
    #[error("{0} was not found, and linkpit is offline; `linkpit toolkit install {0}` installs it")]
    OfflineTool(String),
    #[error("ld.bfd was not found; install binutils")]
    NoBfd,
    #[error("the linker {0} does not tell its version")]
    BadLinker(PathBuf),
    #[error("CUDA {name} is not served by {from}; there {served}")]
    NotServed {
        name: ToolkitName,
        from: String,
        served: String,
    },
    #[error("linkpit is offline, and cannot ask which toolkits there are")]
    CannotAsk,
    #[error("installing a toolkit needs pip, micromamba, mamba or conda")]
    NoClient,
    #[error("cannot ask {0} which toolkits there are: {1}")]
    Unanswered(&'static str, InstallFault),
    #[error("`{0}` is not a package of a toolkit")]
    Stranger(String),
    /// Unlike an [`InstallError`], this does not mean that an optional part cannot be had.
    #[error("cannot install {what}: {trouble}")]
    InstallStopped { what: String, trouble: Trouble },
}

#[derive(Debug, thiserror::Error)]
pub enum CompilerFault {
    #[error("was not found")]
    NotFound,
    #[error("has no `{0}`")]
    Lacks(&'static str),
    #[error("does not work as g++ or clang++")]
    Unknown,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot install {0}: {1}")]
pub struct InstallError(String, InstallFault);

#[derive(Debug, thiserror::Error)]
pub enum InstallFault {
    #[error("linkpit is offline")]
    Offline,
    #[error("it needs {0}")]
    NoClient(&'static str),
    #[error("the package manager said:\n{0}")]
    Refused(String),
    #[error("the packages have no {0}")]
    Lacks(&'static str),
    #[error("its answer is not JSON: {0}")]
    Unreadable(serde_json::Error),
    #[error("NVIDIA's wheel cuda-toolkit does not say yet which packages go with this nvcc")]
    Unnamed,
    #[error("its packages make CUDA {0}")]
    Other(Version),
    #[error("it does not work once installed")]
    Broken,
}

pub fn failed(what: &str, fault: InstallFault) -> Error {
    Error::machine(InstallError(what.to_owned(), fault))
}

/// Refuses a folder that would make a tool fail in a way that could be taken for a result.
pub fn check_path(what: &'static str, path: &Path) -> Result<()> {
    // nvcc pastes paths into shell commands, between double quotes, and splits its lists at commas.
    let limits = [("the dynamic loader", ":;"), ("nvcc", ",\"$`\\\n")];
    let text = path.to_string_lossy();
    let found = limits
        .iter()
        .find_map(|(tool, signs)| Some((*tool, text.chars().find(|it| signs.contains(*it))?)));
    found.map_or(Ok(()), |(tool, sign)| {
        Err(Error::input(ToolchainError::BadPath {
            what,
            path: path.to_owned(),
            tool,
            sign,
        }))
    })
}
