//! Cuts pieces out of a text, and the same pieces out of a text that is much like it.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffOp};

use base::cxx;

/// A piece of a text, and what takes its place.
pub type Splice<'a> = (Range<usize>, &'a str);

/// `text` without `cuts`, and without the blank space that they would leave. One inside another is lost.
pub fn without(text: &str, mut cuts: Vec<Splice<'_>>) -> String {
    cuts.sort_by_key(|(cut, _)| (cut.start, std::cmp::Reverse(cut.end)));
    let (mut left, mut from) = (String::new(), 0);
    for (cut, new) in cuts {
        if cut.end <= from {
            continue;
        }
        left += &text[from..cut.start.max(from)];
        let rest = &text[cut.end..];
        let after = rest.trim_start_matches([' ', '\t', '\r']);
        let before = left.trim_end_matches([' ', '\t']).len();
        let ends_line = after.is_empty() || after.starts_with('\n');
        from = cut.end;
        left += new;
        if !new.is_empty() || text[cut.clone()].ends_with('\n') {
            continue;
        }
        if ends_line || before < left.len() || left.is_empty() || left.ends_with('\n') {
            from = text.len() - after.len();
        }
        if ends_line {
            left.truncate(before);
            from += usize::from(!after.is_empty() && (left.is_empty() || left.ends_with('\n')));
        }
    }
    left + &text[from..]
}

/// Where the tokens that two texts share are in each.
pub struct SharedTokens {
    starts: HashMap<usize, usize>,
    ends: HashMap<usize, usize>,
}

impl SharedTokens {
    pub fn new(one: &str, other: &str) -> Self {
        let [(one, old), (other, new)] = [one, other].map(|text| {
            let tokens = Vec::from_iter(cxx::tokens(text));
            let words = Vec::from_iter(tokens.iter().map(|it| &text[it.clone()]));
            (words, tokens)
        });
        let (mut starts, mut ends) = (HashMap::new(), HashMap::new());
        for op in similar::capture_diff_slices(Algorithm::Myers, &one, &other) {
            if let DiffOp::Equal { .. } = op {
                for (old, new) in old[op.old_range()].iter().zip(&new[op.new_range()]) {
                    starts.insert(old.start, new.start);
                    ends.insert(old.end, new.end);
                }
            }
        }
        Self { starts, ends }
    }

    /// `None` if the range starts or ends in what differs.
    pub fn in_other(&self, range: &Range<usize>) -> Option<Range<usize>> {
        Some(*self.starts.get(&range.start)?..*self.ends.get(&range.end)?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cut_is_found_in_the_other_text_unless_it_is_the_difference() {
        let (one, other) = ("f(1);\ng();\n", "e();\nf(22);\n  g();\n");
        let likeness = SharedTokens::new(one, other);
        let cut = |range| Some(without(other, vec![(likeness.in_other(&range)?, "")]));
        assert_eq!(cut(6..10).unwrap(), "e();\nf(22);\n");
        assert_eq!(cut(2..3), None);
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn only_the_cuts_and_blank_space_go(text in "[ab \t\r\n]{0,20}", ends in prop::collection::vec((0..21usize, 0..21usize), 0..4)) {
            let cuts = Vec::from_iter(ends.iter().map(|(a, b)| *a.min(b).min(&text.len())..*a.max(b).min(&text.len())));
            let kept = text.char_indices().filter(|(at, c)| !c.is_whitespace() && !cuts.iter().any(|it| it.contains(at)));
            let kept = String::from_iter(kept.map(|(_, c)| c));
            prop_assert_eq!(without(&text, cuts.into_iter().map(|it| (it, "")).collect()).replace(char::is_whitespace, ""), kept);
        }
    }
}
