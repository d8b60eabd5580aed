//! One step of a build.

use std::collections::BTreeMap;

use super::run::read_env;
use itertools::{Itertools, chain};
use serde::Serialize;

use super::reader::Reader;
use super::{Arch, BadName, FileName};
use crate::model::{Compiler, Linker};
use base::support::Version;
use base::support::yaml::{Entry, Span};

pub const KEYS: &[&str] = &[
    "kind",
    "inputs",
    "needs",
    "with",
    "rdc",
    "arch",
    "cudart",
    "pic",
    "flags",
    "libs",
    "toolkit",
    "command",
    "target",
    "env",
    "compiler",
    "linker",
    "opt-level",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Object,
    Archive,
    DeviceLink,
    Shared,
    Executable,
    Ptx,
    Cubin,
    Fatbin,
    Cmake,
    Command,
}

pub const KINDS: &[(&str, StepKind)] = &[
    ("object", StepKind::Object),
    ("archive", StepKind::Archive),
    ("device-link", StepKind::DeviceLink),
    ("shared", StepKind::Shared),
    ("executable", StepKind::Executable),
    ("ptx", StepKind::Ptx),
    ("cubin", StepKind::Cubin),
    ("fatbin", StepKind::Fatbin),
    ("cmake", StepKind::Cmake),
    ("command", StepKind::Command),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    Nvcc,
    Host,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cudart {
    Static,
    Shared,
    None,
}

/// The switches with which a compiler makes each kind of file. The first that it is given counts.
pub const MODES: [(&str, StepKind); 8] = [
    ("-dlink", StepKind::DeviceLink),
    ("-ptx", StepKind::Ptx),
    ("-cubin", StepKind::Cubin),
    ("-fatbin", StepKind::Fatbin),
    ("-c", StepKind::Object),
    ("-dc", StepKind::Object),
    ("-dw", StepKind::Object),
    ("-shared", StepKind::Shared),
];
pub const TOOLS: &[(&str, Tool)] = &[("nvcc", Tool::Nvcc), ("host", Tool::Host)];
pub const LEVELS: &[(&str, u32)] = &[("0", 0), ("1", 1), ("2", 2), ("3", 3)];
pub const RUNTIMES: &[(&str, Cudart)] = &[
    ("static", Cudart::Static),
    ("shared", Cudart::Shared),
    ("none", Cudart::None),
];

/// Its JSON is part of the fingerprint: a new field must be left out while it has its default.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The file that the step makes.
    pub name: FileName,
    pub kind: StepKind,
    /// Files, and arguments (which start with `-`), in the order given.
    pub inputs: Vec<String>,
    pub needs: Vec<String>,
    pub with: Tool,
    pub rdc: bool,
    pub arch: Vec<Arch>,
    pub cudart: Option<Cudart>,
    pub pic: bool,
    pub flags: Vec<String>,
    pub libs: Vec<String>,
    pub toolkit: Option<Version>,
    pub command: Vec<String>,
    /// Of a `cmake` step. With none, CMake builds its default.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// This and the next two apply whatever the toolchain under test has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linker: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opt_level: Option<u32>,
    /// Whether it is another scenario's, through `uses`.
    #[serde(skip)]
    pub is_used: bool,
}

/// Whether an input is a file in the sandbox, rather than an argument or a toolkit's file.
fn is_local(input: &str) -> bool {
    !input.starts_with('-') && !input.starts_with("$(")
}

impl Step {
    /// With the defaults of the keys that a scenario may leave out.
    pub fn new(name: FileName, kind: StepKind, inputs: Vec<String>) -> Self {
        Self {
            name,
            kind,
            inputs,
            needs: Vec::new(),
            with: Tool::Nvcc,
            rdc: false,
            arch: vec![Arch::NATIVE],
            cudart: None,
            pic: true,
            flags: Vec::new(),
            libs: Vec::new(),
            toolkit: None,
            command: Vec::new(),
            targets: Vec::new(),
            env: BTreeMap::new(),
            compiler: None,
            linker: None,
            opt_level: None,
            is_used: false,
        }
    }

    pub fn named(name: &str, kind: StepKind, inputs: Vec<String>) -> Result<Self, BadName> {
        Ok(Self::new(name.parse()?, kind, inputs))
    }

    pub fn command(name: FileName, words: impl IntoIterator<Item: ToString>) -> Self {
        Self {
            command: words.into_iter().map(|it| it.to_string()).collect(),
            ..Self::new(name, StepKind::Command, Vec::new())
        }
    }

    /// Whether its one command is a link, on the device or on the host.
    pub fn links(&self) -> bool {
        matches!(
            self.kind,
            StepKind::DeviceLink | StepKind::Shared | StepKind::Executable
        )
    }

    /// Whether its `command` only handles files, so that no compiler has a part in it.
    pub fn is_plain_command(&self) -> bool {
        let plain = [
            "cp", "ln", "mv", "mkdir", "touch", "strip", "objcopy", "patchelf",
        ];
        plain.contains(&self.command.first().map_or("", String::as_str))
    }

    /// The compiler and the linker that it names, other than nvcc.
    pub fn pinned(&self) -> impl Iterator<Item = &'static str> {
        let compiler = self.compiler.filter(|family| *family != "nvcc");
        compiler.into_iter().chain(self.linker)
    }

    /// The sources and built files that this step names.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let named = chain(&self.inputs, &self.needs);
        named.map(String::as_str).filter(|it| is_local(it))
    }

    /// Everything in which placeholders expand.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        chain!(&self.inputs, &self.flags, &self.libs, &self.command).chain(self.env.values())
    }
}

/// A step, with where its name and each file that it names stand in the YAML.
pub struct LocatedStep {
    pub step: Step,
    pub span: Span,
    pub files: Vec<(String, Span)>,
}

/// Whether `key` has any effect on a step of this kind and tool.
fn applies(key: &str, kind: StepKind, with: Tool) -> bool {
    match (key, kind) {
        ("kind" | "inputs" | "needs" | "env", _) => true,
        ("target", _) => kind == StepKind::Cmake,
        ("linker" | "opt-level", StepKind::Cmake | StepKind::Command) => true,
        ("linker", _) => matches!(kind, StepKind::Shared | StepKind::Executable),
        ("opt-level", _) => matches!(
            kind,
            StepKind::Object | StepKind::Shared | StepKind::Executable
        ),
        ("command" | "toolkit", StepKind::Command) => true,
        ("flags", StepKind::Archive) | ("flags" | "arch" | "toolkit", StepKind::Cmake) => true,
        ("command", _) | (_, StepKind::Command | StepKind::Archive | StepKind::Cmake) => false,
        ("rdc" | "arch" | "compiler", _) => with == Tool::Nvcc,
        _ => true,
    }
}

pub fn read(reader: &mut Reader<'_>, name: FileName, entry: &Entry) -> Option<LocatedStep> {
    let fields = reader.fields(&entry.node, &[KEYS, &["when"]].concat())?;
    // What the matrix has left of it.
    if let Some(node) = fields.get("when") {
        let help = "a variant's `requires` can test the toolchain";
        reader.advise(
            &node.span,
            "a step's `when` can test only `matrix.NAME`",
            help,
        );
    }
    let kind = reader.required(&fields, "kind");
    let kind = kind.and_then(|node| reader.choice(node, "kind", KINDS));
    let [inputs, needs] =
        ["inputs", "needs"].map(|key| reader.optional(&fields, key, Reader::spanned_words));
    let texts = |words: &[(String, Span)]| words.iter().map(|(word, _)| word.clone()).collect();
    let family = |reader: &mut Reader<'_>, key, families: &[&'static str]| {
        let choices = families.iter().map(|it| (*it, *it)).collect_vec();
        reader.choice(fields.get(key)?, key, &choices)
    };
    let [rdc, pic] = ["rdc", "pic"].map(|key| reader.optional(&fields, key, Reader::switch));
    let with = reader.optional(&fields, "with", |own, it| own.choice(it, "tool", TOOLS));
    let arch = fields.get("arch").map(|it| reader.each(it, Reader::parsed));
    let instead = "a step cannot set this; link with `-Wl,-rpath-link=FOLDER`, or start a `command` with `env LD_LIBRARY_PATH=FOLDER`";
    let step = Step {
        name,
        // With no kind there is no step, but the problems of its other keys are still reported.
        kind: kind.unwrap_or(StepKind::Command),
        inputs: texts(&inputs),
        needs: texts(&needs),
        with: with.unwrap_or(Tool::Nvcc),
        rdc: rdc.unwrap_or(false),
        arch: arch.unwrap_or(vec![Arch::NATIVE]),
        cudart: fields
            .get("cudart")
            .and_then(|it| reader.choice(it, "runtime", RUNTIMES)),
        pic: pic.unwrap_or(true),
        flags: reader.optional(&fields, "flags", Reader::words),
        libs: reader.optional(&fields, "libs", Reader::words),
        toolkit: reader.optional(&fields, "toolkit", Reader::parsed),
        command: reader.optional(&fields, "command", Reader::words),
        is_used: false,
        targets: reader.optional(&fields, "target", Reader::words),
        env: reader.optional(&fields, "env", |own, it| read_env(own, it, instead)),
        compiler: family(reader, "compiler", Compiler::FAMILIES),
        linker: family(reader, "linker", Linker::FAMILIES),
        opt_level: fields
            .get("opt-level")
            .and_then(|it| reader.choice(it, "level", LEVELS)),
    };
    if let Some(node) = fields.get("command") {
        super::slips::in_command(reader, node, &step.command);
    }
    let (kind, with) = (kind?, step.with);
    for key in KEYS.iter().filter(|key| !applies(key, kind, with)) {
        // A variant that moves a step to the host may switch `rdc` off instead of removing it.
        if let Some(node) = fields.get(key).filter(|_| *key != "rdc" || step.rdc) {
            let message = format!("`{key}` has no effect on this kind of step and tool");
            reader.report(&node.span, message);
        }
    }
    let only_nvcc = matches!(
        kind,
        StepKind::DeviceLink | StepKind::Ptx | StepKind::Cubin | StepKind::Fatbin
    );
    let problem = match kind {
        StepKind::Command if step.command.is_empty() => {
            Some("a `command` step needs its `command`")
        }
        StepKind::Command | StepKind::Archive => None,
        StepKind::Cmake if inputs.len() != 1 => {
            Some("a `cmake` step has one input: the project's CMakeLists.txt or folder")
        }
        _ if inputs.is_empty() => Some("this step has no `inputs`"),
        _ if only_nvcc && with == Tool::Host => Some("only nvcc can make this kind of file"),
        _ => None,
    };
    if let Some(problem) = problem {
        reader.report(&entry.key_span, problem);
    }
    let inputs = inputs.into_iter().filter(|(input, _)| is_local(input));
    let (span, files) = (entry.key_span.clone(), inputs.chain(needs).collect());
    Some(LocatedStep { step, span, files })
}
