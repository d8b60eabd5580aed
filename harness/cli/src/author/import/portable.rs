//! Rewrites a call's arguments for the scenario's folder, on any machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::call::{ToolCall, tidy};
use super::files::DraftFiles;
use super::places::{Owner, PathMap};
use base::command_line::{Argument, BuildTool, is_library, library_files};
use base::support::{Result, files, pattern};

pub const HEADER_FOLDERS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

// What serves only the build system or the terminal, and what linkpit chooses itself.
pattern!(
    DROPPED = r"^(-M(M?D|P|F|T|Q)|-keep(-dir)?|-save-temps.*|-ccbin|-arbin|-odir|-o|-fdiagnostics-color.*|-Wl,--dependency-file=.*|--(error-format|json|emit|diagnostic-width|check-cfg)(=.*)?)$"
);
// The parts of an option's value that could each be a path.
pattern!(PIECE = r#"(?:[^,=:"' ]| +(?:- +)?[^,=:"' /-])+"#);
// An option with its value attached, or before it, as in `-L.`, `-R/lib` and `-T script`.
pattern!(ATTACHED = r"^ *(?:-[ILT] *|-isystem *|-[\w-]+ +|-[A-Za-z-]+\b)?");
pattern!(SEARCHED = r"^--?(L|I|isystem|iquote|idirafter|library-path|rpath-link)$");
pattern!(LISTED = r"^--?(R|rpath|rpath-link)$");
pattern!(NAMES_NO_PATH = r"-(soname|h|exclude-libs)$");
pattern!(ORIGIN = r"^\\*\$(?:ORIGIN|\{ORIGIN\})(.*)");
pattern!(USUAL_FOLDER = r"^(/usr)?/lib(64|/[\w-]+-linux-gnu)?$|^/usr/lib/gcc/");

struct PathRewriter<'a> {
    call: &'a ToolCall<'a>,
    places: &'a PathMap,
    /// What the call read, with the name of each that the scenario has.
    read: HashMap<PathBuf, Option<String>>,
    /// The option that the next piece belongs to, which may be in the argument before.
    option: String,
}

pub fn is_dropped(argument: &Argument) -> bool {
    match argument.parts() {
        ("-Xlinker", value) => value.starts_with("--dependency-file="),
        (option, _) => DROPPED.is_match(option),
    }
}

/// The arguments with every path as the scenario has it, and the steps that must come first.
pub fn portable(
    call: &ToolCall<'_>,
    files: &mut DraftFiles<'_>,
) -> Result<(Vec<Argument>, Vec<String>)> {
    let mut read = HashMap::new();
    for file in &call.read {
        let path = tidy(&file.path);
        // What an earlier build left where this one's output goes, and what cargo keeps for itself.
        let is_stale = Some(&path) == call.output.as_ref() && files.maker_of(file).is_none()
            || call.tool == BuildTool::Rustc && !is_for_rustc(&path, files.places);
        if !is_stale || call.tool == BuildTool::Editor {
            read.insert(path, files.take_for(call, file)?);
        }
    }
    let mut rewriter = PathRewriter {
        call,
        places: files.places,
        read,
        option: String::new(),
    };
    for library in call.named_libraries() {
        let path = tidy(&library.path);
        // One that only the linker is told of keeps its path, and is not searched for.
        let is_it = |word: &str| files::name_of(word.as_ref()) == files::name_of(&path);
        let mut sought = call.values("-l").flat_map(library_files);
        let is_searched = call.files().any(is_it) || sought.any(|it| is_it(&it));
        if rewriter.read.get(&path) == Some(&None) && is_searched {
            files.require(&path);
        }
    }
    let arguments = call.arguments.iter();
    let arguments = arguments.flat_map(|it| rewriter.argument(it)).collect();
    let named = rewriter.read.into_values().flatten();
    let needs = named.filter(|it| files.is_step(it)).sorted().dedup();
    Ok((arguments, needs.collect()))
}

fn is_for_rustc(path: &Path, places: &PathMap) -> bool {
    places.is_in_project(path)
        && path.extension().is_none_or(|it| it != "rmeta")
        && !path.components().any(|it| it.as_os_str() == "incremental")
}

impl PathRewriter<'_> {
    fn argument(&mut self, argument: &Argument) -> Vec<Argument> {
        let (tool, (option, value)) = (self.call.tool, argument.parts());
        let values = match (argument, option, tool) {
            _ if is_dropped(argument) => Vec::new(),
            (Argument::File(word), ..) => return self.file(word),
            (Argument::Switch(word), ..) => return vec![Argument::Switch(self.pieces(word))],
            (_, "-L", BuildTool::Rustc) => {
                let (kind, folder) = value.split_at(value.find('=').map_or(0, |it| it + 1));
                let (path, own) = (self.call.path(folder), self.pieces(folder));
                let folders = self.places.search_path(&path, own, true);
                folders.iter().map(|it| format!("{kind}{it}")).collect()
            }
            (.., BuildTool::Rustc) if value.starts_with("incremental=") => Vec::new(),
            (.., BuildTool::Rustc) => vec![self.pieces(&value.replace(".rmeta", ".rlib"))],
            (_, "-l" | "-x", _) => vec![value.to_owned()],
            _ if option == "-L" || HEADER_FOLDERS.contains(&option) => {
                // nvcc takes a list.
                let folders = value.split(|c| c == ',' && tool == BuildTool::Nvcc);
                folders.flat_map(|it| self.folder(it, option)).collect()
            }
            _ => {
                if !option.starts_with("-X") {
                    self.option = option.to_owned();
                }
                vec![self.pieces(value)]
            }
        };
        Vec::from_iter(values.iter().map(|it| Argument::valued(option, it)))
    }

    /// What stands for the search folder of `option`, which is nothing if nothing came from it.
    fn folder(&self, word: &str, option: &str) -> Vec<String> {
        let folder = self.call.path(word.trim_matches('"'));
        let settled = self.places.settle(&folder);
        let is_below = |path: &PathBuf| path.starts_with(&folder) || path.starts_with(&settled);
        let used = Vec::from_iter(self.read.iter().filter(|(path, _)| is_below(path)));
        if used.is_empty() {
            return Vec::new();
        }
        let own = match self.places.place(&folder) {
            Owner::Own(name) if used.iter().any(|(_, name)| name.is_some()) => name,
            Owner::Toolkit(name) => return vec![name],
            _ => folder.display().to_string(),
        };
        let has_others = used.iter().any(|(path, _)| !self.places.is_toolkits(path));
        let has_headers = has_others && option != "-L";
        let mut folders = self.places.search_path(&folder, own, has_headers);
        // Its path would lead to this toolkit under any other.
        folders.retain(|it| has_others || it.starts_with("$("));
        folders
    }

    fn file(&self, word: &str) -> Vec<Argument> {
        let path = self.call.path(word);
        let name = match (self.read.get(&path), self.places.place(&path)) {
            (Some(Some(name)), _) => name.clone(),
            (_, Owner::Toolkit(name)) => name,
            (None, _) if !word.contains('/') => word.to_owned(),
            (None, Owner::Own(name)) => name,
            _ if self.call.kind().is_none() || !is_library(&path) => path.display().to_string(),
            // A step's inputs are the scenario's own files, so this one is searched for.
            _ => {
                let folder = path.parent().map(|it| it.display().to_string());
                let folder = folder.filter(|it| !USUAL_FOLDER.is_match(it));
                let name = files::name_of(&path);
                let short = name
                    .strip_prefix("lib")
                    .and_then(|it| it.strip_suffix(".so"));
                let library =
                    Argument::valued("-l", short.map_or(format!(":{name}"), str::to_owned));
                let folder = folder.map(|it| Argument::valued("-L", it));
                return folder.into_iter().chain([library]).collect();
            }
        };
        vec![Argument::File(name)]
    }

    /// Rewrites the paths inside a word such as `-Wl,-rpath,/home/me/build`.
    fn pieces(&mut self, word: &str) -> String {
        let rewrite = |found: &regex::Captures<'_>| {
            let piece = &found[0];
            let (attached, text) = piece.split_at(ATTACHED.find(piece).map_or(0, |it| it.end()));
            if !["", "-Wl", "-Xlinker"].contains(&attached.trim()) {
                self.option = attached.trim().to_owned();
            }
            if text.is_empty() {
                return piece.to_owned();
            }
            let option = self.option.clone();
            // Only a list with colons has more for the same option.
            if !word[found.get_match().end()..].starts_with(':') {
                self.option.clear();
            }
            let gap = match LISTED.is_match(&option) {
                true => ":".to_owned(),
                false => format!(",{option},"),
            };
            let paths = self.paths(text, &option).map(|it| it.join(&gap));
            format!("{attached}{}", paths.as_deref().unwrap_or(text))
        };
        PIECE.replace_all(word, rewrite).into_owned()
    }

    /// A run path stays right as a relative one, since a program is run in the scenario's folder.
    fn paths(&self, text: &str, option: &str) -> Option<Vec<String>> {
        let origin = ORIGIN.captures(text).map(|it| it[1].to_owned());
        let path = match origin.zip(self.call.output.as_ref()) {
            Some((below, output)) => tidy(&output.with_file_name(format!(".{below}"))),
            None => self.call.path(text),
        };
        if NAMES_NO_PATH.is_match(option) {
            return None;
        }
        if let Some(Some(name)) = self.read.get(&path) {
            return Some(vec![name.clone()]);
        }
        let is_folder = SEARCHED.is_match(option) || LISTED.is_match(option);
        let is_placed =
            text.starts_with('/') || SEARCHED.is_match(option) && !text.starts_with('$');
        if !is_placed && !is_folder && !self.read.contains_key(&path) {
            return None;
        }
        let mut outside = self.read.iter().filter(|(it, name)| {
            name.is_none()
                && (**it == path || it.parent() == Some(&path))
                && !self.places.is_toolkits(it)
        });
        let own = match self.places.place(&path) {
            Owner::Toolkit(name) => return Some(vec![name]),
            Owner::Own(name) if is_placed && outside.next().is_none() => name,
            _ if !text.starts_with('/') && (is_placed || self.read.contains_key(&path)) => {
                path.display().to_string()
            }
            _ => text.to_owned(),
        };
        let is_for_headers = option.starts_with("-I") || option.starts_with("-i");
        Some(match is_folder {
            true => self.places.search_path(&path, own, is_for_headers),
            false => vec![own],
        })
    }
}
