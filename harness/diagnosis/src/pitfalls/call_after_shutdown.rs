use super::prelude::*;
use binary::is_runtime_function;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A static object's destructor that calls the runtime.",
    explanation: "\
The runtime shuts down in an exit handler that it installs when it is first used. A
global or static object that was constructed before then is destroyed after it, and its
calls fail with `cudaErrorCudartUnloading`.

It fires when such a destructor frees memory, destroys a stream or an event, or calls
`cudaDeviceSynchronize`. An object whose constructor calls the runtime is not reported:
its destructor runs before the shutdown.",
    scenarios: &["lifetime/free-in-a-global-destructor"],
    fix: "Release device resources before main returns.",
    sole_cause_of: &[Status("cudaErrorCudartUnloading")],
    preview: Some("It fires on PyTorch or JAX, which work."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

const RELEASING: [&str; 5] = [
    "cudaFree",
    "cudaFreeHost",
    "cudaStreamDestroy",
    "cudaEventDestroy",
    "cudaDeviceSynchronize",
];

/// Registering kernels does not start it, nor does the cleaning up after an exception count.
fn starts_the_runtime(name: &str) -> bool {
    is_runtime_function(name) && !name.starts_with("__") && !RELEASING.contains(&name)
}

/// The start that the mangled names of the class's members share.
fn class_destroyed_by(name: &str) -> Option<&str> {
    name.strip_suffix("D1Ev")
        .or_else(|| name.strip_suffix("D2Ev"))
}

fn is_constructor_of(class: &str, name: &str) -> bool {
    name.strip_prefix(class)
        .is_some_and(|member| member.starts_with('C'))
}

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let Some(code) = file.named_code() else {
        return Vec::new();
    };
    let releasing = code.reaching(2, |name| RELEASING.contains(&name));
    let starting = code.reaching(4, starts_the_runtime);
    let constructs_with_runtime = |installer, class: &str| {
        let mut calls = code.uses_by(installer).filter(|used| used.call);
        calls.any(|used| {
            let name = code.name(used.of);
            // A call of the installer's own may be that of an inlined constructor.
            starts_the_runtime(name)
                || (is_constructor_of(class, name) && starting.contains(&used.of))
        })
    };
    let mut destructors = Vec::new();
    for installer in code.reaching(1, |name| name == "__cxa_atexit") {
        let uses = code.uses_by(installer);
        let handlers = uses.filter(|used| !used.call && releasing.contains(&used.of));
        destructors.extend(handlers.map(|used| code.name(used.of)).filter(|name| {
            class_destroyed_by(name).is_some_and(|class| !constructs_with_runtime(installer, class))
        }));
    }
    let Some(names) = Names::of(destructors) else {
        return Vec::new();
    };
    let message = format!(
        "In {file}, {names} calls the runtime when the process exits. If the runtime has shut down by then, the call fails with cudaErrorCudartUnloading."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
