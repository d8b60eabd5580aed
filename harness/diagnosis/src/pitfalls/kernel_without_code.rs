use super::prelude::*;
use binary::{demangle, without_module_id};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A host stub or a registered kernel with no device code.",
    explanation: "\
nvcc compiles a file once for the host and once for each architecture. A kernel that
only the host pass sees gets a host stub and no device code, and launching it fails.

It fires when a template kernel is instantiated only where `__CUDA_ARCH__` is undefined,
or when a file registers a kernel that none of its modules contains. It is a warning if
the stub was inlined, so that the kernel cannot be named, or if the file has several
architectures, of which only one is read.",
    when: "The kernel is a template, and its launch or its arguments depend on __CUDA_ARCH__.",
    scenarios: &["device-link/kernel-launched-only-on-host-pass"],
    fix: "Let the host pass and every device pass see the same kernels: do not hide one, or its launch, behind __CUDA_ARCH__.",
    usual_cause_of: &[
        (Status("cudaErrorInvalidDeviceFunction"), 5),
        (Status("cudaErrorSymbolNotFound"), 3),
    ],
    can_give: &[Status("cudaErrorInvalidResourceHandle")],
    worst: Severity::Error,
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::File(never_instantiated),
        Detector::File(registered_in_vain),
    ],
    ..DEFAULT
};

/// nvcc's stand-in for a missing stub calls `cudaLaunchKernel` with no kernel, and
/// unlike a real stub never fetches the configuration.
fn never_instantiated(file: &File, _: &Target) -> Vec<Hit> {
    let Some(code) = file.named_code() else {
        return Vec::new();
    };
    let (launching, fetching) = (
        code.reaching(4, |name| {
            name.trim_end_matches("_ptsz") == "cudaLaunchKernel"
        }),
        code.reaching(4, |name| name == "__cudaPopCallConfiguration"),
    );
    let hollow = |item: &usize| launching.contains(item) && !fetching.contains(item);
    let callers = |item| {
        code.uses_of(item)
            .filter(|used| used.call)
            .filter_map(|used| used.by)
    };

    let wrappers = code
        .find(|name| name.contains(STUB_WRAPPER))
        .map(|(item, _)| item)
        .filter(hollow);
    let kernels = wrappers
        .flat_map(callers)
        .filter(|&kernel| !file.kernels.contains(code.name(kernel)));
    if let Some(names) = Names::of(
        kernels
            .filter(|&kernel| code.is_used(kernel))
            .map(|kernel| code.name(kernel)),
    ) {
        let message = format!(
            "{file} has a host stub for {names}, but no device code. Launching it will fail with an invalid device function."
        );
        return vec![Hit::error(&[file], message).about(names)];
    }
    // Once the stand-in is inlined, only the function that launches is left to name.
    let launchers = code
        .find(|name| name == PUSH_CONFIGURATION)
        .flat_map(|(item, _)| callers(item))
        .filter(hollow);
    let Some(names) = Names::of(launchers.map(|launcher| code.name(launcher))) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, {names} seems to launch a kernel that has no device code. That will fail with an invalid device function."
    );
    vec![Hit::warning(&[file], message).about(names)]
}

fn registered_in_vain(file: &File, _: &Target) -> Vec<Hit> {
    // A device link drops unused kernels, and their registration stays behind harmlessly.
    let all_known = file.image.relocatable_ids.is_empty()
        && file.image.modules.iter().all(|module| {
            module.entries.is_empty() || module.code().is_ok_and(|code| code.is_some())
        });
    let Some(code) = file.named_code().filter(|_| all_known) else {
        return Vec::new();
    };
    let registered = code
        .find(is_registration)
        .flat_map(|(item, _)| code.strings_in(item))
        .map(without_module_id);
    let absent: HashSet<_> = registered
        .filter(|name| !file.kernels.contains(*name))
        .collect();
    let stubs = code
        .find(|name| absent.contains(name))
        .filter(|&(item, _)| code.items[item].function);
    let stubs = stubs.filter(|&(item, _)| {
        code.uses_of(item)
            .any(|used| used.by.is_some_and(|by| is_registration(code.name(by))))
    });
    let Some(names) = Names::of(stubs.map(|(_, name)| demangle(name))) else {
        return Vec::new();
    };
    // Of several architectures only one is read, and the GPU's may have the kernel.
    let certain = file.modules(Role::Whole).all(|module| {
        module
            .entries
            .windows(2)
            .all(|pair| pair[0].arch == pair[1].arch)
    });
    let message =
        format!("{file} registers {names}, which its device code lacks. Launching it will fail.");
    vec![Hit::new(Severity::error_if(certain), &[file], message).about(names)]
}
