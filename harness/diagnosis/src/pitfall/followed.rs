//! What several records make of a followed symbol or library.

use super::prelude::*;
use crate::check::observed::is_installed;
use crate::check::process::{is_cuda_library, is_system_library};
use crate::follow::image_at;
use crate::follow::project::Recipe;

/// The first of a tier's definitions that a link could take. An inline function is in many libraries
/// that are not its own, while a C library has many of its own functions as weak symbols.
fn provider<'a>(trail: &Trail<'a>, tier: Tier) -> Option<&'a Sighting> {
    let is_its_own = |it: &&Sighting| {
        !it.is_mergeable
            || !trail.name.is_cxx()
            || trail.name.is_template()
            || trail.name.table.is_some()
    };
    let all = trail
        .usable_in(tier)
        .filter(|it| tier == Tier::Project || is_its_own(it));
    let is_loadable = |it: &&Sighting| {
        trail.scene.stage != Stage::Load || tier == Tier::Project || !it.unit.is_object
    };
    // Another version of a library that is there already is no library to add.
    let scene = trail.scene;
    let needed = trail
        .user()
        .filter(|_| scene.stage == Stage::Load)
        .and_then(|it| binary::needed(&it.path).ok());
    let present = match needed {
        Some(needed) => HashSet::<_>::from_iter(needed.iter().map(|it| family(it.as_ref()))),
        None => scene
            .inputs
            .iter()
            .filter(|it| scene.stage == Stage::Link && it.readable.is_some())
            .map(|it| family(&it.path))
            .collect(),
    };
    let all = all.filter(|it| !it.unit.is_library() || !present.contains(&family(&it.unit.path)));
    all.filter(is_loadable).min_by_key(|it| {
        (
            it.is_mergeable && trail.name.is_cxx(),
            !it.unit.is_library(),
            !is_runtime(it),
            tier == Tier::System && it.unit.is_object,
        )
    })
}

fn is_runtime(found: &Sighting) -> bool {
    is_system_library(name_of(&found.unit.path))
}

/// The sources that define it, each with a library that has yet to get its object. Archives come first.
pub fn awaited_sources<'a>(trail: &'a Trail) -> Vec<(&'a Source, &'a Recipe)> {
    let is_meson = trail.scene.system() == System::Meson;
    let awaited = trail.scene.awaited_objects().collect_vec();
    let pairs = trail.sources().iter().cartesian_product(&awaited);
    let own = pairs.filter(|(source, (object, _))| {
        // Meson puts the source's folders before its name, each with an underscore.
        let before = name_of(object).strip_suffix(&format!("{}.o", name_of(&source.path)));
        let is_its = before.is_some_and(|it| it.is_empty() || is_meson && it.ends_with('_'));
        // An object that is up to date shows whether the source gives the definition.
        let mut usable = trail.usable_in(Tier::Project);
        is_its
            && (modified(object) < modified(&source.path)
                || usable.any(|it| it.unit.path == *object))
    });
    own.map(|(source, (_, recipe))| (source, *recipe))
        .sorted_by_key(|it| is_shared(&it.1.output))
        .collect()
}

/// The library that will give an object's definition to others, once the build gets that far.
fn awaiting<'a>(scene: &'a Scene, found: &Sighting) -> Option<&'a Path> {
    let will_be_exported = found.reach == Reach::Exported && found.device.is_none();
    let awaited = scene.awaited_objects().filter(|it| it.0 == found.unit.path);
    awaited
        .map(|it| &*it.1.output)
        .find(|it| will_be_exported || !is_shared(it))
}

/// A definition in these tiers, in a file that the step does not have.
pub fn left_out<'a>(trail: &Trail<'a>, tiers: &[Tier]) -> Option<(&'a Sighting, Clue)> {
    let (scene, name) = (trail.scene, &trail.name);
    if name.symbol == "main" || trail.usable_in(Tier::Inputs).next().is_some() {
        return None;
    }
    // A toolkit from conda has a copy of the compiler's runtime, and a sanitizer has its `operator new`.
    let may_be_runtimes =
        tiers.contains(&Tier::System) && library_of_function(&name.symbol).is_none();
    let runtime = may_be_runtimes
        .then(|| provider(trail, Tier::System))
        .flatten()
        .filter(|it| is_runtime(it));
    let found = runtime.or_else(|| tiers.iter().find_map(|it| provider(trail, *it)))?;
    let (unit, user) = (&found.unit, trail.user().map(|it| &*it.path));
    // A build system takes another target's library or else its source, and not its object.
    let is_targets = !unit.is_library() && scene.project.target_of(&unit.path).is_some();
    let library = is_targets.then(|| awaiting(scene, found)).flatten();
    let source = (is_targets && library.is_none()).then(|| {
        trail
            .sources()
            .iter()
            .find(|it| Some(name_of(&it.path)) == unit.source.as_deref())
    });
    let edit = match source.flatten() {
        Some(source) => Edit::Compile {
            source: &source.path,
            user,
        },
        None => Edit::Link {
            library: library.unwrap_or(&unit.path),
            user,
        },
    };
    if trail.asked_library().is_some() {
        let message = format!("{}, which lacks it. It is defined in {unit}.", trail.need());
        let fix = format!(
            "Have the program open {}, or build the library with that code in it.",
            scene.show(&unit.path)
        );
        return Some((found, Clue::new(message, fix).of([&unit.path])));
    }
    let lack = match (scene.stage, user) {
        (Stage::Load, Some(user)) => format!(
            "{} was not linked with it, or had it before its objects, where --as-needed drops it",
            name_of(user)
        ),
        _ => format!("{} does not have that file", scene.step()),
    };
    let owner = scene
        .project
        .target_of(&unit.path)
        .map(|it| format!(", of the target {it}"));
    let message = format!(
        "{}. It is defined in {unit}{}, and {lack}.",
        trail.need(),
        owner.unwrap_or_default()
    );
    Some((found, Clue::new(message, scene.say(edit)).of([&unit.path])))
}

/// The same, for one of NVIDIA's libraries.
pub fn left_out_of(trail: &Trail, library: &str) -> Option<Clue> {
    let is_its = library_of_function(&trail.name.symbol) == Some(library)
        && trail.scene.stage == Stage::Link;
    let (found, clue) =
        is_its.then(|| left_out(trail, &[Tier::Project, Tier::Environment, Tier::System]))??;
    (family(&found.unit.path) == library && owner(trail).is_none()).then_some(clue)
}

/// The input that should have defined it, by the symbol's version or its prefix.
pub fn owner<'a>(trail: &Trail<'a>) -> Option<&'a Input> {
    let versioned = trail
        .fault
        .version
        .as_ref()
        .and(trail.user())
        .and_then(|user| {
            let library = image_at(&user.path)?
                .import(&trail.name.symbol)?
                .version_file
                .clone()?;
            Some(family(library.as_ref()))
        });
    let is_standard =
        trail.name.qualified().starts_with("std::") || trail.name.symbol.starts_with("__cxa_");
    let by_prefix = library_of_function(&trail.name.symbol).or(is_standard.then_some("stdc++"));
    let asked = trail.asked_library().map(|it| family(&it.path));
    let library = asked.or(versioned).or(by_prefix.map(str::to_owned))?;
    let is_lacking = trail.usable_in(Tier::Inputs).next().is_none();
    trail
        .scene
        .inputs
        .iter()
        .find(|it| is_lacking && family(&it.path) == library)
}

/// An input of which another copy has the symbol, with that copy.
pub fn other_copy<'a>(trail: &Trail<'a>) -> Option<(&'a Input, &'a Path)> {
    let scene = trail.scene;
    let is_lacking = trail.side == Side::Host && trail.usable_in(Tier::Inputs).next().is_none();
    let tiers = [Tier::Project, Tier::Environment, Tier::System]
        .into_iter()
        .filter(|_| is_lacking);
    // The first tier that has it decides.
    let found = tiers
        .map(|it| trail.usable_in(it).collect_vec())
        .find(|it| !it.is_empty())?;
    let copies = found
        .into_iter()
        .filter(|it| it.unit.is_library())
        .map(|it| &*it.unit.path);
    copies
        .cartesian_product(&scene.inputs)
        .find_map(|(copy, input)| {
            let is_in_its_place =
                scene.stage != Stage::Load || soname_of(copy) == soname_of(&input.path);
            (family(copy) == family(&input.path) && is_in_its_place).then_some((input, copy))
        })
}

/// `/x/libfoo.so.1, found through LD_LIBRARY_PATH`.
pub fn how_found(scene: &Scene, input: &Input) -> String {
    let real = input
        .path
        .canonicalize()
        .ok()
        .filter(|it| it.file_name() != input.path.file_name());
    let real = real
        .map(|it| format!(" ({})", name_of(&it)))
        .unwrap_or_default();
    let way = match &input.origin {
        Some(origin) => scene
            .show_origin(origin)
            .map(|it| format!(", found through {it}")),
        None => input
            .word
            .starts_with("-l")
            .then(|| format!(", which {} came to", input.word)),
    };
    format!(
        "{}{real}{}",
        scene.show(&input.path),
        way.unwrap_or_default()
    )
}

/// How to have `better` taken in the place of `input`.
pub fn prefer(scene: &Scene, input: &Input, better: &Path) -> String {
    let (own, other) = (
        scene.show_folder_of(&input.path),
        folder_of(better).display(),
    );
    match (&input.origin, scene.stage) {
        (Some(Origin::Setting("LD_PRELOAD")), _) => {
            format!("Take {} out of LD_PRELOAD.", name_of(&input.path))
        }
        (Some(Origin::Setting(name)), _) => {
            format!("Take {own} out of {name}, or put {other} before it.")
        }
        (Some(Origin::RunPath(file)), _) => format!(
            "Put {other} before {own} in the run path of {}, or set LD_PRELOAD={}.",
            name_of(file),
            better.display()
        ),
        (None | Some(Origin::Path), Stage::Load) => format!(
            "Have the program open {} in its place, or load that first.",
            better.display()
        ),
        (_, Stage::Load) => format!("Put {other} first in LD_LIBRARY_PATH."),
        _ if input.word.starts_with("-l") => format!(
            "Put -L{other} before the other folders, or name {} by its path.",
            name_of(better)
        ),
        _ => format!("Link {} in its place.", scene.show(better)),
    }
}

/// A version node that a library lacks, if `is_its` accepts the library's name.
pub fn lacking_version(scene: &Scene, fault: &Fault, is_its: fn(&str) -> bool) -> Option<Clue> {
    let input = &scene.inputs[scene.input_called(
        fault
            .other
            .as_ref()
            .filter(|_| fault.kind == Kind::NoVersion)?,
    )?];
    let (name, version) = (
        Some(name_of(&input.path)).filter(|it| is_its(it))?,
        &fault.subject,
    );
    let has_it = |it: &&PathBuf| {
        name_of(it) == name && image_at(it).is_some_and(|it| it.dynamic.versions.contains(version))
    };
    let user = scene.show(fault.user.as_ref()?.as_ref());
    let message = format!(
        "{user} needs version {version} of {name}. The one that is loaded lacks it: {}.",
        how_found(scene, input)
    );
    // A program cannot be given another C library than its loader's.
    let clue = match scene
        .surroundings()
        .find(has_it)
        .filter(|_| !version.starts_with("GLIBC_"))
    {
        Some(better) => Clue::new(
            format!("{message} {} has it.", scene.show(better)),
            prefer(scene, input, better),
        ),
        None if version.starts_with("GLIBC_") => Clue::new(
            message,
            format!("Build {user} on this system or an older one, or run it on a newer one."),
        ),
        None => Clue::new(
            message,
            format!("Install a newer {name}, or build {user} against this one."),
        ),
    };
    Some(clue.of([&input.path]))
}

/// A definition that differs so, with a message that names it.
pub fn near_miss<'a>(trail: &Trail<'a>, difference: Difference) -> Option<(&'a Sighting, String)> {
    let is_lacking = trail.usable_in(Tier::Inputs).next().is_none();
    let near = is_lacking.then(|| trail.near(difference))?;
    let first = *near.first()?;
    let own = near
        .iter()
        .filter(|it| it.unit.path == first.unit.path)
        .map(|it| &it.name);
    let names = if difference == Difference::Arguments {
        some_of(own)
    } else {
        first.name.to_string()
    };
    Some((
        first,
        format!("{}, and {} defines {names}", trail.need(), first.unit),
    ))
}

/// The objects that each define it, where a link may have only one.
pub fn definers<'a>(trail: &Trail<'a>) -> Vec<&'a Unit> {
    let all = trail
        .defined_in(Tier::Inputs)
        .filter(|it| it.unit.is_object && it.is_linkable() && !it.is_mergeable);
    let is_repeated = |it: &Unit| it.member.as_ref().and(it.path.canonicalize().ok());
    all.map(|it| &it.unit)
        .unique_by(|it| (is_repeated(it).ok_or(it.input), it.member.clone()))
        .collect()
}

/// `a.o and b.o each define `f()``, with the header that gives them the definition, if there is one.
pub fn from_header<'a>(trail: &'a Trail) -> Option<(&'a Source, String)> {
    let is_strong = |it: &&Source| {
        let merged = ["inline", "static", "constexpr", "__forceinline__"];
        it.is_header
            && !it.definition.is_template
            && !merged.iter().any(|word| it.definition.is(word))
    };
    let (header, definers) = (trail.sources().iter().find(is_strong)?, definers(trail));
    let under = header
        .definition
        .condition
        .as_ref()
        .map(|it| format!(" under `{it}`"));
    let message = format!(
        "{} is defined in the header {header}{}, so {} each have a copy. It is neither inline nor static, so the copies are not merged.",
        trail.name,
        under.unwrap_or_default(),
        some_of(&definers)
    );
    (definers.len() > 1).then_some((header, message))
}

/// Whether the file is the user's to rebuild.
pub fn is_own(scene: &Scene, file: &Path) -> bool {
    !is_installed(file)
        && !is_cuda_library(name_of(file))
        && scene.project.roots.iter().any(|it| file.starts_with(it))
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The advice to import the Python package that has a library, which then loads it.
pub fn import_first(library: &Path) -> Option<String> {
    let mut parts = library
        .iter()
        .skip_while(|it| !it.to_string_lossy().ends_with("-packages"));
    let package = parts
        .nth(1)
        .filter(|it| *it != "nvidia" && !it.to_string_lossy().contains('.'))?;
    Some(format!(
        "import {} first, if that loads it",
        package.display()
    ))
}
