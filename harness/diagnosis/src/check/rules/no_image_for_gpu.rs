use super::prelude::*;

pub const RULE: Rule = Rule {
    name: "no-image-for-gpu",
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
    scenario: "architectures/machine-code-for-another-gpu",
    fix: "Add the GPU's architecture to the build, with -gencode arch=compute_NN,code=sm_NN.",
    worst: Severity::Error,
    preview: None,
    requires: &[Need::Gpu],
    sees_less_without: &[Need::Driver],
    checks: &[Check::FileAmong(check)],
};

fn check(file: &File, inputs: &Inputs, target: &Target) -> Vec<Hit> {
    let hit = || {
        let (sm, unloadable) = (
            target.sm?,
            Unloadable::find(file, inputs, target, |fit| {
                matches!(fit, Fit::Nothing | Fit::JitDisabled)
            })?,
        );
        let why = if unloadable.fit == Fit::JitDisabled {
            "and CUDA_DISABLE_PTX_JIT is set"
        } else {
            "which that GPU cannot use"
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
