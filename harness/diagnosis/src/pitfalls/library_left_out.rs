use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "The file or library that defines the symbol is not in the link, or comes too early.",
    when: "`nm -C` finds the definition in none of the files that follow its user on the link line.",
    scenarios: &["host-link/library-left-out"],
    fix: "Add it to the link, after the objects that use it.",
    advice: &[&[Remedy::AddInput]],
    usual_cause_of: &[
        (UNDEFINED_VERSION_OF_CUDA, 2),
        (UNDEFINED_RUNTIME_FUNCTION, 3),
        (UNDEFINED_LIBRARY_FUNCTION, 1),
        (UNDEFINED_VERSION_OF_SYSTEM, 2),
        (UNDEFINED_WITH_STRING, 2),
        (UNDEFINED_TEMPLATE, 3),
        (UNDEFINED_REFERENCE, 1),
        (UNBOUND_SYMBOL, 3),
    ],
    detectors: &[
        Detector::Undefined(Closeness::InProject, in_project),
        Detector::Undefined(Closeness::Installed, installed),
        Detector::Undefined(Closeness::InSource, in_unbuilt_target),
        Detector::Undefined(Closeness::OutOfReach, among_files),
        Detector::Library(Closeness::Special, built_later),
    ],
    ..DEFAULT
};

fn outside(trail: &Trail, tiers: &[Tier]) -> Option<Clue> {
    Some(
        matches!(trail.scene.stage, Stage::Link | Stage::DeviceLink)
            .then(|| left_out(trail, tiers))??
            .1,
    )
}

fn in_project(trail: &Trail) -> Option<Clue> {
    outside(trail, &[Tier::Project])
}

fn installed(trail: &Trail) -> Option<Clue> {
    outside(trail, &[Tier::Environment, Tier::System])
}

/// Where the link's own command is not known.
fn among_files(trail: &Trail) -> Option<Clue> {
    let unit = &trail
        .usable_in(Tier::Inputs)
        .find(|_| !trail.scene.knows_inputs())?
        .unit;
    let message = format!(
        "{}. It is defined in {unit}, which the link lacks or has too early.",
        trail.need()
    );
    let edit = Edit::Link {
        library: &unit.path,
        user: trail.user().map(|it| &*it.path),
    };
    Some(Clue::new(message, trail.scene.say(edit)).of([&unit.path]))
}

/// The step does not depend on that target, so the source has not been compiled.
fn in_unbuilt_target(trail: &Trail) -> Option<Clue> {
    let scene = trail.scene;
    let (source, recipe) = *awaited_sources(trail).first()?;
    let message = format!(
        "{}. It is defined at {source}, in the target {}, which {} does not have.",
        trail.need(),
        recipe.target.as_ref()?,
        scene.step()
    );
    let edit = Edit::Link {
        library: &recipe.output,
        user: trail.user().map(|it| &*it.path),
    };
    Some(Clue::new(message, scene.say(edit)).of([&source.path]))
}

fn built_later(lookup: &Lookup) -> Option<Clue> {
    let scene = lookup.scene;
    let mut recipes = scene
        .project
        .recipes()
        .iter()
        .filter(|_| lookup.fault.kind == Kind::NoLibrary);
    let recipe = recipes.find(|it| lookup.names.iter().any(|name| name == name_of(&it.output)))?;
    let message = format!(
        "{}. The target {} makes it, and the build does not know that the link depends on that target.",
        lookup.miss(),
        recipe.target.as_ref()?
    );
    let edit = scene.say(Edit::Link {
        library: &recipe.output,
        user: None,
    });
    Some(Clue::new(
        message,
        format!("{edit} Take out -l{}.", lookup.fault.subject),
    ))
}
