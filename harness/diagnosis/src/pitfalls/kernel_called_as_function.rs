use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel called with no launch configuration.",
    explanation: "\
A kernel's host stub has the kernel's own name, so a plain call from C++ links. The stub
then finds no launch configuration, and the kernel does not run.

It fires when a host function calls a kernel and has no `<<<>>>` launch.",
    when: "A C++ file calls the kernel with no <<<...>>>.",
    scenarios: &["host-link/kernel-called-as-a-function"],
    fix: "Launch it with <<<>>> from a CUDA file, or with cudaLaunchKernel.",
    usual_cause_of: &[(Status("cudaErrorMissingConfiguration"), 2)],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let Some(code) = file.named_code() else {
        return Vec::new();
    };
    let configuring = code.reaching(1, |name| name == PUSH_CONFIGURATION);
    // A name with a dot is a piece that the optimiser split from the function that configures.
    let bare = |used: Use| {
        used.call
            && used
                .by
                .is_some_and(|by| !configuring.contains(&by) && !code.name(by).contains('.'))
    };
    let called = code
        .find(|name| file.kernels.contains(name))
        .filter(|&(stub, _)| code.uses_of(stub).any(bare));
    let called = called.filter(|&(stub, _)| {
        code.uses_of(stub)
            .any(|used| used.by.is_some_and(|by| is_registration(code.name(by))))
    });
    let Some(names) = Names::of(called.map(|(_, name)| name)) else {
        return Vec::new();
    };
    let message = format!(
        "Host code in {file} calls the kernel {names} with no launch configuration. It will not run."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
