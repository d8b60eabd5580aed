//! Makes steps of a call: typed ones where they say the same thing, and otherwise its own command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::allowed::Taken;
use super::arguments::Argument;
use super::call::Call;
use super::files::Files;
use super::places::{Owner, is_source};
use super::portable::{Portable, portable};
use super::program::{Program, plain_name};
use base::support::{Result, Version, join, pattern};
use suite::scenario::{Arch, Cudart, FileName, Step, StepKind, Tool};

/// Those that a step's kind stands for.
const MODES: [&str; 8] = [
    "-c", "-dc", "-dw", "-dlink", "-shared", "-ptx", "-cubin", "-fatbin",
];
/// For an archive that another tool began, as `nvcc -lib` does.
const ADD_TO_A_COPY: &str = r#"cp "$1" "$0" && shift && ar rs "$0" "$@""#;
const STATIC_RUNTIME: [&str; 4] = ["cudart_static", "rt", "pthread", "dl"];

// The toolkit's folders, which every typed step is given.
pattern!(
    IMPLIED_FOLDER =
        r"^\$\(lib\)(/stubs|/\.\./include(/cccl)?)?$|^\$\(toolkit\)/(cccl/)?include$|^\.$"
);
pattern!(GENCODE = r"^arch=compute_(\w+),code=(.*)$");
pattern!(SONAME = r"-soname[,=]([^,/]+)");

pub struct Translator<'a> {
    pub files: Files<'a>,
    /// The programs that steps run, besides those of every toolchain.
    pub programs: BTreeSet<String>,
}

impl Translator<'_> {
    /// `toolkit` is the call's, if that is not the one under test. Returns the last step's name.
    pub fn add(
        &mut self,
        at: usize,
        call: &Call<'_>,
        toolkit: Option<Version>,
        literal: bool,
    ) -> Result<Option<FileName>> {
        let Some(output) = &call.output else {
            return Ok(None);
        };
        let Portable { arguments, needs } = portable(call, &mut self.files)?;
        let has_all_files = arguments
            .iter()
            .filter_map(Argument::file)
            .all(|it| self.files.is_step(it) || self.files.sources.has(it) || it.starts_with("$("));
        let is_typed = !literal
            && has_all_files
            && call.files().next().is_some()
            && (call.program == Program::Nvcc || !compiles_cuda(call));
        let mut last = None;
        for (output, arguments) in split(call, output, arguments) {
            let name = self.files.output_name(at, &output)?;
            let mut step = match call.kind().filter(|_| is_typed) {
                Some(kind) => typed(name, kind, call.program, arguments),
                None if call.program == Program::Archiver && has_all_members(call) => {
                    self.archive(name, call)?
                }
                None => self.command(name, call, arguments),
            };
            if step.kind != StepKind::Archive {
                let unnamed = needs.iter().filter(|it| !step.inputs.contains(it));
                step.needs = unnamed.cloned().collect();
                step.toolkit = toolkit.clone();
            }
            last = Some(step.name.clone());
            self.files.add(at, call, &output, step);
            if let Some(name) = &last {
                self.add_soname(name, call, &output)?;
            }
        }
        Ok(last)
    }

    /// The link under which the loader will look for a library.
    fn add_soname(&mut self, library: &FileName, call: &Call<'_>, output: &Path) -> Result<()> {
        let line = join(call.words(), ",")
            .replace(",-Wl", "")
            .replace(",-Xlinker=", ",");
        let link = SONAME
            .captures(&line)
            .map(|found| output.with_file_name(&found[1]));
        match link
            .filter(|it| it.is_symlink())
            .map(|it| self.files.places.place(&it))
        {
            Some(Owner::Own(name)) if !self.files.is_step(&name) && name != library.as_str() => {
                self.files.add_copy(library, &name, true)
            }
            _ => Ok(()),
        }
    }

    /// `ranlib`, and `ar` on an archive that is there, go on with the step that began it.
    fn archive(&mut self, name: FileName, call: &Call<'_>) -> Result<Step> {
        let mut files = call.archive_files().map(|word| call.file(word));
        let begun = files.next().flatten();
        let begun = begun.and_then(|it| self.files.maker_of(it)).cloned();
        let mut inputs = Vec::new();
        for file in files.flatten() {
            inputs.extend(self.files.take(file, Taken::Build)?);
        }
        if let Some(begun) = begun {
            let Some(members) = self.files.reopen(&begun) else {
                let words = ["sh", "-c", ADD_TO_A_COPY, name.as_str(), begun.as_str()];
                return Ok(Step {
                    command: words.map(str::to_owned).into_iter().chain(inputs).collect(),
                    ..Step::new(name, StepKind::Command, Vec::new())
                });
            };
            inputs.splice(..0, members);
        }
        let inputs = indexmap::IndexSet::<String>::from_iter(inputs);
        Ok(Step::new(
            name,
            StepKind::Archive,
            inputs.into_iter().collect(),
        ))
    }

    fn command(&mut self, name: FileName, call: &Call<'_>, arguments: Vec<Argument>) -> Step {
        let program = plain_name(call.invocation);
        if !matches!(program, "nvcc" | "g++" | "gcc" | "c++" | "cc" | "ar" | "ld") {
            self.programs.insert(program.to_owned());
        }
        let mut command = vec![program.to_owned()];
        command.extend(arguments.iter().flat_map(|it| it.words(call.program)));
        let is_named = call.values("-o").next().is_some();
        let option: &[&str] = match program {
            "patchelf" => &["--output"],
            "objcopy" if call.files().count() < 2 || call.is_in_place() => &[],
            "strip" => &["-o"],
            _ if is_named || call.kind().is_some() => &["-o"],
            _ => {
                // The output is one of its words, and has a number if a later call replaces it.
                let output = call.output.as_ref().map(|it| self.files.places.place(it));
                if let Some(Owner::Own(plain)) = output
                    && let Some(word) = command.iter_mut().rfind(|it| **it == plain)
                {
                    *word = name.to_string();
                }
                return Step {
                    command,
                    ..Step::new(name, StepKind::Command, Vec::new())
                };
            }
        };
        command.extend(
            option
                .iter()
                .copied()
                .chain([name.as_str()])
                .map(str::to_owned),
        );
        Step {
            command,
            ..Step::new(name, StepKind::Command, Vec::new())
        }
    }
}

fn has_all_members(call: &Call<'_>) -> bool {
    call.archive_files()
        .skip(1)
        .all(|it| call.file(it).is_some())
}

/// clang does, and its flags for that are not nvcc's.
fn compiles_cuda(call: &Call<'_>) -> bool {
    call.values("-x").any(|it| it == "cuda") || call.files().any(|it| it.ends_with(".cu"))
}

/// Each output with its arguments: `-c a.c b.c` makes two.
fn split(
    call: &Call<'_>,
    output: &Path,
    arguments: Vec<Argument>,
) -> Vec<(PathBuf, Vec<Argument>)> {
    let sources = Vec::from_iter(arguments.iter().filter_map(Argument::file));
    if call.kind() != Some(StepKind::Object)
        || sources.len() < 2
        || call.values("-o").next().is_some()
    {
        return vec![(output.to_owned(), arguments)];
    }
    let alone = |source: &&str| {
        let own = arguments
            .iter()
            .filter(|it| it.file().is_none_or(|it| it == *source));
        Some((call.default_output(source)?, own.cloned().collect()))
    };
    sources.iter().filter_map(alone).collect()
}

fn typed(name: FileName, kind: StepKind, program: Program, mut arguments: Vec<Argument>) -> Step {
    let mut step = Step::new(name, kind, Vec::new());
    let is_nvcc = program == Program::Nvcc;
    step.with = if is_nvcc { Tool::Nvcc } else { Tool::Host };
    step.pic = false;
    if is_nvcc {
        step.arch = take_architectures(&mut arguments);
    }
    let mut arguments = with_languages(program, arguments).into_iter();
    while let Some(argument) = arguments.next() {
        let words = argument.words(program);
        let (option, value) = match &argument {
            Argument::File(_) => ("", ""),
            Argument::Switch(switch) => (switch.as_str(), ""),
            Argument::Valued(option, value) => (option.as_str(), value.trim_matches(['"', '\''])),
        };
        match (option, value) {
            ("-dc", _) => step.rdc = true,
            ("-rdc", _) => step.rdc = value == "true",
            (mode, _) if MODES.contains(&mode) => {}
            ("-fPIC", _) | ("-Xcompiler", "-fPIC") => step.pic = true,
            ("-cudart", "static") => step.cudart = Some(Cudart::Static),
            ("-cudart", "shared") => step.cudart = Some(Cudart::Shared),
            ("-cudart", "none") => step.cudart = Some(Cudart::None),
            ("-L" | "-l", _) if !step.links() => {}
            // nvcc searches its own folders last, so after one that may have another toolkit's files.
            ("-I" | "-isystem" | "-L", folder)
                if IMPLIED_FOLDER.is_match(folder)
                    && !(is_nvcc
                        && folder != "."
                        && has_outside_folder(arguments.as_slice(), option)) => {}
            // It applies to the inputs that follow it.
            ("-x", _) if !is_nvcc && step.links() => step.inputs.extend(words),
            ("" | "-l", _) => step.inputs.extend(words),
            // A linker's option applies to the inputs that follow it.
            _ if !step.inputs.is_empty() && step.links() && is_for_linker(&words) => {
                step.inputs.extend(words)
            }
            _ => step.flags.extend(words),
        }
    }
    // Where nothing is compiled it makes no difference.
    step.pic |= !is_nvcc && !step.inputs.iter().any(|it| is_source(it));
    take_libraries(&mut step);
    step
}

fn has_outside_folder(arguments: &[Argument], option: &str) -> bool {
    let mut folders = arguments.iter().filter_map(|it| it.value_of(option));
    folders.any(|it| it.starts_with('/'))
}

/// A step's host tool is the C++ compiler, which takes the files of a C compiler for C++ unless `-x`
/// comes right before each.
fn with_languages(program: Program, arguments: Vec<Argument>) -> Vec<Argument> {
    if program != Program::C {
        return arguments;
    }
    let (mut all, mut asked, mut last) = (Vec::new(), "none".to_owned(), "none".to_owned());
    for argument in arguments {
        if let Some(language) = argument.value_of("-x") {
            language.clone_into(&mut asked);
            continue;
        }
        if let Some(file) = argument.file() {
            let language = match (asked.as_str(), file.rsplit_once('.')) {
                ("none", Some((_, "c"))) => "c",
                ("none", Some((_, "h"))) => "c-header",
                ("none", Some((_, "i"))) => "cpp-output",
                (asked, _) => asked,
            };
            if language != "none" || last != "none" {
                all.push(Argument::Valued("-x".to_owned(), language.to_owned()));
            }
            language.clone_into(&mut last);
        }
        all.push(argument);
    }
    all
}

fn is_for_linker(words: &[String]) -> bool {
    matches!(words, [word] if word.starts_with("-Wl,") || word.starts_with("-Xlinker="))
}

/// Moves the `-l` at the end of the inputs to `libs`, and a host link's runtime from there to `cudart`.
fn take_libraries(step: &mut Step) {
    while let [_, .., last] = &step.inputs[..]
        && let Some(name) = last.strip_prefix("-l")
    {
        step.libs.insert(0, name.to_owned());
        step.inputs.pop();
    }
    let start = step.libs.len().saturating_sub(STATIC_RUNTIME.len());
    let is_static = step
        .libs
        .get(start)
        .is_some_and(|it| it == STATIC_RUNTIME[0])
        && STATIC_RUNTIME
            .iter()
            .all(|it| step.libs[start..].iter().any(|own| own == it));
    if step.with == Tool::Nvcc {
        return;
    }
    if is_static {
        step.libs.truncate(start);
        step.cudart = Some(Cudart::Static);
    } else if step.libs.pop_if(|it| it == "cudart").is_some() {
        step.cudart = Some(Cudart::Shared);
    }
}

/// Removes `-arch` and `-gencode` if `arch` can say all that they do, and otherwise gives `none`.
fn take_architectures(arguments: &mut Vec<Argument>) -> Vec<Arch> {
    let options = ["-arch", "-code", "-gencode"];
    let is_target = |it: &Argument| options.iter().any(|option| it.value_of(option).is_some());
    let words = |argument: &Argument| -> Option<Vec<String>> {
        if let Some(arch) = argument.value_of("-arch") {
            return Some(vec![match arch.strip_prefix("compute_") {
                Some(sm) => format!("{sm}-virtual"),
                None => arch.replace("native", "native-real"),
            }]);
        }
        let found = GENCODE.captures(argument.value_of("-gencode")?.trim_matches('"'))?;
        let codes = found[2].trim_matches(['[', ']', '"', '\\']).split(',');
        let code = |code: &str| match code.split_once('_').filter(|(_, sm)| *sm == &found[1])? {
            ("sm", sm) => Some(format!("{sm}-real")),
            ("compute", sm) => Some(format!("{sm}-virtual")),
            _ => None,
        };
        codes.map(code).collect()
    };
    let all: Option<Vec<Vec<String>>> = arguments
        .iter()
        .filter(|it| is_target(it))
        .map(words)
        .collect();
    let all = all.and_then(|all| {
        all.concat()
            .iter()
            .map(|it| it.parse().ok())
            .collect::<Option<Vec<Arch>>>()
    });
    let has_one_arch = arguments
        .iter()
        .filter_map(|it| it.value_of("-arch"))
        .count()
        <= 1;
    match all.filter(|all| !all.is_empty() && has_one_arch) {
        Some(all) => {
            arguments.retain(|it| !is_target(it));
            all
        }
        None => vec![Arch::None],
    }
}
