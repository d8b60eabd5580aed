use super::prelude::*;
use binary::Format;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A cubin, fatbin or PTX file that is loaded but still needs a device link.",
    explanation: "\
The driver loads a cubin, a fatbin or PTX as it is, and links nothing.

It fires on one that has undefined symbols or contains only LTO-IR, when it is named on
the command line with a program that calls `cuModuleLoad` or `cuLibraryLoad` functions
and uses neither `cuLink` nor nvJitLink.",
    scenarios: &["driver-api/relocatable-image-not-linked"],
    fix: "Device-link it first, with nvcc -dlink, and -dlto for LTO-IR.",
    can_give: &[
        Status("cudaErrorSymbolNotFound"),
        Status("cudaErrorInvalidPtx"),
        Status("cudaErrorNoKernelImageForDevice"),
    ],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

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
        let is_ptx = file.image.entries().all(|it| it.format == Format::Ptx);
        let unlinked = file.final_code().filter(|code| code.relocatable || is_ptx);
        let undefined = unlinked.flat_map(|it| &it.symbols).filter(|it| !it.defined);
        // The driver supplies these itself.
        let supplied =
            |name: &str| ["vprintf", "malloc", "free"].contains(&name) || name.starts_with("__");
        let names = Names::of(undefined.map(|it| &it.name).filter(|it| !supplied(it)));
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
