use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "`cuGetProcAddress` at the installed driver's version.",
    explanation: "\
`cuGetProcAddress` returns the newest revision of a function that the given CUDA version
knew. Passing it the installed driver's version lets a driver update change the
function's signature.

It fires when a function calls both `cuGetProcAddress` and `cuDriverGetVersion`. The
version that is passed is not seen.",
    scenarios: &["driver-api/entry-point-at-the-drivers-version"],
    fix: "Pass the fixed version whose signature the code was written for.",
    can_give: &[Status("cudaErrorInvalidValue")],
    requires: &[Need::X86HostCode],
    sees_less_without: &[Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let both = file.imports_any(&["cuGetProcAddress"]) && file.imports_any(&["cuDriverGetVersion"]);
    let code = both.then(|| file.host_code())??;
    let asking = code.reaching(2, |name| name == "cuDriverGetVersion");
    let fetching = code.reaching(1, |name| name.starts_with("cuGetProcAddress"));
    let names = Names::of(fetching.intersection(&asking).map(|&it| code.name(it)))?;
    let message = format!(
        "In {file}, {names} seems to fetch a driver function at the installed driver's version. A newer driver may return one with other parameters."
    );
    Some(Hit::warning(&[file], message).about(names))
}
