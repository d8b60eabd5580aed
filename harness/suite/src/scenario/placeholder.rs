//! `$(toolkit)`, `$(lib)`, `$(lib:12.0)` and `$(sm)`. Any other `$` passes through.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::Captures;
use serde::{Deserialize, Serialize};

use base::support::{Version, nearest, pattern};

pattern!(PLACEHOLDER = r"\$\(([\w:.]+)\)");

enum Placeholder {
    Toolkit,
    /// The library folder of the toolkit in use, or of another.
    Lib(Option<Version>),
    Sm,
}

/// The folders that the placeholders stand for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folders {
    pub toolkit: PathBuf,
    pub lib: PathBuf,
    pub second_libs: BTreeMap<Version, PathBuf>,
}

impl Folders {
    pub fn expand(&self, word: &str, sm: u32) -> String {
        let value = |name: &str| {
            let folder = match parse(name)? {
                Placeholder::Sm => return Some(sm.to_string()),
                Placeholder::Toolkit => &self.toolkit,
                Placeholder::Lib(None) => &self.lib,
                Placeholder::Lib(Some(other)) => self.second_libs.get(&other)?,
            };
            Some(folder.display().to_string())
        };
        let replace = |found: &Captures<'_>| value(&found[1]).unwrap_or(found[0].to_owned());
        PLACEHOLDER.replace_all(word, replace).into_owned()
    }
}

fn parse(name: &str) -> Option<Placeholder> {
    match name {
        "toolkit" => Some(Placeholder::Toolkit),
        "lib" => Some(Placeholder::Lib(None)),
        "sm" => Some(Placeholder::Sm),
        _ => Some(Placeholder::Lib(Some(
            name.strip_prefix("lib:")?.parse().ok()?,
        ))),
    }
}

fn names_in(word: &str) -> impl Iterator<Item = &str> {
    // Few words have one, and even a search that finds nothing allocates.
    let found = word.contains('$').then(|| PLACEHOLDER.captures_iter(word));
    let found = found.into_iter().flatten();
    found.filter_map(|found| Some(found.get(1)?.as_str()))
}

pub fn toolkits_in(word: &str) -> impl Iterator<Item = Version> {
    names_in(word).filter_map(|name| match parse(name)? {
        Placeholder::Lib(version) => version,
        Placeholder::Toolkit | Placeholder::Sm => None,
    })
}

/// Names that look like a misspelt placeholder, rather than a shell's command, with what was meant.
pub fn slips_in(word: &str) -> impl Iterator<Item = (&str, &'static str)> {
    let unknown = names_in(word).filter(|name| parse(name).is_none());
    unknown.filter_map(|name| match name.starts_with("lib:") {
        true => Some((name, "lib:12.0")),
        false => Some((name, nearest(name, ["toolkit", "lib", "sm"])?)),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expand(word: &str) -> String {
        let folders = Folders {
            toolkit: "/kit".into(),
            lib: "/$(sm)".into(),
            second_libs: BTreeMap::new(),
        };
        folders.expand(word, 90)
    }

    #[test]
    fn only_placeholders_expand_and_only_once() {
        assert_eq!(expand("$ORIGIN:$(lib):$(pwd)"), "$ORIGIN:/$(sm):$(pwd)");
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn text_around_a_placeholder_is_kept(before in "[^(]{0,9}", after in "[^(]{0,9}") {
            let expanded = expand(&format!("{before}$(sm){after}"));
            prop_assert_eq!(expanded, format!("{before}90{after}"));
        }
    }
}
