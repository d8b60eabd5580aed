//! Small helpers for the text that linkpit shows and stores.

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools;

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 200;
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase();
    let distance = |it: &&str| strsim::osa_distance(&word, &it.to_lowercase());
    let short = candidates.into_iter().filter(|it| it.len() <= LONGEST_WORD);
    let nearest = short.min_by_key(distance);
    nearest.filter(|it| distance(it) <= word.len().div_ceil(3))
}

/// `text` with its control characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A name, or a line that has names in it, with its line breaks spelled out.
pub fn unbroken(text: impl ToString) -> String {
    text.to_string().replace('\n', "\\n")
}

/// Whether `text` is safe to link to.
pub fn is_web_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// One line that a POSIX shell splits back into `words`.
pub fn shell_line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: &str| {
        let plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c);
        if !word.is_empty() && word.chars().all(plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    join(words.into_iter().map(|word| quote(word.as_ref())), " ")
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().join(separator)
}

/// The values of each key. Unlike itertools' `into_group_map`, it has the keys in order.
pub fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The end of a message about a misspelt word. Empty if nothing is `near`.
pub fn hint(near: Option<&str>) -> String {
    near.map_or_else(String::new, |near| format!("; did you mean `{near}`?"))
}

/// The start and the end of `text`, if it has more than `most` lines.
pub fn abridge(text: &str, most: usize) -> String {
    let lines: Vec<&str> = text.lines().collect();
    if lines.len() <= most {
        return lines.join("\n");
    }
    let (head, tail) = (&lines[..most / 2], &lines[lines.len() - most / 2..]);
    let cut = lines.len() - head.len() - tail.len();
    let (head, tail) = (head.join("\n"), tail.join("\n"));
    format!("{head}\n[{cut} lines cut]\n{tail}")
}

/// Stores a type as the text of its `Display` and `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub use serde_as_text;

/// Shows, orders and stores a type as the text that its `pieces` method gives.
#[macro_export]
macro_rules! made_of_pieces {
    ($type:ty) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.pieces().concat())
            }
        }

        impl Ord for $type {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                let [own, other] =
                    [self, other].map(|it| it.pieces().into_iter().flat_map(str::bytes));
                own.cmp(other)
            }
        }

        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        $crate::support::serde_as_text!($type);
    };
}
pub use made_of_pieces;

/// Declares a `static` regular expression from a literal.
#[macro_export]
macro_rules! pattern {
    ($visibility:vis $name:ident = $pattern:expr) => {
        #[allow(clippy::expect_used, reason = "a literal, which the tests compile")]
        $visibility static $name: std::sync::LazyLock<$crate::support::Regex> =
            std::sync::LazyLock::new(|| $crate::support::Regex::new($pattern).expect("a valid pattern"));
    };
}
pub use pattern;

pattern!(COLOUR = r"\x1b\[[0-9;]*[mK]");

pub fn without_colour(text: &str) -> std::borrow::Cow<'_, str> {
    COLOUR.replace_all(text, "")
}

/// With one space between its words.
pub fn one_line(text: &str) -> String {
    join(text.split_whitespace(), " ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(nearest("inptus", ["kind", "inputs"]), Some("inputs"));
        assert_eq!(nearest("TITLE", ["title"]), Some("title"));
        assert_eq!(nearest("banana", ["kind", "inputs"]), None);
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\nb"), "a\\u{1b}[2J\nb");
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn a_shell_line_splits_back(words in prop::collection::vec("[^\0]{0,8}", 0..5)) {
            prop_assert_eq!(shlex::split(&shell_line(&words)), Some(words));
        }
    }
}
