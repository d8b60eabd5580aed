use super::prelude::*;
use binary::Format;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A cubin, fatbin or PTX file that is loaded but still needs a device link.",
    explanation: "\
The driver loads a cubin, a fatbin or PTX as it is, and links nothing.

It fires on one that has undefined symbols or contains only LTO-IR, when it is named on
the command line with a program that calls `cuModuleLoad` or `cuLibraryLoad` functions
and uses neither `cuLink` nor nvJitLink. `trace` also finds one that is given to a load or a link
which fails, without the file that defines those symbols.",
    scenarios: &["driver-api/relocatable-image-not-linked"],
    fix: "Device-link it first, with nvcc -dlink, and -dlto for LTO-IR.",
    can_give: &[
        Status("cudaErrorSymbolNotFound"),
        Status("cudaErrorInvalidPtx"),
        Status("cudaErrorInvalidSource"),
        Status("cudaErrorUnknown"),
        Status("cudaErrorNoKernelImageForDevice"),
    ],
    detectors: &[Detector::Process(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn undefined(file: &File) -> impl Iterator<Item = &str> {
    let is_ptx = file.image.entries().all(|it| it.format == Format::Ptx);
    let unlinked = file
        .final_code()
        .filter(move |code| code.relocatable || is_ptx);
    let undefined = unlinked.flat_map(|it| &it.symbols).filter(|it| !it.defined);
    // The driver supplies these itself.
    let supplied =
        |name: &str| ["vprintf", "malloc", "free"].contains(&name) || name.starts_with("__");
    undefined
        .map(|it| &*it.name)
        .filter(move |it| !supplied(it))
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let calls = || process.ran.uses.all.iter();
    let takes_module = |name: &str| match calls().any(|it| it.function.contains("Link")) {
        true => name.ends_with("LinkComplete"),
        // With lazy loading, the first use of a kernel is what fails.
        false => ["ModuleLoad", "LibraryLoad", "LibraryGetKernel"]
            .iter()
            .any(|it| name.contains(it)),
    };
    let has_only_files = process.has_all_device_code_in_files();
    let Some(call) =
        calls().find(|it| has_only_files && it.has_failed && takes_module(&it.function))
    else {
        return Vec::new();
    };
    let all = process.device_code.iter().flat_map(|it| it.final_code());
    let defined: HashSet<_> = all
        .flat_map(DeviceCode::defined)
        .map(|it| &*it.name)
        .collect();
    let hit = |file: &File| {
        let (names, caller) = (
            Names::of(undefined(file).filter(|it| !defined.contains(it)))?,
            process.file(call.caller()?),
        );
        let message = format!(
            "{file} leaves {names} undefined, and no other file that {caller} names defines it."
        );
        let hit = Hit::warning(&[file, caller], message).about(names);
        let hit = hit
            .with_fix("Device-link it with the PTX, cubin or library that defines it.".to_owned());
        Some(hit.borne_out(&format!("In this run {} failed.", call.function)))
    };
    process
        .device_code
        .iter()
        .filter_map(|it| hit(it))
        .collect()
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    if process.device_code.is_empty() {
        return Vec::new();
    }
    let importer =
        |prefixes: &[&str]| Some(process.files().find(|it| it.1.imports_any(prefixes))?.1);
    let (Some(loader), None) = (
        importer(&["cuModuleLoad", "cuLibraryLoad"]),
        importer(&["cuLink", "nvJitLink", "__nvJitLink"]),
    ) else {
        return Vec::new();
    };
    let hit = |file: &File| {
        let only_ir =
            file.image.entries().map(|it| it.format).all_equal_value() == Ok(Format::LtoIr);
        let names = Names::of(undefined(file));
        let what = match &names {
            Some(names) => format!("leaves {names} undefined"),
            None if only_ir => "contains only LTO-IR".to_owned(),
            None => return None,
        };
        let message =
            format!("{file} {what}, and {loader} has no means to link it. Loading it will fail.");
        Some(Hit::warning(&[file, loader], message).about(names.unwrap_or_default()))
    };
    Vec::from_iter(process.device_code.iter().filter_map(|file| hit(file)))
}
