//! The changes to a variant's steps, files and run.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::trial::{Trial, set_text, text_of};
use base::support::{files, pattern};
use suite::scenario::{Arch, FileName, RunSpec, Step, StepKind, Variant};

pattern!(pub INCLUDE = r#"(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"].*\n?"#);
pattern!(PRAGMA_ONCE = r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once.*\n?");
pattern!(LIBRARY = r"(?:^|/)lib([^/]+)\.(?:so|a)$");

/// A key of a step or of `run` that can go back to its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Rdc,
    Arch,
    Pic,
    Cudart,
    Env,
    Lane,
    LibraryPath,
    Args,
}

/// A step that is `None` is every step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Gives the failing variant the fix's form of a step or a source.
    Adopt(FileName),
    DropStep(FileName),
    /// Gives a library's inputs to those that link it.
    Bypass(FileName),
    /// Neighbours among the inputs, the flags, the libraries, the command or the arguments.
    DropWords(Option<FileName>, Vec<String>),
    Reset(Option<FileName>, Setting),
    DropStdout(String),
    DropSource(FileName),
    /// Puts a header's text in place of each `#include` of it.
    Inline(FileName),
    /// Puts the source of one object before that of another, which then stands for both.
    Join(FileName, FileName),
    /// Moves a file to the top folder.
    Flatten(FileName),
}

impl Setting {
    pub const ALL: [Self; 8] = [
        Self::Rdc,
        Self::Arch,
        Self::Pic,
        Self::Cudart,
        Self::Env,
        Self::Lane,
        Self::LibraryPath,
        Self::Args,
    ];

    fn reset(self, step: &mut Step) {
        match self {
            Self::Rdc => step.rdc = false,
            Self::Arch => step.arch = vec![Arch::NATIVE],
            Self::Pic => step.pic = true,
            Self::Cudart => step.cudart = None,
            Self::Env => step.env.clear(),
            Self::Lane => {
                (step.toolkit, step.compiler, step.linker, step.opt_level) =
                    (None, None, None, None)
            }
            Self::LibraryPath | Self::Args => {}
        }
    }

    fn reset_run(self, run: &mut RunSpec) {
        match self {
            Self::Env => run.env.clear(),
            Self::LibraryPath => run.library_path = None,
            Self::Args => run.args.clear(),
            _ => {}
        }
    }
}

/// Each source that includes `header`, with where it does.
pub fn includers<'a>(
    variant: &'a Variant,
    header: &FileName,
) -> Vec<(&'a FileName, &'a str, std::ops::Range<usize>)> {
    let texts = variant
        .sources
        .iter()
        .filter_map(|(name, it)| Some((name, text_of(it)?)));
    let texts = texts
        .filter(|(name, text)| *name != header && text.contains(files::name_of(header.as_ref())));
    let include = |(name, text): (&'a FileName, &'a str)| {
        let names_it = |found: &regex::Captures<'_>| {
            Path::new(header.as_str()).ends_with(found[1].trim_start_matches(['.', '/']))
        };
        Some((
            name,
            text,
            INCLUDE.captures_iter(text).find(names_it)?.get(0)?.range(),
        ))
    };
    texts.filter_map(include).collect()
}

impl Change {
    /// False for a setting that has its default already.
    pub fn has_effect(&self, trial: &Trial) -> bool {
        let Self::Reset(name, setting) = self else {
            return true;
        };
        fn changes<T: Clone + PartialEq>(value: &T, change: impl Fn(&mut T)) -> bool {
            let mut copy = value.clone();
            change(&mut copy);
            copy != *value
        }
        let steps = trial.variants().flat_map(|it| &it.steps);
        let mut steps = steps.filter(|step| name.as_ref().is_none_or(|it| *it == step.name));
        let mut runs = trial
            .variants()
            .flat_map(|it| &it.run)
            .filter(|_| name.is_none());
        steps.any(|it| changes(it, |it| setting.reset(it)))
            || runs.any(|it| changes(it, |it| setting.reset_run(it)))
    }

    pub fn make(&self, trial: &mut Trial) {
        if let (Self::Adopt(name), Some(fixed)) = (self, &trial.fixed) {
            let steps = trial.failing.steps.iter_mut().filter(|it| it.name == *name);
            steps
                .zip(fixed.steps.iter().find(|it| it.name == *name))
                .for_each(|(own, new)| *own = new.clone());
            let source = trial.failing.sources.0.get_mut(name);
            source
                .into_iter()
                .zip(fixed.sources.0.get(name))
                .for_each(|(own, new)| *own = new.clone());
        }
        if let Self::Flatten(name) = self {
            let short = files::name_of(name.as_ref());
            let is_taken = |it: &Variant| {
                it.sources.has(short)
                    || it
                        .steps
                        .iter()
                        .any(|it| Path::new(it.name.as_str()).starts_with(short))
            };
            if trial.variants().any(is_taken) {
                return;
            }
            trial
                .at
                .iter_mut()
                .filter(|at| *at == name.as_str())
                .for_each(|at| *at = short.to_owned());
        }
        trial
            .variants_mut()
            .for_each(|variant| self.make_in(variant));
    }

    fn make_in(&self, variant: &mut Variant) {
        let is_meant =
            |name: &Option<FileName>, step: &Step| name.as_ref().is_none_or(|it| *it == step.name);
        match self {
            Self::Adopt(_) => {}
            Self::DropStep(name) => replace_step(variant, name, false),
            Self::Bypass(name) => replace_step(variant, name, true),
            Self::DropWords(name, words) => {
                let steps = variant.steps.iter_mut().filter(|it| is_meant(name, it));
                // With the first of a list's words that may go. A command keeps its program.
                let lists = steps.flat_map(|it| {
                    let plain = [&mut it.inputs, &mut it.flags, &mut it.libs].map(|it| (it, 0));
                    plain.into_iter().chain([(&mut it.command, 1)])
                });
                let args = variant
                    .run
                    .iter_mut()
                    .filter(|_| name.is_none())
                    .map(|it| (&mut it.args, 0));
                for (list, first) in lists.chain(args) {
                    while let Some(at) =
                        (first..list.len()).find(|&at| list[at..].starts_with(words))
                    {
                        list.drain(at..at + words.len());
                    }
                }
            }
            Self::Reset(name, setting) => {
                let steps = variant.steps.iter_mut().filter(|it| is_meant(name, it));
                steps.for_each(|it| setting.reset(it));
                variant
                    .run
                    .iter_mut()
                    .filter(|_| name.is_none())
                    .for_each(|it| setting.reset_run(it));
            }
            Self::DropStdout(line) => variant
                .run
                .iter_mut()
                .for_each(|it| it.stdout.retain(|own| own != line)),
            Self::DropSource(name) => drop(variant.sources.0.remove(name)),
            Self::Inline(header) => inline(variant, header),
            Self::Join(first, second) => drop(join(variant, first, second)),
            Self::Flatten(name) => flatten(variant, name),
        }
    }
}

/// Removes a step. Where it was linked, its own inputs are linked if `keeps_inputs`.
fn replace_step(variant: &mut Variant, name: &FileName, keeps_inputs: bool) {
    let Some(at) = variant.steps.iter().position(|it| it.name == *name) else {
        return;
    };
    let gone = variant.steps.remove(at);
    let library = LIBRARY
        .captures(name.as_str())
        .map(|found| found[1].to_owned());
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
            let new = gone
                .inputs
                .iter()
                .filter(|it| it.starts_with('-') || !step.inputs.contains(it));
            let new = Vec::from_iter(new.cloned());
            step.inputs.splice(place..place, new);
            step.needs.extend(gone.needs.iter().cloned());
            step.libs.extend(Vec::from_iter(
                gone.libs
                    .iter()
                    .filter(|it| !step.libs.contains(it))
                    .cloned(),
            ));
            step.cudart = step.cudart.or(gone.cudart.filter(|_| step.links()));
        }
    }
}

fn inline(variant: &mut Variant, header: &FileName) {
    let Some(text) = variant.sources.get(header.as_str()).and_then(text_of) else {
        return;
    };
    let text = PRAGMA_ONCE.replace(text, "");
    let end = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    let inlined = includers(variant, header)
        .into_iter()
        .map(|(name, own, line)| {
            (
                name.clone(),
                format!("{}{text}{end}{}", &own[..line.start], &own[line.end..]),
            )
        });
    for (name, text) in Vec::from_iter(inlined) {
        set_text(variant, &name, &text);
    }
    variant.sources.0.remove(header);
}

fn join(variant: &mut Variant, first: &FileName, second: &FileName) -> Option<()> {
    let source = |name: &FileName| {
        let step = variant.steps.iter().find(|it| it.name == *name)?;
        let (file, source) = variant.sources.0.get_key_value(step.files().next()?)?;
        Some((file.clone(), text_of(source)?))
    };
    let ((_, before), (file, own)) = (source(first)?, source(second)?);
    let is_new = |line: &&str| !INCLUDE.is_match(line) || !before.lines().any(|it| it == *line);
    let lines = before.lines().chain(own.lines().filter(is_new));
    let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
    set_text(variant, &file, &text);
    replace_step(variant, first, false);
    Some(())
}

fn flatten(variant: &mut Variant, name: &FileName) {
    let Ok(short) = files::name_of(name.as_ref()).parse::<FileName>() else {
        return;
    };
    if let Some(source) = variant.sources.0.remove(name) {
        variant.sources.0.insert(short.clone(), source);
    }
    let mut words: Vec<&mut String> = Vec::new();
    for step in &mut variant.steps {
        if step.name == *name {
            step.name = short.clone();
        }
        words.extend(
            [&mut step.inputs, &mut step.needs, &mut step.command]
                .into_iter()
                .flatten(),
        );
    }
    words.extend(
        variant
            .run
            .iter_mut()
            .flat_map(|it| it.args.iter_mut().chain([&mut it.program])),
    );
    words
        .into_iter()
        .filter(|it| *it == name.as_str())
        .for_each(|it| *it = short.to_string());
}

fn named_files(variant: &Variant) -> HashSet<String> {
    let run = variant
        .run
        .iter()
        .flat_map(|it| it.args.iter().chain([&it.program]));
    let commands = variant
        .steps
        .iter()
        .flat_map(|it| it.command.iter().filter(|word| *word != it.name.as_str()));
    let files = variant.steps.iter().flat_map(Step::files);
    files
        .map(str::to_owned)
        .chain(run.chain(commands).cloned())
        .collect()
}

/// Removes the steps that an edit has left with no input, and the files that it has left with no use.
pub fn drop_orphans(before: &Variant, after: &mut Variant, goals: &BTreeSet<String>) {
    let used_before = named_files(before);
    loop {
        let used = named_files(after);
        let is_orphan = |name: &FileName| {
            used_before.contains(name.as_str())
                && !used.contains(name.as_str())
                && !goals.contains(name.as_str())
        };
        let is_empty = |it: &Step| match it.kind {
            StepKind::Command => {
                it.is_plain_command()
                    && it.needs.is_empty()
                    && before
                        .steps
                        .iter()
                        .any(|own| own.name == it.name && !own.needs.is_empty())
            }
            _ => {
                it.inputs.iter().all(|it| it.starts_with('-'))
                    && before.steps.iter().all(|own| own != it)
            }
        };
        let gone = after
            .steps
            .iter()
            .filter(|it| is_orphan(&it.name) || is_empty(it));
        let gone = Vec::from_iter(gone.map(|it| it.name.clone()));
        if gone.is_empty() {
            let unused = Vec::from_iter(
                after
                    .sources
                    .0
                    .keys()
                    .filter(|it| is_orphan(it) && includers(after, it).is_empty())
                    .cloned(),
            );
            return after.sources.0.retain(|name, _| !unused.contains(name));
        }
        gone.iter()
            .for_each(|name| replace_step(after, name, false));
    }
}

/// Whether the scenario reader would take it.
pub fn is_whole(variant: &Variant) -> bool {
    let made: HashSet<&str> = variant.steps.iter().map(|it| it.name.as_str()).collect();
    let exists = |file: &str| {
        file == "."
            || variant.sources.has(file)
            || Path::new(file)
                .ancestors()
                .any(|it| it.to_str().is_some_and(|it| made.contains(it)))
    };
    let is_complete = |step: &Step| {
        step.files().all(exists) && (step.kind != StepKind::Command || !step.command.is_empty())
    };
    let mut programs = variant.run.iter().map(|it| &it.program);
    !made.is_empty()
        && variant.steps.iter().all(is_complete)
        && programs.all(|it| exists(it) || variant.requires.programs.contains(it))
}
