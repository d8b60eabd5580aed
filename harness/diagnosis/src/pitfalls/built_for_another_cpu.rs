use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The program uses instructions that this CPU lacks.",
    fix: "Rebuild it on this machine, or without -march=native.",
    is_link_problem: false,
    sole_cause_of: &[Phase::Run.says(&[
        "illegal instruction (core dumped)",
        "signal: illegal instruction",
    ])],
    ..DEFAULT
};
