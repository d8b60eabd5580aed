use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The program needs a driver function that the installed driver lacks.",
    when: "`nm -D` of the installed libcuda.so.1 lacks the symbol.",
    scenarios: &["driver-api/function-newer-than-the-driver"],
    fix: "Fetch the function with cuGetProcAddress, and do without it where the driver is older.",
    sole_cause_of: &[Phase::Load.says(&[r"<libcuda\.so[.\d]*: >undefined symbol: cu"])],
    usual_cause_of: &[(UNBOUND_DRIVER_FUNCTION, 2)],
    ..DEFAULT
};
