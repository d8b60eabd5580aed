//! The kinds of edit, in the order in which they are tried: what is cheap to measure and may take
//! much with it comes first.

use std::collections::{HashMap, HashSet};

use Manner::*;
use base::command_line::{BuildTool, spelled};
use itertools::{Itertools, chain};

use super::candidate::{Candidate, Edit, lines_in};
use super::cuts::Cutter;
use super::graph::{GraphEdit, RESETS, includers};
use base::support::files;
use suite::scenario::{FileName, RunSpec, Step, StepKind, Tool};

pub struct Pass {
    pub name: &'static str,
    pub propose: fn(&Candidate) -> Vec<Edit>,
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

pub const fn pass(
    name: &'static str,
    manner: Manner,
    propose: fn(&Candidate) -> Vec<Edit>,
) -> Pass {
    Pass {
        name,
        propose,
        manner,
    }
}

pub const STEPS: Pass = pass("steps", Plain, |it| {
    changes(
        steps(it)
            .rev()
            .map(|it| GraphEdit::DropStep(it.name.clone())),
    )
});
const UNUSED: Pass = pass("unused declarations", Safe, |it| {
    Cutter::new(it).names()[0].clone()
});
pub const UNNAMED_FILES: Pass = pass("files", Safe, unnamed_sources);

pub const LINK_INPUTS: Pass = pass("inputs of links", Plain, |it| {
    let links = steps(it).filter(|it| it.kind != StepKind::Object);
    let inputs = links.flat_map(|step| step.inputs.iter().map(move |word| (step, word)));
    let files = inputs.filter(|it| !it.1.starts_with('-'));
    changes(
        files.map(|(step, word)| GraphEdit::DropWords(Some(step.name.clone()), vec![word.clone()])),
    )
});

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
    pass("bases", Plain, |it| Cutter::new(it).bases()),
    pass("flags", Plain, |it| words(it, false)),
    pass("folders", Safe, folders),
    pass("inputs and flags", Plain, |it| words(it, true)),
    pass("files", Plain, |it| {
        changes(sources(it).cloned().map(GraphEdit::DropSource))
    }),
    pass("lines", Plain, |it| Cutter::new(it).lines()),
];

fn changes(all: impl IntoIterator<Item = GraphEdit>) -> Vec<Edit> {
    all.into_iter().unique().map(Edit::Graph).collect()
}

fn steps(candidate: &Candidate) -> impl DoubleEndedIterator<Item = &Step> {
    let fixed = candidate.fixed.iter().flat_map(|it| &it.steps);
    candidate.failing.steps.iter().chain(fixed)
}

fn runs(candidate: &Candidate) -> impl Iterator<Item = &RunSpec> {
    candidate.variants().flat_map(|it| &it.run)
}

fn sources(candidate: &Candidate) -> impl Iterator<Item = &FileName> {
    candidate.variants().flat_map(|it| it.sources.0.keys())
}

/// With fewer of these, the two variants share more of each build, and the fix is plainer.
fn differences(candidate: &Candidate) -> Vec<Edit> {
    let own = &candidate.failing;
    let fixed = candidate.fixed.as_ref().unwrap_or(own);
    let differs = |it: &&Step| fixed.step(it.name.as_str()).is_some_and(|new| new != *it);
    let steps = own.steps.iter().filter(differs).map(|it| &it.name);
    let sources = own
        .sources
        .iter()
        .filter_map(|(name, it)| (fixed.sources.0.get(name)? != it).then_some(name));
    changes(steps.chain(sources).cloned().map(GraphEdit::Adopt))
}

/// The sources that no step leads to, by name or through other sources.
fn unnamed_sources(candidate: &Candidate) -> Vec<Edit> {
    let run = runs(candidate).flat_map(|it| it.words().chain([&it.program]));
    let words = steps(candidate).flat_map(Step::words).chain(run);
    let mut texts = words.map(String::as_str).collect_vec();
    let mut unnamed = Vec::from_iter(sources(candidate));
    while !texts.is_empty() {
        let is_gap = |c: char| !c.is_alphanumeric() && !"._-+".contains(c);
        let words: HashSet<&str> = texts.drain(..).flat_map(|it| it.split(is_gap)).collect();
        for name in unnamed.extract_if(.., |it| words.contains(files::name_of(it.as_ref()))) {
            let own = candidate.variants().filter_map(|it| it.sources.0.get(name));
            texts.extend(own.filter_map(|it| it.text()));
        }
    }
    changes(unnamed.into_iter().cloned().map(GraphEdit::DropSource))
}

fn stdout(candidate: &Candidate) -> Vec<Edit> {
    let lines = runs(candidate).flat_map(|it| &it.stdout);
    changes(lines.cloned().map(GraphEdit::DropStdout))
}

fn libraries(candidate: &Candidate) -> Vec<Edit> {
    let libraries =
        steps(candidate).filter(|it| matches!(it.kind, StepKind::Archive | StepKind::Shared));
    changes(libraries.map(|it| GraphEdit::Bypass(it.name.clone())))
}

/// The headers whose text, written where they are included, makes no more lines.
fn headers(candidate: &Candidate) -> Vec<Edit> {
    let is_short = |(name, text): &(&FileName, &str)| {
        let (uses, lines) = (includers(&candidate.failing, name).len(), lines_in(text));
        let own = lines - usize::from(text.contains("pragma once"));
        uses > 0 && uses * own <= lines + uses
    };
    let headers = candidate.failing.sources.texts().filter(is_short);
    changes(headers.map(|(name, _)| GraphEdit::Inline(name.clone())))
}

/// Each object, joined to the first other one that is linked with it and is compiled as CUDA if it is.
fn objects(candidate: &Candidate) -> Vec<Edit> {
    let steps = &candidate.failing.steps;
    let objects = steps.iter().filter(|it| it.kind == StepKind::Object);
    let objects = HashMap::<&str, &Step>::from_iter(objects.map(|it| (it.name.as_str(), it)));
    let mut all = Vec::new();
    for link in steps {
        let linked = link.files().filter_map(|it| objects.get(it)).collect_vec();
        for own in &linked {
            let fits =
                |it: &Step| own.with == Tool::Host || (it.with, it.rdc) == (own.with, own.rdc);
            let other = linked.iter().find(|it| it.name != own.name && fits(it));
            all.extend(other.map(|it| GraphEdit::Join(own.name.clone(), it.name.clone())));
        }
    }
    changes(all)
}

fn folders(candidate: &Candidate) -> Vec<Edit> {
    let made = steps(candidate).map(|it| it.name.as_str());
    let names = made.chain(steps(candidate).flat_map(Step::files));
    let nested = names.filter(|it| it.contains('/')).flat_map(str::parse);
    changes(nested.map(GraphEdit::Flatten))
}

/// The words and settings of all steps together, as a `-D` must go, or `singly`, of each.
fn words(candidate: &Candidate, singly: bool) -> Vec<Edit> {
    let mut all = Vec::new();
    for step in steps(candidate) {
        let name = singly.then(|| step.name.clone());
        let tool = match (step.command.first(), step.with) {
            (Some(program), _) => BuildTool::named(program),
            (None, Tool::Nvcc) => BuildTool::Nvcc,
            (None, Tool::Host) => BuildTool::Cxx,
        };
        for list in [&step.flags, &step.libs, &step.inputs, &step.command] {
            // An option and its value, as in `-Xcompiler -fPIC` or `-u f`.
            let arguments = spelled(tool, list, |_| false).into_iter();
            let pairs = arguments.map(|(_, words)| words).filter(|it| it.len() == 2);
            let can_go =
                |it: &&[String]| singly || it[0].starts_with('-') || step.libs.contains(&it[0]);
            let words = chain(pairs, list.chunks(1).filter(can_go));
            all.extend(words.map(|it| GraphEdit::DropWords(name.clone(), it.to_vec())));
        }
        all.extend((0..RESETS.len()).map(|it| GraphEdit::Reset(name.clone(), it)));
    }
    let args = runs(candidate).flat_map(|it| &it.args).filter(|_| singly);
    all.extend(args.map(|it| GraphEdit::DropWords(None, vec![it.clone()])));
    changes(all.into_iter().filter(|it| it.has_effect(candidate)))
}
