use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The extension is loaded before its framework.",
    when: Some("`import torch` before the extension cures it."),
    fix: "Import the framework first, or give the extension a run path to the framework's libraries.",
    usual_cause_of: &[
        (NO_TORCH_CUDA, 2),
        (
            Phase::Load.says(&[
                r"<\blib(torch\w*|c10)>.so: cannot open shared object",
                "undefined symbol: thpvariableclass",
            ]),
            1,
        ),
    ],
    ..DEFAULT
};
