use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A cubin or fatbin that repeats the program's own variables.",
    explanation: "\
Loading a cubin or a fatbin makes a new module with new variables, even if the runtime
has registered the same code.

It fires when a cubin or fatbin that is named on the command line shares a variable with
a file that calls `cuModuleGetGlobal` or `cuLibraryGetGlobal`.",
    scenarios: &["driver-api/second-copy-of-the-module"],
    fix: "Reach the runtime's own module, with cudaGetFuncBySymbol and cuFuncGetModule.",
    can_give: &[Wrong],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

fn variables(file: &File) -> BTreeSet<&str> {
    let variables = file.final_variables().filter(|it| it.zeroed && it.size > 1);
    variables.map(|variable| variable.name.as_str()).collect()
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut hits = Vec::new();
    for loose in &process.device_code {
        let lookups = ["cuModuleGetGlobal", "cuLibraryGetGlobal"];
        for (_, file) in process.cuda_files().filter(|it| it.1.imports_any(&lookups)) {
            if let Some(names) = Names::of(variables(loose).intersection(&variables(file))) {
                let message = format!(
                    "{loose} and {file} each have their own {names}. The one that is looked up in {loose} is not the one that the kernels of {file} use."
                );
                hits.push(Hit::warning(&[loose, file], message).about(names));
            }
        }
    }
    hits
}
