//! Rewrites a call's arguments for the scenario's folder, on any machine.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::arguments::Argument;
use super::call::{Call, tidy};
use super::files::Files;
use super::places::{Owner, PathMap, is_library};
use super::program::Program;
use crate::support::{Result, files, pattern};

const HEADER_FOLDERS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

// What serves only the build system or the terminal, and what linkpit chooses itself.
pattern!(
    DROPPED = r"^(-M(M?D|P|F|T|Q)|-keep(-dir)?|-save-temps.*|-ccbin|-arbin|-odir|-o|-fdiagnostics-color.*|-Wl,--dependency-file=.*|--(error-format|json|emit|diagnostic-width|check-cfg)(=.*)?)$"
);
// The parts of an option's value that could each be a path.
pattern!(PIECE = r#"[^,=:"']+"#);
pattern!(ATTACHED = r"^(-[ILT]|-rpath +|-rpath-link +)?(.*)$");
pattern!(USUAL_FOLDER = r"^(/usr)?/lib(64|/[\w-]+-linux-gnu)?$|^/usr/lib/gcc/");

/// A call's arguments with every path as the scenario has it, and the steps that must come first.
pub struct Portable {
    pub arguments: Vec<Argument>,
    pub needs: BTreeSet<String>,
}

struct Rewriter<'a> {
    call: &'a Call<'a>,
    places: &'a PathMap,
    /// What the call read, with the name of each that the scenario has.
    read: HashMap<PathBuf, Option<String>>,
}

pub fn portable(call: &Call<'_>, files: &mut Files<'_>) -> Result<Portable> {
    let mut read = HashMap::new();
    for file in &call.read {
        let path = tidy(&file.path);
        // What an earlier build left where this one's output goes, and what cargo keeps for itself.
        let is_stale = Some(&path) == call.output.as_ref() && files.maker_of(file).is_none()
            || call.program == Program::Rustc && !is_for_rustc(&path, files.places);
        if !is_stale || call.program == Program::Editor {
            read.insert(path, files.take(file)?);
        }
    }
    let rewriter = Rewriter {
        call,
        places: files.places,
        read,
    };
    let mut arguments = Vec::new();
    for argument in &call.arguments {
        let sought = argument.value_of("-l").into_iter();
        let sought = sought.flat_map(|name| ["so", "a"].map(|end| format!("lib{name}.{end}")));
        let sought = Vec::from_iter(
            sought.chain(
                argument
                    .file()
                    .map(|it| files::name_of(it.as_ref()).to_owned()),
            ),
        );
        if argument.value_of("-l").is_some()
            || argument.file().is_some_and(|it| is_library(it.as_ref()))
        {
            let outside = rewriter.read.iter().filter(|(_, name)| name.is_none());
            let named =
                outside.filter(|(path, _)| sought.iter().any(|it| it == files::name_of(path)));
            named.for_each(|(path, _)| files.require(path));
        }
        arguments.extend(rewriter.argument(argument));
    }
    let named = rewriter.read.into_values().flatten();
    Ok(Portable {
        needs: named.filter(|it| files.is_step(it)).collect(),
        arguments,
    })
}

fn is_for_rustc(path: &Path, places: &PathMap) -> bool {
    places.is_in_project(path)
        && path.extension().is_none_or(|it| it != "rmeta")
        && !path.components().any(|it| it.as_os_str() == "incremental")
}

impl Rewriter<'_> {
    fn argument(&self, argument: &Argument) -> Vec<Argument> {
        let valued = |option: &str, value| Argument::Valued(option.to_owned(), value);
        match argument {
            Argument::Switch(word) | Argument::Valued(word, _) if DROPPED.is_match(word) => {
                Vec::new()
            }
            Argument::File(word) => self.file(word),
            Argument::Switch(word) => vec![Argument::Switch(self.pieces(word))],
            Argument::Valued(option, value) => {
                match option.as_str() {
                    _ if self.call.program == Program::Rustc => {
                        let kept = !value.starts_with("incremental=");
                        Vec::from_iter(kept.then(|| {
                            valued(option, self.pieces(&value.replace(".rmeta", ".rlib")))
                        }))
                    }
                    "-l" | "-x" => vec![argument.clone()],
                    name if name == "-L" || HEADER_FOLDERS.contains(&name) => {
                        // nvcc takes a list.
                        let is_list = self.call.program == Program::Nvcc;
                        let folders = value
                            .split(|c| c == ',' && is_list)
                            .filter_map(|it| self.folder(it));
                        folders.map(|it| valued(option, it)).collect()
                    }
                    _ => vec![valued(option, self.pieces(value))],
                }
            }
        }
    }

    /// A search folder, unless nothing came from it.
    fn folder(&self, word: &str) -> Option<String> {
        let folder = self.call.path(word.trim_matches('"'));
        let settled = self.places.settle(&folder);
        let is_below = |path: &PathBuf| path.starts_with(&folder) || path.starts_with(&settled);
        let mut used = self
            .read
            .iter()
            .filter(|(path, _)| is_below(path))
            .peekable();
        used.peek()?;
        // conda fills its `lib` with links to the toolkit's files.
        let is_toolkits = |path: &PathBuf| {
            let real = path
                .canonicalize()
                .ok()
                .and_then(|it| Some(self.places.place(it.parent()?)));
            real == Some(Owner::Toolkit("$(lib)".to_owned()))
        };
        if used.clone().all(|(path, _)| is_toolkits(path)) {
            return Some("$(lib)".to_owned());
        }
        Some(match self.places.place(&folder) {
            Owner::Own(name) if used.any(|(_, name)| name.is_some()) => name,
            Owner::Toolkit(name) => name,
            _ => folder.display().to_string(),
        })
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
                let name = match name
                    .strip_prefix("lib")
                    .and_then(|it| it.strip_suffix(".so"))
                {
                    Some(name) => name.to_owned(),
                    None => format!(":{name}"),
                };
                let folder = folder.map(|it| Argument::Valued("-L".to_owned(), it));
                return Vec::from_iter(
                    folder
                        .into_iter()
                        .chain([Argument::Valued("-l".to_owned(), name)]),
                );
            }
        };
        vec![Argument::File(name)]
    }

    /// Rewrites the paths inside a word such as `-Wl,-rpath,/home/me/build`.
    fn pieces(&self, word: &str) -> String {
        let mut before = String::new();
        let rewrite = |found: &regex::Captures<'_>| {
            let parts = ATTACHED.captures(&found[0]);
            let (option, text) = parts.as_ref().map_or(("", &found[0]), |it| {
                (it.get(1).map_or("", |it| it.as_str()), &it[2])
            });
            let option_before = std::mem::replace(&mut before, found[0].to_owned()) + option;
            let path = self.path(text, option_before.trim_end());
            format!("{option}{}", path.as_deref().unwrap_or(text))
        };
        PIECE.replace_all(word, rewrite).into_owned()
    }

    /// A run path stays right as a relative one, since a program is run in the scenario's folder.
    fn path(&self, text: &str, option: &str) -> Option<String> {
        let path = self.call.path(text);
        if ["soname", "-h", "exclude-libs"]
            .iter()
            .any(|it| option.ends_with(it))
        {
            return None;
        }
        if let Some(Some(name)) = self.read.get(&path) {
            return Some(name.clone());
        }
        let is_searched = ["-L", "-I", "rpath-link"]
            .iter()
            .any(|it| option.ends_with(it));
        if !text.starts_with('/') && (!is_searched || text.starts_with(['-', '$'])) {
            return None;
        }
        let mut outside = self.read.iter().filter(|(_, name)| name.is_none());
        match self.places.place(&path) {
            Owner::Own(_) if outside.any(|(it, _)| it.parent() == Some(&path)) => None,
            Owner::Own(name) | Owner::Toolkit(name) => Some(name),
            Owner::System => None,
        }
    }
}
