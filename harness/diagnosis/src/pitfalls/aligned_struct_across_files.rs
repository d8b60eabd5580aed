use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A struct with `__align__` that changes when it is passed by value to another file's device function.",
    explanation: "If the function's own file calls it too, nvcc defines it for the alignment of the struct's members. A caller in another file passes it with the struct's own, which may be in other registers.",
    scenarios: &["device-link/aligned-struct-across-files"],
    fix: "Pass the struct by reference.",
    can_give: &[Wrong],
    ..DEFAULT
};
