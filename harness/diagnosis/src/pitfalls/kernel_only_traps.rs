use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel that is only a trap in the older PTX that the driver will compile.",
    explanation: "\
With no machine code for the GPU, the driver compiles the PTX of an older architecture.
A kernel that is written for newer ones often has only a trap there, and host code that
goes by the GPU's compute capability launches it all the same.

It fires when the PTX that the GPU will use has such a kernel, in code compiled without
`-rdc=true`. Host code may instead go by what was compiled, and never launch it. `trace`
also finds a launched kernel whose machine code can only trap, as where it needs sm_90a
and was built for sm_90.",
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
        let found = check(file, target)
            .into_iter()
            .chain(in_machine_code(process, member, file));
        found.filter_map(move |it| it.if_launched(process, member))
    });
    hits.collect()
}

fn in_machine_code(process: &Process, member: usize, file: &File) -> Option<Hit> {
    let bodies = file.final_kernels().into_group_map_by(|it| &*it.name);
    let trapping = bodies
        .into_iter()
        .filter(|(_, all)| all.iter().all(|it| it.always_traps));
    let names = Names::of(
        trapping
            .map(|it| it.0)
            .filter(|it| process.ran.has_launched(member, it)),
    )?;
    let message = format!(
        "In {file}, the machine code of {names} can only trap. Its body seems to be guarded for another architecture."
    );
    let fix = "Build it for the architecture that its #if tests, such as sm_90a in place of sm_90.";
    Some(
        Hit::warning(&[file], message)
            .about(names)
            .with_fix(fix.to_owned()),
    )
}
