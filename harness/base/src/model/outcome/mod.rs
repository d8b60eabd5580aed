//! What a build or a run can come to.

mod codes;

use std::fmt;
use std::str::FromStr;

pub use codes::ErrorCode;

use crate::support::{nearest, pattern, serde_as_text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    Success,
    Built,
    WrongResult,
    /// An error of the runtime, the driver or a library, by its enum name.
    Cuda(String),
    CompileError,
    DeviceLinkError,
    HostLinkError,
    LoadError,
    Signal,
    Exit,
    Timeout,
}

const NAMES: [(&str, Outcome); 10] = [
    ("success", Outcome::Success),
    ("built", Outcome::Built),
    ("wrong-result", Outcome::WrongResult),
    ("compile-error", Outcome::CompileError),
    ("device-link-error", Outcome::DeviceLinkError),
    ("host-link-error", Outcome::HostLinkError),
    ("load-error", Outcome::LoadError),
    ("signal", Outcome::Signal),
    ("exit", Outcome::Exit),
    ("timeout", Outcome::Timeout),
];

const DEVICE_FAULT: &str = "device-fault";

// An enum's name, or the type and the number that `LP_CHECK` gives for one that is not listed.
pattern!(ERROR_NAME = r"^(cudaError[A-Z][[:word:]]*|[A-Z]+_[A-Z0-9_]+|.+\(-?[0-9]+\))$");

pattern!(STATUS = r"^(?i-u:(CU[A-Z]+)_STATUS_[A-Z0-9_]+)$");

impl Outcome {
    pub fn name(&self) -> &str {
        match (self, NAMES.iter().find(|(_, outcome)| outcome == self)) {
            (Self::Cuda(name), _) => name,
            (_, known) => known.map_or("", |(name, _)| name),
        }
    }

    pub fn is_build_failure(&self) -> bool {
        use Outcome::*;
        matches!(self, CompileError | DeviceLinkError | HostLinkError)
    }

    /// What a correct variant gives, by whether it has a program to run.
    pub fn good(runs: bool) -> Self {
        if runs { Self::Success } else { Self::Built }
    }

    pub fn is_good(&self) -> bool {
        matches!(self, Self::Success | Self::Built)
    }

    pub fn code(&self) -> Option<&'static ErrorCode> {
        match self {
            Self::Cuda(name) => ErrorCode::named(name),
            _ => None,
        }
    }

    /// Whether the GPU should be checked before anything else runs on it.
    pub fn may_harm_gpu(&self) -> bool {
        *self == Self::Timeout || self.code().is_some_and(ErrorCode::is_device_fault)
    }

    /// The outcomes that a word in `expect` stands for, in any letter case.
    pub fn all_meant_by(word: &str) -> Result<Vec<Self>, UnknownOutcome> {
        let key = codes::fold(word);
        if let Some((_, outcome)) = NAMES.iter().find(|(name, _)| codes::fold(name) == key) {
            return Ok(vec![outcome.clone()]);
        }
        let codes = if key == codes::fold(DEVICE_FAULT) {
            Vec::from_iter(ErrorCode::all().iter().filter(|it| it.is_device_fault()))
        } else {
            ErrorCode::meant_by(word)
        };
        // The table has no status of cuDNN, say, so one cannot be told from a slip.
        let library = STATUS.captures(word).map(|found| found[1].to_lowercase());
        if library.is_some_and(|it| ErrorCode::all().iter().all(|code| code.library() != it)) {
            return Ok(vec![Self::Cuda(word.to_uppercase())]);
        }
        if codes.is_empty() {
            let words = Self::vocabulary();
            return Err(UnknownOutcome {
                word: word.to_owned(),
                near: nearest(word, words.iter().map(String::as_str)).map(str::to_owned),
            });
        }
        Ok(codes.into_iter().map(ErrorCode::outcome).collect())
    }

    /// The words for the outcomes that are no CUDA error.
    pub fn plain_names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(name, _)| *name).chain([DEVICE_FAULT])
    }

    /// The usual spelling of every word that `expect` takes.
    pub fn vocabulary() -> Vec<String> {
        let names = Self::plain_names().chain(ErrorCode::all().iter().map(|code| code.name));
        names
            .map(str::to_owned)
            .chain(ErrorCode::all().iter().flat_map(ErrorCode::words))
            .collect()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown outcome `{word}`")]
pub struct UnknownOutcome {
    pub word: String,
    pub near: Option<String>,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads what `Display` wrote. A stored error name may be newer than this program's table.
impl FromStr for Outcome {
    type Err = UnknownOutcome;

    fn from_str(text: &str) -> Result<Self, UnknownOutcome> {
        match NAMES.iter().find(|(name, _)| *name == text) {
            Some((_, outcome)) => Ok(outcome.clone()),
            None if ERROR_NAME.is_match(text) => Ok(Self::Cuda(text.to_owned())),
            None => Err(UnknownOutcome {
                word: text.to_owned(),
                near: None,
            }),
        }
    }
}

serde_as_text!(Outcome);

#[cfg(test)]
mod tests {
    use super::*;

    fn meant(word: &str) -> Vec<String> {
        let all = Outcome::all_meant_by(word).unwrap();
        all.iter().map(Outcome::to_string).collect()
    }

    #[test]
    fn words_match_the_runtime_and_the_driver_alike() {
        let both = [
            "cudaErrorIllegalInstruction",
            "CUDA_ERROR_ILLEGAL_INSTRUCTION",
        ];
        assert_eq!(meant("illegal-instruction"), both);
        assert_eq!(meant("An illegal instruction was encountered"), both);
        assert_eq!(meant("invalid-device-symbol"), ["cudaErrorInvalidSymbol"]);
        assert_eq!(
            meant("Invalid Device Function"),
            ["cudaErrorInvalidDeviceFunction"]
        );
    }

    #[test]
    fn an_enum_name_matches_only_itself_in_any_case() {
        assert_eq!(meant("cudaerrorinvalidpc"), ["cudaErrorInvalidPc"]);
        assert_eq!(meant("cuda_error_invalid_pc"), ["CUDA_ERROR_INVALID_PC"]);
        assert_eq!(meant("cudnn_status_bad_param"), ["CUDNN_STATUS_BAD_PARAM"]);
        assert!(Outcome::all_meant_by("CUBLAS_STATUS_BAD").is_err());
        assert_eq!(meant("WRONG_RESULT"), ["wrong-result"]);
        assert_eq!(meant("device-fault").len(), 12);
    }

    #[test]
    fn a_slip_gets_a_suggestion() {
        let error = Outcome::all_meant_by("invalid-devise-symbol").unwrap_err();
        assert_eq!(error.near.as_deref(), Some("invalid-device-symbol"));
    }

    #[test]
    fn the_whole_vocabulary_is_accepted() {
        for word in Outcome::vocabulary() {
            assert!(Outcome::all_meant_by(&word).is_ok(), "{word}");
        }
    }
}
