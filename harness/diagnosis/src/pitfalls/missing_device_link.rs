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
        Detector::Process(loaded),
        Detector::Objects(objects),
        Detector::File(by_clang),
    ],
    ..DEFAULT
};

fn loaded(process: &Process, _: &Target) -> Vec<Hit> {
    // A library checked alone may be device-linked by a neighbour that loads it.
    let elsewhere = |name: &str| !process.has_program() && process.loadable.define(name);
    let hit = |(member, file): (usize, &File)| {
        let unresolved = file.image.imports().filter(|symbol| {
            is_registration_symbol(&symbol.name)
                && !symbol.weak
                && process.resolve(member, symbol).is_none()
                && !elsewhere(&symbol.name)
        });
        let unresolved = Vec::from_iter(unresolved.map(|symbol| &symbol.name));
        let names = Names::of(&unresolved)?;
        let (has, lacks) = if unresolved.iter().any(|name| name.starts_with(REGISTER)) {
            ("relocatable device code from", "its device link")
        } else {
            ("a device link of", "its object")
        };
        let certain = process.lacks_only_driver_or_runtime()
            && (process.has_program() || is_python_extension(file));
        let unless = if certain {
            ""
        } else {
            ", unless what it is loaded with has the other half"
        };
        let message = format!(
            "{file} has {has} {names}, and nothing provides {lacks}. Loading it will fail with an undefined symbol{unless}."
        );
        Some(Hit::new(Severity::error_if(certain), &[file], message).about(names))
    };
    process.files().filter_map(hit).collect()
}

fn by_clang(file: &File, _: &Target) -> Vec<Hit> {
    let image = &file.image;
    // OpenMP and HIP have such entries too, and do not launch through this function.
    let is_lost = image.kind.is_loadable()
        && image.has_offload_entries
        && image.modules.is_empty()
        && file.calls(|name| name == "__cudaPopCallConfiguration") == Some(true);
    let message = || {
        format!(
            "{file} has kernels that clang compiled with -fgpu-rdc, and none of their device code. Every launch of them will fail."
        )
    };
    Vec::from_iter(is_lost.then(|| Hit::new(Severity::Error, &[file], message())))
}

fn objects(inputs: &Inputs) -> Vec<Hit> {
    let linked: HashSet<_> = inputs
        .objects
        .iter()
        .chain(&inputs.loadable.files)
        .flat_map(|file| file.image.linked_ids.keys())
        .collect();
    let hit = |file: &File| {
        let ids = file
            .image
            .relocatable_ids
            .keys()
            .filter(|id| !linked.contains(id) && !is_device_runtime(id));
        let names = Names::of(ids.map(|id| registration_function(id)))?;
        let message = format!(
            "{file} contains relocatable device code from {names}, and no device link is among the files. Unless one is added, the host link will fail with an undefined reference."
        );
        Some(Hit::warning(&[file], message).about(names))
    };
    inputs
        .named_objects
        .iter()
        .filter_map(|file| hit(file))
        .collect()
}
