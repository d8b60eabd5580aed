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
    advice: &[&[Remedy::DeviceLink]],
    usual_cause_of: &[(UNDEFINED_FATBIN_WRAPPER, 1)],
    can_give: &[Wrong],
    detectors: &[
        Detector::File(check),
        Detector::Run(in_a_run),
        Detector::Undefined(Closeness::Namesake, followed),
    ],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let objects: Vec<_> = file.modules(Role::Relocatable).collect();
    // Link-time optimisation generates the code afresh.
    if objects.is_empty() || objects.iter().any(|it| it.has(Format::LtoIr)) {
        return None;
    }
    let stale = file
        .modules(Role::Linked)
        .flat_map(|linked| linked.functions_unlike(&objects).unwrap_or_default());
    let names = Names::of(stale)?;
    let message = format!(
        "In {file}, the device link's code for {names} is not its object's. The GPU will run the old code."
    );
    Some(Hit::warning(&[file], message).about(names))
}

fn in_a_run(process: &Process, gpu: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, file)| check(file, gpu)?.if_launched(process, member);
    process.launchers().filter_map(hit).collect()
}

fn followed(trail: &Trail) -> Option<Clue> {
    let link = trail
        .user()
        .filter(|_| trail.name.symbol.starts_with(FATBIN_WRAPPER))?;
    let message = format!(
        "The device link {link} was made from an object of {} that {} does not have: it is left out, or was compiled again since.",
        trail.name,
        trail.scene.step()
    );
    let fix = "Run the device link again, and give it and the host link the same objects.";
    Some(Clue::new(message, fix.to_owned()))
}
