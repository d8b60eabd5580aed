//! How a user names a toolkit, and which of several updates a short version stands for.

use std::fmt;
use std::str::FromStr;

use super::packages::is_pinned;
use base::support::Version;

#[derive(Clone, Debug, PartialEq)]
pub enum ToolkitName {
    /// The newest that the package sources serve.
    Latest,
    /// A release, such as 13.2, or one of its updates by nvcc's version, such as 13.2.86.
    Version(Version),
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is neither a version such as 12.8 nor `latest`")]
pub struct BadToolkitName(String);

impl FromStr for ToolkitName {
    type Err = BadToolkitName;

    fn from_str(text: &str) -> Result<Self, BadToolkitName> {
        match text.parse() {
            Ok(version) => Ok(Self::Version(version)),
            Err(_) if text.eq_ignore_ascii_case("latest") => Ok(Self::Latest),
            Err(_) => Err(BadToolkitName(text.to_owned())),
        }
    }
}

impl fmt::Display for ToolkitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Version(version) => version.fmt(f),
        }
    }
}

impl ToolkitName {
    /// A release stands for its pinned update, so that it keeps its meaning when another update
    /// ships. Where that is not among `versions`, it stands for the newest.
    pub fn among<'a>(
        &self,
        versions: impl IntoIterator<Item = &'a Version>,
    ) -> Option<&'a Version> {
        let versions = versions.into_iter();
        match self {
            Self::Latest => versions.max(),
            Self::Version(written) => versions
                .filter(|it| it.is(written))
                .max_by_key(|it| (it.release(), is_pinned(it), *it)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_keeps_its_meaning_when_an_update_ships() {
        let all = "13.0.48 13.0.88 13.2.51 13.2.86 99.1.9 99.1.10".split(' ');
        let all = Vec::from_iter(all.map(|it| it.parse::<Version>().unwrap()));
        for (name, want) in [
            ("13.0", "13.0.88"),
            ("13.2", "13.2.51"),
            ("13.2.86", "13.2.86"),
            ("13", "13.2.51"),
            ("99.1", "99.1.10"),
            ("LATEST", "99.1.10"),
            ("13.1", ""),
        ] {
            let name: ToolkitName = name.parse().unwrap();
            assert_eq!(name.among(&all), want.parse().ok().as_ref(), "{name}");
        }
    }
}
