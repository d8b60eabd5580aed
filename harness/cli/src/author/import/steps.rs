//! Makes steps of a call: typed ones where they say the same thing, and otherwise its own command.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::allowed::Taken;
use super::call::ToolCall;
use super::files::DraftFiles;
use base::command_line::{Argument, BuildTool, is_source, plain_name};

use super::portable::portable;
use base::support::{Result, Version, pattern};
use suite::scenario::{Arch, Cudart, FileName, MODES, RUNTIMES, Step, StepKind, Tool};

/// For an archive that another tool began, as `nvcc -lib` does.
const ADD_TO_A_COPY: &str = r#"cp "$1" "$0" && shift && ar rs "$0" "$@""#;
const STATIC_RUNTIME: [&str; 4] = ["cudart_static", "rt", "pthread", "dl"];

// The toolkit's folders, which every typed step is given.
pattern!(
    IMPLIED_FOLDER =
        r"^\$\(lib\)(/stubs|/\.\./include(/cccl)?)?$|^\$\(toolkit\)/(cccl/)?include$|^\.$"
);

impl DraftFiles<'_> {
    /// `toolkit` is the call's, if that is not the one under test. Returns the last step's name.
    pub fn add_steps(
        &mut self,
        at: usize,
        call: &ToolCall<'_>,
        toolkit: Option<Version>,
        literal: bool,
    ) -> Result<Option<FileName>> {
        let Some(output) = &call.output else {
            return Ok(None);
        };
        let (arguments, needs) = portable(call, self)?;
        let is_known = |it| self.has(it) || it.starts_with("$(");
        let has_all_files = arguments.iter().filter_map(Argument::file).all(is_known);
        let is_typed = !literal
            && has_all_files
            && call.files().next().is_some()
            && (call.tool == BuildTool::Nvcc || !compiles_cuda(call));
        let has_all_members = || {
            call.archive_files()
                .skip(1)
                .all(|it| call.file(it).is_some())
        };
        let mut last = None;
        for (output, arguments) in split(call, output, arguments) {
            let name = self.output_name(at, &output)?;
            let mut step = match call.kind().filter(|_| is_typed) {
                Some(kind) => typed(name, kind, call.tool, arguments),
                None if call.tool == BuildTool::Archiver && has_all_members() => {
                    self.archive(name, call)?
                }
                None => self.command(name, call, arguments),
            };
            if step.kind != StepKind::Archive {
                let unnamed = needs.iter().filter(|it| !step.inputs.contains(it));
                step.needs = unnamed.cloned().collect();
                step.toolkit = toolkit.clone();
            }
            let name = last.insert(step.name.clone());
            self.add(at, call, &output, step);
            self.add_soname(name, call, &output)?;
        }
        Ok(last)
    }

    /// The link under which the loader will look for a library.
    fn add_soname(&mut self, library: &FileName, call: &ToolCall<'_>, output: &Path) -> Result<()> {
        let linker = call.for_linker();
        let link = linker.value("--soname").map(|it| output.with_file_name(it));
        let link = link.filter(|it| it.is_symlink());
        match link.and_then(|it| self.places.own_name(&it)) {
            Some(name) if !self.is_step(&name) => self.add_copy(library, &name, true),
            _ => Ok(()),
        }
    }

    /// `ranlib`, and `ar` on an archive that is there, go on with the step that began it.
    fn archive(&mut self, name: FileName, call: &ToolCall<'_>) -> Result<Step> {
        let mut files = call.archive_files().map(|word| call.file(word));
        let begun = files.next().flatten();
        let begun = begun.and_then(|it| self.maker_of(it)).cloned();
        let mut inputs = Vec::new();
        for file in files.flatten() {
            inputs.extend(self.take(file, Taken::Build)?);
        }
        if let Some(begun) = begun {
            let Some(members) = self.reopen(&begun) else {
                let words = ["sh", "-c", ADD_TO_A_COPY, name.as_str(), begun.as_str()];
                let words = words.into_iter().chain(inputs.iter().map(String::as_str));
                return Ok(Step::command(name.clone(), words));
            };
            inputs.splice(..0, members);
        }
        let inputs = inputs.into_iter().unique().collect();
        Ok(Step::new(name, StepKind::Archive, inputs))
    }

    fn command(&mut self, name: FileName, call: &ToolCall<'_>, arguments: Vec<Argument>) -> Step {
        let program = plain_name(&call.invocation.argv[0]);
        if !matches!(program, "nvcc" | "g++" | "gcc" | "c++" | "cc" | "ar" | "ld") {
            self.programs.insert(program.to_owned());
        }
        let mut command = vec![program.to_owned()];
        command.extend(arguments.iter().flat_map(|it| it.words(call.tool)));
        match program {
            "objcopy" if call.files().count() < 2 || call.is_in_place() => {
                command.push(name.to_string())
            }
            "patchelf" => command.extend(["--output".to_owned(), name.to_string()]),
            _ if program == "strip" || call.value("-o").is_some() || call.kind().is_some() => {
                command.extend(["-o".to_owned(), name.to_string()]);
            }
            _ => {
                // The output is one of its words, and has a number if a later call replaces it.
                let plain = call.output.as_ref().and_then(|it| self.places.own_name(it));
                if let Some(word) = command.iter_mut().rfind(|it| Some(&**it) == plain.as_ref()) {
                    *word = name.to_string();
                }
            }
        }
        Step::command(name, command)
    }
}

/// clang does, and its flags for that are not nvcc's.
fn compiles_cuda(call: &ToolCall<'_>) -> bool {
    call.values("-x").any(|it| it == "cuda") || call.files().any(|it| it.ends_with(".cu"))
}

/// Each output with its arguments: `-c a.c b.c` makes two.
fn split(
    call: &ToolCall<'_>,
    output: &Path,
    arguments: Vec<Argument>,
) -> Vec<(PathBuf, Vec<Argument>)> {
    let sources = Vec::from_iter(arguments.iter().filter_map(Argument::file));
    if call.kind() != Some(StepKind::Object) || sources.len() < 2 || call.value("-o").is_some() {
        return vec![(output.to_owned(), arguments)];
    }
    let alone = |source: &&str| {
        let mut own = arguments.clone();
        own.retain(|it| it.file().is_none_or(|it| it == *source));
        Some((call.default_output(source)?, own))
    };
    sources.iter().filter_map(alone).collect()
}

fn typed(name: FileName, kind: StepKind, tool: BuildTool, mut arguments: Vec<Argument>) -> Step {
    let mut step = Step::new(name, kind, Vec::new());
    let is_nvcc = tool == BuildTool::Nvcc;
    step.with = if is_nvcc { Tool::Nvcc } else { Tool::Host };
    step.pic = false;
    if is_nvcc {
        step.arch = take_architectures(&mut arguments);
    }
    let mut arguments = with_languages(tool, arguments).into_iter();
    while let Some(argument) = arguments.next() {
        let words = argument.words(tool);
        let (option, value) = argument.parts();
        let value = value.trim_matches(['"', '\'']);
        let runtime = RUNTIMES.iter().find(|it| it.0 == value).map(|it| it.1);
        let is_for_linker = matches!(argument.passed(tool), Some(("-Wl" | "-Xlinker", _)));
        match (option, value) {
            ("-dc", _) => step.rdc = true,
            ("-rdc", _) => step.rdc = value == "true",
            (mode, _) if MODES.iter().any(|it| it.0 == mode) => {}
            ("-fPIC", _) | ("-Xcompiler", "-fPIC") => step.pic = true,
            ("-cudart", _) if runtime.is_some() => step.cudart = runtime,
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
            _ if !step.inputs.is_empty() && step.links() && is_for_linker && words.len() == 1 => {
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
fn with_languages(tool: BuildTool, arguments: Vec<Argument>) -> Vec<Argument> {
    if tool != BuildTool::C {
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
                all.push(Argument::valued("-x", language));
            }
            language.clone_into(&mut last);
        }
        all.push(argument);
    }
    all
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
    let last = &step.libs[start..];
    let is_static = STATIC_RUNTIME
        .iter()
        .all(|it| last.iter().any(|own| own == it))
        && last[0] == STATIC_RUNTIME[0];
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
    let is_target = |it: &Argument| matches!(it.parts().0, "-arch" | "-code" | "-gencode");
    let targets = arguments.iter().filter(|it| is_target(it));
    let has_one_arch = targets
        .clone()
        .filter_map(|it| it.value_of("-arch"))
        .count()
        <= 1;
    match targets.map(architectures).collect::<Option<Vec<_>>>() {
        Some(all) if !all.is_empty() && has_one_arch => {
            arguments.retain(|it| !is_target(it));
            all.concat()
        }
        _ => vec![Arch::None],
    }
}

fn architectures(argument: &Argument) -> Option<Vec<Arch>> {
    if let Some(arch) = argument.value_of("-arch") {
        let arch = match arch.strip_prefix("compute_") {
            Some(sm) => format!("{sm}-virtual"),
            None => arch.replace("native", "native-real"),
        };
        return Some(vec![arch.parse().ok()?]);
    }
    let (sm, kinds) = argument.generated_code()?;
    let arch = |kind| match kind {
        "sm" => format!("{sm}-real").parse().ok(),
        "compute" => format!("{sm}-virtual").parse().ok(),
        _ => None,
    };
    kinds.into_iter().map(arch).collect()
}
