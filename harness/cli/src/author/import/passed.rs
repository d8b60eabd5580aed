//! Options that a compiler passes on to another tool, and the response files among them.

use super::arguments::{Argument, PASSES_ON, Reading, parse, split};
use super::places::is_library;
use super::program::Program;
use base::support::pattern;

pattern!(PASSES_A_FILE = r"(^|,)(@|-optf[,=]|--options-file[,=])([^,]+)");
// The linker's options whose value may look like one of its inputs.
pattern!(pub NAMES_NO_INPUT = r"^--?(o|h|R|T|f|F|soname|exclude-libs|out-implib|just-symbols|script|plugin|filter|auxiliary)$");

/// The argument with which `program` gives `word` to the tool that `option` is for.
pub fn passed_on(program: Program, option: &str, word: &str) -> Argument {
    let valued = |option: &str, value: &str| Argument::Valued(option.to_owned(), value.to_owned());
    let is_host = matches!(program, Program::Cxx | Program::C);
    match option {
        // nvcc takes off one layer of backslashes, and pastes the rest into a shell command.
        _ if program == Program::Nvcc && option.starts_with("-X") => {
            match word.contains(|it| " ,\"'()&;<>|".contains(it)) {
                true => valued(option, &format!("\"{}\"", word.replace('"', r#"\\\""#))),
                false => valued(option, word),
            }
        }
        "-Wl" if word.contains(',') => valued("-Xlinker", word),
        "-Xlinker" if is_host && !word.contains(',') => Argument::Switch(format!("-Wl,{word}")),
        _ if option.starts_with("-W") => Argument::Switch(format!("{option},{word}")),
        _ => valued(option, word),
    }
}

/// What an option for another tool comes to with its response files read, as in `-Wl,@objects`.
/// `None` for any other argument.
pub fn with_files(
    program: Program,
    argument: &Argument,
    files: &mut impl Reading,
    depth: usize,
) -> Option<Vec<Argument>> {
    let (option, list) = match argument {
        Argument::Switch(word) if word.starts_with("-W") => word.split_once(',')?,
        Argument::Valued(option, list) if PASSES_ON.is_match(option) => (&**option, &**list),
        _ => return None,
    };
    let found = PASSES_A_FILE.captures(list).filter(|_| depth > 0)?;
    let (words, place) = (split(&files.take(&found[3])?), found.get(0)?.range());
    let around = |list: &str| {
        let list = Some(list.trim_start_matches(',')).filter(|it| !it.is_empty())?;
        Some(match argument {
            Argument::Switch(_) => Argument::Switch(format!("{option},{list}")),
            _ => Argument::Valued(option.to_owned(), list.to_owned()),
        })
    };
    let mut all = Vec::from_iter(around(&list[..place.start]));
    match (option, program) {
        ("-Wl", Program::Cxx | Program::C) => all.extend(linkers(program, words)),
        // The host compiler reads this file itself, so only its first word is the linker's.
        ("-Xlinker", _) => {
            let words = [vec![option.to_owned()], words].concat();
            let hosts = parse(Program::Cxx, words, files, depth - 1);
            match program {
                Program::Nvcc => all.extend(hosts.iter().flat_map(through_nvcc)),
                _ => all.extend(hosts),
            }
        }
        _ => all.extend(words.iter().map(|it| passed_on(program, option, it))),
    }
    all.extend(around(&list[place.end..]));
    let nested = |it: Argument| with_files(program, &it, files, depth - 1).unwrap_or(vec![it]);
    Some(all.into_iter().flat_map(nested).collect())
}

/// The linker's words as arguments of the host compiler, which gives it its own inputs in order.
fn linkers(program: Program, words: Vec<String>) -> Vec<Argument> {
    let (mut all, mut before) = (Vec::new(), String::new());
    for word in words {
        let is_input = is_library(word.as_ref())
            && !word.starts_with(['-', '@'])
            && !NAMES_NO_INPUT.is_match(&before);
        all.extend(match word.strip_prefix("-l").filter(|it| !it.is_empty()) {
            _ if word == "-o" => None,
            _ if before == "-o" => Some(Argument::Valued(before, word.clone())),
            Some(name) => Some(Argument::Valued("-l".to_owned(), name.to_owned())),
            None if is_input => Some(Argument::File(word.clone())),
            None => Some(passed_on(program, "-Wl", &word)),
        });
        before = word;
    }
    all
}

/// nvcc's arguments for one of the host compiler's in a link.
fn through_nvcc(argument: &Argument) -> Vec<Argument> {
    let words = argument.words(Program::Cxx);
    let (option, words) = match (argument, &words[..]) {
        (Argument::Valued(option, word), _) if option == "-Xlinker" => ("-Xlinker", vec![&**word]),
        (_, [word]) if word.starts_with("-Wl,") => ("-Xlinker", word.split(',').skip(1).collect()),
        (_, [word]) if !word.starts_with('-') || word.starts_with("-l") => {
            ("-Xlinker", vec![&**word])
        }
        _ => ("-Xcompiler", words.iter().map(String::as_str).collect()),
    };
    Vec::from_iter(
        words
            .into_iter()
            .map(|it| passed_on(Program::Nvcc, option, it)),
    )
}
