//! What is being reduced: the failing variant and its fix, which every edit changes alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use super::graph::{self, Change};
use super::splice::{Likeness, Splice, without};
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
    Change(Change),
}

#[derive(Clone)]
pub struct Trial {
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
        let [steps, files, lines] = [
            (self.steps, "step"),
            (self.files, "file"),
            (self.lines, "line"),
        ]
        .map(|(number, noun)| count(number, noun));
        write!(f, "{steps}, {files}, {lines}")
    }
}

pub fn text_of(source: &Source) -> Option<&str> {
    std::str::from_utf8(&source.bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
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

impl Trial {
    pub fn new(failing: Variant, fixed: Option<Variant>, at: Option<String>) -> Self {
        Self { failing, fixed, at }
    }

    pub fn variants(&self) -> impl Iterator<Item = &Variant> + Clone {
        [&self.failing].into_iter().chain(&self.fixed)
    }

    pub fn variants_mut(&mut self) -> impl Iterator<Item = &mut Variant> {
        [&mut self.failing].into_iter().chain(&mut self.fixed)
    }

    pub fn failing_texts(&self) -> impl Iterator<Item = (&FileName, &str)> {
        let sources = self.failing.sources.iter();
        sources.filter_map(|(name, source)| Some((name, text_of(source)?)))
    }

    /// Those of the failing variant, and then those that only the fix has.
    pub fn texts(&self) -> impl Iterator<Item = (&FileName, &str)> {
        let others = self.fixed.iter().flat_map(|it| it.sources.iter());
        let others = others.filter(|(name, _)| !self.failing.sources.has_file(name.as_str()));
        self.failing_texts()
            .chain(others.filter_map(|(name, source)| Some((name, text_of(source)?))))
    }

    pub fn size(&self) -> Size {
        Size {
            steps: self.failing.steps.len(),
            files: self.failing.sources.0.len(),
            lines: self.failing_texts().map(|(_, text)| lines_in(text)).sum(),
        }
    }

    /// Tells any two trials apart.
    pub fn identity(&self) -> String {
        self.variants().map(|it| it.fingerprint.as_str()).collect()
    }

    /// `None` if the edits cannot be made, or leave no scenario.
    pub fn with(&self, edits: &[Edit]) -> Option<Self> {
        let mut next = self.clone();
        let mut cuts: BTreeMap<&FileName, Vec<Splice<'_>>> = BTreeMap::new();
        for edit in edits {
            match edit {
                Edit::Cut(own) => own.iter().for_each(|it| {
                    cuts.entry(&it.file)
                        .or_default()
                        .push((it.range.clone(), &it.text))
                }),
                Edit::Change(change) => change.make(&mut next),
            }
        }
        for (file, ranges) in cuts {
            next.cut(file, &ranges)?;
        }
        let goals = BTreeSet::from_iter(next.at.clone());
        for (before, after) in self.variants().zip(next.variants_mut()) {
            graph::drop_orphans(before, after, &goals);
            after.refresh();
        }
        let has_goal = next
            .at
            .iter()
            .all(|at| next.failing.steps.iter().any(|it| it.name.as_str() == at));
        (has_goal && next.variants().all(graph::is_whole)).then_some(next)
    }

    fn cut<'t>(&mut self, file: &FileName, ranges: &[Splice<'t>]) -> Option<()> {
        let text =
            |variant: &Variant| Some(text_of(variant.sources.get(file.as_str())?)?.to_owned());
        let first = self.variants().find_map(text)?;
        for variant in self.variants_mut() {
            let left = match text(variant) {
                None => continue,
                Some(own) if own == first => without(&own, ranges.to_vec()),
                Some(own) => {
                    let likeness = Likeness::new(&first, &own);
                    let moved = |(range, text): &Splice<'t>| {
                        let old = first[range.clone()].trim_start();
                        let moved = likeness.in_other(&(range.end - old.len()..range.end))?;
                        // A rewrite of what differs would take the difference away.
                        (text.is_empty() || own[moved.clone()] == *old).then_some((moved, *text))
                    };
                    let filled = ranges
                        .iter()
                        .filter(|(it, _)| !first[it.clone()].trim().is_empty());
                    without(&own, filled.map(moved).collect::<Option<_>>()?)
                }
            };
            set_text(variant, file, &left);
        }
        Some(())
    }
}
