//! The changes to a variant's steps, files and run.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use itertools::{Itertools, chain};

use super::candidate::{Candidate, set_text};
use base::cxx::{self, Directive};
use base::support::{files, pattern};
use suite::scenario::{Arch, FileName, RunSpec, Step, StepKind, Variant};

pattern!(LIBRARY = r"(?:^|/)lib([^/]+)\.(?:so|a)$");

/// How a key goes back to its default, in a step and in `run`.
type Reset = (fn(&mut Step), fn(&mut RunSpec));

pub const RESETS: [Reset; 8] = [
    (|step| step.rdc = false, |_| {}),
    (|step| step.arch = vec![Arch::NATIVE], |_| {}),
    (|step| step.pic = true, |_| {}),
    (|step| step.cudart = None, |_| {}),
    (|step| step.env.clear(), |run| run.env.clear()),
    (unpin, |_| {}),
    (|_| {}, |run| run.library_path = None),
    (|_| {}, |run| run.args.clear()),
];

fn unpin(step: &mut Step) {
    (step.toolkit, step.compiler, step.linker, step.opt_level) = (None, None, None, None);
}

/// A step that is `None` is every step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GraphEdit {
    /// Gives the failing variant the fix's form of a step or a source.
    Adopt(FileName),
    DropStep(FileName),
    /// Gives a library's inputs to those that link it.
    Bypass(FileName),
    /// Neighbours among the inputs, the flags, the libraries, the command or the arguments.
    DropWords(Option<FileName>, Vec<String>),
    /// By its place in [`RESETS`].
    Reset(Option<FileName>, usize),
    DropStdout(String),
    DropSource(FileName),
    /// Puts a header's text in place of each `#include` of it.
    Inline(FileName),
    /// Puts the source of one object before that of another, which then stands for both.
    Join(FileName, FileName),
    /// Moves a file to the top folder.
    Flatten(FileName),
}

/// Each source that includes `header`, with where it does.
pub fn includers<'a>(
    variant: &'a Variant,
    header: &FileName,
) -> Vec<(&'a FileName, &'a str, Range<usize>)> {
    let path: &Path = header.as_ref();
    let names_it = |it: &cxx::Include<'_>| path.ends_with(it.header.trim_start_matches(['.', '/']));
    let line_in = |text: &str| Some(cxx::includes(text).into_iter().find(names_it)?.line);
    let texts = variant.sources.texts();
    texts
        .filter(|(name, text)| *name != header && text.contains(files::name_of(path)))
        .filter_map(|(name, text)| Some((name, text, line_in(text)?)))
        .collect()
}

impl GraphEdit {
    /// False for a setting that has its default already.
    pub fn has_effect(&self, candidate: &Candidate) -> bool {
        let Self::Reset(name, at) = self else {
            return true;
        };
        fn changes<T: Clone + PartialEq>(value: &T, change: impl Fn(&mut T)) -> bool {
            let mut copy = value.clone();
            change(&mut copy);
            copy != *value
        }
        let steps = candidate.variants().flat_map(|it| &it.steps);
        let mut steps = steps.filter(|step| name.as_ref().is_none_or(|it| *it == step.name));
        let mut runs = candidate.variants().flat_map(|it| &it.run);
        steps.any(|it| changes(it, RESETS[*at].0))
            || name.is_none() && runs.any(|it| changes(it, RESETS[*at].1))
    }

    pub fn make(&self, candidate: &mut Candidate) {
        match self {
            Self::Adopt(name) => drop(adopt(candidate, name)),
            Self::Flatten(name) => flatten(candidate, name),
            _ => candidate.variants_mut().for_each(|it| self.make_in(it)),
        }
    }

    fn make_in(&self, variant: &mut Variant) {
        let only = match self {
            Self::DropWords(name, _) | Self::Reset(name, _) => name.as_ref(),
            _ => None,
        };
        let steps = variant.steps.iter_mut();
        let steps = steps.filter(|step| only.is_none_or(|it| *it == step.name));
        let runs = variant.run.iter_mut().filter(|_| only.is_none());
        match self {
            Self::Adopt(_) | Self::Flatten(_) => {}
            Self::DropStep(name) => replace_step(variant, name, false),
            Self::Bypass(name) => replace_step(variant, name, true),
            Self::DropWords(_, words) => {
                // With the first of a list's words that may go. A command keeps its program.
                let lists = steps.flat_map(|it| {
                    let plain = [&mut it.inputs, &mut it.flags, &mut it.libs].map(|it| (it, 0));
                    plain.into_iter().chain([(&mut it.command, 1)])
                });
                for (list, first) in lists.chain(runs.map(|it| (&mut it.args, 0))) {
                    while let Some(at) =
                        (first..list.len()).find(|&at| list[at..].starts_with(words))
                    {
                        list.drain(at..at + words.len());
                    }
                }
            }
            Self::Reset(_, at) => {
                steps.for_each(RESETS[*at].0);
                runs.for_each(RESETS[*at].1);
            }
            Self::DropStdout(line) => runs.for_each(|it| it.stdout.retain(|own| own != line)),
            Self::DropSource(name) => drop(variant.sources.0.remove(name)),
            Self::Inline(header) => inline(variant, header),
            Self::Join(first, second) => drop(join(variant, first, second)),
        }
    }
}

fn adopt(candidate: &mut Candidate, name: &FileName) -> Option<()> {
    let (own, fixed) = (&mut candidate.failing, candidate.fixed.as_ref()?);
    match own.steps.iter_mut().find(|it| it.name == *name) {
        Some(step) => *step = fixed.step(name.as_str())?.clone(),
        None => *own.sources.0.get_mut(name)? = fixed.sources.0.get(name)?.clone(),
    }
    Some(())
}

/// Removes a step. Where it was linked, its own inputs are linked if `keeps_inputs`.
fn replace_step(variant: &mut Variant, name: &FileName, keeps_inputs: bool) {
    let Some(at) = variant.steps.iter().position(|it| it.name == *name) else {
        return;
    };
    let gone = variant.steps.remove(at);
    let library = LIBRARY.captures(name.as_str()).map(|it| it[1].to_owned());
    let option = library.as_ref().map(|it| format!("-l{it}"));
    let is_it = |word: &String| word == name.as_str() || Some(word) == option.as_ref();
    for step in &mut variant.steps {
        if step.libs.iter().any(|it| Some(it) == library.as_ref()) {
            step.libs.retain(|it| Some(it) != library.as_ref());
            step.inputs.push(name.to_string());
        }
        let place = step.inputs.iter().position(is_it);
        step.inputs.retain(|it| !is_it(it));
        step.needs.retain(|it| !is_it(it));
        if let Some(place) = place.filter(|_| keeps_inputs) {
            let (mut inputs, mut libs) = (gone.inputs.clone(), gone.libs.clone());
            inputs.retain(|it| it.starts_with('-') || !step.inputs.contains(it));
            libs.retain(|it| !step.libs.contains(it));
            step.inputs.splice(place..place, inputs);
            step.needs.extend(gone.needs.clone());
            step.libs.extend(libs);
            step.cudart = step.cudart.or(gone.cudart.filter(|_| step.links()));
        }
    }
}

fn inline(variant: &mut Variant, header: &FileName) {
    let Some(text) = variant.sources.0.get(header).and_then(|it| it.text()) else {
        return;
    };
    let once = cxx::directives(text).find(|(_, it)| it.subject_of("pragma") == Some("once"));
    let mut text = text.to_owned();
    text.replace_range(once.map_or(0..0, |(line, _)| line), "");
    text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    for (name, own, line) in includers(&variant.clone(), header) {
        let inlined = [&own[..line.start], &text, &own[line.end..]].concat();
        set_text(variant, name, &inlined);
    }
    variant.sources.0.remove(header);
}

fn join(variant: &mut Variant, first: &FileName, second: &FileName) -> Option<()> {
    let source = |name: &FileName| {
        let step = variant.step(name.as_str())?;
        let (file, source) = variant.sources.0.get_key_value(step.files().next()?)?;
        Some((file.clone(), source.text()?))
    };
    let ((_, before), (file, own)) = (source(first)?, source(second)?);
    let is_include = |line: &str| Directive::parse(line).and_then(Directive::header).is_some();
    let is_new = |line: &&str| !is_include(line) || !before.lines().contains(line);
    let lines = before.lines().chain(own.lines().filter(is_new));
    let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
    set_text(variant, &file, &text);
    replace_step(variant, first, false);
    Some(())
}

fn flatten(candidate: &mut Candidate, name: &FileName) {
    let Ok(short) = files::name_of(name.as_ref()).parse::<FileName>() else {
        return;
    };
    let is_taken = |it: &Variant| {
        it.sources.has(short.as_str()) || it.steps.iter().any(|it| short.covers(it.name.as_str()))
    };
    if candidate.variants().any(is_taken) {
        return;
    }
    let mut words = Vec::from_iter(&mut candidate.at);
    for variant in [&mut candidate.failing]
        .into_iter()
        .chain(&mut candidate.fixed)
    {
        if let Some(source) = variant.sources.0.remove(name) {
            variant.sources.0.insert(short.clone(), source);
        }
        for step in &mut variant.steps {
            if step.name == *name {
                step.name = short.clone();
            }
            words.extend(chain!(&mut step.inputs, &mut step.needs, &mut step.command));
        }
        if let Some(run) = &mut variant.run {
            words.extend(chain!(&mut run.args, [&mut run.program]));
        }
    }
    for word in words.into_iter().filter(|it| *it == name.as_str()) {
        *word = short.to_string();
    }
}

fn named_files(variant: &Variant) -> HashSet<&str> {
    let mut named = HashSet::new();
    for step in &variant.steps {
        let words = step.command.iter().map(String::as_str);
        named.extend(words.filter(|it| *it != step.name.as_str()));
        named.extend(step.files());
    }
    if let Some(run) = &variant.run {
        named.extend(chain(&run.args, [&run.program]).map(String::as_str));
    }
    named
}

/// Removes the steps that an edit has left with no input, and the files that it has left with no use.
pub fn drop_orphans(before: &Variant, after: &mut Variant, goal: Option<&str>) {
    let used_before = named_files(before);
    let is_empty = |it: &Step| {
        let earlier = || before.step(it.name.as_str());
        match it.kind {
            StepKind::Command => {
                it.is_plain_command()
                    && it.needs.is_empty()
                    && earlier().is_some_and(|it| !it.needs.is_empty())
            }
            _ => it.inputs.iter().all(|it| it.starts_with('-')) && earlier() != Some(it),
        }
    };
    loop {
        let mut orphans = &used_before - &named_files(after);
        orphans.retain(|it| Some(*it) != goal);
        let is_gone = |it: &&Step| orphans.contains(it.name.as_str()) || is_empty(it);
        let gone = after.steps.iter().filter(is_gone).cloned().collect_vec();
        if gone.is_empty() {
            let sources = after.sources.0.keys();
            let unused = sources
                .filter(|it| orphans.contains(it.as_str()) && includers(after, it).is_empty());
            let unused = unused.cloned().collect_vec();
            return after.sources.0.retain(|name, _| !unused.contains(name));
        }
        for step in gone {
            replace_step(after, &step.name, false);
        }
    }
}

/// Forgets the libraries that nothing names any longer.
pub fn prune_requirements(variant: &mut Variant) {
    let mut words = variant.steps.iter().flat_map(Step::words).collect_vec();
    words.extend(variant.run.iter().flat_map(RunSpec::words));
    let is_named = |name: &String| {
        words.iter().any(|it| it.contains(name))
            || variant.sources.texts().any(|it| it.1.contains(name))
    };
    let kept = variant.requires.libraries.iter().filter(|it| is_named(it));
    variant.requires.libraries = kept.cloned().collect();
}

/// Whether the scenario reader would take it.
pub fn is_whole(variant: &Variant) -> bool {
    let made: HashSet<&str> = variant.steps.iter().map(|it| it.name.as_str()).collect();
    let exists = |file: &str| {
        let mut places = Path::new(file).ancestors().filter_map(Path::to_str);
        file == "." || variant.sources.has(file) || places.any(|it| made.contains(it))
    };
    let is_complete = |step: &Step| {
        step.files().all(exists) && (step.kind != StepKind::Command || !step.command.is_empty())
    };
    let mut programs = variant.run.iter().map(|it| &it.program);
    !made.is_empty()
        && variant.steps.iter().all(is_complete)
        && programs.all(|it| exists(it) || variant.requires.programs.contains(it))
}
