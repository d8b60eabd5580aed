use super::prelude::*;
use binary::without_module_id;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Different kernels that `--icf=all` gave one host address.",
    explanation: "\
The runtime tells kernels apart by the addresses of their host stubs, the host functions
that nvcc makes to launch them. A linker that folds identical code can give two kernels
with one signature one address, and then one kernel runs for both.

It fires when kernels with different machine code share a stub's address. Kernels that
have only PTX are not compared.",
    scenarios: &["host-link/kernel-stubs-folded"],
    fix: "Link with --icf=safe or --icf=none.",
    can_give: &[Silent],
    worst: Severity::Error,
    requires: &[Need::X86HostCode],
    sees_less_without: &[Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Vec<Hit> {
    let Some(code) = (file.kernels.len() > 1).then(|| file.host_code()).flatten() else {
        return Vec::new();
    };
    let kernels = file.final_code().flat_map(DeviceCode::kernels);
    let bodies: HashMap<&str, u64> = kernels
        .filter_map(|it| Some((without_module_id(&it.name), it.digest?)))
        .collect();
    let mut stubs: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for (item, name) in code.find(|name| bodies.contains_key(name)) {
        stubs.entry(item).or_default().push(name);
    }
    let differ = |names: &&Vec<&str>| {
        names
            .windows(2)
            .any(|pair| bodies.get(pair[0]) != bodies.get(pair[1]))
    };
    let Some(names) = Names::of(stubs.values().filter(differ).flatten()) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, the linker has folded the host stubs of {names} into one. A launch of one of them runs another."
    );
    vec![Hit::new(Severity::Error, &[file], message).about(names)]
}
