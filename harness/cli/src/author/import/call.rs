//! One recorded invocation, read: its arguments, what it read and what it was to make.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::portable::is_dropped;
use itertools::Itertools;

use base::command_line::{Argument, BuildTool, CommandLine, NamedFiles, is_library, library_files};
use base::support::process::Ending;
use base::support::process::watch::{Invocation, ReadFile, Recording};
use base::support::{files, pattern};
use suite::model::Outcome;
use suite::scenario::{MODES, StepKind};

/// Switches after which a compiler neither links nor makes a file that a typed step can.
const OTHER_MODES: [&str; 8] = ["-E", "-S", "-M", "-MM", "-r", "-lib", "-cuda", "-optix-ir"];

const SEPARATORS: [char; 9] = ['/', '\\', ',', '=', '@', '<', '>', '"', '\''];

pattern!( pub CODE = r"(?i)\.(cuh?|[ch](c|h|pp|xx|\+\+)?|in[cl]|[it](pp|cc|xx)|def|s|rs|f\d*|mod|[gp]ch|pcm|gcda|ptx|cubin|fatbin(\.c)?|bc|ltoir|obj|lds?)$"
);
// Of any language: an assembler's `.incbin` and Fortran's `include` count too.
pattern!(INCLUDES = r"(?m)^.*(include|incbin|embed|define).*$");

pub struct ToolCall<'a> {
    pub invocation: &'a Invocation,
    line: CommandLine,
    /// Without its response files.
    pub read: Vec<&'a ReadFile>,
    /// `None` if it only printed something.
    pub output: Option<PathBuf>,
    /// The calls whose files it read.
    pub makers: BTreeSet<usize>,
    by_path: HashMap<PathBuf, &'a ReadFile>,
    /// The names, without folders, that its arguments or the `#include` lines of its files have.
    mentioned: OnceCell<HashSet<String>>,
}

/// `path` with no `.` or `..`, as the same file. It need not be there any longer.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir {
            tidy.push(part);
            continue;
        }
        if tidy.is_symlink() {
            tidy = tidy.canonicalize().unwrap_or(tidy);
        }
        tidy.pop();
    }
    tidy
}

/// A file that is still there, as if a call had read it by the name `path`.
pub fn read_file(path: PathBuf, real: PathBuf, maker: Option<(usize, PathBuf)>) -> ReadFile {
    ReadFile {
        content: real.clone(),
        path,
        real,
        maker,
    }
}

struct OpenedFiles<'a> {
    folder: &'a Path,
    files: HashMap<PathBuf, &'a ReadFile>,
    responses: Vec<PathBuf>,
}

impl NamedFiles for OpenedFiles<'_> {
    fn has(&self, word: &str) -> bool {
        self.files.contains_key(&tidy(&self.folder.join(word)))
    }

    fn take(&mut self, word: &str) -> Option<String> {
        let file = self.files.get(&tidy(&self.folder.join(word)))?;
        let bytes = std::fs::read(&file.content).ok()?;
        self.responses.push(file.real.clone());
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl std::ops::Deref for ToolCall<'_> {
    type Target = CommandLine;

    fn deref(&self) -> &CommandLine {
        &self.line
    }
}

impl<'a> ToolCall<'a> {
    pub fn all(recording: &'a Recording) -> Vec<Self> {
        let invocations = recording.invocations.iter();
        let mut calls = Vec::from_iter(invocations.map(|it| Self::new(it, &recording.files)));
        // cargo starts a crate before those that it needs have ended, and so have made anything.
        let stem = |path: &Path| path.with_extension("");
        let outputs = calls.iter().zip(0..);
        let crates: HashMap<PathBuf, usize> = outputs
            .filter(|(it, _)| it.tool == BuildTool::Rustc)
            .filter_map(|(it, at)| Some((stem(it.output.as_ref()?), at)))
            .collect();
        for call in &mut calls {
            let externs = call.line.values("--extern");
            let paths = externs.filter_map(|it| Some(stem(Path::new(it.split_once('=')?.1))));
            call.makers.extend(paths.filter_map(|it| crates.get(&it)));
        }
        calls
    }

    pub fn new(invocation: &'a Invocation, files: &'a [ReadFile]) -> Self {
        let mut read = Vec::from_iter(invocation.read.iter().filter_map(|at| files.get(*at)));
        let mut opened = OpenedFiles {
            folder: &invocation.folder,
            files: read.iter().map(|it| (tidy(&it.path), *it)).collect(),
            responses: Vec::new(),
        };
        let line = CommandLine::read(&invocation.argv, &invocation.env, &mut opened);
        read.retain(|it| !opened.responses.contains(&it.real));
        let makers = read.iter().filter_map(|it| Some(it.maker.as_ref()?.0));
        let mut call = Self {
            makers: makers.collect(),
            output: None,
            by_path: opened.files,
            mentioned: OnceCell::new(),
            invocation,
            line,
            read,
        };
        call.output = call.find_output().filter(|it| !it.starts_with("/dev"));
        call
    }

    pub fn path(&self, word: &str) -> PathBuf {
        tidy(&self.invocation.folder.join(word))
    }

    /// Its own program, and those that it started.
    pub fn programs(&self) -> impl Iterator<Item = &'a PathBuf> + use<'a> {
        self.invocation
            .helpers
            .keys()
            .chain([&self.invocation.program])
    }

    /// What it read under the name `word`.
    pub fn file(&self, word: &str) -> Option<&'a ReadFile> {
        self.by_path.get(&self.path(word)).copied()
    }

    /// The libraries and objects that it read because an argument names them.
    pub fn named_libraries(&self) -> impl Iterator<Item = &'a ReadFile> {
        let mut names = HashSet::new();
        for word in self.words() {
            names.extend(word.split(['/', ',', '=', ':', '"']).map(str::to_owned));
        }
        names.extend(self.for_linker().values("-l").flat_map(library_files));
        let read = self.read.iter().copied();
        read.filter(move |it| is_library(&it.path) && names.contains(files::name_of(&it.path)))
    }

    /// Whether `file` went into what it made. A wrapper that a compiler starts, such as ccache or a
    /// script, reads settings too.
    pub fn is_input(&self, file: &ReadFile) -> bool {
        let name = files::name_of(&file.path);
        file.maker.is_some()
            || CODE.is_match(name)
            || is_library(name)
            || self
                .mentioned
                .get_or_init(|| self.mentions())
                .contains(name)
    }

    fn mentions(&self) -> HashSet<String> {
        let kept = self.arguments.iter().filter(|it| !is_dropped(it));
        let mut lines = kept.flat_map(|it| it.words(self.tool)).collect_vec();
        for file in self.read.iter().filter(|it| !is_library(&it.path)) {
            let bytes = std::fs::read(&file.content).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            if !text.starts_with("#!/") {
                lines.extend(INCLUDES.find_iter(&text).map(|it| it.as_str().to_owned()));
            }
        }
        let names = lines.iter().flat_map(|it| it.split(SEPARATORS));
        let names = names.flat_map(|it| it.split(' ').chain([it]));
        let names = names.chain(self.files().map(|it| files::name_of(it.as_ref())));
        names.map(|it| it.trim_start_matches("-T").into()).collect()
    }

    /// Whether it changed a file that it was given.
    pub fn is_in_place(&self) -> bool {
        self.output.iter().any(|it| self.by_path.contains_key(it))
    }

    /// The archive and then its members, without the letters that say what `ar` is to do.
    pub fn archive_files(&self) -> impl Iterator<Item = &str> {
        let is_ranlib = self.invocation.argv[0].contains("ranlib");
        let is_dashed = matches!(self.arguments.first(), Some(Argument::Switch(_)));
        self.files().skip(usize::from(!is_ranlib && !is_dashed))
    }

    /// The kind of typed step that makes such a file, if a compiler made it.
    pub fn kind(&self) -> Option<StepKind> {
        if !self.tool.is_compiler() || OTHER_MODES.iter().any(|it| self.has(it)) {
            return None;
        }
        let mode = MODES.into_iter().find(|(switch, _)| self.has(switch));
        Some(mode.map_or(StepKind::Executable, |(_, kind)| kind))
    }

    /// What a compiler with no `-o` makes of the source `file`.
    pub fn default_output(&self, file: &str) -> Option<PathBuf> {
        let named = |ending| Path::new(files::name_of(Path::new(file))).with_extension(ending);
        let name = match self.kind()? {
            StepKind::Object => named("o"),
            StepKind::Ptx => named("ptx"),
            StepKind::Cubin => named("cubin"),
            StepKind::Fatbin => named("fatbin"),
            StepKind::DeviceLink => "a_dlink.o".into(),
            _ => "a.out".into(),
        };
        Some(self.path(self.value("-odir").unwrap_or(".")).join(name))
    }

    fn find_output(&self) -> Option<PathBuf> {
        let mut written = self.invocation.wrote.iter();
        let written = written.find(|it| it.extension().is_none_or(|it| it != "d"));
        let is_written =
            |path: &PathBuf| written.is_some_and(|it| it.file_name() == path.file_name());
        match (self.value("-o").filter(|it| *it != "-"), self.tool) {
            _ if self.has("-M") || self.has("-MM") => None,
            (Some(named), _) => Some(self.path(named)),
            (_, BuildTool::Archiver) => {
                let archive = self.path(self.archive_files().next()?);
                Some(archive).filter(|it| self.failed() || is_written(it))
            }
            (_, BuildTool::Rustc) => self.crate_output(),
            _ if self.kind().is_some() => self.default_output(self.files().next()?),
            _ => written.cloned(),
        }
    }

    fn crate_output(&self) -> Option<PathBuf> {
        let mut options = self.values("-C");
        let suffix = options.find_map(|it| it.strip_prefix("extra-filename="));
        let name = self.value("--crate-name")?.to_owned() + suffix.unwrap_or("");
        let name = match self.values("--crate-type").next() {
            Some("lib" | "rlib") => format!("lib{name}.rlib"),
            Some("cdylib" | "dylib" | "proc-macro") => format!("lib{name}.so"),
            Some("staticlib") => format!("lib{name}.a"),
            _ => name,
        };
        Some(self.path(self.value("--out-dir")?).join(name))
    }

    pub fn failed(&self) -> bool {
        matches!(self.invocation.ending, Some(Ending::Exit(1..)))
    }

    /// By the program that refused, which does not depend on what the build let through to the screen.
    pub fn refusal(&self) -> Outcome {
        let has_refused = |it: &&PathBuf| {
            self.invocation.helpers.get(*it) == Some(&true) || **it == self.invocation.program
        };
        let refused = self.programs().filter(has_refused);
        let names = refused
            .filter_map(|it| files::name_of(it).rsplit('-').next())
            .collect_vec();
        let is_linker =
            |name: &&str| name.starts_with("ld") || ["lld", "mold", "ar"].contains(name);
        if names.contains(&"nvlink") {
            Outcome::DeviceLinkError
        } else if names.iter().any(is_linker) {
            Outcome::HostLinkError
        } else {
            Outcome::CompileError
        }
    }
}
