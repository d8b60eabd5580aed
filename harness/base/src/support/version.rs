//! Dotted versions, and ranges of them. Semantic versioning can express neither `12.8` nor `580.65.06`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;

use crate::support::{join, serde_as_text};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadVersion {
    #[error("`{0}` is not a version such as 12.8")]
    Version(String),
    #[error("`{0}` is not a range such as \">=12.8, <13\"")]
    Range(String),
}

/// Ordered by number, and shown as written. Clones share their parts: every row of a snapshot has
/// several versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(Arc<Written>);

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Written {
    parts: Vec<u32>,
    text: String,
}

impl Version {
    pub fn new(parts: &[u32]) -> Self {
        Self(Arc::new(Written {
            parts: parts.to_vec(),
            text: join(parts, "."),
        }))
    }

    /// The part at `index`, which is 0 if it was not written.
    pub fn part(&self, index: usize) -> u32 {
        self.0.parts.get(index).copied().unwrap_or(0)
    }

    /// The first two parts: 12.8 of 12.8.93.
    pub fn release(&self) -> Self {
        Self::new(&[self.part(0), self.part(1)])
    }

    /// Compares on only the parts that `written` has.
    fn cmp_written(&self, written: &Self) -> Ordering {
        let own = (0..written.0.parts.len()).map(|index| self.part(index));
        own.cmp(written.0.parts.iter().copied())
    }

    /// Whether `written` names this version, as 12.8 names 12.8.93.
    pub fn is(&self, written: &Self) -> bool {
        self.cmp_written(written).is_eq()
    }
}

impl FromStr for Version {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let number = |part: &str| {
            let digits = part.bytes().all(|byte| byte.is_ascii_digit());
            part.parse().ok().filter(|_| digits)
        };
        let parts: Option<Vec<u32>> = text.split('.').map(number).collect();
        Ok(Self(Arc::new(Written {
            parts: parts.ok_or_else(|| BadVersion::Version(text.to_owned()))?,
            text: text.to_owned(),
        })))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.text)
    }
}

serde_as_text!(Version);

/// Each operator with the orderings that satisfy it. A prefix of another comes after it.
const OPERATORS: [(&str, &[Ordering]); 8] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("==", &[Ordering::Equal]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
    ("=", &[Ordering::Equal]),
    ("", &[Ordering::Equal]),
];

/// Comparisons that must all be true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range(Vec<(&'static str, &'static [Ordering], Version)>);

impl Range {
    pub fn contains(&self, version: &Version) -> bool {
        self.0
            .iter()
            .all(|(_, allowed, bound)| allowed.contains(&version.cmp_written(bound)))
    }
}

impl FromStr for Range {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let comparison = |part: &str| {
            OPERATORS.into_iter().find_map(|(operator, allowed)| {
                let bound = part.trim().strip_prefix(operator)?.trim().parse().ok()?;
                Some((operator, allowed, bound))
            })
        };
        let all = text.split(',').map(comparison).collect::<Option<_>>();
        all.map(Self)
            .ok_or_else(|| BadVersion::Range(text.to_owned()))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(operator, _, bound): &(_, _, _)| format!("{operator}{bound}");
        self.0.iter().map(part).format(", ").fmt(f)
    }
}

serde_as_text!(Range);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ranges_compare_on_the_parts_written() {
        for (range, version, inside) in [
            ("<=12.8", "12.8.93", true),
            ("<12.8", "12.8.93", false),
            (">12.8", "12.8.93", false),
            ("12.10", "12.1.105", false),
            (">12.9", "12.10", true),
            (">=12.8, <13", "12.9.86", true),
            (">=12.8, <13", "13.0.88", false),
            ("!= 13", "13.5.37", false),
            (">=580.65.06", "580.178.04", true),
            (">=13.0.1", "13", false),
        ] {
            let (range, version): (Range, _) = (range.parse().unwrap(), version.parse().unwrap());
            assert_eq!(range.contains(&version), inside, "{version} in {range}");
        }
    }

    #[test]
    fn malformed_ranges_are_refused() {
        for text in [
            "",
            ">=",
            "12.",
            "12,",
            "+12",
            "~12",
            ">=12 <13",
            "99999999999",
        ] {
            assert!(text.parse::<Range>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn versions_keep_their_spelling(text in "[0-9]{1,4}(\\.[0-9]{1,4}){0,3}") {
            prop_assert_eq!(text.parse::<Version>().unwrap().to_string(), text);
        }

        #[test]
        fn a_range_reads_back_or_is_refused(text in "[<>=!]{0,2}[0-9., <=é]{0,8}") {
            if let Ok(range) = text.parse::<Range>() {
                prop_assert_eq!(range.to_string().parse::<Range>(), Ok(range));
            }
        }
    }
}
