use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A library links the driver privately, and its user is linked on a machine with no driver.",
    scenarios: &["host-link/private-driver-dependency-without-a-driver"],
    fix: "Put the driver's stub on the program's link line too.",
    sole_cause_of: &[Phase::Link.says(&["undefined reference to cu<init|ctx|mem|module|device|launch|get|stream|event|func|link|tensormap>"]).beside("libcuda.so.1, needed by"), Phase::Link.says(&["libcuda.so.1, needed by"])],
    ..DEFAULT
};
