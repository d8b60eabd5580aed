use super::prelude::*;
use std::sync::Arc;

use binary::Symbol;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An older copy of a library is found first, and lacks a symbol or a version.",
    explanation: "\
Minor releases add functions without changing the SONAME, and the loader takes the first
file of that name.

It fires when that file lacks a version node that is needed, or a symbol that is known
to belong to it: the symbol's version names the library, or another file of the same
name has the symbol, later on the search path or among those being checked.

It is a warning if a newer file is being checked but is not on the search path, since
something else may load it first. If a script starts the program with a library path of
its own, give that with `--library-path`.

In an environment it names the package that is too old, or the entry of
`LD_LIBRARY_PATH` that hides a package's library. Another copy of one of CUDA's libraries
there draws a warning even if it lacks no symbol.

`trace` also finds a library of yours that launched a kernel which is different in a newer file of the
same name, later on the search path.",
    when: "There are two copies of the library, and `LD_DEBUG=libs` or `-Wl,--trace` shows the wrong one.",
    scenarios: &["mixed-versions/older-runtime-found-first"],
    fix: "Take the other copy's folder out of LD_LIBRARY_PATH, where a system toolkit hides pip's libraries, or install the version that the program was built with.",
    advice: &[&[Remedy::SearchPath], &[Remedy::StaticRuntime]],
    installed_fix: "Install {package} and what it depends on in one command, so that their versions agree; {checker}. Try without LD_LIBRARY_PATH too.",
    is_of_installation: true,
    sole_cause_of: &[Phase::Load.says(&[
        r"undefined symbol: <\w+>, version lib<cu|nv>",
        r"symbol <\w+,?> version lib<(cu|nv)\S+> not defined in file",
        r"version lib<(cu|nv)\S+> not found",
        "but source was compiled with",
        "but jax was built against version",
        "cudnn version incompatibility",
    ])],
    usual_cause_of: &[
        (UNDEFINED_VERSION_OF_CUDA, 1),
        (UNDEFINED_LIBRARY_FUNCTION, 2),
        (UNBOUND_LIBRARY_FUNCTION, 1),
        (UNBOUND_SYMBOL, 4),
        (Status("CUBLAS_STATUS_NOT_INITIALIZED"), 2),
        (Status("CUBLAS_STATUS_EXECUTION_FAILED"), 2),
        (LIBRARY_FAILS, 2),
    ],
    can_give: &[Load, Wrong],
    outranks: &[MissingDeviceLink, UndefinedSymbol],
    worst: Severity::Error,
    detectors: &[
        Detector::Process(check),
        Detector::Run(in_a_run),
        Detector::Installed(stale_package),
        Detector::Installed(hidden_package),
        Detector::Undefined(Closeness::OtherCopy, shadowed),
        Detector::Undefined(Closeness::Related, lacking),
        Detector::Complaint(Closeness::OtherCopy, lacks_version),
    ],
    ..DEFAULT
};

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let time = |file: &File| modified(&file.path);
    let hit = |(member, library): (usize, &File)| {
        let mut copies = process.members.iter().flat_map(|it| &it.lookups.copies);
        let newer =
            copies.find(|it| it.soname() == library.soname() && time(it) > time(library))?;
        let launched = library
            .kernels
            .iter()
            .filter(|it| process.ran.has_launched(member, it));
        let names = Names::of(launched.filter(|it| library.is_alone_with(it, newer)))?;
        let [taken, hidden] = [library, newer].map(|it| it.path.display());
        let message = format!(
            "The loader took {taken}, and not the newer {hidden}, which comes later on the search path."
        );
        let fix = "Delete the old file, or put the new one's folder first. An RPATH comes before LD_LIBRARY_PATH, and a RUNPATH after it.";
        let seen =
            format!("This run launched {names}, which the newer one does not have in that form.");
        Some(
            Hit::warning(&[library, newer], message)
                .with_fix(fix.to_owned())
                .borne_out(&seen),
        )
    };
    process.launchers().filter_map(hit).collect()
}

/// What a member asks of a library.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Symbol(&'a Symbol),
    Version(&'a str),
}

/// Whether any of the files is another copy of `library`, and has what is needed.
fn has_better(files: &[Arc<File>], library: &File, need: Wanted<'_>) -> bool {
    let meets = |file: &File| match need {
        Wanted::Symbol(symbol) => file.image.export(&symbol.name).is_some(),
        Wanted::Version(version) => file.image.dynamic.versions.iter().any(|it| it == version),
    };
    files.iter().any(|file| {
        !std::ptr::eq(&**file, library) && file.soname() == library.soname() && meets(file)
    })
}

/// The library that should have defined an unresolved import.
pub fn culprit(process: &Process, member: usize, symbol: &Symbol) -> Option<usize> {
    let copies = &process.members[member].lookups.copies;
    let is_culprit = |library: &File| match &symbol.version_file {
        _ if !library.image.has_sections => false,
        Some(file) => file == library.soname(),
        None => [process.loadable.called(library.soname()), copies]
            .iter()
            .any(|files| has_better(files, library, Wanted::Symbol(symbol))),
    };
    Some(process.needs(member).find(|(_, it)| is_culprit(it))?.0)
}

/// What a member will not get, each with the library that lacks it.
fn unmet(process: &Process, member: usize) -> Vec<(usize, Wanted<'_>)> {
    // A library with no program leaves much undefined; only a version says where it belongs.
    let symbols: Vec<_> = process
        .unresolved(member)
        .filter(|symbol| symbol.version_file.is_some() || process.is_complete())
        .filter_map(|symbol| Some((culprit(process, member, symbol)?, symbol)))
        .collect();
    // A symbol says more than the name of its version.
    let versions = process
        .missing_versions(member)
        .filter(|&(library, version)| {
            let mut lacked = symbols.iter().filter(|&&(other, _)| other == library);
            !lacked.any(|(_, symbol)| symbol.version.as_deref() == Some(version))
        });
    let versions = versions.map(|(library, version)| (library, Wanted::Version(version)));
    let symbols = symbols.iter().map(|&(at, it)| (at, Wanted::Symbol(it)));
    symbols.chain(versions).collect()
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut lacking = Vec::new();
    for (member, _) in process.subjects() {
        for (library, need) in unmet(process, member) {
            let better = |files| has_better(files, process.file(library), need);
            let is_checked = better(process.loadable.called(process.file(library).soname()));
            let certain = !is_checked || better(&process.members[member].lookups.copies);
            let name = match need {
                Wanted::Symbol(symbol) => symbol.name.as_str(),
                Wanted::Version(version) => version,
            };
            lacking.push(((member, library, certain), name));
        }
    }
    let hit = |((member, library, certain), names)| {
        let verb = if certain { "will" } else { "may" };
        let mut versions = process.missing_versions(member);
        let failure = match versions.find(|&(other, _)| other == library) {
            Some((_, version)) => format!("\"version `{version}' not found\""),
            None => "an undefined symbol".to_owned(),
        };
        let (file, library) = (process.file(member), process.file(library));
        let message = format!(
            "{file} needs {names}, which the {} that loads first lacks. It {verb} stop with {failure}.",
            library.soname()
        );
        Hit::new(Severity::error_if(certain), &[file, library], message).about(names)
    };
    named(lacking).map(hit).collect()
}

fn stale_package(mistake: &Mistake) -> Option<Hit> {
    let Cause::Stale(at) = mistake.cause else {
        return None;
    };
    let record = mistake.record(at);
    let (cause, cure) = (
        format!("{} is too old.", record.package),
        mistake.command(record, &[Step::Upgrade(record)]),
    );
    let hit = mistake.hit(record.package.clone(), cause, &[], cure);
    Some(hit.with_fix(format!("Upgrade {}.", record.package.name)))
}

fn hidden_package(mistake: &Mistake) -> Option<Hit> {
    let Cause::Shadowed(entry) = &mistake.cause else {
        return None;
    };
    let copies = mistake
        .breaks
        .iter()
        .filter_map(|it| Some(&*it.hides.as_ref()?.1));
    let asker = mistake.breaks.first()?.owner.at;
    let (record, entry) = (
        mistake.record(*mistake.hidden.first().unwrap_or(&asker)),
        mistake.shown(entry),
    );
    let owners = Some(Mistake::some(
        mistake.hidden.iter().map(|it| mistake.package(*it)),
    ))
    .filter(|it| !it.is_empty());
    let cause = format!(
        "LD_LIBRARY_PATH has {entry}, which hides {} of {}.",
        Mistake::some(copies.clone().map(File::soname)),
        owners.as_deref().unwrap_or("the system")
    );
    // That entry may also have the driver, or libraries that no package has.
    let folders = copies
        .filter_map(|it| it.path.parent()?.canonicalize().ok())
        .unique();
    let cure = mistake.command(record, &[Step::Prefer(folders.collect())]);
    let hit = mistake.hit(record.package.clone(), cause, &[], cure);
    Some(hit.with_fix(format!(
        "Take {entry} out of LD_LIBRARY_PATH, or put the right folders before it."
    )))
}

fn shadowed(trail: &Trail) -> Option<Clue> {
    let (scene, (input, copy)) = (trail.scene, other_copy(trail)?);
    let message = format!(
        "{}. The {} that is taken lacks it: {}. Another copy has it: {}.",
        trail.need(),
        name_of(&input.path),
        how_found(scene, input),
        scene.show(copy)
    );
    Some(Clue::new(message, prefer(scene, input, copy)).of([&input.path]))
}

fn lacking(trail: &Trail) -> Option<Clue> {
    let (scene, input) = (trail.scene, owner(trail)?);
    let (name, user) = (
        name_of(&input.path),
        trail
            .user()
            .map_or("the program".to_owned(), Unit::to_string),
    );
    let revision = trail
        .near(Difference::Revision)
        .first()
        .map(|it| format!(" It has {}.", it.name));
    let mut others = [Tier::Project, Tier::Environment]
        .into_iter()
        .flat_map(|it| trail.usable_in(it));
    let other = others
        .find(|it| it.unit.is_library())
        .map(|it| format!(" {} has it.", it.unit));
    let message = format!(
        "{}, so it was built for another version of {name} than this one, which lacks it: {}.{}{}",
        trail.need(),
        how_found(scene, input),
        revision.as_deref().unwrap_or_default(),
        other.unwrap_or_default()
    );
    let fix = match family(&input.path).as_str() {
        "stdc++" => format!(
            "Use the C++ compiler and library that built {user}, or rebuild it with this one."
        ),
        _ => format!(
            "Use the version of {name} that {user} was built for, or rebuild that with this version's headers."
        ),
    };
    // A program may ask for a function that it can do without.
    Some(
        Clue::new(message, fix)
            .of([&input.path])
            .certain_if(trail.asked_library().is_none() || revision.is_some()),
    )
}

fn lacks_version(scene: &Scene, fault: &Fault) -> Option<Clue> {
    lacking_version(scene, fault, |it| {
        !crate::check::process::is_system_library(it)
    })
}
