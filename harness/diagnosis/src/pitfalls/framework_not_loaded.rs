use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The extension is loaded before its framework.",
    when: "`import torch` before the extension cures it.",
    fix: "Import the framework first, or give the extension a run path to the framework's libraries.",
    sole_cause_of: &[Phase::Load.says(&[
        r"<\blib(torch\w*|c10)>.so: cannot open shared object",
        "undefined symbol: thpvariableclass",
    ])],
    usual_cause_of: &[(NO_TORCH_CUDA, 2)],
    ..DEFAULT
};
