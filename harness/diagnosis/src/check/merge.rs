//! One finding for one cause, however many files have it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::Finding;
use base::support::count;

/// Joins the findings that differ only in their files. The first one's message stands for all.
pub fn merged(findings: &[Finding]) -> Vec<Finding> {
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for it in findings {
        let cause = (it.severity, &it.rule, &it.symbols, wording(it));
        causes.entry(cause).or_default().push(it);
    }
    let mut merged: Vec<_> = causes.values().filter_map(|alike| join(alike)).collect();
    merged.sort();
    merged
}

fn join(alike: &[&Finding]) -> Option<Finding> {
    let mut joined = (*alike.first()?).clone();
    let mut seen = HashSet::new();
    let all = alike.iter().flat_map(|finding| &finding.files);
    let files: Vec<_> = all.filter(|file| seen.insert(*file)).cloned().collect();
    let more = files.len().saturating_sub(joined.files.len());
    if more > 0 {
        joined.message += &format!(" The same goes for {}.", count(more, "more file"));
    }
    joined.files = files;
    let gpus: BTreeSet<_> = alike.iter().flat_map(|finding| &finding.sm).collect();
    joined.sm = gpus.into_iter().copied().collect();
    Some(joined)
}

/// The message without the names of its files.
fn wording(finding: &Finding) -> String {
    // The longest go first, since one name may be part of another.
    let mut names: Vec<_> = finding.files.iter().map(|file| name(file)).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let message = finding.message.clone();
    names
        .iter()
        .fold(message, |text, name| without(&text, name))
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A program called `app` is not a part of "happens".
fn without(text: &str, word: &str) -> String {
    let (mut left, mut from) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            left += &text[from..start];
            from = end;
        }
    }
    left + &text[from..]
}
