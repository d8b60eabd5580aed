use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The program needs a driver function that the installed driver lacks.",
    when: Some("`nm -D` of the installed libcuda.so.1 lacks the symbol."),
    scenarios: &["driver-api/function-newer-than-the-driver"],
    fix: "Fetch the function with cuGetProcAddress, and do without it where the driver is older.",
    usual_cause_of: &[
        (
            Phase::Load.says(&[r"<libcuda\.so[.\d]*: >undefined symbol: cu"]),
            1,
        ),
        (UNBOUND_DRIVER_FUNCTION, 2),
    ],
    ..DEFAULT
};
