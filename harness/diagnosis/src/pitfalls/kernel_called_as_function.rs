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

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let code = file.named_code()?;
    let configuring = code.reaching(1, |name| name == PUSH_CONFIGURATION);
    // A name with a dot is a piece that the optimiser split from the function that configures.
    let bare = |by| !configuring.contains(&by) && !code.name(by).contains('.');
    let stubs = code.find(|name| file.kernels.contains(name));
    let called = stubs.filter(|&(it, _)| code.callers(it).any(bare) && is_registered(code, it));
    let names = Names::of(called.map(|(_, name)| name))?;
    let message = format!(
        "Host code in {file} calls the kernel {names} with no launch configuration. It will not run."
    );
    Some(Hit::warning(&[file], message).about(names))
}
