//! Turns a step into its command. Starts no process, and never repairs a link.

mod clang;
mod foreign;
mod stand_in;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use stand_in::{NamedLane, StandIn};

use crate::scenario::{Arch, CodeKind, Cudart, Folders, MODES, RUNTIMES, Step, StepKind, Tool};
use crate::toolchain::{HostCompiler, HostLinker, Lane, Toolkit};
use base::command_line::{Argument, BuildTool, CommandLine};
use base::support::{Version, pattern};

/// A program and its arguments, to be run in the variant's folder.
pub type Argv = Vec<String>;

/// The first search path of every link.
pub const OWN_LIBRARIES: &str = "-L.";

/// Everything besides the step that its command depends on.
pub struct Tools<'a> {
    pub toolkit: &'a Toolkit,
    pub host: &'a HostCompiler,
    pub lane: Lane,
    /// The compilers and linkers that steps name, each in a lane that has nothing else.
    pub pinned: BTreeMap<&'static str, Lane>,
    pub sm: u32,
    /// The other toolkits, by the versions that the variant names them with.
    pub second: BTreeMap<Version, &'a Toolkit>,
    pub cmake: Option<PathBuf>,
    /// Whether a step must not download anything. That is no part of its command.
    pub offline: bool,
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

pattern!(LEVEL = r"^-O[0-3sgz]?$");

/// Whether the flags give host code a level. The linkers and ptxas have a `-O` of their own.
fn has_level(flags: &[String]) -> bool {
    let own = CommandLine::plain(BuildTool::Nvcc, flags);
    let hosts = own.passed_to(&["-Xcompiler"], BuildTool::Cxx);
    own.words()
        .chain(hosts.words())
        .any(|it| LEVEL.is_match(&it))
}

fn through_nvcc(option: &str, word: &str) -> Argv {
    Argument::passing(BuildTool::Nvcc, option, word).words(BuildTool::Nvcc)
}

fn words(items: impl IntoIterator<Item: ToString>) -> impl Iterator<Item = String> {
    items.into_iter().map(|item| item.to_string())
}

impl Tools<'_> {
    pub fn toolkit_of(&self, step: &Step) -> &Toolkit {
        step.toolkit
            .as_ref()
            .and_then(|version| self.second.get(version))
            .unwrap_or(&self.toolkit)
    }

    /// What the placeholders stand for where `toolkit` is the one in use.
    pub fn folders(&self, toolkit: &Toolkit) -> Folders {
        let second = self.second.iter();
        let second = second.map(|(version, other)| (version.clone(), other.lib.clone()));
        Folders {
            toolkit: toolkit.root.clone(),
            lib: toolkit.lib.clone(),
            second_libs: second.collect(),
        }
    }

    fn expand(&self, step: &Step, words: &[String]) -> Vec<String> {
        let folders = self.folders(self.toolkit_of(step));
        words.iter().map(|it| folders.expand(it, self.sm)).collect()
    }

    /// One command, but two for CMake: configure, then build.
    pub fn commands(&self, step: &Step) -> Vec<Argv> {
        match step.kind {
            StepKind::Command => vec![self.expand(step, &step.command)],
            StepKind::Archive => {
                let mut argv = vec![text(&self.host.ar), "rcs".to_owned()];
                argv.extend(self.expand(step, &step.flags));
                argv.push(step.name.to_string());
                argv.extend(self.expand(step, &step.inputs));
                vec![argv]
            }
            StepKind::Cmake => self.cmake(step),
            _ => vec![self.compile_or_link(step)],
        }
    }

    fn compile_or_link(&self, step: &Step) -> Argv {
        let clang = self.clang_of(step);
        let mut argv = match (step.with, clang) {
            (_, Some(clang)) => self.clang_switches(step, clang),
            (Tool::Nvcc, None) => self.nvcc_switches(step),
            (Tool::Host, None) => {
                let switches = words(mode(step.kind)).chain(words(step.pic.then_some("-fPIC")));
                words([text(&self.host.path)]).chain(switches).collect()
            }
        };
        if let Some(level) = self.level_switch(step) {
            argv.extend(words(clang.map(|_| "-Xarch_host")).chain([level]));
        }
        for switch in self.linker_switches(step) {
            match self.is_nvccs(step) {
                true => argv.extend(through_nvcc("-Xcompiler", switch)),
                false => argv.push(switch.clone()),
            }
        }
        argv.extend(self.search_paths(step));
        for arguments in [&step.flags, &step.inputs].map(|it| self.expand(step, it)) {
            // Flags that have no counterpart stay as they are. Such a step is only ever shown.
            let translated = clang.and_then(|_| clang::translate(&arguments).ok());
            argv.extend(translated.unwrap_or(arguments));
        }
        let libs = self.expand(step, &step.libs);
        argv.extend(libs.iter().map(|name| format!("-l{name}")));
        // clang links no runtime, so it is given the one that nvcc would take.
        let cudart = clang.map_or(step.cudart, |_| {
            step.links().then(|| step.cudart.unwrap_or(Cudart::Static))
        });
        let runtime: &[&str] = match cudart.filter(|_| !self.is_nvccs(step)) {
            Some(Cudart::Static) => &["-lcudart_static", "-lrt", "-lpthread", "-ldl"],
            Some(Cudart::Shared) => &["-lcudart"],
            _ => &[],
        };
        argv.extend(words(runtime).chain(words(["-o", step.name.as_str()])));
        argv
    }

    /// Whether nvcc itself runs the step.
    pub fn is_nvccs(&self, step: &Step) -> bool {
        step.with == Tool::Nvcc && self.clang_of(step).is_none()
    }

    /// A level among the step's flags pins it too.
    fn level_switch(&self, step: &Step) -> Option<String> {
        let has_host_code = !matches!(
            step.kind,
            StepKind::Ptx | StepKind::Cubin | StepKind::Fatbin | StepKind::DeviceLink
        );
        let is_free = has_host_code && !has_level(&step.flags);
        let level = step.opt_level.or(self.lane.opt_level.filter(|_| is_free))?;
        Some(format!("-O{level}"))
    }

    /// `-fuse-ld` among the step's flags pins the linker too.
    fn linker_of(&self, step: &Step) -> Option<&HostLinker> {
        let may_link = matches!(
            step.kind,
            StepKind::Shared | StepKind::Executable | StepKind::Cmake | StepKind::Command
        );
        let is_free = may_link && !step.flags.iter().any(|flag| flag.contains("-fuse-ld="));
        let lane = step.linker.map_or(is_free.then_some(&self.lane), |family| {
            self.pinned.get(family)
        });
        lane?.linker.as_ref()
    }

    fn linker_switches(&self, step: &Step) -> &[String] {
        self.linker_of(step).map_or(&[], |linker| &linker.switches)
    }

    fn nvcc_switches(&self, step: &Step) -> Argv {
        let nvcc = text(&self.toolkit_of(step).nvcc);
        let mut argv = vec![nvcc, "-ccbin".to_owned(), text(&self.host.path)];
        argv.extend(words(mode(step.kind)).chain(words(step.rdc.then_some("-rdc=true"))));
        for (sm, code) in self.targets(step) {
            let gencode = |kind: &str| format!("-gencode=arch=compute_{sm},code={kind}_{sm}");
            argv.extend(match code {
                // nvcc takes only one -arch.
                CodeKind::Both if step.arch.len() == 1 => vec![format!("-arch=sm_{sm}")],
                CodeKind::Both => vec![gencode("sm"), gencode("compute")],
                CodeKind::Real => vec![gencode("sm")],
                CodeKind::Virtual => vec![gencode("compute")],
            });
        }
        let cudart = RUNTIMES.iter().find(|it| Some(it.1) == step.cudart);
        let cudart = cudart.map(|(name, _)| format!("-cudart={name}"));
        argv.extend(words(cudart).chain(words(step.pic.then_some("-Xcompiler=-fPIC"))));
        argv
    }

    fn targets(&self, step: &Step) -> Vec<(String, CodeKind)> {
        let target = |arch: &Arch| match arch {
            Arch::Target { sm, code } => {
                Some((sm.clone().unwrap_or_else(|| self.sm.to_string()), *code))
            }
            // Machine code runs only within its major version.
            Arch::Other => Some((
                if self.sm / 10 == 8 { "90" } else { "80" }.to_owned(),
                CodeKind::Real,
            )),
            Arch::None => None,
        };
        step.arch.iter().filter_map(target).collect()
    }

    /// nvcc knows its toolkit's folders; the host compiler and clang are told them.
    fn search_paths(&self, step: &Step) -> Argv {
        let toolkit = self.toolkit_of(step);
        let mut argv = vec!["-I.".to_owned()];
        if !self.is_nvccs(step) {
            argv.extend(toolkit.include.iter().map(|it| format!("-I{}", text(it))));
        }
        if step.links() {
            argv.push(OWN_LIBRARIES.to_owned());
            if self.is_nvccs(step) && toolkit.nvcc_misses_lib() {
                argv.push(format!("-L{}", toolkit.lib.display()));
            }
        }
        if matches!(step.kind, StepKind::Shared | StepKind::Executable) {
            // Lets ld open the libraries that the inputs depend on. It leaves no trace in the output.
            let dependencies = format!("-rpath-link=.:{}", toolkit.lib.display());
            argv.extend(match self.is_nvccs(step) {
                true => through_nvcc("-Xlinker", &dependencies),
                false => vec![
                    format!("-L{}", toolkit.lib.display()),
                    format!("-L{}", toolkit.stubs().display()),
                    format!("-Wl,{dependencies}"),
                ],
            });
        }
        argv
    }
}

fn mode(kind: StepKind) -> Option<&'static str> {
    Some(MODES.iter().find(|it| it.1 == kind)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::testing::scenario;
    use base::support::join;

    fn toolkit(second: Option<&Version>) -> Toolkit {
        let root = second.map_or("/new", |_| "/old");
        Toolkit {
            version: Version::new(&[13, 0, 88]),
            root: root.into(),
            home: root.into(),
            nvcc: format!("{root}/nvcc").into(),
            include: vec![format!("{root}/include").into()],
            lib: format!("{root}/lib").into(),
            managed: None,
        }
    }

    fn planned(step: &str) -> String {
        let scenario = scenario(&format!(
            "title: t\nsources: {{ a.cu: x, p/CMakeLists.txt: y }}\nbuild: {{ out: {{ {step} }} }}\nrun: null\nexpect: built"
        ));
        let variant = &scenario.variants[0];
        let stand_in = StandIn::new(variant, NamedLane::default(), toolkit, "g++", "ar");
        let commands = stand_in.tools(90).commands(&variant.steps[0]);
        join(commands.iter().map(|argv| argv.join(" ")), "; ")
    }

    #[test]
    fn only_a_level_for_host_code_pins_the_steps() {
        let has = |line: &str| has_level(&Vec::from_iter(words(line.split(' '))));
        for own in [
            "-O2",
            "-Xcompiler -O1",
            "-Xcompiler=-g,-Os",
            "-Xptxas -v -O3",
        ] {
            assert!(has(own), "{own}");
        }
        for other in ["-Wl,-O1", "-Xptxas -O0", "-Xptxas=-v,-O0", "-Xlinker -O1"] {
            assert!(!has(other), "{other}");
        }
    }

    #[test]
    fn a_command_has_what_the_step_says_in_the_stated_order() {
        for (step, want) in [
            (
                "kind: object, inputs: a.cu, rdc: true, flags: -DSM=$(sm) -G",
                "/new/nvcc -ccbin g++ -c -rdc=true -arch=sm_90 -Xcompiler=-fPIC -I. -DSM=90 -G a.cu -o out",
            ),
            (
                "kind: fatbin, inputs: a.cu, pic: false, arch: [other, native-virtual], toolkit: 12.0",
                "/old/nvcc -ccbin g++ -fatbin -gencode=arch=compute_80,code=sm_80 \
                 -gencode=arch=compute_90,code=compute_90 -I. a.cu -o out",
            ),
            (
                "kind: shared, inputs: a.cu, pic: false, arch: none, cudart: shared, flags: -L$(lib:12.0)",
                "/new/nvcc -ccbin g++ -shared -cudart=shared -I. -L. -Xlinker=-rpath-link=.:/new/lib \
                 -L/old/lib a.cu -o out",
            ),
            (
                "kind: executable, with: host, inputs: [-x, a.cu, -y], libs: [m], cudart: shared",
                "g++ -fPIC -I. -I/new/include -L. -L/new/lib -L/new/lib/stubs -Wl,-rpath-link=.:/new/lib \
                 -x a.cu -y -lm -lcudart -o out",
            ),
            ("kind: archive, inputs: a.cu", "ar rcs out a.cu"),
            (
                "kind: command, command: echo '$ORIGIN' $(toolkit)",
                "echo $ORIGIN /new",
            ),
        ] {
            assert_eq!(planned(step), want);
        }
    }

    #[test]
    fn cmake_configures_with_the_toolchain_and_then_builds() {
        let commands =
            planned("kind: cmake, inputs: p/CMakeLists.txt, arch: [80-real, native], flags: -DX=1");
        assert!(commands.starts_with("cmake -S p -B out "), "{commands}");
        assert!(
            commands.contains("-DCMAKE_CUDA_ARCHITECTURES=80-real;90 "),
            "{commands}"
        );
        assert!(
            commands.ends_with(" -DX=1; cmake --build out"),
            "{commands}"
        );
    }
}
