//! What can stop a command. Each module has its own error types; this one says who is to blame.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::unbroken;

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An argument, a variable or a file that the user gave cannot be used, or matches nothing.
    #[error(transparent)]
    Input(Cause),
    /// The machine, and not the scenario, made something fail.
    #[error(transparent)]
    Machine(Cause),
    #[error("interrupted")]
    Interrupted,
}

/// A snapshot, result file or bundle that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", unbroken(path.display()))]
pub struct BadFile {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", unbroken(path.display()))]
pub struct IoError {
    pub action: &'static str,
    path: PathBuf,
    pub source: io::Error,
}

impl Error {
    pub fn input(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Input(Arc::new(cause))
    }

    pub fn machine(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Machine(Arc::new(cause))
    }

    pub fn bad_file(path: &Path, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        let (path, cause) = (path.to_owned(), Arc::new(cause));
        Self::input(BadFile { path, cause })
    }

    /// The cause, if it is a `T`.
    pub fn cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        match self {
            Self::Input(cause) | Self::Machine(cause) => cause.downcast_ref(),
            Self::Interrupted => None,
        }
    }
}

/// Adds the action and the path that an [`io::Error`] lacks.
pub trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| {
            Error::machine(IoError {
                action,
                path: path.to_owned(),
                source: source.into(),
            })
        })
    }
}
