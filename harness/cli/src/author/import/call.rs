//! One recorded invocation, read: its arguments, what it read and what it was to make.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use super::arguments::{self, Argument, Reading};
use super::places::is_library;
use super::program::Program;
use base::support::process::Ending;
use base::support::process::watch::{Invocation, ReadFile, Recording};
use base::support::{files, pattern};
use suite::model::Outcome;
use suite::scenario::StepKind;

/// Switches after which a compiler neither links nor makes a file that a typed step can.
const OTHER_MODES: [&str; 8] = ["-E", "-S", "-M", "-MM", "-r", "-lib", "-cuda", "-optix-ir"];

pattern!(
    pub CODE = r"(?i)\.(cuh?|[ch](c|h|pp|xx|\+\+)?|in[cl]|[it](pp|cc|xx)|def|s|rs|f\d*|mod|[gp]ch|pcm|gcda|ptx|cubin|fatbin(\.c)?|bc|ltoir|obj|lds?)$"
);
pattern!(INCLUDES = r"(?m)^.*(include|incbin|embed|define).*$");
pattern!(LIBRARY_OPTION = r"(?:^|[,= ])-l([^, ]+)");

pub struct Call<'a> {
    pub invocation: &'a Invocation,
    pub program: Program,
    pub arguments: Vec<Argument>,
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

struct Opened<'a> {
    folder: &'a Path,
    files: HashMap<PathBuf, &'a ReadFile>,
    responses: Vec<PathBuf>,
}

impl Reading for Opened<'_> {
    fn was_read(&self, word: &str) -> bool {
        self.files.contains_key(&tidy(&self.folder.join(word)))
    }

    fn take(&mut self, word: &str) -> Option<String> {
        let file = self.files.get(&tidy(&self.folder.join(word)))?;
        let bytes = std::fs::read(&file.content).ok()?;
        self.responses.push(file.real.clone());
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl<'a> Call<'a> {
    pub fn all(recording: &'a Recording) -> Vec<Self> {
        let invocations = recording.invocations.iter();
        let mut calls = Vec::from_iter(invocations.map(|it| Self::new(it, &recording.files)));
        // cargo starts a crate before those that it needs have ended, and so have made anything.
        let stem = |path: &Path| path.with_extension("");
        let outputs = calls.iter().zip(0..);
        let crates: HashMap<PathBuf, usize> = outputs
            .filter(|(it, _)| it.program == Program::Rustc)
            .filter_map(|(it, at)| Some((stem(it.output.as_ref()?), at)))
            .collect();
        for call in &mut calls {
            let externs = call
                .arguments
                .iter()
                .filter_map(|it| it.value_of("--extern"));
            let paths = externs.filter_map(|it| Some(stem(Path::new(it.split_once('=')?.1))));
            call.makers.extend(paths.filter_map(|it| crates.get(&it)));
        }
        calls
    }

    pub fn new(invocation: &'a Invocation, files: &'a [ReadFile]) -> Self {
        let mut read = Vec::from_iter(invocation.read.iter().filter_map(|at| files.get(*at)));
        let mut opened = Opened {
            folder: &invocation.folder,
            files: read.iter().map(|it| (tidy(&it.path), *it)).collect(),
            responses: Vec::new(),
        };
        let arguments = arguments::read(invocation, &mut opened);
        read.retain(|it| !opened.responses.contains(&it.real));
        let mut call = Self {
            makers: read
                .iter()
                .filter_map(|it| Some(it.maker.as_ref()?.0))
                .collect(),
            program: Program::of(invocation),
            output: None,
            by_path: opened.files,
            mentioned: OnceCell::new(),
            invocation,
            arguments,
            read,
        };
        call.output = call.find_output().filter(|it| !it.starts_with("/dev"));
        call
    }

    pub fn path(&self, word: &str) -> PathBuf {
        tidy(&self.invocation.folder.join(word))
    }

    pub fn has(&self, switch: &str) -> bool {
        self.arguments.iter().any(|it| it.is(switch))
    }

    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .filter_map(move |it| it.value_of(option))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(Argument::file)
    }

    /// What it read under the name `word`.
    pub fn file(&self, word: &str) -> Option<&'a ReadFile> {
        self.by_path.get(&self.path(word)).copied()
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        self.arguments.iter().flat_map(|it| it.words(self.program))
    }

    /// The libraries and objects that it read because an argument names them.
    pub fn named_libraries(&self) -> impl Iterator<Item = &'a ReadFile> {
        let mut names = HashSet::new();
        for word in self.words() {
            names.extend(word.split(['/', ',', '=', ':', '"']).map(str::to_owned));
            for found in LIBRARY_OPTION.captures_iter(&word) {
                names.extend(["so", "a"].map(|end| format!("lib{}.{end}", &found[1])));
            }
        }
        let read = self.read.iter().copied();
        read.filter(move |it| is_library(&it.path) && names.contains(files::name_of(&it.path)))
    }

    /// Whether `file` went into what it made. A wrapper that a compiler starts, such as ccache or a
    /// script, reads settings too.
    pub fn is_input(&self, file: &ReadFile) -> bool {
        let mentioned = || {
            let kept = self
                .arguments
                .iter()
                .filter(|it| !super::portable::is_dropped(it));
            let mut lines = Vec::from_iter(kept.flat_map(|it| it.words(self.program)));
            for file in self.read.iter().filter(|it| !is_library(&it.path)) {
                let bytes = std::fs::read(&file.content).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                let found = INCLUDES
                    .find_iter(&text)
                    .filter(|_| !text.starts_with("#!/"));
                lines.extend(found.map(|it| it.as_str().to_owned()));
            }
            let names = lines
                .iter()
                .flat_map(|it| it.split(|c| "/\\,=@<>\"'".contains(c)));
            let names = names.flat_map(|it| it.split(' ').chain([it]));
            let names = names.chain(self.files().map(|it| files::name_of(it.as_ref())));
            names
                .map(|it| it.trim_start_matches("-T").to_owned())
                .collect()
        };
        let name = files::name_of(&file.path);
        file.maker.is_some()
            || CODE.is_match(name)
            || is_library(&file.path)
            || self.mentioned.get_or_init(mentioned).contains(name)
    }

    /// Whether it changed a file that it was given.
    pub fn is_in_place(&self) -> bool {
        self.output
            .as_ref()
            .is_some_and(|it| self.by_path.contains_key(it))
    }

    /// The archive and then its members, without the letters that say what `ar` is to do.
    pub fn archive_files(&self) -> impl Iterator<Item = &str> {
        let is_ranlib = self.invocation.argv[0].contains("ranlib");
        let is_dashed = matches!(self.arguments.first(), Some(Argument::Switch(_)));
        self.files().skip(usize::from(!is_ranlib && !is_dashed))
    }

    /// The kind of typed step that makes such a file, if a compiler made it.
    pub fn kind(&self) -> Option<StepKind> {
        let is_compiler = matches!(self.program, Program::Nvcc | Program::Cxx | Program::C);
        if !is_compiler || OTHER_MODES.iter().any(|it| self.has(it)) {
            return None;
        }
        let modes = [
            ("-dlink", StepKind::DeviceLink),
            ("-ptx", StepKind::Ptx),
            ("-cubin", StepKind::Cubin),
            ("-fatbin", StepKind::Fatbin),
            ("-c", StepKind::Object),
            ("-dc", StepKind::Object),
            ("-dw", StepKind::Object),
            ("-shared", StepKind::Shared),
        ];
        let mode = modes.into_iter().find(|(switch, _)| self.has(switch));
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
        Some(
            self.path(self.values("-odir").last().unwrap_or("."))
                .join(name),
        )
    }

    fn find_output(&self) -> Option<PathBuf> {
        let named = self.values("-o").last().filter(|it| *it != "-");
        let written = || {
            let mut written = self.invocation.wrote.iter();
            written
                .find(|it| it.extension().is_none_or(|it| it != "d"))
                .cloned()
        };
        match self.program {
            _ if self.has("-M") || self.has("-MM") => None,
            _ if named.is_some() => named.map(|it| self.path(it)),
            Program::Archiver => {
                let archive = self.archive_files().next().map(|it| self.path(it));
                archive.filter(|it| {
                    self.failed() || written().is_some_and(|own| own.file_name() == it.file_name())
                })
            }
            Program::Rustc => self.crate_output(),
            _ if self.kind().is_some() => self.default_output(self.files().next()?),
            _ => written(),
        }
    }

    fn crate_output(&self) -> Option<PathBuf> {
        let suffix = self
            .values("-C")
            .find_map(|it| it.strip_prefix("extra-filename="));
        let name = format!(
            "{}{}",
            self.values("--crate-name").next()?,
            suffix.unwrap_or("")
        );
        let name = match self.values("--crate-type").next() {
            Some("lib" | "rlib") => format!("lib{name}.rlib"),
            Some("cdylib" | "dylib" | "proc-macro") => format!("lib{name}.so"),
            Some("staticlib") => format!("lib{name}.a"),
            _ => name,
        };
        Some(self.path(self.values("--out-dir").next()?).join(name))
    }

    pub fn failed(&self) -> bool {
        matches!(self.invocation.ending, Some(Ending::Exit(1..)))
    }

    /// By the program that refused, which does not depend on what the build let through to the screen.
    pub fn refusal(&self) -> Outcome {
        let helpers = self
            .invocation
            .helpers
            .iter()
            .filter(|(_, failed)| **failed);
        let refused = helpers
            .map(|(path, _)| path)
            .chain([&self.invocation.program]);
        let names =
            Vec::from_iter(refused.map(|it| files::name_of(it).rsplit('-').next().unwrap_or("")));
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
