//! The exit codes.

use base::support::Error;

/// When several apply, the last in this order wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    /// With the code that a test runner takes for a skip.
    Skipped(u8),
    BadResult,
    Unusable,
    BadInput,
    Interrupted,
}

impl Exit {
    pub fn of(error: &Error) -> Self {
        match error {
            Error::Input(_) => Self::BadInput,
            Error::Machine(_) => Self::Unusable,
            Error::Interrupted => Self::Interrupted,
        }
    }

    /// The worst of this and of the errors that a command went on after.
    pub fn after(self, errors: &[Error]) -> Self {
        errors.iter().map(Self::of).fold(self, Self::max)
    }

    /// This exit if `condition` holds, and otherwise success.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Success }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Skipped(code) => code,
            Exit::BadResult => 1,
            Exit::BadInput => 2,
            Exit::Unusable => 3,
            Exit::Interrupted => 130,
        })
    }
}
