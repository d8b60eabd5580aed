use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "`cuModuleGetGlobal` or `cuModuleGetFunction` with no module to look in.",
    explanation: "\
No module handle stands for the program's own device code, and a null one is refused.

It fires when a file calls `cuModuleGetGlobal` or `cuModuleGetFunction`, and nothing in
the process imports a way to get a module: `cuModuleLoad` and its kin,
`cuFuncGetModule`, `cuLibraryGetModule` or `cuGetProcAddress`. The program must be among
the files, and its libraries must be found.",
    scenarios: &["driver-api/null-module-for-the-runtimes-globals"],
    fix: "Get the module from one of its kernels, with cudaGetFuncBySymbol and cuFuncGetModule.",
    can_give: &[Status("cudaErrorInvalidResourceHandle")],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

const SOURCES: [&str; 4] = [
    "cuModuleLoad",
    "cuFuncGetModule",
    "cuLibraryGetModule",
    "cuGetProcAddress",
];

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    if !process.has_program()
        || !process.is_complete()
        || process.files().any(|(_, file)| file.imports_any(&SOURCES))
    {
        return Vec::new();
    }
    let hit = |(_, file): (usize, &File)| {
        let lookups = ["cuModuleGetGlobal_v2", "cuModuleGetFunction"];
        let names = Names::of(lookups.iter().filter(|it| file.image.import(it).is_some()))?;
        let message = format!(
            "{file} calls {names}, but nothing in the process gets a module to look in. With a null one the call fails."
        );
        Some(Hit::warning(&[file], message).about(names))
    };
    process.cuda_files().filter_map(hit).collect()
}
