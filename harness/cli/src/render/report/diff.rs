//! How a variant differs from the base, line by line and then word by word.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use itertools::{Itertools, iproduct};
use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use super::{defines, recipe};
use suite::scenario::Variant;

/// For one file. After it, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);
/// Where more lines than this are replaced at once, the text was rewritten and not edited.
const MOST_PAIRED_LINES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineKind {
    Heading,
    Same,
    Removed,
    Added,
}

#[derive(Debug, Serialize)]
pub struct DiffLine {
    kind: LineKind,
    /// Each with whether it is what changed in the line: a fix is often one word of a long command.
    parts: Vec<(String, bool)>,
}

impl DiffLine {
    pub fn new<'a>(kind: LineKind, words: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let words = words.into_iter().filter(|(word, _)| !word.is_empty());
        let runs = words.chunk_by(|(_, marked)| *marked);
        let parts = runs
            .into_iter()
            .map(|(marked, run)| (run.map(|it| it.0).collect(), marked));
        let parts = parts.collect();
        Self { kind, parts }
    }

    pub fn plain(kind: LineKind, text: &str) -> Self {
        Self::new(kind, [(text, false)])
    }
}

/// Two versions of a line, with the words marked that were removed, added or moved.
fn edited(old: &str, new: &str, deadline: Instant) -> [DiffLine; 2] {
    let [old_words, new_words] = [old, new].map(|line| Vec::from_iter(line.split_whitespace()));
    let ops =
        capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, Some(deadline));
    let changes = || ops.iter().filter(|op| op.tag() != DiffTag::Equal);
    let line = |kind, text: &str, changed: HashSet<usize>| {
        let (mut parts, mut rest) = (Vec::new(), text);
        for (index, word) in text.split_whitespace().enumerate() {
            let (space, after) = rest.split_once(word).unwrap_or_default();
            let marked = changed.contains(&index);
            let continues = marked && index > 0 && changed.contains(&(index - 1));
            parts.extend([(space, continues), (word, marked)]);
            rest = after;
        }
        DiffLine::new(kind, parts)
    };
    let removed = changes().flat_map(|op| op.old_range()).collect();
    let added = changes().flat_map(|op| op.new_range()).collect();
    [
        line(LineKind::Removed, old, removed),
        line(LineKind::Added, new, added),
    ]
}

/// The share of their words that two lines have in common, in any order.
fn likeness(old: &str, new: &str) -> f64 {
    let [old, new] = [old, new].map(|line| HashSet::<&str>::from_iter(line.split_whitespace()));
    2.0 * old.intersection(&new).count() as f64 / (old.len() + new.len()).max(1) as f64
}

fn plain(kind: LineKind, lines: &[&str]) -> Vec<DiffLine> {
    lines.iter().map(|it| DiffLine::plain(kind, it)).collect()
}

/// Removed lines and the lines that took their place. The most alike are taken as edits of each other.
fn replaced(old: &[&str], new: &[&str], deadline: Instant) -> Vec<DiffLine> {
    let (mut removed, mut added) = (plain(LineKind::Removed, old), plain(LineKind::Added, new));
    let mut pairs = Vec::new();
    if old.len().max(new.len()) <= MOST_PAIRED_LINES {
        let all = iproduct!(0..old.len(), 0..new.len());
        pairs.extend(all.map(|(a, b)| (likeness(old[a], new[b]), a, b)));
    }
    pairs.retain(|(likeness, ..)| *likeness >= 0.5);
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    while let Some(&(_, a, b)) = pairs.first() {
        [removed[a], added[b]] = edited(old[a], new[b], deadline);
        pairs.retain(|other| other.1 != a && other.2 != b);
    }
    removed.extend(added);
    removed
}

fn compare(name: &str, old: &str, new: &str, context: usize) -> Vec<DiffLine> {
    let deadline = Instant::now() + PATIENCE;
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let mut lines = Vec::new();
    for hunk in group_diff_ops(ops, context) {
        let heading = if lines.is_empty() { name } else { "…" };
        lines.push(DiffLine::plain(LineKind::Heading, heading));
        for op in hunk {
            let (old, new) = (&old[op.old_range()], &new[op.new_range()]);
            lines.extend(match op.tag() {
                DiffTag::Equal => plain(LineKind::Same, old),
                _ => replaced(old, new, deadline),
            });
        }
    }
    lines
}

/// The sources that differ, the commands that do, and what their `-D` switches do to the sources.
pub fn between(base: &Variant, variant: &Variant) -> Vec<DiffLine> {
    let mut lines = Vec::new();
    for (name, [old, new]) in recipe::differing_sources([base, variant]) {
        lines.extend(compare(name, &old, &new, 3));
    }
    let [old, new] =
        [base, variant].map(|of| recipe::shell_commands(of, recipe::own_lane(of)).join("\n"));
    lines.extend(compare("commands", &old, &new, 0));
    lines.extend(defines::effects(base, variant));
    lines
}

/// Lines with their signs, and brackets round what is marked.
#[cfg(test)]
pub fn spelled(lines: &[DiffLine]) -> Vec<String> {
    let spell = |line: &DiffLine| {
        let sign = match line.kind {
            LineKind::Heading => "@",
            LineKind::Same => " ",
            LineKind::Removed => "-",
            LineKind::Added => "+",
        };
        let parts = line.parts.iter().map(|(text, marked)| match marked {
            true => format!("[{text}]"),
            false => text.clone(),
        });
        sign.to_owned() + &String::from_iter(parts)
    };
    lines.iter().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_moved_is_marked_in_both_places() {
        let lines = compare("f", "ld a.a b.o c.o -o app", "ld b.o c.o a.a -o app", 0);
        let expected = ["@f", "-ld [a.a] b.o c.o -o app", "+ld b.o c.o [a.a] -o app"];
        assert_eq!(spelled(&lines), expected);
    }

    #[test]
    fn a_line_is_compared_with_the_one_most_like_it() {
        let lines = compare("f", "cc x.o -o x\ncc y.o -o y", "cc  -g -O2 y.o -o y", 0);
        let expected = [
            "@f",
            "-cc x.o -o x",
            "-cc y.o -o y",
            "+cc  [-g -O2] y.o -o y",
        ];
        assert_eq!(spelled(&lines), expected);
    }
}
