//! Adds to a failed call the inputs that it was given and never came to open.
//!
//! Without them the scenario would fail for want of a file, or could not be fixed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::call::{CODE, ToolCall, read_file, tidy};
use super::git;
use super::portable::{HEADER_FOLDERS, is_dropped};
use base::command_line::{Argument, BuildTool, is_library, is_source, library_files};
use base::cxx;
use base::support::pattern;
use base::support::process::watch::Recording;
use suite::model::Outcome;
use suite::scenario::StepKind;

pattern!(
    TAKES_A_FILE =
        r"^--?(c|dc|include|imacros|T|script|version-script|dynamic-list|specs|optf|options-file)$"
);
// The options whose value may look like an input.
pattern!(
    NAMES_NO_INPUT =
        r"^--?(D|o|R|f|F|soname|exclude-libs|out-implib|just-symbols|plugin|filter|auxiliary)$"
);

/// Returns the headers that it might have read, and that are left out.
pub fn add(recording: &mut Recording, at: usize) -> Vec<PathBuf> {
    // A response file may name more.
    loop {
        let named = named(&ToolCall::new(&recording.invocations[at], &recording.files));
        if !add_all(recording, at, named) {
            break;
        }
    }
    let (headers, doubtful) = headers(&ToolCall::new(&recording.invocations[at], &recording.files));
    add_all(recording, at, headers);
    doubtful
}

/// Whether any was new.
fn add_all(recording: &mut Recording, at: usize, paths: Vec<PathBuf>) -> bool {
    let (earlier, later) = recording.invocations.split_at_mut(at);
    let (read, all) = (&mut later[0].read, &mut recording.files);
    let known = read.iter().filter_map(|it| all.get(*it));
    let mut known: HashSet<PathBuf> = known.map(|it| tidy(&it.path)).collect();
    let before = read.len();
    for path in paths.into_iter().filter(|it| known.insert(it.clone())) {
        if let Some(real) = path.canonicalize().ok().filter(|it| it.is_file()) {
            let maker = earlier.iter().rposition(|it| it.wrote.contains(&real));
            read.insert(all.len());
            all.push(read_file(path, real.clone(), maker.map(|it| (it, real))));
        }
    }
    read.len() > before
}

/// The files that its arguments name, and the libraries that its `-l` would find in its `-L`.
fn named(call: &ToolCall<'_>) -> Vec<PathBuf> {
    let link = call.for_linker();
    let hosts = call.passed_to(
        &["-Xcompiler", "-Wp", "-Wa", "-Xpreprocessor", "-Xassembler"],
        BuildTool::Cxx,
    );
    let nvidias = call.passed_to(&["-Xnvlink", "-Xptxas", "-Xfatbin"], BuildTool::Nvcc);
    let lines = [&**call, &link, &hosts, &nvidias];
    let arguments = lines.iter().flat_map(|it| &it.arguments);
    let named = arguments.filter(|it| !is_dropped(it)).flat_map(inputs_in);
    let mut named = Vec::from_iter(named.chain(call.files()).map(|it| call.path(it)));
    let links = call.kind() != Some(StepKind::Object);
    for names in link.values("-l").filter(|_| links).map(library_files) {
        let is_read = |name: &String| call.read.iter().any(|it| it.path.ends_with(name));
        if call.refusal() != Outcome::HostLinkError || !names.iter().any(is_read) {
            let mut sought = link
                .values("-L")
                .cartesian_product(&names)
                .map(|(folder, name)| call.path(folder).join(name));
            named.extend(sought.find(|it| it.is_file()));
        }
    }
    named.retain(|it| Some(it) != call.output.as_ref());
    named
}

fn inputs_in(argument: &Argument) -> impl Iterator<Item = &str> {
    let (option, value) = argument.parts();
    let (option, value) = option.split_once('=').unwrap_or((option, value));
    value.split([',', '=']).filter_map(move |word| {
        let looks_like_one =
            (is_library(word) || CODE.is_match(word)) && !NAMES_NO_INPUT.is_match(option);
        let is_input = looks_like_one || TAKES_A_FILE.is_match(option);
        word.strip_prefix('@').or(is_input.then_some(word))
    })
}

/// The headers that its sources include for certain or that git tracks, and then the others.
fn headers(call: &ToolCall<'_>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let folders = HEADER_FOLDERS.iter().flat_map(|it| call.values(it));
    let folders = Vec::from_iter(folders.flat_map(|it| it.split(',')).map(|it| call.path(it)));
    let find = |name: &str, beside: Option<&Path>| {
        let folders = beside.into_iter().chain(folders.iter().map(|it| &**it));
        let mut sought = folders.map(|it| tidy(&it.join(name)));
        sought.find(|it| it.is_file())
    };
    let sources = call.files().filter(|it| is_source(it));
    let sources = Vec::from_iter(sources.filter_map(|it| call.file(it)));
    let reals = sources.iter().map(|it| &*it.real).collect();
    let forced = call.values("-include");
    let forced = forced.filter_map(|it| find(it, Some(&call.invocation.folder)));
    let mut next: BTreeSet<_> = forced
        .chain(sources.iter().map(|it| tidy(&it.path)))
        .collect();
    let (mut taken, mut doubtful) = (BTreeSet::new(), BTreeSet::new());
    while !next.is_empty() {
        taken.extend(next.iter().cloned());
        let mut conditional = Vec::new();
        for path in std::mem::take(&mut next) {
            let text = std::fs::read(&path).unwrap_or_default();
            for include in cxx::includes(&String::from_utf8_lossy(&text)) {
                let found = find(include.header, path.parent().filter(|_| include.is_quoted));
                match found.filter(|it| !taken.contains(it)) {
                    Some(path) if include.is_certain => drop(next.insert(path)),
                    Some(path) => conditional.extend(path.canonicalize().map(|it| (path, it))),
                    None => {}
                }
            }
        }
        let tracked = git::tracked(&reals, &conditional.iter().map(|(_, it)| &**it).collect());
        for (path, real) in conditional {
            match tracked.contains(&real) {
                true => next.insert(path),
                false => doubtful.insert(path),
            };
        }
    }
    // One that it did open is no longer in doubt.
    let is_unread = |path: &&PathBuf| call.file(&path.to_string_lossy()).is_none();
    let doubtful = doubtful.difference(&taken).filter(is_unread).cloned();
    (taken.iter().cloned().collect(), doubtful.collect())
}
