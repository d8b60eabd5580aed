//! The reader of the command lines of compilers, linkers and the other programs of a build.
//!
//! [`CommandLine::read`] takes a real command, with its variables and its response files, and
//! [`CommandLine::for_linker`] then gives a link's inputs, libraries and search path, whichever
//! program was called. [`spelled`] takes some flags, and keeps how each was written.

mod passed;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::BTreeMap;

pub use tool::{BuildTool, TOOL_NAMES, plain_name};

use crate::support::pattern;

/// Those that change what a compiler does, with the option that each folder in one stands for.
const SEARCH_VARIABLES: [(&str, &str); 4] = [
    ("CPATH", "-I"),
    ("CPLUS_INCLUDE_PATH", "-isystem"),
    ("C_INCLUDE_PATH", "-isystem"),
    ("LIBRARY_PATH", "-L"),
];
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
const MOST_NESTED_FILES: usize = 8;

pattern!(INPUT = r"^@|\.(cu|c|cc|cpp|cxx|C|s|S|o|obj|a|so(\.\d+)*|ptx|cubin|fatbin|rs)$");
pattern!(GENCODE = r"^arch=compute_(\w+),code=(.*)$");
pattern!(SOURCE = r"\.(cu|c|cc|cpp|cxx|C|s|S|rs)$");
pattern!(LIBRARY = r"\.(a|o|rlib|rmeta|so(\.[\d.]+)?)$");

pub fn is_source(file: &str) -> bool {
    SOURCE.is_match(file)
}

/// Objects too.
pub fn is_library(file: impl AsRef<std::path::Path>) -> bool {
    LIBRARY.is_match(&file.as_ref().to_string_lossy())
}

/// The files that `-l` with `name` looks for in each folder, in order.
pub fn library_files(name: &str) -> Vec<String> {
    match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    }
}

/// The variables that [`CommandLine::read`] looks at.
pub fn variables() -> impl Iterator<Item = &'static str> {
    let names = SEARCH_VARIABLES.into_iter().map(|(name, _)| name);
    names.chain(FLAG_VARIABLES).chain(["LD_RUN_PATH"])
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    File(String),
    Switch(String),
    /// An option, by the one name that it is known by here, and its value.
    Valued(String, String),
}

impl Argument {
    pub fn valued(option: &str, value: impl Into<String>) -> Self {
        Self::Valued(option.to_owned(), value.into())
    }

    /// Its option and its value. A file has no option, and a switch no value.
    pub fn parts(&self) -> (&str, &str) {
        match self {
            Self::File(path) => ("", path),
            Self::Switch(switch) => (switch, ""),
            Self::Valued(option, value) => (option, value),
        }
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        match self {
            Self::Valued(own, value) if own == option => Some(value),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&str> {
        matches!(self, Self::File(_)).then(|| self.parts().1)
    }

    /// For a `-gencode` that keeps to one architecture, that and each kind of code: `sm`, `compute`.
    pub fn generated_code(&self) -> Option<(&str, Vec<&str>)> {
        let value = self.value_of("-gencode")?.trim_matches('"');
        let (_, [sm, codes]) = GENCODE.captures(value)?.extract();
        let codes = codes.trim_matches(['[', ']', '"', '\\']).split(',');
        let kinds = codes.map(|it| it.strip_suffix(sm)?.strip_suffix('_'));
        Some((sm, kinds.collect::<Option<_>>()?))
    }

    /// One word where `tool` takes it so, which `reduce` can then drop whole.
    pub fn words(&self, tool: BuildTool) -> Vec<String> {
        let (option, value) = match self {
            Self::File(word) | Self::Switch(word) => return vec![word.clone()],
            Self::Valued(option, value) => (option.as_str(), value),
        };
        let gap = match option {
            "-L" | "-l" | "-T" if tool == BuildTool::Linker => "",
            "-I" | "-L" | "-l" | "-D" | "-U" if tool.is_compiler() => "",
            _ if tool == BuildTool::Nvcc && option != "-o" => "=",
            "-isystem" | "-x" | "-T" if tool.is_compiler() => "",
            _ => return vec![option.to_owned(), value.clone()],
        };
        vec![format!("{option}{gap}{value}")]
    }
}

/// The files around a command, by the words that name them.
pub trait NamedFiles {
    fn has(&self, word: &str) -> bool;
    /// The text of a response file, which is then no input.
    fn take(&mut self, word: &str) -> Option<String>;
}

/// Each argument in `words`, with the one or two that spell it. No table has every option, so a word
/// belongs to the switch before it unless it `is_file` or is named like one.
pub fn spelled(
    tool: BuildTool,
    mut words: &[String],
    is_file: impl Fn(&str) -> bool,
) -> Vec<(Argument, &[String])> {
    let guesses = !matches!(tool, BuildTool::Archiver | BuildTool::Editor);
    let is_value =
        |it: &str| guesses && !(it.starts_with('-') || INPUT.is_match(it) || is_file(it));
    let mut all = Vec::new();
    while let [word, rest @ ..] = words {
        let (argument, length) = match (tool.argument(word), rest.first()) {
            (Err(option), Some(value)) => (Argument::Valued(option, value.clone()), 2),
            (Ok(Argument::Switch(option)), Some(value))
                if is_value(value) && !option.starts_with("-Wl,") =>
            {
                (Argument::Valued(option, value.clone()), 2)
            }
            (alone, _) => (alone.unwrap_or(Argument::Switch(word.clone())), 1),
        };
        all.push((argument, &words[..length]));
        words = &words[length..];
    }
    all
}

fn split(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n");
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// The arguments, with those of each response file in its place.
fn parse(
    tool: BuildTool,
    words: &[String],
    files: &mut impl NamedFiles,
    depth: usize,
) -> Vec<Argument> {
    let mut all = Vec::new();
    for (argument, _) in spelled(tool, words, |it| files.has(it)) {
        let named = match argument.parts() {
            _ if depth == 0 => Vec::new(),
            ("-optf", list) => list.split(',').collect(),
            ("", file) => Vec::from_iter(file.strip_prefix('@')),
            _ => Vec::new(),
        };
        let texts = Vec::from_iter(named.into_iter().filter_map(|it| files.take(it)));
        if !texts.is_empty() {
            all.extend(parse(tool, &split(&texts.join(" ")), files, depth - 1));
        } else if let Some(arguments) = passed::with_files(tool, &argument, files, depth) {
            all.extend(arguments);
        } else {
            let for_linker = argument
                .value_of("-Xlinker")
                .filter(|_| tool != BuildTool::Nvcc);
            let usual = for_linker.map(|it| Argument::passing(tool, "-Xlinker", it));
            all.push(usual.unwrap_or(argument));
        }
    }
    all
}

#[derive(Debug, PartialEq)]
pub struct CommandLine {
    pub tool: BuildTool,
    pub arguments: Vec<Argument>,
}

impl CommandLine {
    /// Words that name no response file, in which an unknown option takes no value.
    pub fn plain(tool: BuildTool, words: &[String]) -> Self {
        let all = spelled(tool, words, |_| true).into_iter();
        let arguments = all.map(|(argument, _)| argument).collect();
        Self { tool, arguments }
    }

    /// `argv` starts with the program. What `env` adds to it is among the arguments.
    pub fn read(
        argv: &[String],
        env: &BTreeMap<String, String>,
        files: &mut impl NamedFiles,
    ) -> Self {
        let tool = BuildTool::named(argv.first().map_or("", String::as_str));
        let variable = |name: &str| env.get(name).map_or("", String::as_str);
        let [before, after] = FLAG_VARIABLES.map(|name| match tool {
            BuildTool::Nvcc => split(variable(name)),
            _ => Vec::new(),
        });
        let words = [&before, argv.get(1..).unwrap_or_default(), &after].concat();
        let arguments = parse(tool, &words, files, MOST_NESTED_FILES);
        let mut line = Self { tool, arguments };
        if !tool.is_compiler() {
            return line;
        }
        for (name, option) in SEARCH_VARIABLES {
            let folders = variable(name).split(':').filter(|it| !it.is_empty());
            line.arguments
                .extend(folders.map(|it| Argument::valued(option, it)));
        }
        let run_path = variable("LD_RUN_PATH");
        let has_own = || line.for_linker().value("--rpath").is_some();
        if !(run_path.is_empty() || line.has("-c") || line.has("-dc") || has_own()) {
            let passed = Argument::passing(tool, "-Xlinker", &format!("-rpath={run_path}"));
            line.arguments.push(passed);
        }
        line
    }

    pub fn has(&self, switch: &str) -> bool {
        self.arguments
            .contains(&Argument::Switch(switch.to_owned()))
    }

    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .filter_map(move |it| it.value_of(option))
    }

    /// The last, which is the one that counts.
    pub fn value(&self, option: &str) -> Option<&str> {
        self.arguments
            .iter()
            .rev()
            .find_map(|it| it.value_of(option))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(Argument::file)
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        self.arguments.iter().flat_map(|it| it.words(self.tool))
    }
}
