use super::prelude::*;
use binary::Format;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An object rebuilt after its device link.",
    explanation: "\
The GPU runs the device link's output, not the objects. If an object is rebuilt and the
device link is not, the old code runs.

It fires when a function's instructions in the device link are not those of its object
in the same file. It is silent under `-dlto`, which generates the code afresh.",
    when: "A clean build cures it, or an object of the device link is not in the host link.",
    scenarios: &["device-link/stale-device-link-object"],
    fix: "Make the device link depend on every object and archive that it reads.",
    usual_cause_of: &[(UNDEFINED_FATBIN_WRAPPER, 1)],
    can_give: &[Wrong],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let objects: Vec<_> = file.modules(Role::Relocatable).collect();
    // Link-time optimisation generates the code afresh.
    if objects.is_empty()
        || objects
            .iter()
            .flat_map(|module| &module.entries)
            .any(|entry| entry.format == Format::LtoIr)
    {
        return Vec::new();
    }
    let stale = file
        .modules(Role::Linked)
        .flat_map(|linked| linked.functions_unlike(&objects).unwrap_or_default());
    let Some(names) = Names::of(stale) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, the device link's code for {names} is not its object's. The GPU will run the old code."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
