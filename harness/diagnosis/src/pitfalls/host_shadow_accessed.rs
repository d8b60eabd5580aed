use super::prelude::*;
use crate::check::ran::variables::UnsetRead;
use binary::Access;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Host code that reads or writes a device variable directly.",
    explanation: "\
Each `__device__` variable has a stand-in on the host, its shadow. Under `-rdc=true`
that is an ordinary global, which C++ can read and write with no effect on the GPU.

It fires when a host function uses such a variable and calls none of the runtime's
symbol functions, such as `cudaMemcpyToSymbol`.",
    scenarios: &["host-link/host-writes-the-shadow-variable"],
    fix: "Use cudaMemcpyToSymbol and cudaMemcpyFromSymbol.",
    can_give: &[Wrong],
    preview: Some("It misses once the runtime's wrappers are inlined."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let variables = file
        .variables_of(Role::Linked)
        .filter(|variable| !variable.local && variable.size > 1)
        // The compiler makes vtables, VTTs and type information for each side. None is a shadow.
        .filter(|variable| !variable.name.starts_with("_ZT"));
    let variables: HashSet<_> = variables.map(|variable| variable.name.as_str()).collect();
    let code = (!variables.is_empty()).then(|| file.named_code())??;
    let proper = code.reaching(2, takes_a_symbol);
    let direct = |by| !proper.contains(&by) && !is_registration(code.name(by));
    let shadows = code.find(|name| variables.contains(name));
    let accessed = shadows.filter(|&(shadow, _)| code.users(shadow).any(direct));
    let names = Names::of(accessed.map(|(_, name)| name))?;
    let message = format!(
        "Host code in {file} seems to use the device variable {names} as if it were the host's. The copy on the GPU is not affected."
    );
    Some(Hit::warning(&[file], message).about(names))
}

/// Host code that ran stores to the stand-in of a variable, which a launched kernel then finds unset.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let reached = std::cell::LazyCell::new(|| process.reached());
    let hit = |read: &UnsetRead| {
        let file = process.file(read.member);
        let code = file.named_code()?;
        let shadow = code.named(&read.variable).filter(|_| read.is_linked)?;
        let users = code
            .users(shadow)
            .filter(|it| reached.contains(&(read.member, *it)));
        let mut touches = users.flat_map(|it| code.touches(it, &HashMap::new()));
        touches.find(|it| it.variable == shadow && it.access == Access::Write)?;
        let names = Names::of([&read.variable])?;
        let message = format!(
            "Host code in {file} stores to the device variable {names} as if it were the host's."
        );
        read.bears_out(Hit::warning(&[file], message).about(names))
    };
    process.unset_reads().iter().filter_map(hit).collect()
}
