use super::prelude::*;
use binary::demangle;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device variable passed to the runtime by name.",
    explanation: "\
The runtime finds a device variable by its address in host code, and has not taken a
name since CUDA 5.0. A string still compiles, and the call fails with
`cudaErrorInvalidSymbol`.

It fires when a function calls a symbol function, such as `cudaMemcpyToSymbol`, and has
a device variable's name as a string but not its address.",
    when: "The call is given a string or an address, and not the variable itself.",
    scenarios: &["driver-api/symbol-named-by-a-string"],
    fix: "Pass the variable itself, without quotes.",
    usual_cause_of: &[(Status("cudaErrorInvalidSymbol"), 2)],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let Some(code) = file.named_code() else {
        return Vec::new();
    };
    let variables = file
        .final_code()
        .flat_map(DeviceCode::variables)
        .filter(|variable| variable.size > 1);
    let variables: HashSet<_> = variables.map(|variable| demangle(&variable.name)).collect();
    let mut quoted = Vec::new();
    for function in code.reaching(2, takes_a_symbol) {
        let has_address = |name: &str| {
            code.uses_by(function)
                .any(|used| !used.call && demangle(code.name(used.of)) == name)
        };
        quoted.extend(
            code.strings_in(function)
                .into_iter()
                .filter(|text| variables.contains(*text) && !has_address(text)),
        );
    }
    let Some(names) = Names::of(quoted) else {
        return Vec::new();
    };
    let message = format!(
        "{file} seems to give the runtime the name of {names} as a string. The call will fail with cudaErrorInvalidSymbol."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
