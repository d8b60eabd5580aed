//! Reads a recorded command line: its response files, its variables, and which words go together.

use base::support::pattern;
use base::support::process::watch::Invocation;

use super::passed::{self, passed_on};
use super::program::Program;

/// Those that change what a compiler does, with the option that each folder in one stands for.
const SEARCH_VARIABLES: [(&str, &str); 4] = [
    ("CPATH", "-I"),
    ("CPLUS_INCLUDE_PATH", "-isystem"),
    ("C_INCLUDE_PATH", "-isystem"),
    ("LIBRARY_PATH", "-L"),
];
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
const MOST_NESTED_FILES: usize = 8;

/// nvcc's options that are interpreted, each with its long name.
const NVCC: &[(&str, &str)] = &[
    ("-o", "--output-file"),
    ("-odir", "--output-directory"),
    ("-I", "--include-path"),
    ("-isystem", "--system-include"),
    ("-include", "--pre-include"),
    ("-L", "--library-path"),
    ("-l", "--library"),
    ("-D", "--define-macro"),
    ("-U", "--undefine-macro"),
    ("-x", "--x"),
    ("-ccbin", "--compiler-bindir"),
    ("-arbin", "--archiver-binary"),
    ("-cudart", "--cudart"),
    ("-rdc", "--relocatable-device-code"),
    ("-arch", "--gpu-architecture"),
    ("-code", "--gpu-code"),
    ("-gencode", "--generate-code"),
    ("-Xcompiler", "--compiler-options"),
    ("-Xlinker", "--linker-options"),
    ("-Xptxas", "--ptxas-options"),
    ("-Xnvlink", "--nvlink-options"),
    ("-Xarchive", "--archive-options"),
    ("-MF", "--dependency-output"),
    ("-MT", "--dependency-target-name"),
    ("-keep-dir", "--keep-dir"),
    ("-optf", "--options-file"),
];
const NVCC_SWITCHES: &[(&str, &str)] = &[
    ("-c", "--compile"),
    ("-dc", "--device-c"),
    ("-dw", "--device-w"),
    ("-dlink", "--device-link"),
    ("-shared", "--shared"),
    ("-ptx", "--ptx"),
    ("-cubin", "--cubin"),
    ("-fatbin", "--fatbin"),
    ("-lib", "--lib"),
    ("-cuda", "--cuda"),
    ("-optix-ir", "--optix-ir"),
    ("-E", "--preprocess"),
    ("-M", "--generate-dependencies"),
    ("-MM", "--generate-nonsystem-dependencies"),
    ("-MD", "--generate-dependencies-with-compile"),
    ("-MMD", "--generate-nonsystem-dependencies-with-compile"),
    ("-MP", "--generate-dependency-targets"),
    ("-keep", "--keep"),
];
/// GCC's, whose value may follow with or without a space.
const HOST: &[&str] = &[
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-MF",
    "-MT",
    "-MQ",
    "-o",
    "-I",
    "-L",
    "-l",
    "-D",
    "-U",
    "-x",
    "-T",
    "-B",
];
/// Whose value is the next word, and may look like an option.
const RUSTC: &[&str] = &[
    "-C",
    "-L",
    "-l",
    "-o",
    "--out-dir",
    "--extern",
    "--check-cfg",
];

pattern!(pub PASSES_ON = r"^-X[a-z_]+$");
pattern!(INPUT = r"\.(cu|c|cc|cpp|cxx|C|s|S|o|obj|a|so(\.\d+)*|ptx|cubin|fatbin|rs)$");

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    File(String),
    Switch(String),
    /// An option, by its short name, and its value.
    Valued(String, String),
}

impl Argument {
    pub fn is(&self, switch: &str) -> bool {
        matches!(self, Self::Switch(own) if own == switch)
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        match self {
            Self::Valued(own, value) if own == option => Some(value),
            _ => None,
        }
    }

    pub fn file(&self) -> Option<&str> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// One word where `program` takes it so, which `reduce` can then drop whole.
    pub fn words(&self, program: Program) -> Vec<String> {
        let is_compiler = matches!(program, Program::Nvcc | Program::Cxx | Program::C);
        match self {
            Self::File(word) | Self::Switch(word) => vec![word.clone()],
            Self::Valued(option, value) => match (option.as_str(), program) {
                ("-I" | "-L" | "-l" | "-D" | "-U", _) if is_compiler => {
                    vec![format!("{option}{value}")]
                }
                ("-o", _) => vec![option.clone(), value.clone()],
                (_, Program::Nvcc) => vec![format!("{option}={value}")],
                ("-isystem" | "-x" | "-T", _) if is_compiler => vec![format!("{option}{value}")],
                _ => vec![option.clone(), value.clone()],
            },
        }
    }
}

pub fn variables() -> Vec<String> {
    let names = SEARCH_VARIABLES.iter().map(|(name, _)| *name);
    let names = names.chain(FLAG_VARIABLES).chain(["LD_RUN_PATH"]);
    names.map(str::to_owned).collect()
}

/// The files that an invocation read, by the words that name them.
pub trait Reading {
    fn was_read(&self, word: &str) -> bool;
    /// The text of a response file, which is then no source.
    fn take(&mut self, word: &str) -> Option<String>;
}

pub fn read(invocation: &Invocation, files: &mut impl Reading) -> Vec<Argument> {
    let program = Program::of(invocation);
    let variable = |name: &str| invocation.env.get(name).map_or("", String::as_str);
    let [before, after] = FLAG_VARIABLES.map(|name| match program {
        Program::Nvcc => split(variable(name)),
        _ => Vec::new(),
    });
    let words = [
        &before,
        invocation.argv.get(1..).unwrap_or_default(),
        &after,
    ]
    .concat();
    let mut arguments = parse(program, words, files, MOST_NESTED_FILES);
    if matches!(program, Program::Nvcc | Program::Cxx | Program::C) {
        for (name, option) in SEARCH_VARIABLES {
            let folders = variable(name).split(':').filter(|it| !it.is_empty());
            arguments.extend(folders.map(|it| Argument::Valued(option.to_owned(), it.to_owned())));
        }
        let links = !arguments.iter().any(|it| it.is("-c") || it.is("-dc"));
        let mut words = arguments.iter().flat_map(|it| it.words(program));
        let has_own = words.any(|it| it.replace("-rpath-link", "").contains("-rpath"));
        let run_path =
            Some(variable("LD_RUN_PATH")).filter(|it| links && !has_own && !it.is_empty());
        arguments
            .extend(run_path.map(|it| passed_on(program, "-Xlinker", &format!("-rpath={it}"))));
    }
    arguments
}

pub fn split(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n");
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

pub fn parse(
    program: Program,
    words: Vec<String>,
    files: &mut impl Reading,
    depth: usize,
) -> Vec<Argument> {
    let (mut all, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let argument = match option_in(program, &word) {
            Some((option, Some(value))) => Argument::Valued(option.to_owned(), value.to_owned()),
            Some((option, None)) => {
                Argument::Valued(option.to_owned(), words.next().unwrap_or_default())
            }
            None if word.starts_with('-') => {
                let mut known = NVCC_SWITCHES.iter().filter(|_| program == Program::Nvcc);
                let short = known.find(|(_, long)| *long == word);
                Argument::Switch(short.map_or(word, |(short, _)| (*short).to_owned()))
            }
            None => Argument::File(word),
        };
        if let Some(arguments) = passed::with_files(program, &argument, files, depth) {
            all.extend(arguments);
            continue;
        }
        let argument = match argument.value_of("-Xlinker") {
            Some(word) if program != Program::Nvcc => passed_on(program, "-Xlinker", word),
            _ => argument,
        };
        let listed = argument
            .value_of("-optf")
            .into_iter()
            .flat_map(|it| it.split(','));
        let named = listed.chain(argument.file().and_then(|it| it.strip_prefix('@')));
        let texts = Vec::from_iter(named.filter(|_| depth > 0).filter_map(|it| files.take(it)));
        let is_value = |word: &str| {
            !matches!(program, Program::Archiver | Program::Editor)
                && !files.was_read(word)
                && !INPUT.is_match(word)
        };
        match (all.last_mut(), argument) {
            _ if !texts.is_empty() => {
                all.extend(parse(program, split(&texts.join(" ")), files, depth - 1));
            }
            // No table has every option, but a word that is no file belongs to the one before it.
            (Some(Argument::Switch(option)), Argument::File(word))
                if is_value(&word) && !option.starts_with("-Wl,") =>
            {
                let valued = Argument::Valued(std::mem::take(option), word);
                all.pop();
                all.push(valued);
            }
            (_, argument) => all.push(argument),
        }
    }
    all
}

/// The known option that `word` is or starts with, and its value if the word has that too.
fn option_in(program: Program, word: &str) -> Option<(&str, Option<&str>)> {
    let attached = |option: &'static str| {
        let value = word.strip_prefix(option)?;
        Some((option, Some(value).filter(|it| !it.is_empty())))
    };
    let known = match program {
        Program::Nvcc => {
            let (name, value) = word
                .split_once('=')
                .map_or((word, None), |(a, b)| (a, Some(b)));
            let known = NVCC
                .iter()
                .find(|(short, long)| name == *short || name == *long);
            // `-lineinfo`, `-lib` and `-link` name no library.
            let is_switch = ["-lineinfo", "-lib", "-link", "-lto", "-ltoir"].contains(&word)
                || ["-ldir", "-lfatbin-id"].contains(&name);
            let letters = ["-I", "-L", "-l", "-D", "-U"]
                .into_iter()
                .filter(|_| !is_switch);
            let known = known.map(|(short, _)| (*short, value));
            known.or_else(|| letters.into_iter().find_map(attached))
        }
        Program::Cxx | Program::C => HOST.iter().copied().find_map(attached),
        Program::Rustc => RUSTC.iter().find(|it| **it == word).map(|it| (*it, None)),
        Program::Other if word.starts_with("-L") => attached("-L"),
        Program::Editor | Program::Other => {
            ["-o", "--output"].contains(&word).then_some(("-o", None))
        }
        Program::Archiver => (word == "--plugin").then_some((word, None)),
    };
    known.or(PASSES_ON.is_match(word).then_some((word, None)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    struct Files;

    impl Reading for Files {
        fn was_read(&self, word: &str) -> bool {
            word == "input"
        }

        fn take(&mut self, word: &str) -> Option<String> {
            let texts = [
                ("a.rsp", "-I 'x y' @b.rsp"),
                ("b.rsp", "b.o"),
                ("loop", "@loop"),
                ("host.rsp", "a.o -Wl,-z,now -pie"),
                (
                    "ld.rsp",
                    "-soname\r\nlibs.so\r\n@b.rsp -lm 'a,b' -o app\r\n",
                ),
            ];
            let found = texts.iter().find(|(name, _)| *name == word);
            found.map(|(_, text)| text.to_string())
        }
    }

    fn reread(argv: Vec<String>) -> Vec<String> {
        let invocation = Invocation {
            argv,
            ..Invocation::default()
        };
        let arguments = read(&invocation, &mut Files).into_iter();
        arguments
            .flat_map(|it| it.words(Program::of(&invocation)))
            .collect()
    }

    #[test]
    fn an_option_and_its_value_become_one_word() {
        for (line, want) in [
            (
                "/opt/bin/nvcc --device-c -I inc --generate-code arch=a,code=b -Xptxas -v -t 4 -G input -lineinfo -l m",
                "-dc -Iinc -gencode=arch=a,code=b -Xptxas=-v -t=4 -G input -lineinfo -lm",
            ),
            ("g++ -Ttext=0x4000 -T a.ld", "-Ttext=0x4000 -Ta.ld"),
            (
                "g++ -Wl,-z,defs,@ld.rsp,-s -Xlinker @b.rsp -Wl,@loop -Wp,@b.rsp",
                "-Wl,-z,defs -Wl,-soname -Wl,libs.so b.o -lm -Xlinker a,b -o app -Wl,-s -Wl,b.o -Wl,@loop -Wp,b.o",
            ),
            (
                "nvcc -Xlinker=@host.rsp -Xnvlink --options-file,b.rsp -Xcompiler @a.rsp",
                r#"-Xlinker=a.o -Xlinker=-z -Xlinker=now -Xcompiler=-pie -Xnvlink=b.o -Xcompiler=-I '-Xcompiler="x y"' -Xcompiler=b.o"#,
            ),
            ("nvcc --options-file a.rsp -DA=1", "'-Ix y' b.o -DA=1"),
            (
                "x86_64-linux-gnu-g++-12 -isystem inc -Xlinker -z -u f @a.rsp -oapp @loop",
                "-isysteminc -Wl,-z -u f '-Ix y' b.o -o app @loop",
            ),
        ] {
            assert_eq!(reread(split(line)), split(want));
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn what_was_read_reads_the_same_again(
            program in "nvcc|g\\+\\+",
            words in prop::collection::vec("-[ID]é|-Xcompiler=-fPIC|--compile|-G|a\\.cu|input|@a\\.rsp|-lm|-Wl,@ld\\.rsp", 0..9),
        ) {
            let once = reread([vec![program.clone()], words].concat());
            prop_assert_eq!(reread([vec![program], once.clone()].concat()), once);
        }
    }
}
