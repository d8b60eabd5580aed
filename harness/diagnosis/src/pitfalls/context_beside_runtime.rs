use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A function or a handle of one context, used in another.",
    explanation: "\
The runtime uses the device's primary context, and `cudaSetDevice` makes that one
current. Modules and functions from a context that the program created are not valid
there.

It fires when one executable or library calls both `cuCtxCreate` and `cudaSetDevice`.",
    when: "The program uses several GPUs, threads or contexts, or mixes the driver API with a framework.",
    scenarios: &["driver-api/function-from-another-context"],
    fix: "Use the primary context, with cuDevicePrimaryCtxRetain in place of cuCtxCreate.",
    usual_cause_of: &[
        (Status("cudaErrorInvalidResourceHandle"), 1),
        (Status("cudaErrorDeviceUninitialized"), 1),
        (Status("cudaErrorContextIsDestroyed"), 1),
    ],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let creating = file
        .image
        .imports()
        .map(|symbol| &symbol.name)
        .filter(|name| name.starts_with("cuCtxCreate"));
    let Some(names) =
        Names::of(creating).filter(|_| file.calls(|name| name == "cudaSetDevice") == Some(true))
    else {
        return Vec::new();
    };
    let message = format!(
        "{file} calls both {names} and cudaSetDevice, which switches to another context. Handles from the first will be invalid there."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
