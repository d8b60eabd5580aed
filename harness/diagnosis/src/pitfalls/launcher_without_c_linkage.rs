use super::prelude::*;
use crate::check::ran::plugins::IdlePlugin;

pub const PITFALL: Pitfall = Pitfall {
    summary: r#"A function in a .cu file called from C, without extern "C"."#,
    when: "`nm` shows the name mangled on one side and plain on the other.",
    scenarios: &["host-link/launcher-without-c-linkage"],
    fix: r#"Define the function as extern "C"."#,
    advice: &[&[Remedy::Define]],
    usual_cause_of: &[(UNDEFINED_REFERENCE, 2)],
    can_give: &[Wrong, Crash],
    detectors: &[
        Detector::Undefined(Closeness::Spelling, followed),
        Detector::Run(in_a_run),
    ],
    ..DEFAULT
};

fn followed(trail: &Trail) -> Option<Clue> {
    let (found, message) = near_miss(trail, Difference::Linkage)?;
    let (base, unit) = (trail.name.base(), &found.unit);
    let (how, fix) = match trail.name.is_cxx() {
        true => (
            "with C linkage. The caller's declaration is C++",
            format!(
                "Declare {base} as extern \"C\" where it is used, or put extern \"C\" {{ }} around the #include of its header."
            ),
        ),
        false => (
            "with a mangled C++ name. The caller wants a C name",
            format!("Define {base} as extern \"C\" in {unit}."),
        ),
    };
    Some(Clue::new(format!("{message}, {how}."), fix).of([&unit.path]))
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |plugin: IdlePlugin| {
        let IdlePlugin { library, opener } = plugin;
        let is_meant = |symbol: &&String| {
            let demangled = binary::demangle(symbol);
            demangled
                .split_once('(')
                .is_some_and(|it| plugin.is_asked_for(it.0))
        };
        let names = Names::of(library.image.exports().map(|it| &it.name).filter(is_meant))?;
        let message = format!(
            "{opener} has the plain name of {names}, which {library} exports only under its mangled one."
        );
        Some(
            Hit::warning(&[library, opener], message)
                .about(names)
                .borne_out("This run opened it, and dlsym found nothing there."),
        )
    };
    process.idle_plugins().filter_map(hit).collect()
}
