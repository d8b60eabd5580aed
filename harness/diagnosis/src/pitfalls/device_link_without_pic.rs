use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "-fPIC on every compile but not on the device link.",
    scenarios: &["host-link/device-link-without-pic"],
    fix: "Pass -Xcompiler -fPIC to the device link too.",
    sole_cause_of: &[Phase::Link
        .says(&[r"<(__nv_module_id|__fatbinwrap_|link\.o|\bdlink).*>recompile with -fpi"])],
    ..DEFAULT
};
