use super::device_link_architecture::passed_over;
use super::prelude::*;
use crate::check::upgrade::{OLDEST, is_default, overtaken};
use binary::{Format, Module};

pub const PITFALL: Pitfall = Pitfall {
    summary: "Objects that the device link left out will be too new for the driver to link.",
    scenarios: &[
        "architectures/device-link-for-another-architecture",
        "build-systems/meson-architecture-not-in-link-args",
        "cmake/architecture-set-on-the-libraries-only",
    ],
    fix: "Give the device link the same -arch or -gencode options as the compiles.",
    worst: Severity::Error,
    sees_less_without: &[Need::Gpu],
    detectors: &[Detector::UpgradedFile(device_link)],
    ..DEFAULT
};

/// It is an error if the link kept no kernel, and will not with the new default architecture either.
fn device_link(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let driver = overtaken(file, upgrade)?;
    let by_default = file.modules(Role::Linked).all(is_default);
    let fits_new_default = |module: &Module| {
        let mut entries = module.entries.iter();
        entries.any(|entry| entry.arch.number == OLDEST)
    };
    let mut lost = passed_over(file);
    // What the GPU cannot load fails already, and `ptx` has what it must compile.
    lost.retain(|module| {
        matches!(upgrade.target.fit(module), Fit::MachineCode | Fit::Unknown)
            && !(by_default
                && UpgradeDefaultArchitecture.is_in(upgrade.to)
                && fits_new_default(module))
    });
    // The driver's refusal was seen only for objects that have PTX beside their machine code.
    let certain = lost.iter().all(|module| module.has(Format::Ptx))
        && file
            .modules(Role::Linked)
            .flat_map(Module::kernel_names)
            .next()
            .is_none();
    let names: Vec<_> = lost.into_iter().flat_map(Module::kernel_names).collect();
    Hit::naming(&names, certain, &[file], |names| {
        format!(
            "{file} was device-linked for {}, which left out {names}. The driver makes up for that today, but one for CUDA {driver} cannot link the objects of {upgrade}. A launch will fail with cudaErrorNoKernelImageForDevice.",
            targets(file.modules(Role::Linked))
        )
    })
}
