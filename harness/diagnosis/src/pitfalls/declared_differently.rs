use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A function is declared with other parameters, or in another namespace, than it is defined.",
    explanation: "\
A C++ symbol has the function's namespace and its parameters' types in it. A declaration that
was written by hand, or an object from before the header changed, asks for another symbol.",
    scenarios: &[
        "host-link/launcher-declared-with-other-parameters",
        "visibility/kernel-template-const-only-in-definition",
    ],
    fix: "Declare it once, in a header that both files include.",
    detectors: &[Detector::Undefined(Closeness::Namesake, followed)],
    ..DEFAULT
};

fn followed(trail: &Trail) -> Option<Clue> {
    let scene = trail.scene;
    let ways = [
        (Difference::Parameters, "with other parameters"),
        (Difference::Scope, "in another namespace"),
        (Difference::Revision, "which is another revision of it"),
    ];
    let ((found, message), how) = ways
        .into_iter()
        .find_map(|(it, how)| Some((near_miss(trail, it)?, how)))?;
    let unit = &found.unit;
    let is_users = unit.is_object && unit.member.is_none()
        || is_own(scene, &unit.path) && (scene.stage != Stage::Load || unit.is_object);
    if !is_users || library_of_function(&trail.name.symbol).is_some() {
        return None;
    }
    let mut sources = trail
        .sources()
        .iter()
        .filter(|it| Some(name_of(&it.path)) == unit.source.as_deref());
    let newer = sources
        .find(|it| modified(&unit.path).is_some_and(|built| modified(&it.path) > Some(built)));
    let fix = match newer {
        Some(source) => format!(
            "Rebuild {}, which is older than {}.",
            scene.show(&unit.path),
            scene.show(&source.path)
        ),
        None => format!(
            "Make the declaration agree with the definition, {}, or define the one that is needed. If the sources agree, rebuild both files with the same flags.",
            found.name
        ),
    };
    Some(Clue::new(format!("{message}, {how}."), fix).of([&unit.path]))
}
