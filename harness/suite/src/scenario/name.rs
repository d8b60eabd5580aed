//! A file's name inside a sandbox.

use std::borrow::Borrow;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use base::support::{Error, serde_as_text};

/// A relative path that cannot leave the folder that it is joined to, nor pass for an option.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileName(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("the file name `{name}` {reason}")]
pub struct BadName {
    name: String,
    reason: &'static str,
}

impl From<BadName> for Error {
    fn from(error: BadName) -> Self {
        Self::input(error)
    }
}

/// It is a part of paths and of the names of tests.
pub fn is_variant_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(allowed)
        && name.len() <= super::MAX_NAME
}

impl FromStr for FileName {
    type Err = BadName;

    fn from_str(name: &str) -> Result<Self, BadName> {
        let any_part = |bad: fn(&str) -> bool| name.split('/').any(bad);
        let reason = if name.starts_with('/') || any_part(|part| part == "..") {
            "leaves the sandbox"
        } else if any_part(|part| part.is_empty() || part == ".") {
            "has an empty or `.` part"
        } else if name.starts_with(['-', '@']) {
            "would be read as an option"
        } else if name.contains(char::is_control) {
            "contains a control character"
        } else if name.len() > 1024 || any_part(|part| part.len() > 255) {
            "is too long"
        } else {
            return Ok(Self(name.into()));
        };
        Err(BadName {
            name: name.to_owned(),
            reason,
        })
    }
}

impl FileName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders that this name lies in, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }

    /// Whether `path` is this file, or lies in this folder.
    pub fn covers(&self, path: &str) -> bool {
        Path::new(path).starts_with(self)
    }
}

impl AsRef<Path> for FileName {
    fn as_ref(&self) -> &Path {
        Path::new(self.as_str())
    }
}

impl Borrow<str> for FileName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(FileName);

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn an_accepted_name_only_descends(name in "[a./é -]{0,8}") {
            if let Ok(name) = name.parse::<FileName>() {
                let path: &Path = name.as_ref();
                prop_assert!(path.components().all(|part| matches!(part, Component::Normal(_))));
            }
        }
    }
}
