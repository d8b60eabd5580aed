use super::prelude::*;
use binary::is_runtime_function;

pub const PITFALL: Pitfall = Pitfall {
    summary: "CUDA calls in a child that was forked after CUDA had started.",
    explanation: "\
A child process cannot use CUDA once its parent has. Its calls fail with
`cudaErrorInitializationError`.

It fires when one function calls both the runtime and `fork`, and does not `exec`.",
    when: "The error is in a child process, such as a data loader's or a server's worker.",
    scenarios: &["lifetime/fork-after-initialisation"],
    fix: "Start the child as a new program, with exec after the fork, or fork before the first CUDA call.",
    sole_cause_of: &[Phase::Run.says(&["cannot re-initialize cuda in forked subprocess"])],
    usual_cause_of: &[(Status("cudaErrorInitializationError"), 1)],
    preview: Some("It cannot see whether the fork comes first, which is one of its fixes."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let Some(code) = file.image.import("fork").and_then(|_| file.named_code()) else {
        return Vec::new();
    };
    let executing = code.reaching(2, |name| {
        name.starts_with("execl") || name.starts_with("execv")
    });
    let forking = code
        .reaching(1, |name| name == "fork")
        .into_iter()
        .filter(|function| !executing.contains(function));
    let mixing = forking.filter(|&function| code.calls_directly(function, is_runtime_function));
    let Some(names) = Names::of(mixing.map(|function| code.name(function))) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, {names} calls the runtime and forks. If the call comes first, the child's calls fail with cudaErrorInitializationError."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
