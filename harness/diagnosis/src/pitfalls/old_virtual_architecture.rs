use super::prelude::*;
use binary::{Module, demangle};

pub const PITFALL: Pitfall = Pitfall {
    summary: "Machine code made from a much older `__CUDA_ARCH__`.",
    explanation: "\
`__CUDA_ARCH__` follows the virtual architecture, the `arch=` half of `-gencode`.
Machine code made from an old one lacks whatever the source keeps for newer GPUs.

It fires when code compiled without `-rdc=true` has machine code for a later major
version than its virtual architecture, as with `arch=compute_80,code=sm_90`.",
    scenarios: &["architectures/kernel-body-compiled-out"],
    fix: "Raise the arch= half of -gencode along with the code= half.",
    advice: &[&[Remedy::Architecture]],
    can_give: &[Wrong],
    detectors: &[Detector::Modules(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Vec<Hit> {
    let mut old = Vec::new();
    for code in file.code_of(Role::Whole) {
        if let Some(source) = code.virtual_arch
            && (1..code.arch.number / 10).contains(&(source / 10))
            && !code.arch.is_for(source)
        {
            old.extend(code.kernels().map(|it| ((source, code.arch), &it.name)));
        }
    }
    let hit = |((source, arch), names)| {
        let message = format!(
            "In {file}, the sm_{arch} code of {names} was made from compute_{source}. Anything guarded for a later __CUDA_ARCH__ is missing from it."
        );
        Hit::warning(&[file], message).about(names)
    };
    named(old).map(hit).collect()
}

// A parameter through which a kernel can give nothing back.
base::support::pattern!(
    INPUT = r"^( ?(unsigned|signed|long|short|int|char|bool|float|double))*$| const\*$"
);

/// An empty kernel that takes nothing to write to is a warm-up, a marker or a check.
fn has_output(kernel: &str) -> bool {
    let name = demangle(kernel);
    let parameters = name.strip_suffix(')').and_then(|it| it.rsplit_once('('));
    parameters.is_some_and(|(_, all)| all.split(", ").any(|it| !INPUT.is_match(it)))
}

/// The kernels that are empty as the GPU gets them, with the virtual architecture that they are of.
fn empty_kernels(module: &Module, gpu: &GpuTarget) -> Option<(u32, Vec<String>)> {
    if gpu.fit(module) == Fit::Compiled {
        let (arch, all) = module.ptx_effects()?;
        let empty = all
            .into_iter()
            .filter(|(_, it)| it.is_kernel && !it.has_work);
        return Some((arch.number, empty.map(|it| it.0).collect()));
    }
    let code = module.code().ok()??;
    let empty = code.kernels().filter(|it| it.only_exits);
    Some((
        code.virtual_arch?,
        empty.map(|it| it.name.clone()).collect(),
    ))
}

/// A launched kernel has no body, in code from an architecture before the GPU's. Only a trace has
/// launches, so `check` loses nothing for want of a GPU.
fn in_a_run(process: &Process, gpu: &GpuTarget) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (member, file) in process.launchers() {
        let owners = file.final_kernels().counts_by(|it| &*it.name);
        let has_run = |it: &str| process.ran.has_launched(member, it) && owners.get(it) == Some(&1);
        let modules = file
            .image
            .modules
            .iter()
            .filter(|it| it.role != Role::Relocatable);
        let modules = modules.filter(|it| it.kernel_names().any(has_run));
        for (source, kernels) in modules.filter_map(|it| empty_kernels(it, gpu)) {
            let sm = gpu.sm.filter(|sm| (1..*sm).contains(&source));
            let names = Names::of(kernels.iter().filter(|it| has_run(it) && has_output(it)));
            hits.extend(sm.zip(names).map(|(sm, names)| {
                let message = format!(
                    "On sm_{sm}, {file} runs code made from compute_{source}, in which {names} is empty. Its body seems to be guarded for a later __CUDA_ARCH__."
                );
                let fix = format!("Compile it with -arch=sm_{sm}, or raise the arch= half of -gencode to compute_{sm}.");
                Hit::warning(&[file], message).about(names).with_fix(fix).borne_out("This run launched it.")
            }));
        }
    }
    hits
}
