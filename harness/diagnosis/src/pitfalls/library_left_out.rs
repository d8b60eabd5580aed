use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The file or library that defines the symbol is not in the link, or comes too early.",
    when: "`nm -C` finds the definition in none of the files that follow its user on the link line.",
    fix: "Add it to the link, after the objects that use it.",
    usual_cause_of: &[
        (UNDEFINED_VERSION_OF_CUDA, 2),
        (UNDEFINED_RUNTIME_FUNCTION, 3),
        (UNDEFINED_LIBRARY_FUNCTION, 1),
        (UNDEFINED_VERSION_OF_SYSTEM, 2),
        (UNDEFINED_WITH_STRING, 2),
        (UNDEFINED_TEMPLATE, 3),
        (UNDEFINED_REFERENCE, 1),
        (UNBOUND_SYMBOL, 3),
    ],
    ..DEFAULT
};
