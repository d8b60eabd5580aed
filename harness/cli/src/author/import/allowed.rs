//! Which files may go into the scenario besides the build's inputs, and the account of what did.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use base::command_line::is_source;
use serde::Serialize;

use super::call::{ToolCall, tidy};
use super::{ImportError, git};
use base::support::{IoContext, Result, files, pattern};

pattern!(INTERPRETER = r"^(python[\d.]*|(ba|da|z)?sh|perl|ruby|julia)$");
pattern!(SHELL_WORD = r#"[^\s;&|<>()"']+"#);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Taken {
    /// The build read it or installed it, or would have read it had it not failed first.
    Build,
    Tracked,
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOut {
    /// It is no input of the build, git does not track it, and the user did not name it.
    Private,
    TooLarge,
    /// A library from outside the project, or a file of the system.
    Machine,
}

#[derive(Default)]
pub struct Account {
    /// By each source's name, the file that it is a copy of, with its links followed.
    pub taken: BTreeMap<String, (PathBuf, Taken)>,
    pub left_out: BTreeMap<PathBuf, LeftOut>,
}

#[derive(Default)]
pub struct AllowedFiles {
    /// What `--include` stands for, each with its links followed too.
    pub included: Vec<(PathBuf, PathBuf)>,
    /// What a folder of `--include` has, and does not stand for.
    pub passed_over: Vec<PathBuf>,
    named: HashSet<PathBuf>,
    tracked: HashSet<PathBuf>,
}

impl AllowedFiles {
    /// `calls` are the build's, and `include` has absolute paths.
    pub fn new(
        calls: &[&ToolCall<'_>],
        run: Option<&ToolCall<'_>>,
        include: &[PathBuf],
    ) -> Result<Self> {
        let mut allowed = Self::default();
        for path in include {
            allowed.include(&tidy(path))?;
        }
        let read = calls.iter().flat_map(|it| &it.read);
        let read = read.filter(|it| it.maker.is_none()).map(|it| &*it.real);
        let (sources, mut others): (BTreeSet<_>, _) =
            read.partition(|it| is_source(files::name_of(it)));
        if let Some(run) = run {
            others.extend(run.read.iter().map(|it| &*it.real));
            others.extend(run.invocation.helpers.keys().map(PathBuf::as_path));
        }
        allowed.tracked = git::tracked(&sources, &others);

        Ok(allowed)
    }

    /// A folder stands for neither its hidden files nor its links that lead out of it.
    fn include(&mut self, named: &Path) -> Result<()> {
        let root = named.canonicalize();
        let root = root.map_err(|_| ImportError::NothingToInclude(named.to_owned()))?;
        let mut walk = walkdir::WalkDir::new(named).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.doing("list", named)?;
            let is_shown = |real: &PathBuf| {
                let below = real.strip_prefix(&root).ok().and_then(Path::to_str);
                below.is_some_and(|it| !files::is_hidden(it))
            };
            match entry.path().canonicalize().ok().filter(is_shown) {
                Some(real) if real.is_file() => {
                    self.named.insert(real.clone());
                    self.included.push((entry.into_path(), real));
                }
                Some(_) => {}
                None => {
                    if entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                    self.passed_over.push(entry.into_path());
                }
            }
        }
        Ok(())
    }

    /// `real` has its links followed, so a link is never more allowed than what it leads to.
    pub fn reason(&self, real: &Path) -> Option<Taken> {
        let named = self.named.contains(real).then_some(Taken::Named);
        named.or(self.tracked.contains(real).then_some(Taken::Tracked))
    }
}

/// Whether the shell command `line` names `path` as a program or as an interpreter's script, and
/// not as data or settings.
pub fn is_started_by(line: &str, path: &Path) -> bool {
    let is_program = path.metadata().is_ok_and(|it| files::is_executable(&it)) && {
        // Some file systems call every file executable.
        let mut start = [0; 2];
        let file = std::fs::File::open(path);
        let read = file.and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start));
        read.is_ok() && [b"#!", b"\x7fE"].contains(&&start)
    };
    let words = SHELL_WORD.find_iter(line).map(|it| it.as_str());
    let words = chain([""], words.filter(|it| !it.starts_with('-')));
    words.tuple_windows().any(|(before, word)| {
        let is_started = INTERPRETER.is_match(files::name_of(before.as_ref()))
            || is_program && ![".", "source"].contains(&before);
        is_started && path.ends_with(word.trim_start_matches("../").trim_start_matches("./"))
    })
}
