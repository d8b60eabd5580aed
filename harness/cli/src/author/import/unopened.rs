//! Adds to a failed call the inputs that it was given and never came to open.
//!
//! Without them the scenario would fail for want of a file, or could not be fixed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::call::{CODE, Call, tidy};
use super::git;
use super::passed::NAMES_NO_INPUT;
use super::places::{is_library, is_source};
use super::portable::{HEADER_FOLDERS, is_dropped};
use base::support::process::watch::{ReadFile, Recording};
use base::support::{files, pattern};
use suite::model::Outcome;
use suite::scenario::StepKind;

pattern!(
    TAKES_A_FILE =
        r"^--?(c|dc|include|imacros|T|script|version-script|dynamic-list|specs|optf|options-file)$"
);
pattern!(COMMENT = r"(?s)/\*.*?\*/|//[^\n]*");
pattern!(DIRECTIVE = r#"(?m)^[ \t\u{feff}]*#[ \t]*(\w+)[ \t]*(["<]?)([^"<>\s]*[^"<>\r\n]*)"#);

/// Returns the headers that it might have read, and that are left out.
pub fn add(recording: &mut Recording, at: usize) -> Vec<PathBuf> {
    // A response file may name more.
    loop {
        let named = named(&Call::new(&recording.invocations[at], &recording.files));
        if !add_all(recording, at, named) {
            break;
        }
    }
    let (headers, doubtful) = headers(&Call::new(&recording.invocations[at], &recording.files));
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
            all.push(ReadFile {
                maker: maker.map(|it| (it, real.clone())),
                content: real.clone(),
                path,
                real,
            });
        }
    }
    read.len() > before
}

/// Every option and value, whichever tool it is passed on to, with the word before it.
fn pieces(call: &Call<'_>) -> Vec<(String, String)> {
    let kept = call.arguments.iter().filter(|it| !is_dropped(it));
    let words = kept.flat_map(|it| match it.file() {
        Some(file) => vec![String::new(), file.to_owned()],
        None => it.words(call.program),
    });
    let mut all = vec![String::new()];
    for word in words.filter(|it| !it.starts_with("-D")) {
        let pieces = word.split([',', '=']).map(|it| it.trim_matches('"'));
        let pieces = pieces.filter(|it| *it != "-Wl" && !it.starts_with("-X"));
        for piece in pieces {
            let attached = ["-L", "-l", "-T", "-isystem", "@"].into_iter();
            let mut attached = attached.filter_map(|it| Some((it, piece.strip_prefix(it)?)));
            match attached.find(|(_, value)| !value.is_empty()) {
                Some((option, value)) => all.extend([option, value].map(str::to_owned)),
                None => all.push(piece.to_owned()),
            }
        }
    }
    all.iter().cloned().zip(all[1..].to_vec()).collect()
}

/// The files that its arguments name, and the libraries that its `-l` would find in its `-L`.
fn named(call: &Call<'_>) -> Vec<PathBuf> {
    let pieces = pieces(call);
    let is_input = |(before, word): &&(String, String)| {
        before == "@"
            || TAKES_A_FILE.is_match(before)
            || (is_library(word.as_ref()) || CODE.is_match(word))
                && !NAMES_NO_INPUT.is_match(before)
    };
    let named = pieces.iter().filter(is_input).map(|(_, it)| it.as_str());
    let mut named = Vec::from_iter(named.chain(call.files()).map(|it| call.path(it)));
    let after = |option: &'static str| {
        let found = pieces.iter().filter(move |(before, _)| before == option);
        found.map(|(_, word)| word)
    };
    let links = !matches!(call.kind(), Some(StepKind::Object));
    for name in after("-l").filter(|_| links) {
        let names = match name.strip_prefix(':') {
            Some(name) => vec![name.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let is_it = |file: &&ReadFile| names.iter().any(|it| it == files::name_of(&file.path));
        if call.refusal() != Outcome::HostLinkError || !call.read.iter().any(is_it) {
            let sought = after("-L").flat_map(|it| names.iter().map(|own| call.path(it).join(own)));
            named.extend(sought.into_iter().find(|it| it.is_file()));
        }
    }
    named.retain(|it| Some(it) != call.output.as_ref());
    named
}

/// The headers that its sources include for certain or that git tracks, and then the others.
fn headers(call: &Call<'_>) -> (Vec<PathBuf>, Vec<PathBuf>) {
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
            for include in includes(&String::from_utf8_lossy(&text)) {
                let found = find(&include.name, path.parent().filter(|_| include.is_quoted));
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

#[derive(Debug, PartialEq)]
struct Include {
    name: String,
    is_quoted: bool,
    /// Under no condition but an include guard.
    is_certain: bool,
}

fn includes(text: &str) -> Vec<Include> {
    let text = COMMENT.replace_all(text, "");
    let all = DIRECTIVE.captures_iter(&text).map(|it| it.extract().1);
    let all: Vec<[&str; 3]> = all.collect();
    let is_guarded =
        matches!(all[..], [["ifndef", _, a], ["define", _, b], ..] if b.starts_with(a.trim()));
    let (mut depth, mut found) = (0_usize, Vec::new());
    for [directive, quote, name] in all.into_iter().skip(usize::from(is_guarded)) {
        match directive {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth = depth.saturating_sub(1),
            "include" if !quote.is_empty() => found.push(Include {
                name: name.to_owned(),
                is_quoted: quote == "\"",
                is_certain: depth == 0,
            }),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn only_a_condition_makes_an_include_doubtful(
            start in "\u{feff}?(#ifndef G\r?\n#define G\n)?",
            noise in "(// #if A\n|/\\*\n#include <no.h>\\*/\n|#if A\n#endif\r\n|int é;\n){0,4}",
            is_quoted: bool,
            is_certain: bool,
            name in "[a-z][a-z é.]{0,6}",
        ) {
            let condition = if is_certain { "" } else { "#ifdef B\n" };
            let spelled = if is_quoted { format!("\"{name}\"") } else { format!("<{name}>") };
            let text = format!("{start}{noise}{condition} # include {spelled}\r\n{noise}");
            prop_assert_eq!(includes(&text), [Include { name, is_quoted, is_certain }]);
        }
    }
}
