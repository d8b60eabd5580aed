use super::prelude::*;
use crate::check::ran::plugins::IdlePlugin;
use crate::check::state::is_foreign_symbol;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A file defines the symbol, and keeps it to itself.",
    explanation: "\
A library exports nothing that is hidden, by `-fvisibility=hidden` or a version script. A
program exports nothing without `-rdynamic`. A function that is `static`, or `inline` in a
source file, has no symbol that another file can use.",
    scenarios: &["visibility/launcher-not-exported"],
    fix: r#"Declare it with __attribute__((visibility("default"))), and not static or inline."#,
    advice: &[&[Remedy::DropOption]],
    can_give: &[Wrong, Crash],
    detectors: &[
        Detector::Run(in_a_run),
        Detector::Run(asked_in_vain),
        Detector::Undefined(Closeness::OutOfReach, hidden),
        Detector::Undefined(Closeness::Spelling, internal),
        Detector::Undefined(Closeness::InSource, inlined),
        Detector::Undefined(Closeness::InSource, in_stripped_program),
    ],
    ..DEFAULT
};

/// A plugin in which nothing that can be called from outside leads to a kernel.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |IdlePlugin { library, opener }| {
        let ((code, outline), stubs) = (library.outline()?, library.stubs());
        let exports = library
            .image
            .exports()
            .filter_map(|it| code.named(&it.name));
        // nvcc's constructor has each stub too, with its kernel's name.
        let registers = |it: &u64| {
            outline.mentioned_by(*it).any(|it| {
                code.string(it)
                    .is_some_and(|it| stubs.iter().any(|stub| stub.name == it))
            })
        };
        let constructors = outline
            .constructors
            .iter()
            .copied()
            .filter(|it| !registers(it));
        let behind = outline.behind(exports.map(|it| code.items[it].address).chain(constructors));
        let is_sealed = !stubs.iter().any(|it| behind.contains(&it.address));
        let names = Names::of(stubs.iter().map(|it| it.name).filter(|_| is_sealed))?;
        let message = format!("{library} exports nothing that leads to {names}.");
        let seen = format!("In this run {opener} opened it, and dlsym found nothing there.");
        Some(
            Hit::warning(&[library, opener], message)
                .about(names)
                .borne_out(&seen),
        )
    };
    process.idle_plugins().filter_map(hit).collect()
}

/// A plugin that gave `dlsym` some names, and keeps to itself a launcher whose name its opener has too.
fn asked_in_vain(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let own = &process.members[member];
        let opener = process.file(own.loaded_by.filter(|_| process.was_opened(member))?);
        let (code, stubs) = (library.named_code()?, library.stubs());
        let is_missed = |name: &&str| {
            let is_asked = !name.starts_with('_')
                && library.image.export(name).is_none()
                && opener.image.has_string(name);
            let kernels = if is_asked {
                library.kernels_behind(name, &stubs)
            } else {
                BTreeSet::new()
            };
            !kernels.is_empty()
                && !kernels
                    .iter()
                    .any(|it| process.ran.has_launched(member, it))
        };
        let functions = code
            .find(|it| !is_foreign_symbol(it))
            .filter(|it| code.items[it.0].function);
        let names = Names::of(functions.map(|it| it.1).filter(is_missed))?;
        let message =
            format!("{library} does not export {names}, whose name {opener} has for dlsym.");
        let seen = process
            .ran
            .has_crashed
            .then(|| "This run crashed, and never launched its kernel.".to_owned());
        Some(
            Hit::warning(&[library, opener], message)
                .about(names)
                .borne_out_by(seen),
        )
    };
    process.users_files().filter_map(hit).collect()
}

fn hidden(trail: &Trail) -> Option<Clue> {
    let (scene, need) = (trail.scene, trail.need());
    let is_for_library = trail.user().is_some_and(|it| !it.is_object);
    let is_hidden = |it: &&Sighting| match it.unit.is_object {
        true => it.reach == Reach::Hidden && is_for_library,
        false => {
            it.reach != Reach::Exported
                && !it.is_mergeable
                && trail.user().is_none_or(|user| !user.is(&it.unit))
        }
    };
    let own = trail
        .defined_in(Tier::Inputs)
        .find(is_hidden)
        .map(|it| &it.unit)
        .cloned();
    // A stripped library has no trace of it, but its object has.
    let of_object = || {
        let objects = trail
            .defined_in(Tier::Project)
            .filter(|it| it.reach == Reach::Hidden && it.unit.member.is_none());
        objects
            .cartesian_product(&scene.inputs)
            .find_map(|(object, input)| {
                let target = scene
                    .project
                    .target_of(&object.unit.path)
                    .filter(|_| is_shared(&input.path))?;
                let unit = || Unit {
                    path: input.path.clone(),
                    label: scene.show(&input.path),
                    is_object: false,
                    ..object.unit.clone()
                };
                (scene.project.target_of(&input.path) == Some(target)).then(unit)
            })
    };
    let is_on_host = trail.side == Side::Host
        && !trail
            .usable_in(Tier::Inputs)
            .any(|it| it.reach == Reach::Exported);
    let unit = is_on_host.then(|| own.or_else(of_object))??;
    // A library may have a private copy of another, as of the static runtime.
    let is_public = |it: &Sighting| {
        it.reach == Reach::Exported
            && it.unit.is_library()
            && family(&it.unit.path) != family(&unit.path)
    };
    if library_of_function(&trail.name.symbol).is_some()
        || [Tier::Project, Tier::Environment]
            .iter()
            .any(|it| trail.usable_in(*it).any(is_public))
    {
        return None;
    }
    let clue = match (
        unit.is_object || unit.is_library(),
        is_own(scene, &unit.path) || unit.is_object,
    ) {
        (false, _) => Clue::new(
            format!(
                "{need}. The program {unit} defines it, and does not export it to what it loads."
            ),
            scene.say(Edit::LinkerOption {
                option: "--export-dynamic",
                file: Some(&unit.path),
            }),
        ),
        (true, is_own) => {
            let place = trail
                .sources()
                .first()
                .map(|it| format!(" at {it}"))
                .unwrap_or_default();
            let property = match scene.system() {
                System::CMake => format!(
                    "set CXX_VISIBILITY_PRESET and CUDA_VISIBILITY_PRESET of {} to default",
                    scene.target(Some(&unit.path))
                ),
                System::Meson => format!(
                    "set gnu_symbol_visibility of {} to 'default'",
                    scene.target(Some(&unit.path))
                ),
                _ => "build it without -fvisibility=hidden".to_owned(),
            };
            let fix = format!(
                "Export it from {}: declare it with the library's export macro or __attribute__((visibility(\"default\"))), and list it in any version script. Or {property}.",
                name_of(&unit.path)
            );
            let other = if is_own {
                ""
            } else {
                " If that library is not yours, use only what it exports."
            };
            Clue::new(
                format!(
                    "{need}. {unit} defines it{place}, but as a hidden or local symbol, which it does not export."
                ),
                fix + other,
            )
        }
    };
    Some(clue.of([&unit.path]))
}

fn in_stripped_program(trail: &Trail) -> Option<Clue> {
    let scene = trail.scene;
    let is_plain = |it: &&Source| {
        !it.is_header
            && it.definition.condition.is_none()
            && !it.definition.is("static")
            && !it.definition.is("inline")
    };
    let source = trail.sources().iter().find(is_plain)?;
    let program = source.stripped_input(scene).filter(|it| !is_shared(it))?;
    let message = format!(
        "{}. The program {} has the strings of {source}, which defines it, and does not export it to what it loads.",
        trail.need(),
        scene.show(&program)
    );
    let edit = scene.say(Edit::LinkerOption {
        option: "--export-dynamic",
        file: Some(&program),
    });
    Some(Clue::new(message, edit).of([&program]))
}

fn internal(trail: &Trail) -> Option<Clue> {
    let local = trail
        .defined_in(Tier::Inputs)
        .filter(|it| it.reach == Reach::Local);
    let found = trail
        .near(Difference::Internal)
        .into_iter()
        .chain(local)
        .find(|it| it.unit.is_object && it.unit.input.is_some())?;
    let place = trail
        .sources()
        .first()
        .map(|it| format!(" at {it}"))
        .unwrap_or_default();
    let message = format!(
        "{}. {} defines it{place} for itself alone: it is static, const or in an anonymous namespace.",
        trail.need(),
        found.unit
    );
    let fix = "Take away the `static` or the anonymous namespace. A const variable needs `extern`.";
    Some(Clue::new(message, fix.to_owned()).of([&found.unit.path]))
}

fn inlined(trail: &Trail) -> Option<Clue> {
    let source = trail
        .sources()
        .first()
        .filter(|it| !it.definition.is_template && it.definition.condition.is_none())?;
    let word = ["static", "inline", "__forceinline__"]
        .into_iter()
        .find(|it| source.definition.is(it))?;
    let fix = match source.is_header {
        true => format!(
            "Include {} in the file that uses it.",
            name_of(&source.path)
        ),
        false => format!("Take `{word}` away, or move the definition into a header."),
    };
    let message = format!(
        "{}. {source} defines it as {word}, so only a file that has that definition can use it.",
        trail.need()
    );
    (source.is_header || source.object(trail.scene).is_some())
        .then(|| Clue::new(message, fix).of([&source.path]))
}
