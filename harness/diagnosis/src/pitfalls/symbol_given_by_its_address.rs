use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A symbol function is given a pointer in the place of the device variable.",
    explanation: "The call was given a pointer, such as `&variable`, and not the variable itself. In C++ it takes its argument by reference, so it saw the address of that pointer, which is no device variable.",
    scenarios: &["driver-api/symbol-given-by-its-address"],
    fix: "Pass the variable itself, without `&` or a cast.",
    is_link_problem: false,
    can_give: &[Status("cudaErrorInvalidSymbol")],
    worst: Severity::Error,
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.fails_with("cudaErrorInvalidSymbol")
        && takes_a_symbol(&call.function)
        && call.points_to.is_some()
}
