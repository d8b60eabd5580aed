use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "No machine code or PTX that the GPU can use.",
    explanation: "\
A module loads only if it has machine code for the GPU's major version, or PTX for that
GPU or an older one that the driver is allowed to compile. Otherwise a launch fails with
\"no kernel image is available for execution on the device\".

It is an error if none of a file's modules fits. `CUDA_DISABLE_PTX_JIT=1` rules out the
PTX. The driver's version matters only for sm_87 and sm_88.

A file that loads only in part may be choosing among tuned modules, and gets at most a
warning. So does a member of an archive, and a library whose folder has another build of
it that does load.",
    when: "It was built on or for another GPU. `cuobjdump -lelf -lptx FILE` lacks the GPU's architecture.",
    scenarios: &[
        "architectures/machine-code-for-another-gpu",
        "architectures/relocatable-code-for-another-gpu",
    ],
    fix: "Install a build that includes the GPU, or rebuild with its architecture in -gencode, CMAKE_CUDA_ARCHITECTURES or TORCH_CUDA_ARCH_LIST. `nvidia-smi --query-gpu=compute_cap --format=csv` gives it.",
    advice: &[&[Remedy::Architecture]],
    installed_fix: "Install a build of {package} that supports this GPU, or build it from source. A new GPU needs a build for a newer CUDA, and an old one may need an older.",
    is_of_installation: true,
    sole_cause_of: &[
        Status("cudaErrorNoKernelImageForDevice"),
        Phase::Run
            .says(&["is not compatible with the current pytorch installation"])
            .as_a_warning(),
        Status("cudaErrorJitCompilationDisabled"),
    ],
    usual_cause_of: &[
        (Status("cudaErrorInvalidPtx"), 2),
        (Status("cudaErrorInvalidKernelImage"), 2),
        (Status("cudaErrorInvalidSource"), 2),
        (Status("cudaErrorInvalidDeviceFunction"), 1),
        (Status("cudaErrorInvalidSymbol"), 1),
        (Status("cudaErrorSymbolNotFound"), 1),
        (Status("CUBLAS_STATUS_NOT_INITIALIZED"), 4),
        (Status("CUBLAS_STATUS_EXECUTION_FAILED"), 4),
        (LIBRARY_FAILS, 4),
    ],
    can_give: &[Wrong],
    outranks: &[DuplicateRegistration, KernelWithoutCode],
    worst: Severity::Error,
    requires: &[Need::Gpu],
    sees_less_without: &[Need::Driver],
    detectors: &[Detector::FileAmong(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, inputs: &Inputs, target: &GpuTarget) -> Vec<Hit> {
    let hit = || {
        let (sm, wanted) = (target.sm?, |fit| {
            matches!(fit, Fit::Nothing | Fit::JitDisabled)
        });
        let unloadable = Unloadable::find(file, inputs, target, wanted)?;
        let why = match unloadable.fit {
            Fit::JitDisabled => "and CUDA_DISABLE_PTX_JIT is set",
            _ => "which that GPU cannot use",
        };
        let message = format!(
            "{file} has no machine code for sm_{sm}: it has {}, {why}. Launching {} will fail.",
            unloadable.targets,
            unloadable.subject()
        );
        Some(unloadable.hit(file, message))
    };
    hit().into_iter().collect()
}

/// The load of a module failed, and none of the files that the program loads fits the GPU.
fn in_a_run(process: &Process, target: &GpuTarget) -> Vec<Hit> {
    let hit = || {
        let is_load = |name: &str| name.contains("ModuleLoad") || name.contains("LibraryLoad");
        // A program that goes on to a launch had other code to fall back on.
        let since_a_launch = process.ran.uses.all.iter().rev();
        let mut since_a_launch = since_a_launch.take_while(|it| it.has_failed || !it.is_launch());
        let call = since_a_launch.find(|it| it.has_failed && is_load(&it.function))?;
        let has_only_files = process.has_all_device_code_in_files();
        let fits_none = process
            .device_code
            .iter()
            .all(|it| Unloadable::has_any(&it.image, target));
        let file = process
            .device_code
            .last()
            .filter(|_| has_only_files && fits_none)?;
        let (caller, sm) = (process.file(call.caller()?), target.sm?);
        let message = format!("{caller} loads {file}, which has no code that sm_{sm} can use.");
        Some(
            Hit::warning(&[file, caller], message)
                .borne_out(&format!("In this run {} failed.", call.function)),
        )
    };
    hit().into_iter().collect()
}
