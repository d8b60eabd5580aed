//! All that is known of one failed compile, link or load, before any symbol is followed.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use itertools::Itertools;

use super::link::{Invocation, Variables};
use super::project::{Project, System};
use base::command_line::CommandLine;
use base::support::{files, locked, pattern};

pattern!(CARGOS_HASH = r"-[0-9a-f]{16}$");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Compile,
    DeviceLink,
    #[default]
    Link,
    Load,
}

/// Why a folder is searched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// `-L`.
    Flag,
    /// The `RPATH` or `RUNPATH` of this file.
    RunPath(PathBuf),
    /// A variable, or an option of the linker's.
    Setting(&'static str),
    /// The library was asked for by its path.
    Path,
    System,
}

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub origin: Origin,
}

/// An input of a link, or a file that a process has loaded.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Empty for a library that was not found.
    pub path: PathBuf,
    /// Where its bytes are, if anywhere.
    pub readable: Option<PathBuf>,
    /// As the link names it.
    pub word: String,
    pub is_static: bool,
    pub is_whole: bool,
    pub is_as_needed: bool,
    /// Tells one `--start-group` from another.
    pub group: Option<usize>,
    /// How the loader came to it.
    pub origin: Option<Origin>,
    /// The input for which the loader loaded it.
    pub loaded_by: Option<usize>,
}

#[derive(Default)]
pub struct Scene {
    pub stage: Stage,
    /// The folder that the user is in.
    pub here: PathBuf,
    pub output: Option<PathBuf>,
    /// The sources that the command compiles itself.
    pub sources: Vec<PathBuf>,
    pub inputs: Vec<Input>,
    /// Whether those include what a compiler adds of its own.
    pub is_whole: bool,
    pub search: Vec<Folder>,
    pub variables: Variables,
    pub project: Project,
    /// The command that failed, and the compiler that called it. With neither, and no load, the inputs
    /// are only some files that may have been linked, in any order.
    pub tool: Option<Invocation>,
    pub driver: Option<Invocation>,
    pub(super) places: [OnceLock<Vec<PathBuf>>; 3],
    pub(super) objects: OnceLock<HashMap<String, PathBuf>>,
    pub(super) unread: Mutex<BTreeSet<String>>,
}

/// Without `.` and `..`, where the file system agrees.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if tidied.is_symlink() => {
                tidied = tidied.canonicalize().unwrap_or(tidied);
                tidied.pop();
            }
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            _ => tidied.push(part),
        }
    }
    tidied
}

/// For the start of a sentence.
pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// `a`, `a and b`, or `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item: fmt::Display>) -> String {
    const MOST: usize = 4;
    let mut items = items
        .into_iter()
        .map(|it| it.to_string())
        .unique()
        .collect_vec();
    if items.len() > MOST {
        let more = items.drain(MOST - 1..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

impl Scene {
    /// A path as the user would type it.
    pub fn show(&self, path: &Path) -> String {
        let near = path
            .strip_prefix(&self.here)
            .ok()
            .filter(|_| self.here.parent().is_some());
        match near.unwrap_or(path).display().to_string() {
            here if here.is_empty() => path.display().to_string(),
            other => other,
        }
    }

    pub fn show_folder_of(&self, file: &Path) -> String {
        self.show(file.parent().unwrap_or(file))
    }

    /// `the link of app`.
    pub fn step(&self) -> String {
        let kind = match self.stage {
            Stage::Compile => "compile",
            Stage::DeviceLink => "device link",
            Stage::Link | Stage::Load => "link",
        };
        let output = self.output.as_deref().filter(|_| self.stage != Stage::Load);
        let target = output.and_then(|it| self.project.target_of(it));
        let name = match (self.stage, &self.sources[..]) {
            (Stage::Compile, all @ [_, ..]) => Some(some_of(all.iter().map(|it| self.show(it)))),
            _ => {
                target.or(output.map(|it| CARGOS_HASH.replace(files::name_of(it), "").into_owned()))
            }
        };
        name.map_or(format!("the {kind}"), |name| {
            format!("the {kind} of {name}")
        })
    }

    pub fn system(&self) -> System {
        let inputs = self.inputs.iter().map(|it| it.path.as_path());
        let inputs = inputs.filter(|_| self.stage != Stage::Load);
        self.project
            .system(self.output.as_deref().into_iter().chain(inputs))
    }

    /// The command as the build gave it.
    pub fn line(&self) -> Option<CommandLine> {
        self.driver.as_ref().map(Invocation::line)
    }

    pub fn is_driven_by_nvcc(&self) -> bool {
        self.driver
            .as_ref()
            .is_some_and(|it| it.program() == "nvcc")
    }

    /// Whether the inputs are known to be those of the link or the process, in their order.
    pub fn knows_inputs(&self) -> bool {
        self.tool.is_some() || self.stage == Stage::Load
    }

    /// The input that a tool has printed so, perhaps with an archive's member after it.
    pub fn input_called(&self, printed: &str) -> Option<usize> {
        let name = files::name_of(Path::new(printed.split(['(', ':']).next()?));
        let whole = |it: &Input| it.path.ends_with(printed.trim_start_matches("./"));
        let mut inputs = self.inputs.iter();
        (inputs.clone().position(whole))
            .or_else(|| inputs.position(|it| files::name_of(&it.path) == name))
    }

    /// The search path in words, without the system's own folders.
    pub fn show_search(&self, folders: &[Folder]) -> String {
        let own = folders
            .iter()
            .filter(|it| !super::places::is_systems(&it.path) && it.origin != Origin::System);
        let shown = own.map(|folder| {
            let origin = self
                .show_origin(&folder.origin)
                .filter(|_| folder.origin != Origin::Flag);
            let absent = (!folder.path.is_dir()).then(|| "no such folder".to_owned());
            match origin.into_iter().chain(absent).join("; ") {
                aside if aside.is_empty() => self.show(&folder.path),
                aside => format!("{} ({aside})", self.show(&folder.path)),
            }
        });
        let has_system = folders.iter().any(|it| it.origin == Origin::System);
        match (some_of(shown), has_system) {
            (own, true) if own.is_empty() => "the system's folders alone".to_owned(),
            (own, true) => format!("{own}, and in the system's folders"),
            (own, false) => own,
        }
    }

    pub fn show_origin(&self, origin: &Origin) -> Option<String> {
        match origin {
            Origin::Flag => Some("-L".to_owned()),
            Origin::RunPath(file) => Some(format!("the run path of {}", files::name_of(file))),
            Origin::Setting(name) => Some(name.to_string()),
            Origin::Path | Origin::System => None,
        }
    }

    /// What could not be looked at.
    pub fn unread(&self) -> Vec<String> {
        locked(&self.unread).iter().cloned().collect()
    }
}
