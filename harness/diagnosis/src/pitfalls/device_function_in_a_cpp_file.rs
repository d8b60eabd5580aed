use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A `__host__` `__device__` function defined in a .cpp file.",
    when: "The definition is in a file that the host compiler builds.",
    scenarios: &["device-link/device-function-in-a-cpp-file"],
    fix: "Compile the file as CUDA, with -x cu or by renaming it.",
    usual_cause_of: &[(UNDEFINED_ON_DEVICE, 4)],
    ..DEFAULT
};
