use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An inline function that is called by pointer, and needs more registers than the link gave the kernel.",
    explanation: "The object that takes the function's address is not the one whose copy nvlink keeps. The kernel's register count then leaves that function out.",
    scenarios: &["function-pointers/inline-callee-over-register-count"],
    fix: "Link first the object that takes the function's address, or define the function in one file.",
    can_give: &[Fault],
    ..DEFAULT
};
