//! What a build or a run came to, and the part of that which a snapshot keeps.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::outcome::UnknownOutcome;
use super::{Fact, Outcome};
use crate::support::process::Ending;
use crate::support::{join, made_of_pieces};

/// An outcome with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub outcome: Outcome,
    /// The step or the call that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The signal's name or the exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The text that a clause's `message` is looked for in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diagnostic: String,
    /// Whether an `LP_EXPECT` passed or `run.stdout` matched.
    #[serde(default)]
    pub proved: bool,
    /// How the program ended, which tells a wrong value from a crash before the value was printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

impl Observed {
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            at: None,
            detail: None,
            diagnostic: String::new(),
            proved: false,
            ending: None,
        }
    }

    /// A call without its arguments, and no values.
    pub fn summary(&self) -> Summary {
        let at = self.at.as_deref().and_then(|at| match self.outcome {
            Outcome::WrongResult => None,
            Outcome::Cuda(_) => Some(match at.split_once('(') {
                Some((function, _)) if !function.is_empty() => function.trim(),
                _ => at.trim(),
            }),
            _ => Some(at),
        });
        Summary {
            outcome: self.outcome.clone(),
            detail: self.detail.clone(),
            at: at.map(str::to_owned),
        }
    }
}

impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}

/// A result as snapshots have it, such as `exit 3` or `cudaErrorInvalidSymbol at cudaMemcpy`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Summary {
    pub outcome: Outcome,
    detail: Option<String>,
    /// The step, or the function.
    pub at: Option<String>,
}

impl Summary {
    fn pieces(&self) -> [&str; 5] {
        let (space, detail) = self.detail.as_deref().map_or(("", ""), |it| (" ", it));
        let (word, at) = self.at.as_deref().map_or(("", ""), |it| (" at ", it));
        [self.outcome.name(), space, detail, word, at]
    }
}

impl FromStr for Summary {
    type Err = UnknownOutcome;

    fn from_str(text: &str) -> Result<Self, UnknownOutcome> {
        let mut parts = text.splitn(2, " at ");
        let (head, at) = (parts.next().unwrap_or(text), parts.next());
        let (name, detail) = match head.split_once(' ') {
            Some((name @ ("signal" | "exit"), detail)) => (name, Some(detail)),
            _ => (head, None),
        };
        Ok(Self {
            outcome: name.parse()?,
            detail: detail.map(str::to_owned),
            at: at.map(str::to_owned),
        })
    }
}

made_of_pieces!(Summary);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Build,
    Run,
}

impl Stage {
    pub const BOTH: [Self; 2] = [Self::Build, Self::Run];

    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "run",
        }
    }
}

/// What one environment did with one variant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Observation {
    /// More than one where the repeats of one run differed.
    pub results: BTreeSet<Summary>,
    pub facts: BTreeSet<Fact>,
}

impl Observation {
    pub fn is_build_failure(&self) -> bool {
        let mut results = self.results.iter();
        results.any(|result| result.outcome.is_build_failure())
    }

    /// Whether it is of a build that worked, and so says nothing of a run.
    pub fn is_built(&self) -> bool {
        self.results.iter().all(|it| it.outcome == Outcome::Built)
    }

    /// Whether `new` shows nothing that this does not. One run may show only some of a set.
    pub fn covers(&self, new: &Self) -> bool {
        new.results.is_subset(&self.results) && new.facts == self.facts
    }

    /// What differs in `new`, a line each.
    pub fn changes_to(&self, new: &Self) -> Vec<String> {
        let result =
            (!new.results.is_subset(&self.results)).then(|| format!("was {self}, is {new}"));
        let (old, new) = (&self.facts, &new.facts);
        let gone = old.difference(new).map(|fact| format!("- {fact}"));
        let come = new.difference(old).map(|fact| format!("+ {fact}"));
        result.into_iter().chain(gone).chain(come).collect()
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.results, " or "))
    }
}

/// A variant as it was when it was measured.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub variant: String,
    pub fingerprint: String,
}

impl Subject {
    pub fn new(variant: &str, fingerprint: &str) -> Self {
        Self {
            variant: variant.to_owned(),
            fingerprint: fingerprint.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_misspelt_outcome_is_no_cuda_error() {
        for text in [
            "sucess",
            "success 3",
            "Built",
            "",
            "invalid symbol at launch",
        ] {
            assert!(text.parse::<Summary>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn results_keep_their_text_and_its_order(
            texts in ["(built|exit [0-9]|cudaErrorNew|CUDNN_STATUS_X|unsigned int\\(-3\\))( at [a é]{0,5})?"; 2],
        ) {
            let [a, b] = [0, 1].map(|at| texts[at].parse::<Summary>().unwrap());
            prop_assert_eq!(&a.to_string(), &texts[0]);
            prop_assert_eq!(a.cmp(&b), texts[0].cmp(&texts[1]));
        }
    }
}
