use super::prelude::*;
use crate::check::process::is_python_extension;
use binary::is_device_runtime;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Relocatable code whose device link is nowhere.",
    explanation: "\
An object compiled with `-rdc=true` calls a `__cudaRegisterLinkedBinary_` function that
only its device link defines. nvcc does that link by itself; g++ does not. A shared
library may leave the function undefined, and then fails to load.

It fires when an object lacks its device link, or a device link its object. It is an
error if the program is among the files, or in a Python extension module. Another
library gets a warning, since its program may have the device link. So do objects and
archives, whose device link may be still to come.

clang's `-fgpu-rdc` objects link without a device link, and their device code is then
left out. That is an error.",
    scenarios: &["device-link/missing-device-link"],
    fix: "Link with nvcc, or run nvcc -dlink on the objects and add its output to the link. With clang, link with --offload-link, and archives with --whole-archive.",
    advice: &[&[Remedy::DeviceLink]],
    sole_cause_of: &[
        Phase::Link.says(&["undefined <reference to|symbol:> __cudaregisterlinkedbinary"])
    ],
    can_give: &[
        Load,
        Status("cudaErrorInvalidDeviceFunction"),
        Status("cudaErrorInvalidResourceHandle"),
        Status("cudaErrorInvalidSymbol"),
    ],
    outranks: &[UndefinedSymbol, IncompleteRegistration, KernelWithoutCode],
    worst: Severity::Error,
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::Member(loaded),
        Detector::Objects(objects),
        Detector::File(by_clang),
        Detector::Undefined(Closeness::Special, followed),
    ],
    ..DEFAULT
};

/// The spellings of the option with which nvcc leaves out its device link.
const SKIP: [&str; 2] = ["--no-device-link", "-nodlink"];

fn loaded(process: &Process, member: usize, file: &File) -> Option<Hit> {
    // A library checked alone may be device-linked by a neighbour that loads it.
    let elsewhere = |name: &str| !process.has_program() && process.loadable.define(name);
    let unresolved = file.image.imports().filter(|symbol| {
        is_registration_symbol(&symbol.name)
            && !symbol.weak
            && process.resolve(member, symbol).is_none()
            && !elsewhere(&symbol.name)
    });
    let unresolved = Vec::from_iter(unresolved.map(|symbol| &symbol.name));
    let names = Names::of(&unresolved)?;
    let (has, lacks) = match unresolved.iter().any(|name| name.starts_with(REGISTER)) {
        true => ("relocatable device code from", "its device link"),
        false => ("a device link of", "its object"),
    };
    let certain = process.lacks_only_driver_or_runtime()
        && (process.has_program() || is_python_extension(file));
    let unless = match certain {
        true => "",
        false => ", unless what it is loaded with has the other half",
    };
    let message = format!(
        "{file} has {has} {names}, and nothing provides {lacks}. Loading it will fail with an undefined symbol{unless}."
    );
    Some(Hit::new(Severity::error_if(certain), &[file], message).about(names))
}

fn by_clang(file: &File, _: &GpuTarget) -> Option<Hit> {
    let image = &file.image;
    // OpenMP and HIP have such entries too, and do not launch through this function.
    let is_lost = image.kind.is_loadable()
        && image.has_offload_entries
        && image.modules.is_empty()
        && file.calls(|name| name == "__cudaPopCallConfiguration") == Some(true);
    is_lost.then(|| { let message = format!("{file} has kernels that clang compiled with -fgpu-rdc, and none of their device code. Every launch of them will fail."); Hit::error(&[file], message) })
}

fn objects(inputs: &Inputs) -> Vec<Hit> {
    let files = inputs.objects.iter().chain(&inputs.loadable.files);
    let linked: HashSet<_> = files.flat_map(|it| it.image.linked_ids.keys()).collect();
    let hit = |file: &File| {
        let ids = file.image.relocatable_ids.keys();
        let ids = ids.filter(|id| !linked.contains(id) && !is_device_runtime(id));
        let names = Names::of(ids.map(|id| registration_function(id)))?;
        let message = format!(
            "{file} contains relocatable device code from {names}, and no device link is among the files. Unless one is added, the host link will fail with an undefined reference."
        );
        Some(Hit::warning(&[file], message).about(names))
    };
    Vec::from_iter(inputs.named_objects.iter().filter_map(|file| hit(file)))
}

fn followed(trail: &Trail) -> Option<Clue> {
    let (scene, symbol) = (trail.scene, &trail.name.symbol);
    if !symbol.starts_with(REGISTER) || trail.usable_in(Tier::Inputs).next().is_some() {
        return None;
    }
    let user = trail.user()?;
    let start = format!(
        "{user} has relocatable device code (-rdc) from {}, which needs a device link.",
        trail.name
    );
    // That of a library or of another target is no part of this one.
    let is_own =
        |it: &&Sighting| !it.unit.is_library() && scene.project.target_of(&it.unit.path).is_none();
    if let Some(Sighting { unit, .. }) = trail
        .usable_in(Tier::Project)
        .find(is_own)
        .filter(|_| user.is_object)
    {
        let message = format!(
            "{start} {unit} is that link, and {} does not have it.",
            scene.step()
        );
        let edit = Edit::Link {
            library: &unit.path,
            user: Some(&user.path),
        };
        return Some(Clue::new(message, scene.say(edit)).of([&unit.path]));
    }
    let is_link = |name: &[u8]| memchr::memmem::find(name, REGISTER.as_bytes()).is_some();
    let has_link = |input: &&Input| {
        let tables = input
            .readable
            .iter()
            .filter_map(|it| binary::symbol_tables(it, &is_link).ok())
            .flatten();
        tables
            .filter(|it| it.member.is_none() && it.is_object)
            .flat_map(|it| it.symbols)
            .any(|it| it.reach == Reach::Exported)
    };
    let other = scene
        .inputs
        .iter()
        .find(has_link)
        .filter(|it| user.is_object && it.path.exists());
    let nvcc = scene
        .line()
        .filter(|_| user.is_object && scene.is_driven_by_nvcc());
    let skip = nvcc.and_then(|line| SKIP.into_iter().find(|it| line.has(it)));
    if let (Some(skip), None) = (skip, other) {
        return Some(Clue::new(
            format!("{start} nvcc makes none when it is given {skip}."),
            format!("Remove {skip} from {}.", scene.step()),
        ));
    }
    let file = scene.show(&user.path);
    Some(match other {
        Some(other) if scene.system() == System::Plain => Clue::new(
            format!(
                "{start} The one in {}, {}, was made without it, or before it was last compiled.",
                scene.step(),
                scene.show(&other.path)
            ),
            format!("Run the device link again, with {file} among its inputs."),
        ),
        None if user.is_object && scene.is_driven_by_nvcc() && scene.system() == System::Plain => {
            Clue::new(
                format!("{start} nvcc makes one, but only the host linker was given {file}."),
                format!(
                    "Name {file} as an input of nvcc, with no -Xlinker or -Xcompiler before it."
                ),
            )
        }
        _ if user.is_object => Clue::new(
            format!("{start} No input of {} has it.", scene.step()),
            scene.say(Edit::DeviceLink(&user.path)),
        ),
        _ => Clue::new(
            format!("{start} It was linked without one."),
            scene.say(Edit::DeviceLink(&user.path)),
        ),
    })
}
