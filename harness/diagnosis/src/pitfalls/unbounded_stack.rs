use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel that reaches recursion, so that the linker cannot size its stack.",
    explanation: "\
With a cycle in the call graph nvlink cannot work out a kernel's stack size, so the
kernel gets the default, and faults if it needs more.

It fires on a kernel that can call a recursive function. How deep the recursion goes,
and whether the program raises the limit, are not seen.",
    when: "The build warned that a stack size cannot be statically determined.",
    scenarios: &["device-link/recursion-overflows-default-stack"],
    fix: "Set cudaLimitStackSize for the deepest recursion before the launch, or remove the recursion.",
    sole_cause_of: &[Phase::Link
        .says(&["stack size for entry function <.*> cannot be statically determined"])
        .as_a_warning()],
    usual_cause_of: &[
        (Status("cudaErrorIllegalAddress"), 3),
        (Status("cudaErrorLaunchFailure"), 3),
    ],
    can_give: &[Status("cudaErrorHardwareStackError"), Fault],
    preview: Some("It fires on one of its own fixes."),
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let Some(names) = Names::of(file.final_code().flat_map(recursive_kernels)) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, {names} calls a recursive function, so its stack size is not known. It will fault if it needs more than the limit."
    );
    vec![Hit::warning(&[file], message).about(names)]
}

/// Peels off the functions whose callees are all bounded; what is left reaches a cycle.
fn recursive_kernels(code: &DeviceCode) -> Vec<&str> {
    let mut open: Vec<_> = code
        .symbols
        .iter()
        .map(|symbol| symbol.callees.len())
        .collect();
    let mut callers = vec![Vec::new(); open.len()];
    for (caller, symbol) in code.symbols.iter().enumerate() {
        symbol
            .callees
            .iter()
            .for_each(|&callee| callers[callee].push(caller));
    }
    let mut bounded: Vec<_> = (0..open.len())
        .filter(|&symbol| open[symbol] == 0)
        .collect();
    while let Some(callee) = bounded.pop() {
        for &caller in &callers[callee] {
            open[caller] -= 1;
            if open[caller] == 0 {
                bounded.push(caller);
            }
        }
    }
    let left = code
        .symbols
        .iter()
        .zip(open)
        .filter(|(symbol, open)| *open > 0 && symbol.space == Space::Kernel);
    left.map(|(symbol, _)| symbol.name.as_str()).collect()
}
