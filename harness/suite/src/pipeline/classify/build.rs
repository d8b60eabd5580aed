//! Reads a failed build step: which tool refused, and whether it would again.

use crate::model::{Observed, Outcome};
use base::support::pattern;
use base::support::process::SoughtLine;
use base::support::process::{Ending, Finished};

pattern!(DEVICE_LINKER = r"(?m)^nvlink (error|fatal)");
pattern!(
    HOST_LINKER = r"(?m)^(collect2: (fatal )?error|(/.*[/-]|\S*[/-])?ar: )|linker command failed|^error: linking with `"
);
// A linker that is run with no compiler in front of it.
pattern!(LINKER_ITSELF = r"(?m)^(/.*/|\S*[/-])?(ld(\.(bfd|gold|lld|mold))?|mold|gold|lld): .*");

pattern!(
    CRASH = r"(?i)segmentation fault|died due to signal|terminated with signal|internal (compiler )?error"
);
// What cargo, pip and uv say of a package that they may not fetch.
pattern!(
    NO_DOWNLOAD = r"using offline mode \(--offline\)|but --offline was specified|No matching distribution found for |[Nn]etwork (connectivity is|was) disabled"
);

pub fn lacks_download(built: &Observed) -> bool {
    built.outcome.is_build_failure() && NO_DOWNLOAD.is_match(&built.diagnostic)
}

/// Whether a failure could go away with no change to any file: a crash may come of a limit on
/// memory, and the network may come back.
pub fn may_not_recur(step: &Finished) -> bool {
    let output = step.output();
    matches!(step.ending, Ending::Exit(129..255))
        || CRASH.is_match(&output)
        || NO_DOWNLOAD.is_match(&output)
}

/// Goes by the tool that refused, since one nvcc call may reach ptxas, nvlink and ld.
pub fn build_failure(step: &str, output: &str) -> Observed {
    let said = LINKER_ITSELF.find_iter(output);
    let mut refusals = said.filter(|line| !line.as_str().contains("warning: "));
    let outcome = if DEVICE_LINKER.is_match(output) {
        Outcome::DeviceLinkError
    } else if HOST_LINKER.is_match(output) || refusals.next().is_some() {
        Outcome::HostLinkError
    } else {
        Outcome::CompileError
    };
    Observed {
        at: Some(step.to_owned()),
        diagnostic: output.to_owned(),
        ..Observed::new(outcome)
    }
}

/// The lines that decide what a step came to.
pub fn build_signs() -> [SoughtLine; 5] {
    [
        &*DEVICE_LINKER,
        &HOST_LINKER,
        &LINKER_ITSELF,
        &CRASH,
        &NO_DOWNLOAD,
    ]
    .map(SoughtLine::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linker_that_is_run_by_itself_refuses_as_a_linker() {
        let outcome = |output| build_failure("step", output).outcome;
        for output in [
            "ld: a.o: in function `f':\na.c:(.text+0x5): undefined reference to `g'",
            "/my tools/ld.lld: error: undefined symbol: g",
            "mold: error: duplicate symbol: a.o: b.o: g",
        ] {
            assert_eq!(outcome(output), Outcome::HostLinkError, "{output}");
        }
        for output in [
            "/usr/bin/ld: warning: a.o: no stack note\nb.c:1:1: error: expected ';'",
            "/src/a.c:1:1: error: no member named world: x",
        ] {
            assert_eq!(outcome(output), Outcome::CompileError, "{output}");
        }
    }
}
