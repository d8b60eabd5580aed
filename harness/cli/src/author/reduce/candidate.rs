//! What is being reduced: the failing variant and its fix, which every edit changes alike.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;

use super::graph::{self, GraphEdit};
use super::splice::{SharedTokens, Splice, without};
use base::support::count;
use suite::scenario::{FileName, Source, Variant};

/// A piece of a source, in the failing variant if that has the file.
#[derive(Clone, Debug)]
pub struct Cut {
    pub file: FileName,
    pub range: Range<usize>,
    /// What takes its place.
    pub text: String,
}

impl Cut {
    pub fn of(file: &FileName, range: Range<usize>) -> Self {
        Self {
            file: file.clone(),
            range,
            text: String::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    Cut(Vec<Cut>),
    Graph(GraphEdit),
}

impl Edit {
    /// The cuts in several sources as one edit, unless a source allows none.
    pub fn all_of(cuts: impl Iterator<Item = Option<Vec<Cut>>>) -> Option<Self> {
        Some(Self::Cut(cuts.collect::<Option<Vec<_>>>()?.concat()))
    }
}

#[derive(Clone)]
pub struct Candidate {
    pub failing: Variant,
    pub fixed: Option<Variant>,
    /// The step that fails, where one does.
    pub at: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub steps: usize,
    pub files: usize,
    /// Those that are not blank.
    pub lines: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (steps, files) = (count(self.steps, "step"), count(self.files, "file"));
        write!(f, "{steps}, {files}, {}", count(self.lines, "line"))
    }
}

pub fn lines_in(text: &str) -> usize {
    text.lines().filter(|line| !line.trim().is_empty()).count()
}

pub fn set_text(variant: &mut Variant, file: &FileName, text: &str) {
    if let Some(source) = variant.sources.0.get_mut(file) {
        *source = Source {
            ignored: source.ignored,
            ..Source::new(text.as_bytes(), source.executable)
        };
    }
}

impl Candidate {
    /// One that links all of the sources that are no headers.
    #[cfg(test)]
    pub fn of_sources(sources: &[(&str, &str)]) -> Self {
        let inputs = sources
            .iter()
            .map(|it| it.0)
            .filter(|it| it.ends_with(".cu"));
        let yaml = serde_json::json!({
            "title": "t", "sources": std::collections::BTreeMap::from_iter(sources.to_vec()), "expect": "exit",
            "build": { "app": { "kind": "executable", "inputs": Vec::from_iter(inputs) } },
        });
        let failing = suite::scenario::testing::scenario(&yaml.to_string())
            .variants
            .remove(0);
        Self {
            failing,
            fixed: None,
            at: None,
        }
    }

    pub fn variants(&self) -> impl Iterator<Item = &Variant> + Clone {
        [&self.failing].into_iter().chain(&self.fixed)
    }

    pub fn variants_mut(&mut self) -> impl Iterator<Item = &mut Variant> {
        [&mut self.failing].into_iter().chain(&mut self.fixed)
    }

    /// Those of the failing variant, and then those that only the fix has.
    pub fn texts(&self) -> impl Iterator<Item = (&FileName, &str)> {
        let all = self.variants().flat_map(|it| it.sources.iter());
        all.unique_by(|it| it.0)
            .filter_map(|(name, it)| Some((name, it.text()?)))
    }

    pub fn size(&self) -> Size {
        let Variant { steps, sources, .. } = &self.failing;
        Size {
            steps: steps.len(),
            files: sources.0.len(),
            lines: sources.texts().map(|(_, text)| lines_in(text)).sum(),
        }
    }

    /// Tells any two candidates apart.
    pub fn identity(&self) -> String {
        self.variants().map(|it| it.fingerprint.as_str()).collect()
    }

    /// `None` if the edits cannot be made, or leave no scenario.
    pub fn with(&self, edits: &[Edit]) -> Option<Self> {
        let mut next = self.clone();
        let mut cuts = Vec::new();
        for edit in edits {
            match edit {
                Edit::Cut(own) => cuts.extend(own),
                Edit::Graph(change) => change.make(&mut next),
            }
        }
        let cuts = cuts
            .iter()
            .map(|it| (&it.file, (it.range.clone(), &*it.text)));
        for (file, ranges) in cuts.into_group_map() {
            next.cut(file, &ranges)?;
        }
        let goal = next.at.clone();
        for (before, after) in self.variants().zip(next.variants_mut()) {
            graph::drop_orphans(before, after, goal.as_deref());
            graph::prune_requirements(after);
            after.refresh();
        }
        let has_goal = goal.is_none_or(|at| next.failing.step(&at).is_some());
        (has_goal && next.variants().all(graph::is_whole)).then_some(next)
    }

    fn cut<'t>(&mut self, file: &FileName, ranges: &[Splice<'t>]) -> Option<()> {
        let text = |it: &Variant| Some(it.sources.get(file.as_str())?.text()?.to_owned());
        let first = self.variants().find_map(text)?;
        for variant in self.variants_mut() {
            let left = match text(variant) {
                None => continue,
                Some(own) if own == first => without(&own, ranges.to_vec()),
                Some(own) => {
                    let likeness = SharedTokens::new(&first, &own);
                    let moved = |(range, text): &Splice<'t>| {
                        let old = first[range.clone()].trim_start();
                        let moved = likeness.in_other(&(range.end - old.len()..range.end))?;
                        // A rewrite of what differs would take the difference away.
                        (text.is_empty() || own[moved.clone()] == *old).then_some((moved, *text))
                    };
                    let is_filled = |(it, _): &&Splice<'t>| !first[it.clone()].trim().is_empty();
                    let filled = ranges.iter().filter(is_filled);
                    without(&own, filled.map(moved).collect::<Option<_>>()?)
                }
            };
            set_text(variant, file, &left);
        }
        Some(())
    }
}
