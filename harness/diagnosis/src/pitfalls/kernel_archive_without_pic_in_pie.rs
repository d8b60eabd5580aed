use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An object or a static library was compiled without -fPIC.",
    scenarios: &["host-link/kernel-archive-without-pic-in-pie"],
    fix: "Rebuild the file that the linker names with -Xcompiler -fPIC, or with POSITION_INDEPENDENT_CODE in CMake.",
    sole_cause_of: &[Phase::Link.says(&["recompile with -fpi"])],
    ..DEFAULT
};
