//! Cuts text into the terms that are compared: words, and pairs of neighbouring words.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

/// Stands for any C++ symbol, since no two programs share theirs.
const MANGLED: &str = "<mangled>";
/// Words that say nothing about a cause, though a pair with one of them may.
const FILLER: &str = "a an and are as at be but by can cannot doe error fail fatal for from has have \
    i if in into is it its my no not of on or so that the then there thi to warn was when which why with";
/// Letters kept of a word, so that `initialisation` and `initialize` are one.
const STEM: usize = 6;

/// Whether a run of letters and digits is an address, a hash or a count.
fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        || word.len() > 5
            && word.contains(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_hexdigit())
}

fn stem(word: &str) -> String {
    let mut word = word.to_lowercase();
    let mut stems = ["ing", "ed", "s"]
        .iter()
        .filter_map(|end| word.strip_suffix(end));
    let stem = stems.find(|stem| stem.len() > 2 && !word.ends_with("ss"));
    let kept = stem
        .unwrap_or(&word)
        .chars()
        .take(STEM)
        .map(char::len_utf8)
        .sum();
    word.truncate(kept);
    word
}

/// The words of one line. `cudaLaunchKernel` is three, so that it is near `cuLaunchKernel`.
pub fn words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    for name in line.split(|c: char| !c.is_alphanumeric() && c != '_') {
        if name.starts_with("_Z") {
            words.push(MANGLED.to_owned());
            continue;
        }
        for part in name
            .split('_')
            .filter(|part| !part.is_empty() && !is_number(part))
        {
            let mut start = 0;
            for ((_, before), (at, c)) in part.char_indices().zip(part.char_indices().skip(1)) {
                // `cuFFT` is one word.
                let is_capital = || part[at + c.len_utf8()..].starts_with(char::is_lowercase);
                if before.is_lowercase() && c.is_uppercase() && is_capital() {
                    words.push(stem(&part[start..at]));
                    start = at;
                }
            }
            words.push(stem(&part[start..]));
        }
    }
    words
}

pub fn is_filler(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());
    WORDS.contains(word)
}

pub fn is_pair(term: &str) -> bool {
    term.contains(' ')
}

pub fn terms_of(words: &[String]) -> impl Iterator<Item = String> {
    let pairs = words.windows(2);
    let pairs = pairs.filter(|pair| !pair.iter().all(|word| is_filler(word)));
    let singles = words.iter().filter(|word| !is_filler(word)).cloned();
    singles.chain(pairs.map(|pair| pair.join(" ")))
}

pub fn terms(line: &str) -> BTreeSet<String> {
    terms_of(&words(line)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_are_split_and_what_varies_is_dropped() {
        assert_eq!(
            words("`__cudaRegisterLinkedBinary_e71ffb26_4_cu' in '_Z5twicei', line 12").join(" "),
            "cuda regist link binary cu in <mangled> line"
        );
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn spacing_and_quotes_make_no_difference(parts in prop::collection::vec("\\PC{0,8}", 0..5)) {
            prop_assert_eq!(terms(&parts.join(" ")), terms(&parts.join("'  :\t`")));
        }
    }
}
