//! The five ways to build a program. Each is a scenario's variant that makes one cubin and runs it.

use itertools::{Itertools, chain};

use super::model::{JitInput, Linkage, Program};
use super::source::{self, KERNEL};
use super::statements::DYNAMIC_BYTES;
use base::support::Result;
use suite::model::{Axis, Outcome};
use suite::scenario::{Arch, CodeKind, RunSpec, Source, Sources, Step, StepKind, Tool, Variant};

/// What each way makes.
pub const MODULE: &str = "module.cubin";
const LOADER: (&str, &str) = ("app", include_str!("load.cpp"));
const JIT_LINKER: (&str, &str) = ("jit-link", include_str!("jit-link.cpp"));

/// The include guard of the header that nvcc adds to every source.
const WITHOUT_RUNTIME: &str = "-D__CUDA_RUNTIME_H__";
const BOTH_CODES: &str = "-gencode=arch=compute_$(sm),code=[sm_$(sm),lto_$(sm)]";
/// The driver's default, which it raises to what a link has worked out.
const USUAL_STACK: usize = 1 << 10;
/// Above the most that the generator's bounds on calls and frames allow, also with `-G`.
pub const DEEP_STACK: usize = 12 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Whole,
    Rdc,
    Debug,
    Lto,
    JitLink,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Object,
    Cubin,
    Debug,
    Ptx,
    Lto,
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

impl Way {
    pub const ALL: [Self; 5] = [
        Self::Whole,
        Self::Rdc,
        Self::Debug,
        Self::Lto,
        Self::JitLink,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Whole => "whole",
            Self::Rdc => "rdc",
            Self::Debug => "debug",
            Self::Lto => "dlto",
            Self::JitLink => "nvjitlink",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == name)
    }

    fn unit(self, program: &Program) -> Unit {
        match (self, program.options.jit_input) {
            (Self::Rdc, _) if program.options.has_objects => Unit::Object,
            (Self::Debug, _) => Unit::Debug,
            (Self::Lto, _) | (Self::JitLink, JitInput::Lto) => Unit::Lto,
            (Self::JitLink, JitInput::Ptx) => Unit::Ptx,
            _ => Unit::Cubin,
        }
    }
}

/// The host programs, which are the same for every seed, each as a variant that only builds it.
pub fn tools() -> Result<[Variant; 2]> {
    let tool = |(name, text): (&str, &str), library: &str| {
        let mut build = Build::default();
        build.tool(name, text, library)?;
        Ok::<_, base::support::Error>(build.variant(None))
    };
    Ok([tool(LOADER, "cuda")?, tool(JIT_LINKER, "nvJitLink")?])
}

#[derive(Default)]
struct Build {
    sources: Sources,
    steps: Vec<Step>,
    libraries: Vec<String>,
}

impl Build {
    fn source(&mut self, name: &str, text: &str) -> Result<()> {
        self.sources
            .0
            .insert(name.parse()?, Source::new(text.as_bytes(), false));
        Ok(())
    }

    fn step(
        &mut self,
        name: &str,
        kind: StepKind,
        inputs: Vec<String>,
        flags: Vec<String>,
    ) -> Result<&mut Step> {
        let at = self.steps.len();
        self.steps.push(Step {
            flags,
            ..Step::named(name, kind, inputs)?
        });
        Ok(&mut self.steps[at])
    }

    fn tool(&mut self, name: &str, text: &str, library: &str) -> Result<()> {
        let source = format!("{name}.cpp");
        self.source(&source, text)?;
        self.libraries.push(library.to_owned());
        let step = self.step(name, StepKind::Executable, vec![source], Vec::new())?;
        (step.with, step.libs) = (Tool::Host, words([library]));
        Ok(())
    }

    /// Returns the inputs of the link.
    fn compile(&mut self, program: &Program, unit: Unit, common: &[String]) -> Result<Vec<String>> {
        let has_both = program.options.has_both_codes;
        let (kind, ending, flags) = match unit {
            Unit::Cubin | Unit::Lto if has_both => (
                StepKind::Fatbin,
                "fatbin",
                words([WITHOUT_RUNTIME, BOTH_CODES]),
            ),
            Unit::Object => (StepKind::Object, "o", Vec::new()),
            // Before it links a bare cubin, nvcc compiles a host object around it.
            Unit::Cubin => (StepKind::Fatbin, "fatbin", words([WITHOUT_RUNTIME])),
            Unit::Debug => (StepKind::Fatbin, "fatbin", words([WITHOUT_RUNTIME, "-G"])),
            Unit::Ptx => (StepKind::Ptx, "ptx", words([WITHOUT_RUNTIME])),
            Unit::Lto => (
                StepKind::Fatbin,
                "fatbin",
                words([WITHOUT_RUNTIME, "-arch=lto_$(sm)"]),
            ),
        };
        let (mut inputs, mut archives) = (Vec::new(), Vec::new());
        for &file in &program.options.order {
            let Some(text) = source::file(program, file, unit == Unit::Object) else {
                continue;
            };
            let (source, output) = (format!("file{file}.cu"), format!("file{file}.{ending}"));
            self.source(&source, &text)?;
            let step = self.step(&output, kind, vec![source], [common, &flags].concat())?;
            step.rdc = true;
            match unit {
                Unit::Cubin if has_both => step.arch = vec![Arch::None],
                Unit::Lto => step.arch = vec![Arch::None],
                Unit::Cubin | Unit::Debug => {
                    step.arch = vec![Arch::Target {
                        sm: None,
                        code: CodeKind::Real,
                    }]
                }
                Unit::Object | Unit::Ptx => {}
            }
            // A linker takes a member only for a symbol that is still undefined.
            let is_needed = program.entities.iter().any(|(id, it)| {
                it.file == file
                    && (matches!(it.linkage, Linkage::Overriding(_))
                        || program.kernels().contains(id))
            });
            match unit == Unit::Object && program.options.has_archives && !is_needed {
                true => archives.push(output),
                false => inputs.push(output),
            }
        }
        if !archives.is_empty() {
            self.step("libfiles.a", StepKind::Archive, archives, Vec::new())?;
            inputs.push("libfiles.a".to_owned());
        }
        Ok(inputs)
    }

    fn variant(self, run: Option<RunSpec>) -> Variant {
        let expect = vec![Outcome::good(run.is_some()).into()];
        let mut variant = Variant::new(self.sources, self.steps, run, expect);
        variant.requires.libraries = self.libraries;
        variant
            .requires
            .when
            .pin(Axis::Compiler, Some("nvcc"), None);
        variant
    }
}

/// It expects success, since the program is right.
pub fn variant(program: &Program, way: Way) -> Result<Variant> {
    let (mut build, options, unit) = (Build::default(), &program.options, way.unit(program));
    let limit = Vec::from_iter(
        options
            .most_registers
            .map(|it| format!("-maxrregcount={it}")),
    );
    let used =
        (options.drops_unused && unit != Unit::Object).then(|| format!("-kernels-used={KERNEL}"));
    build.tool(LOADER.0, LOADER.1, "cuda")?;
    match way {
        Way::Whole => {
            build.source("whole.cu", &source::whole(program))?;
            let flags = [limit, words([WITHOUT_RUNTIME])].concat();
            build.step(MODULE, StepKind::Cubin, words(["whole.cu"]), flags)?;
        }
        Way::JitLink => {
            let inputs = build.compile(program, unit, &limit)?;
            build.tool(JIT_LINKER.0, JIT_LINKER.1, "nvJitLink")?;
            let start = words([
                "env",
                "LD_LIBRARY_PATH=$(lib)",
                &format!("./{}", JIT_LINKER.0),
                MODULE,
                "-arch=sm_$(sm)",
            ]);
            let lto = (unit == Unit::Lto).then(|| "-lto".to_owned());
            let mut step = Step::command(
                MODULE.parse()?,
                chain!(start, lto, limit, used, inputs.clone()),
            );
            step.needs = chain([JIT_LINKER.0.to_owned()], inputs).collect();

            build.steps.push(step);
        }
        Way::Rdc | Way::Debug | Way::Lto => {
            let inputs = build.compile(program, unit, &limit)?;
            let own = match way {
                Way::Debug => words(["-G"]),
                Way::Lto => [words(["-dlto"]), limit].concat(),
                _ => Vec::new(),
            };
            let flags = chain!(
                words(["-cubin"]),
                own,
                used.map(|it| format!("-Xnvlink={it}"))
            );
            build.step(MODULE, StepKind::DeviceLink, inputs, flags.collect())?;
        }
    }
    let stack = if program.has_unknown_stack() {
        DEEP_STACK
    } else {
        USUAL_STACK
    };
    let kernels = program
        .kernels()
        .map(|it| source::name_of(program, it))
        .join(",");
    let run = RunSpec {
        args: words([
            MODULE,
            &kernels,
            &stack.to_string(),
            &DYNAMIC_BYTES.to_string(),
        ]),
        ..RunSpec::default()
    };
    Ok(Variant {
        name: way.name().to_owned(),
        ..build.variant(Some(run))
    })
}
