use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The compiler was killed, most often for lack of memory.",
    fix: "Build with fewer jobs (-j, MAX_JOBS).",
    is_link_problem: false,
    sole_cause_of: &[Phase::Compile.says(&["killed signal terminated program"])],
    ..DEFAULT
};
