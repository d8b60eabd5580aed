use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A call or a launch was given a size, a pointer or a shape that it cannot take.",
    when: "It depends on the input or on the launch's size.",
    fix: "Print the arguments of the failing call, and compare them with the GPU's limits.",
    is_link_problem: false,
    sole_cause_of: &[Status("cudaErrorInvalidConfiguration")],
    usual_cause_of: &[
        (Status("cudaErrorLaunchOutOfResources"), 1),
        (Status("cudaErrorInvalidValue"), 1),
    ],
    ..DEFAULT
};
