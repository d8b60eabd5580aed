use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel defined in a header that two files include.",
    scenarios: &["visibility/kernel-defined-in-header"],
    fix: "Make the kernel static, so that each file has its own.",
    sole_cause_of: &[Phase::Link.says(&[r"multiple definition of <(\S+ \S+ )?>__device_stub_"])],
    ..DEFAULT
};
