use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel calls a device function that lives in a shared library.",
    when: "The definition is in a shared library.",
    scenarios: &["device-link/device-function-in-shared-library"],
    fix: "Ship device functions in a static library.",
    advice: &[&[Remedy::StaticLayer]],
    usual_cause_of: &[(UNDEFINED_ON_DEVICE, 3)],
    detectors: &[Detector::Undefined(Closeness::Special, followed)],
    ..DEFAULT
};

fn followed(trail: &Trail) -> Option<Clue> {
    let scene = trail.scene;
    if scene.stage != Stage::DeviceLink || trail.usable_in(Tier::Inputs).next().is_some() {
        return None;
    }
    let in_tier = |tier| {
        let all = [Side::Device, Side::Host]
            .into_iter()
            .flat_map(move |it| trail.seen(it, tier, Difference::None));
        all.filter(|it| it.is_definition())
            .map(|it| &it.unit)
            .find(|it| it.is_library() && !it.is_object && it.has_device_code)
            .map(|it| &it.path)
    };
    // CMake gives a device link no shared library. One that has the code of an archive is not its home.
    let is_archived = || {
        trail
            .usable_in(Tier::Project)
            .any(|it| it.unit.member.is_some())
    };
    let unbuilt = || {
        let (source, recipe) = *awaited_sources(trail).first()?;
        (source.is_cuda() && is_shared(&recipe.output)).then_some(&recipe.output)
    };
    let in_project = || in_tier(Tier::Project).or_else(unbuilt);
    let library = in_tier(Tier::Inputs).or_else(|| in_project().filter(|_| !is_archived()))?;
    let object = trail.usable_in(Tier::Project).next().map(|it| &it.unit);
    let from = object.map(|it| format!(", from {it}")).unwrap_or_default();
    let message = format!(
        "{}. It is in the shared library {}{from}, and nvlink takes device code only from objects and static libraries.",
        trail.need(),
        scene.show(library)
    );
    let fix = match (scene.system(), scene.project.target_of(library)) {
        (System::CMake, Some(target)) => format!(
            "In CMakeLists.txt: add_library({target} STATIC ...), with CUDA_SEPARABLE_COMPILATION and POSITION_INDEPENDENT_CODE on, and have it among the libraries of {}.",
            scene.target(trail.user().map(|it| &*it.path))
        ),
        _ => format!(
            "Link a static build of {}, compiled with -rdc=true, in its place, or put both into one library.",
            name_of(library)
        ),
    };
    Some(Clue::new(message, fix).of([library]))
}
