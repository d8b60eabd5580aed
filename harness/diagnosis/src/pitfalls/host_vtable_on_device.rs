use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An object with virtual functions, constructed on the host and used on the device.",
    explanation: "\
An object points at the vtable of the side that constructed it. A kernel that calls a
virtual function of an object from the host faults.

It fires when a file has one class's vtable on both sides, and its device code calls
through a pointer. Where each object is constructed is not seen.",
    when: "A kernel calls a virtual function of an object that the host constructed.",
    scenarios: &["function-pointers/object-constructed-on-host"],
    fix: "Construct in a kernel any object whose virtual functions a kernel calls.",
    usual_cause_of: &[
        (Status("cudaErrorIllegalAddress"), 2),
        (Status("cudaErrorLaunchFailure"), 2),
    ],
    can_give: &[Fault],
    requires: &[Need::X86HostCode],
    sees_less_without: &[Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let callers = file.final_code().filter(|code| code.calls_indirectly());
    let tables = callers
        .flat_map(DeviceCode::variables)
        .map(|variable| variable.name.as_str());
    let tables: HashSet<_> = tables.filter(|name| name.starts_with("_ZTV")).collect();
    let Some(code) = (!tables.is_empty()).then(|| file.host_code()).flatten() else {
        return Vec::new();
    };
    let Some(names) = Names::of(
        code.find(|name| tables.contains(name))
            .map(|(_, name)| name),
    ) else {
        return Vec::new();
    };
    let message = format!(
        "{file} has {names} on both the host and the device. A kernel's virtual call on an object that the host constructed will fault."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
