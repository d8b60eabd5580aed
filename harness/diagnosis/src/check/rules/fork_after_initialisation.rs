use super::prelude::*;
use crate::binary::is_runtime_function;

pub const RULE: Rule = Rule {
    name: "fork-after-initialisation",
    summary: "`fork` beside runtime calls, with no `exec`.",
    explanation: "\
A child process cannot use CUDA once its parent has. Its calls fail with
`cudaErrorInitializationError`.

It fires when one function calls both the runtime and `fork`, and does not `exec`.",
    scenario: "lifetime/fork-after-initialisation",
    fix: "Start the child as a new program, with exec after the fork, or fork before the first CUDA call.",
    worst: Severity::Warning,
    preview: Some("It cannot see whether the fork comes first, which is one of its fixes."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    sees_less_without: &[],
    checks: &[Check::File(check)],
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
