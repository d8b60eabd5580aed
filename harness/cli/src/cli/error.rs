//! What only the command line can get wrong.

use std::path::PathBuf;

use base::support::{Error, abridge};
use suite::scenario::BadName;
use suite::toolchain::BadToolkitName;

#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("there is no run to accept in {0}")]
    NoRun(PathBuf),
    #[error("no run saved in {0} has a result that matches")]
    NoHistory(PathBuf),
    #[error("no scenario that matches has a variant `{0}`")]
    NoVariant(String),
    #[error("the scenario has no variant `{0}`; name one of these with --variant: {1}")]
    NotAVariant(String, String),
    #[error("`{0}` matches several scenarios; name one:\n{ids}", ids = abridge(.1, 20))]
    Several(String, String),
    #[error("name one toolkit, and at most one compiler, linker and level")]
    SeveralToolchains,
    #[error("a .yaml file takes one seed: give --save a folder, or --seeds one number")]
    SeveralSeeds,
    #[error("a .yaml file takes one finding, and this program has several: give --save a folder")]
    SeveralFindings,
    #[error("nothing in the bundle matches")]
    NotInBundle,
    #[error("--toolkit with a bundle: {0}")]
    BundleToolkit(BadToolkitName),

    #[error("{0} records no toolkit that linkpit installed")]
    NoPackages(PathBuf),
    #[error("`{0}` cannot be a scenario's id: {1}")]
    BadId(String, BadName),
    #[error("`{0}` cannot be a scenario's id: such a file is never listed")]
    HiddenId(String),
    #[error("{0}: is there already")]
    Exists(PathBuf),
    #[error("give an error message, as an argument or on standard input")]
    NoText,
    #[error("the log is over {0} MiB; give its end")]
    LongLog(u64),
    #[error("{0} is a file; to explain its text: linkpit explain < {0}")]
    TextIsFile(String),
    #[error("none of the {0} scenarios matches this text{code}", code = .1.map(|it| format!(" (it names {it})")).unwrap_or_default())]
    NoPitfall(usize, Option<&'static str>),
}

impl From<UsageError> for Error {
    fn from(usage: UsageError) -> Self {
        Self::input(usage)
    }
}
