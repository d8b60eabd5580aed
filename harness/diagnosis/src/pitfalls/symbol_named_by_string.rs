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
    is_link_problem: false,
    usual_cause_of: &[(Status("cudaErrorInvalidSymbol"), 2)],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let code = file.named_code()?;
    let variables = file.final_variables().filter(|it| it.size > 1);
    let variables: HashSet<_> = variables.map(|variable| demangle(&variable.name)).collect();
    let mut quoted = Vec::new();
    for function in code.reaching(2, takes_a_symbol) {
        let has_address = |name: &str| {
            code.uses_by(function)
                .any(|used| !used.call && demangle(code.name(used.of)) == name)
        };
        let strings = code.strings_in(function).into_iter();
        quoted.extend(strings.filter(|text| variables.contains(*text) && !has_address(text)));
    }
    let names = Names::of(quoted)?;
    let message = format!(
        "{file} seems to give the runtime the name of {names} as a string. The call will fail with cudaErrorInvalidSymbol."
    );
    Some(Hit::warning(&[file], message).about(names))
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |call: &crate::check::ran::Use| {
        let (place, function) = (call.subject?, &call.function);
        let file = process.file(place.file);
        let text = file.host_code()?.string(place.address)?;
        let variables = file.final_variables().map(|it| &it.name);
        let names = Names::of(variables.filter(|it| demangle(it) == text))?;
        let message = format!("{file} gives the runtime the name of {names} as a string.");
        Some(
            Hit::warning(&[file], message)
                .about(names)
                .borne_out(&format!("In this run {function} failed with it.")),
        )
    };
    let failed = process
        .ran
        .uses
        .all
        .iter()
        .filter(|it| it.has_failed && takes_a_symbol(&it.function));
    failed.filter_map(hit).collect()
}
