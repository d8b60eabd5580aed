use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel that is only a trap in the older PTX that the driver will compile.",
    explanation: "\
With no machine code for the GPU, the driver compiles the PTX of an older architecture.
A kernel that is written for newer ones often has only a trap there, and host code that
goes by the GPU's compute capability launches it all the same.

It fires when the PTX that the GPU will use has such a kernel, in code compiled without
`-rdc=true`. Host code may instead go by what was compiled, and never launch it.",
    scenarios: &["architectures/host-picks-path-that-default-arch-lacks"],
    fix: "Build for the GPU's architecture, with -arch=native or -gencode arch=compute_NN,code=sm_NN.",
    advice: &[&[Remedy::Architecture]],
    installed_fix: "Install a build of {package} that supports this GPU, or build it from source. A new GPU needs a build for a newer CUDA, and an old one may need an older.",
    sole_cause_of: &[Phase::Run.says(&["has no device code compatible with cuda arch"])],
    can_give: &[Fault],
    preview: Some("It has not been tried on real packages."),
    requires: &[Need::Gpu],
    detectors: &[Detector::Modules(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, target: &GpuTarget) -> Vec<Hit> {
    let Some(sm) = target.sm else {
        return Vec::new();
    };
    let modules = file.modules(Role::Whole);
    let compiled = modules.filter(|it| target.fit(it) == Fit::Compiled);
    let found = compiled.filter_map(|it| it.kernels_that_only_trap(sm));
    let older = found.filter(|(arch, _)| arch.number < sm);
    let trapping = older.flat_map(|(arch, kernels)| std::iter::repeat(arch).zip(kernels));
    let hit = |(arch, names): (_, Names)| {
        let message = format!(
            "On sm_{sm}, {file} runs its PTX for compute_{arch}, in which {names} only traps. Launching it will fail."
        );
        Hit::warning(&[file], message).about(names)
    };
    named(trapping).map(hit).collect()
}

fn in_a_run(process: &Process, target: &GpuTarget) -> Vec<Hit> {
    let hits = process.launchers().flat_map(|(member, file)| {
        let found = check(file, target).into_iter();
        found.filter_map(move |it| it.if_launched(process, member))
    });
    hits.collect()
}
