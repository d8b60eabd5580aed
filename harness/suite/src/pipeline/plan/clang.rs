//! Says in clang's flags what a step says in nvcc's.

use itertools::Itertools;

use super::{Argv, Tools, text, words};
use crate::scenario::{Arch, CodeKind, Step, StepKind, Tool};
use crate::toolchain::Clang;
use base::command_line::{Argument, BuildTool, CommandLine, spelled};
use base::support::pattern;

// What both compilers take in one sense.
pattern!(COMMON = r"^-([DUIL].*|O[0-3]|g|w|shared|std=.*|include|isystem)$");

fn counterpart(argument: &Argument, spelling: &[String]) -> Option<Argv> {
    let passed = || argument.passed(BuildTool::Nvcc).map(|(_, words)| words);
    Some(match argument.parts() {
        ("-Xcompiler", _) => passed()?,
        ("-Xlinker", _) => passed()?.iter().map(|it| format!("-Wl,{it}")).collect(),
        ("-Xptxas", _) => words(passed()?.iter().flat_map(|it| ["-Xcuda-ptxas", it])).collect(),
        ("-maxrregcount" | "-default-stream", "") => return None,
        ("-maxrregcount", most) => vec!["-Xcuda-ptxas".into(), format!("--maxrregcount={most}")],
        // clang's driver passes it on only for HIP.
        ("-default-stream", kind) => vec!["-Xclang".into(), format!("-fgpu-default-stream={kind}")],
        ("-x", "cu") => vec!["-xcuda".to_owned()],
        ("-gencode", _) => {
            let (sm, _) = argument.generated_code().filter(|it| it.1 == ["sm"])?;
            vec![format!("--offload-arch=sm_{sm}")]
        }
        ("-G", _) => words(["-g", "--cuda-noopt-device-debug"]).collect(),
        ("-lineinfo", _) => vec!["-gline-tables-only".to_owned()],
        // clang always allows what these switch on.
        ("--expt-relaxed-constexpr" | "--extended-lambda" | "--expt-extended-lambda", _) => {
            Vec::new()
        }
        ("" | "-l", _) if !spelling[0].starts_with("--") => spelling.to_vec(),
        _ => COMMON.is_match(&spelling[0]).then(|| spelling.to_vec())?,
    })
}

/// The error is the first flag that clang has nothing for.
pub fn translate(arguments: &[String]) -> Result<Argv, String> {
    let all = spelled(BuildTool::Nvcc, arguments, |_| true).into_iter();
    all.map(|(it, spelling)| counterpart(&it, spelling).ok_or_else(|| spelling[0].clone()))
        .flatten_ok()
        .collect()
}

impl Tools<'_> {
    /// The clang that does this step's work in nvcc's place.
    pub fn clang_of(&self, step: &Step) -> Option<&Clang> {
        let lane = step
            .compiler
            .map_or(Some(&self.lane), |family| self.pinned.get(family));
        let compiles =
            step.with == Tool::Nvcc && !matches!(step.kind, StepKind::Archive | StepKind::Command);
        lane?.clang.as_ref().filter(|_| compiles)
    }

    /// What the step has that clang cannot do, if clang is to do it.
    pub fn needs_nvcc(&self, step: &Step) -> Option<String> {
        // It would be recorded as clang's work.
        if step.kind == StepKind::Command && self.lane.clang.is_some() && !step.is_plain_command() {
            return Some("a `command` step".to_owned());
        }
        self.clang_of(step)?;
        let targets = self.targets(step);
        let has_code = |sm: &str| {
            targets
                .iter()
                .any(|it| it.0 == *sm && it.1 != CodeKind::Virtual)
        };
        let chooses = step.flags.iter().any(|it| it.contains("code="));
        let what = match step.kind {
            StepKind::Cmake => Some("a `cmake` step"),
            StepKind::DeviceLink => Some("a device link of its own"),
            StepKind::Fatbin => Some("a fatbin file"),
            _ if step.toolkit.is_some() => Some("a step with another toolkit"),
            _ if step.arch == [Arch::None] && !chooses => Some("its default architecture"),
            StepKind::Ptx if targets.len() == 1 => None,
            _ if !targets.iter().all(|(sm, _)| has_code(sm)) => Some("PTX with no machine code"),
            _ => None,
        };
        let mut lists = [&step.flags, &step.inputs].into_iter();
        let flag = lists.find_map(|it| translate(&self.expand(step, it)).err());
        what.map(str::to_owned).or(flag.map(|it| format!("`{it}`")))
    }

    pub(super) fn clang_switches(&self, step: &Step, clang: &Clang) -> Argv {
        let mut argv = vec![text(&clang.path)];
        argv.extend(clang.switches.iter().cloned());
        argv.push(format!("--cuda-path={}", text(&self.toolkit_of(step).home)));
        // A link has no use for the switches that only compiling needs.
        argv.extend(words(["-Wno-unknown-cuda-version", "-Qunused-arguments"]));
        argv.extend(words(match step.kind {
            StepKind::Object => &["-c"][..],
            StepKind::Ptx => &["-S", "--cuda-device-only"],
            StepKind::Cubin => &["-c", "--cuda-device-only"],
            // As nvcc does, it links whatever relocatable device code its inputs have.
            StepKind::Shared => &["-shared", "--offload-link"],
            _ => &["--offload-link"],
        }));
        if step.rdc {
            argv.extend(words(["-fgpu-rdc", "--offload-new-driver"]));
        }
        for (sm, code) in self.targets(step) {
            argv.push(format!("--offload-arch=sm_{sm}"));
            let no = if code == CodeKind::Real { "no-" } else { "" };
            argv.push(format!("--{no}cuda-include-ptx=sm_{sm}"));
        }
        // nvcc optimises device code unless it is told not to.
        if !CommandLine::plain(BuildTool::Nvcc, &step.flags).has("-G") {
            argv.extend(words(["-Xarch_device", "-O3"]));
        }
        argv.extend(words(step.pic.then_some("-fPIC")));
        argv
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn translated(line: &str) -> Result<String, String> {
        translate(&Vec::from_iter(words(line.split(' ')))).map(|argv| argv.join(" "))
    }

    #[test]
    fn a_flag_is_translated_or_named() {
        for (nvcc, clang) in [
            (
                "-Xcompiler -fPIC,-fno-plt a.cu -DX=1 -lm",
                "-fPIC -fno-plt a.cu -DX=1 -lm",
            ),
            ("--linker-options=-rpath,$ORIGIN", "-Wl,-rpath -Wl,$ORIGIN"),
            (
                "-gencode arch=compute_90a,code=sm_90a",
                "--offload-arch=sm_90a",
            ),
            (
                "--default-stream per-thread",
                "-Xclang -fgpu-default-stream=per-thread",
            ),
        ] {
            assert_eq!(translated(nvcc).as_deref(), Ok(clang));
        }
        for flag in [
            "-dlto",
            "-lib",
            "-link",
            "-gencode=arch=compute_80,code=sm_90",
            "-Xlinker",
        ] {
            assert_eq!(translated(flag), Err(flag.to_owned()));
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn files_keep_their_order_among_options(files in prop::collection::vec("[a-z=]{1,6}\\.o", 0..6)) {
            let line: Argv = files.iter().flat_map(|it| ["-Xlinker".into(), "-z,now".into(), it.clone()]).collect();
            let kept: Argv = translate(&line).unwrap().into_iter().filter(|it| !it.starts_with('-')).collect();
            prop_assert_eq!(kept, files);
        }
    }
}
