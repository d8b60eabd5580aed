//! The kinds of edit, in the order in which they are tried: what is cheap to measure and may take
//! much with it comes first.

use std::collections::{HashMap, HashSet};

use Manner::*;
use indexmap::IndexSet;

use super::cuts::Cutter;
use super::graph::{Change, Setting, includers};
use super::trial::{Edit, Trial, lines_in};
use base::support::files;
use suite::scenario::{FileName, Step, StepKind, Tool};

pub struct Pass {
    pub name: &'static str,
    pub propose: fn(&Trial) -> Vec<Edit>,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Plain,
    /// Nearly all of its edits are kept, so they are first tried together. It is repeated too.
    Safe,
    /// One edit makes way for the next, so the pass is repeated until none is kept.
    Repeated,
}

const fn pass(name: &'static str, manner: Manner, propose: fn(&Trial) -> Vec<Edit>) -> Pass {
    Pass {
        name,
        propose,
        manner,
    }
}

const STEPS: Pass = pass("steps", Plain, |it| {
    changes(steps(it).rev().map(|it| Change::DropStep(it.name.clone())))
});
const UNUSED: Pass = pass("unused declarations", Safe, |it| {
    Cutter::new(it).names()[0].clone()
});
const UNNAMED_FILES: Pass = pass("files", Safe, unnamed_sources);

pub const PASSES: &[Pass] = &[
    pass("differences from the fix", Plain, differences),
    pass("statements of main", Plain, |it| {
        Cutter::new(it).statements_of_main()
    }),
    STEPS,
    UNNAMED_FILES,
    pass("comments", Safe, |it| Cutter::new(it).comments()),
    pass("expected lines", Plain, stdout),
    UNUSED,
    pass("names", Plain, |it| Cutter::new(it).names()[1].clone()),
    UNUSED,
    STEPS,
    pass("libraries", Plain, libraries),
    pass("statements", Plain, |it| Cutter::new(it).units_at(1..2)),
    UNUSED,
    pass("namespaces", Safe, |it| Cutter::new(it).namespaces()),
    pass("conditionals", Plain, |it| Cutter::new(it).conditionals()),
    pass("declarations", Plain, |it| Cutter::new(it).units_at(0..1)),
    STEPS,
    UNNAMED_FILES,
    pass("inner statements", Plain, |it| {
        Cutter::new(it).units_at(2..usize::MAX)
    }),
    pass("functions and constants", Plain, |it| {
        Cutter::new(it).globals()
    }),
    pass("variables and loops", Repeated, |it| {
        Cutter::new(it).locals()
    }),
    pass("line breaks", Safe, |it| Cutter::new(it).short_blocks()),
    pass("headers", Repeated, headers),
    pass("objects", Repeated, objects),
    pass("flags", Plain, |it| words(it, false)),
    pass("folders", Safe, folders),
    pass("inputs and flags", Plain, |it| words(it, true)),
    pass("files", Plain, |it| {
        changes(sources(it).cloned().map(Change::DropSource))
    }),
    pass("lines", Plain, |it| Cutter::new(it).lines()),
];

fn changes(all: impl Iterator<Item = Change>) -> Vec<Edit> {
    IndexSet::<Change>::from_iter(all)
        .into_iter()
        .map(Edit::Change)
        .collect()
}

fn steps(trial: &Trial) -> impl DoubleEndedIterator<Item = &Step> {
    let fixed = trial.fixed.iter().flat_map(|it| &it.steps);
    trial.failing.steps.iter().chain(fixed)
}

fn sources(trial: &Trial) -> impl Iterator<Item = &FileName> {
    trial.variants().flat_map(|it| it.sources.0.keys())
}

/// With fewer of these, the two variants share more of each build, and the fix is plainer.
fn differences(trial: &Trial) -> Vec<Edit> {
    let (own, fixed) = (
        &trial.failing,
        trial.fixed.as_ref().unwrap_or(&trial.failing),
    );
    let by_name =
        HashMap::<&FileName, &Step>::from_iter(fixed.steps.iter().map(|it| (&it.name, it)));
    let steps = own
        .steps
        .iter()
        .filter(|it| by_name.get(&it.name).is_some_and(|new| new != it));
    let sources = own
        .sources
        .iter()
        .filter(|(name, it)| fixed.sources.0.get(*name).is_some_and(|new| new != *it));
    let names = steps
        .map(|it| &it.name)
        .chain(sources.map(|(name, _)| name));
    changes(names.cloned().map(Change::Adopt))
}

/// The sources that no step leads to, by name or through other sources.
fn unnamed_sources(trial: &Trial) -> Vec<Edit> {
    let run = trial
        .variants()
        .flat_map(|it| &it.run)
        .flat_map(|it| it.words().chain([&it.program]));
    let mut texts = Vec::from_iter(
        steps(trial)
            .flat_map(Step::words)
            .chain(run)
            .map(String::as_str),
    );
    let mut unnamed = Vec::from_iter(sources(trial));
    while !texts.is_empty() {
        let words = texts
            .drain(..)
            .flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && !"._-+".contains(c)));
        let words = HashSet::<&str>::from_iter(words);
        for name in unnamed.extract_if(.., |it| words.contains(files::name_of(it.as_ref()))) {
            let own = trial
                .variants()
                .filter_map(|it| it.sources.get(name.as_str()));
            texts.extend(own.filter_map(super::trial::text_of));
        }
    }
    changes(unnamed.into_iter().cloned().map(Change::DropSource))
}

fn stdout(trial: &Trial) -> Vec<Edit> {
    let lines = trial
        .variants()
        .flat_map(|it| &it.run)
        .flat_map(|it| &it.stdout);
    changes(lines.cloned().map(Change::DropStdout))
}

fn libraries(trial: &Trial) -> Vec<Edit> {
    let libraries =
        steps(trial).filter(|it| matches!(it.kind, StepKind::Archive | StepKind::Shared));
    changes(libraries.map(|it| Change::Bypass(it.name.clone())))
}

/// The headers whose text, written where they are included, makes no more lines.
fn headers(trial: &Trial) -> Vec<Edit> {
    let is_short = |(name, text): &(&FileName, &str)| {
        let (uses, lines) = (includers(&trial.failing, name).len(), lines_in(text));
        let own = lines - usize::from(text.contains("pragma once"));
        uses > 0 && uses * own <= lines + uses
    };
    changes(
        trial
            .failing_texts()
            .filter(is_short)
            .map(|(name, _)| Change::Inline(name.clone())),
    )
}

/// Each object, joined to the first other one that is linked with it and is compiled as CUDA if it is.
fn objects(trial: &Trial) -> Vec<Edit> {
    let objects = trial
        .failing
        .steps
        .iter()
        .filter(|it| it.kind == StepKind::Object);
    let objects = HashMap::<&str, &Step>::from_iter(objects.map(|it| (it.name.as_str(), it)));
    let mut all = Vec::new();
    for link in &trial.failing.steps {
        let linked = Vec::from_iter(link.files().filter_map(|it| objects.get(it)));
        for own in &linked {
            let fits = |it: &&&&Step| {
                it.name != own.name
                    && (own.with == Tool::Host || (it.with, it.rdc) == (own.with, own.rdc))
            };
            all.extend(
                linked
                    .iter()
                    .find(fits)
                    .map(|it| Change::Join(own.name.clone(), it.name.clone())),
            );
        }
    }
    changes(all.into_iter())
}

fn folders(trial: &Trial) -> Vec<Edit> {
    let inputs = steps(trial)
        .flat_map(Step::files)
        .filter_map(|it| it.parse().ok());
    let names = steps(trial).map(|it| it.name.clone()).chain(inputs);
    changes(
        names
            .filter(|it: &FileName| it.folders().next().is_some())
            .map(Change::Flatten),
    )
}

/// The words and settings of all steps together, as a `-D` must go, or `singly`, of each.
fn words(trial: &Trial, singly: bool) -> Vec<Edit> {
    let mut all = Vec::new();
    for step in steps(trial) {
        let name = singly.then(|| step.name.clone());
        for list in [&step.flags, &step.libs, &step.inputs, &step.command] {
            let alone = list
                .iter()
                .filter(|it| singly || it.starts_with('-') || step.libs.contains(it));
            // An option and its value, as in `-Xcompiler -fPIC` or `-u f`.
            let pairs = list.windows(2).filter(|it| {
                it[0].starts_with('-')
                    && !it[0].contains(['=', ','])
                    && (it[0].starts_with("-X") || !it[1].starts_with('-'))
            });
            let words = pairs
                .map(<[String]>::to_vec)
                .chain(alone.map(|it| vec![it.clone()]));
            all.extend(words.map(|words| Change::DropWords(name.clone(), words)));
        }
        all.extend(Setting::ALL.map(|it| Change::Reset(name.clone(), it)));
    }
    let args = trial
        .variants()
        .flat_map(|it| &it.run)
        .flat_map(|it| &it.args);
    all.extend(
        args.filter(|_| singly)
            .map(|it| Change::DropWords(None, vec![it.clone()])),
    );
    changes(all.into_iter().filter(|it| it.has_effect(trial)))
}
