//! What the steps of a variant say of each other.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use crate::author::reduce::graph::{drop_orphans, is_whole};
use base::command_line::{Argument, BuildTool, is_source, library_files, spelled};
use base::support::{files, pattern};
use suite::scenario::{Cudart, Step, StepKind, Tool, Variant};

pattern!(MAIN = r"\bmain\s*\(");
pattern!(PRIVATE_CONSTANT = r"\bstatic\b[\w ]*\b__constant__\b|\b__constant__\b[\w ]*\bstatic\b");

pub fn short(name: &str) -> &str {
    files::name_of(Path::new(name))
}

pub fn is_image(step: &Step) -> bool {
    matches!(step.kind, StepKind::Shared | StepKind::Executable)
}

pub fn is_library(step: &Step) -> bool {
    matches!(step.kind, StepKind::Shared | StepKind::Archive)
}

pub fn compiles(step: &Step) -> bool {
    let is_a_compiler = !matches!(
        step.kind,
        StepKind::Archive | StepKind::Cmake | StepKind::Command
    );
    is_a_compiler
        && step
            .inputs
            .iter()
            .any(|it| !it.starts_with('-') && is_source(it))
}

pub fn compiles_cuda(step: &Step) -> bool {
    let is_told = options(step).any(|it| it.0.parts() == ("-x", "cu"));
    step.with == Tool::Nvcc
        && compiles(step)
        && (is_told || step.files().any(|it| it.ends_with(".cu")))
}

pub fn tool(step: &Step) -> BuildTool {
    match step.with {
        Tool::Nvcc => BuildTool::Nvcc,
        Tool::Host => BuildTool::Cxx,
    }
}

/// Each of its flags, with the words that spell it.
pub fn options(step: &Step) -> impl Iterator<Item = (Argument, &[String])> {
    spelled(tool(step), &step.flags, |_| false).into_iter()
}

pub fn drop_options(step: &mut Step, goes: impl Fn(&Argument) -> bool) {
    let kept = options(step).filter(|it| !goes(&it.0));
    step.flags = kept.flat_map(|it| it.1.to_vec()).collect();
}

/// The words with which `step` hands `word` to the host compiler or the linker.
pub fn passing(step: &Step, option: &str, word: &str) -> Vec<String> {
    match (step.with, option) {
        (Tool::Host, "-Xcompiler") => vec![word.to_owned()],
        _ => Argument::passing(tool(step), option, word).words(tool(step)),
    }
}

/// The step that makes what `word` names among the inputs of `link`, as a file or with `-l`.
pub fn maker<'a>(variant: &'a Variant, link: &Step, word: &str) -> Option<&'a Step> {
    let Some(library) = word.strip_prefix("-l") else {
        return variant.step(word);
    };
    let is_it = |file: &String| {
        link.files()
            .find(|it| short(it) == file)
            .and_then(|it| variant.step(it))
    };
    library_files(library).iter().find_map(is_it)
}

/// The steps whose outputs it links, in order.
pub fn linked<'a>(variant: &'a Variant, link: &Step) -> Vec<&'a Step> {
    let libs = link.libs.iter().map(|it| format!("-l{it}"));
    let words = chain(link.inputs.iter().cloned(), libs);
    let steps = words.filter_map(|it| maker(variant, link, &it));
    steps.unique_by(|it| &it.name).collect()
}

/// The objects that may end up in its output.
pub fn objects<'a>(variant: &'a Variant, link: &Step) -> Vec<&'a Step> {
    let of = |step: &'a Step| match step.kind {
        StepKind::Object => vec![step],
        StepKind::Archive => objects(variant, step),
        _ => Vec::new(),
    };
    linked(variant, link).into_iter().flat_map(of).collect()
}

pub fn has_cuda(variant: &Variant, link: &Step) -> bool {
    compiles_cuda(link) || objects(variant, link).into_iter().any(compiles_cuda)
}

pub fn has_rdc(variant: &Variant, step: &Step) -> bool {
    step.rdc || objects(variant, step).iter().any(|it| it.rdc)
}

/// Whether it links several relocatable objects, to each of which a header may give the same table.
pub fn may_have_equal_constants(variant: &Variant, link: &Step) -> bool {
    let mut headers = variant
        .sources
        .texts()
        .filter(|it| !is_source(it.0.as_str()));
    objects(variant, link).iter().filter(|it| it.rdc).count() > 1
        && headers.any(|(_, text)| PRIVATE_CONSTANT.is_match(text))
}

/// Whether the source `file`, or one of the object `file`, seems to define `main`.
pub fn has_main(variant: &Variant, file: &str) -> bool {
    match variant.step(file) {
        Some(step) => step.kind == StepKind::Object && step.files().any(|it| has_main(variant, it)),
        None => {
            is_source(file)
                && variant
                    .sources
                    .get(file)
                    .is_some_and(|it| MAIN.is_match(&it.lossy_text()))
        }
    }
}

/// Whether the program opens it by name, so that a file of that name must stay.
pub fn is_opened(variant: &Variant, library: &Step) -> bool {
    let name = short(library.name.as_str());
    let is_in_the_run = variant
        .run
        .iter()
        .flat_map(|it| it.words())
        .any(|it| it.contains(name));
    let is_linked = |link: &Step| {
        linked(variant, link)
            .iter()
            .any(|it| it.name == library.name)
    };
    let is_quoted = || {
        let mut sources = variant.sources.texts();
        sources.any(|(_, text)| text.contains(&format!("{name}\"")))
    };
    is_in_the_run || !variant.steps.iter().any(is_linked) || is_quoted()
}

/// The runtime that it links, however it says so.
pub fn runtime(step: &Step) -> Option<Cudart> {
    let named = chain(&step.inputs, &step.libs).find_map(|it| runtime_named(it));
    let usual = (step.with == Tool::Nvcc).then_some(Cudart::Static);
    named
        .or(step.cudart)
        .or(usual)
        .filter(|it| *it != Cudart::None)
}

pub fn runtime_named(word: &str) -> Option<Cudart> {
    let name = short(word)
        .trim_start_matches("-l")
        .trim_start_matches("lib");
    match name.split('.').next()? {
        "cudart_static" => Some(Cudart::Static),
        "cudart" => Some(Cudart::Shared),
        _ => None,
    }
}

pub fn step_mut<'a>(variant: &'a mut Variant, name: &str) -> Option<&'a mut Step> {
    variant.steps.iter_mut().find(|it| it.name.as_str() == name)
}

/// Puts each step after those that it uses. `None` if some use each other.
fn sort(variant: &mut Variant) -> Option<()> {
    let mut waiting = std::mem::take(&mut variant.steps);
    while !waiting.is_empty() {
        let unmade = HashSet::<String>::from_iter(waiting.iter().map(|it| it.name.to_string()));
        let is_ready = |step: &Step| {
            let mut places = step.files().flat_map(|it| Path::new(it).ancestors());
            !places.any(|it| it.to_str().is_some_and(|it| unmade.contains(it)))
        };
        let ready: Vec<_>;
        (ready, waiting) = waiting.into_iter().partition(is_ready);
        ready.first()?;
        variant.steps.extend(ready);
    }
    Some(())
}

/// Makes a build of what an edit has left of `before`. `None` if it is the same, or no build.
pub fn settled(before: &Variant, mut after: Variant) -> Option<Variant> {
    for step in &mut after.steps {
        let needs = IndexSet::<_>::from_iter(std::mem::take(&mut step.needs));
        step.needs.extend(needs);
    }
    sort(&mut after)?;
    let sources = after.sources.clone();
    // An output that nothing links may still be opened, so only objects and archives can go.
    let images = after
        .steps
        .iter()
        .filter(|it| is_image(it))
        .cloned()
        .collect_vec();
    drop_orphans(before, &mut after, None);
    let is_lost = |it: &Step| after.step(it.name.as_str()).is_none() && is_opened(before, it);
    if images.iter().any(is_lost) {
        return None;
    }
    after.sources = sources;
    // So that a build which is reached in two ways is tried once.
    let place = |it: &Step| before.steps.iter().position(|own| own.name == it.name);
    after.steps.sort_by_key(place);
    sort(&mut after)?;
    let is_same = after.run == before.run
        && after.steps.len() == before.steps.len()
        && after
            .steps
            .iter()
            .all(|it| before.step(it.name.as_str()) == Some(it));
    after.refresh();
    (!is_same && is_whole(&after)).then_some(after)
}
