use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device archive passed with -Xlinker.",
    when: "The definition is in an archive that the device link is not given.",
    scenarios: &["device-link/archive-hidden-from-nvlink"],
    fix: "Name the archive as an input of nvcc, so that both linkers get it.",
    usual_cause_of: &[(UNDEFINED_ON_DEVICE, 2)],
    ..DEFAULT
};
