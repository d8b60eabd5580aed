//! Options that a compiler passes on to another tool, and the response files among them.

use itertools::Itertools;

use super::tool::PASSES_ON;
use super::{Argument, BuildTool, CommandLine, NamedFiles, is_library, parse, spelled, split};
use crate::support::pattern;

pattern!(PASSES_A_FILE = r"(^|,)(@|-optf[,=]|--options-file[,=])([^,]+)");
// nvcc parts a list at each comma or space that is neither escaped nor in double quotes.
pattern!(NVCC_ITEM = r#"(?s)(?:\\.|"(?:\\.|[^"\\])*"|[^, ])+"#);

impl Argument {
    /// The argument with which `tool` gives `word` to the one that `option` is for.
    pub fn passing(tool: BuildTool, option: &str, word: &str) -> Self {
        let is_host = matches!(tool, BuildTool::Cxx | BuildTool::C);
        let is_nvccs = tool == BuildTool::Nvcc && option.starts_with("-X");
        match option {
            // nvcc takes off one layer of backslashes, and pastes the rest into a shell command.
            _ if is_nvccs && word.contains(|it| " ,\"'()&;<>|".contains(it)) => {
                Self::valued(option, format!("\"{}\"", word.replace('"', r#"\\\""#)))
            }
            "-Wl" if word.contains(',') => Self::valued("-Xlinker", word),
            "-Xlinker" if is_host && !word.contains(',') => Self::Switch(format!("-Wl,{word}")),
            _ if option.starts_with("-W") => Self::Switch(format!("{option},{word}")),
            _ => Self::valued(option, word),
        }
    }

    /// If it is for another tool, the option that says which, and the list after that.
    fn passed_list(&self) -> Option<(&str, &str)> {
        match self {
            Self::Switch(word) if word.starts_with("-W") => word.split_once(','),
            Self::Valued(option, list) if PASSES_ON.is_match(option) => Some((option, list)),
            _ => None,
        }
    }

    /// The same, with the words that the other tool is given by `tool`.
    pub fn passed(&self, tool: BuildTool) -> Option<(&str, Vec<String>)> {
        let (option, list) = self.passed_list()?;
        let unquoted = |item: regex::Match<'_>| {
            let parts = item.as_str().split(r#"\\\""#);
            parts
                .map(|it| it.replace('"', "").replace(r"\,", ","))
                .join("\"")
        };
        let words = match self {
            Self::Switch(_) => list.split(',').map(str::to_owned).collect(),
            _ if tool != BuildTool::Nvcc => vec![list.to_owned()],
            _ => NVCC_ITEM.find_iter(list).map(unquoted).collect(),
        };
        Some((option, words))
    }
}

impl CommandLine {
    /// What it passes to the tool that one of `options` is for, read as `tool` reads it.
    pub fn passed_to(&self, options: &[&str], tool: BuildTool) -> Self {
        let passed = self.arguments.iter().filter_map(|it| it.passed(self.tool));
        let passed = passed.filter(|(option, _)| options.contains(option));
        Self::plain(tool, &Vec::from_iter(passed.flat_map(|(_, words)| words)))
    }

    /// What the host linker gets of it, in order: `files` are the inputs, of which a compiler first
    /// compiles the sources, `-l` the libraries and `-L` the search path. What a compiler adds of its
    /// own, such as its runtime, is not there.
    pub fn for_linker(&self) -> Self {
        let words = match self.tool {
            BuildTool::Linker => self.words().collect(),
            // The other compilers, and nvlink, name their inputs as gcc does.
            BuildTool::Other => {
                Self::plain(BuildTool::Cxx, &self.words().collect_vec()).linker_words()
            }
            _ => self.linker_words(),
        };
        let all = spelled(BuildTool::Linker, &words, |it| {
            self.files().any(|own| own == it)
        });
        let arguments = all.into_iter().map(|(argument, _)| argument).collect();
        Self {
            tool: BuildTool::Linker,
            arguments,
        }
    }

    fn linker_words(&self) -> Vec<String> {
        let is_nvcc = self.tool == BuildTool::Nvcc;
        // nvcc gives the host compiler its options before anything else.
        let mut words = match is_nvcc {
            true => self
                .passed_to(&["-Xcompiler"], BuildTool::Cxx)
                .linker_words(),
            false => Vec::new(),
        };
        for argument in &self.arguments {
            match (argument.parts(), argument.passed(self.tool)) {
                (_, Some(("-Wl" | "-Xlinker", passed))) => words.extend(passed),
                (("", file), _) => words.push(file.to_owned()),
                ((option @ ("-l" | "-L" | "-T" | "-rpath"), list), _) => {
                    let values = list.split(|c| c == ',' && is_nvcc);
                    words.extend(values.flat_map(|it| [option, it].map(str::to_owned)));
                }
                _ => {}
            }
        }
        words
    }
}

/// What an option for another tool comes to with its response files read, as in `-Wl,@objects`.
/// `None` for any other argument.
pub fn with_files(
    tool: BuildTool,
    argument: &Argument,
    files: &mut impl NamedFiles,
    depth: usize,
) -> Option<Vec<Argument>> {
    let (option, list) = argument.passed_list()?;
    let found = PASSES_A_FILE.captures(list).filter(|_| depth > 0)?;
    let (words, place) = (split(&files.take(&found[3])?), found.get(0)?.range());
    let around = |list: &str| {
        let list = Some(list.trim_start_matches(',')).filter(|it| !it.is_empty())?;
        Some(match argument {
            Argument::Switch(_) => Argument::Switch(format!("{option},{list}")),
            _ => Argument::valued(option, list),
        })
    };
    let mut all = Vec::from_iter(around(&list[..place.start]));
    match (option, tool) {
        ("-Wl", BuildTool::Cxx | BuildTool::C) => all.extend(through_host(&words)),
        // The host compiler reads this file itself, so only its first word is the linker's.
        ("-Xlinker", _) => {
            let words = [vec![option.to_owned()], words].concat();
            let hosts = parse(BuildTool::Cxx, &words, files, depth - 1);
            match tool {
                BuildTool::Nvcc => all.extend(hosts.iter().flat_map(through_nvcc)),
                _ => all.extend(hosts),
            }
        }
        _ => all.extend(words.iter().map(|it| Argument::passing(tool, option, it))),
    }
    all.extend(around(&list[place.end..]));
    let nested = |it: Argument| with_files(tool, &it, files, depth - 1).unwrap_or(vec![it]);
    Some(all.into_iter().flat_map(nested).collect())
}

/// The linker's words as arguments of the host compiler, which gives it its own inputs in order.
fn through_host(words: &[String]) -> impl Iterator<Item = Argument> {
    let passing = |word: &String| Argument::passing(BuildTool::Cxx, "-Wl", word);
    let all = spelled(BuildTool::Linker, words, |_| true).into_iter();
    all.flat_map(move |(argument, words)| match argument.parts() {
        ("-o" | "-l", _) => vec![argument],
        ("", file) if is_library(file) && !file.starts_with('@') => vec![argument],
        _ => words.iter().map(passing).collect(),
    })
}

/// nvcc's arguments for one of the host compiler's in a link.
fn through_nvcc(argument: &Argument) -> Vec<Argument> {
    let (option, words) = match (argument.parts(), argument.passed(BuildTool::Cxx)) {
        (_, Some(("-Wl" | "-Xlinker", words))) => ("-Xlinker", words),
        (("" | "-l", _), _) => ("-Xlinker", argument.words(BuildTool::Cxx)),
        _ => ("-Xcompiler", argument.words(BuildTool::Cxx)),
    };
    let passing = |word: &String| Argument::passing(BuildTool::Nvcc, option, word);
    words.iter().map(passing).collect()
}
