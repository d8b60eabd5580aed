use super::prelude::*;
use crate::check::upgrade::{OLDEST, compiled, follows_toolkit, is_default, overtaken};
use binary::{Format, Module};

pub const PITFALL: Pitfall = Pitfall {
    summary: "Code that reaches the GPU only as PTX will be too new for the driver to compile.",
    scenarios: &["architectures/ptx-newer-than-driver"],
    fix: "Ship machine code for the GPU, or update the driver first.",
    worst: Severity::Error,
    sees_less_without: &[Need::Gpu],
    detectors: &[Detector::UpgradedFile(ptx)],
    ..DEFAULT
};

/// It is an error if the file has no other kernels, among which it might choose.
fn ptx(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let (driver, target) = (overtaken(file, upgrade)?, upgrade.target);
    let gains_machine_code =
        target.sm == Some(OLDEST) && UpgradeDefaultArchitecture.is_in(upgrade.to);
    let is_compiled = |module: &Module| match target.sm {
        Some(_) => target.fit(module) == Fit::Compiled,
        None => module.entries.iter().all(|it| it.format == Format::Ptx),
    };
    // A device link turns relocatable PTX into machine code, and may be yet to come.
    let mut links = file.modules(Role::Linked);
    let is_left_to_driver = file.image.is_device_linked()
        && links.all(|link| link.entries.is_empty() || !target.fit(link).may_load());
    let mut all = compiled(file);
    all.retain(|module| module.kernel_names().next().is_some());
    let mut only_ptx = all.clone();
    only_ptx.retain(|module| {
        is_compiled(module)
            && (module.role == Role::Whole || is_left_to_driver)
            && !(gains_machine_code && is_default(module))
    });
    let certain = only_ptx.len() == all.len()
        && file.member.is_none()
        && !only_ptx.iter().any(|module| follows_toolkit(module));
    let names: Vec<_> = only_ptx
        .into_iter()
        .flat_map(Module::kernel_names)
        .collect();
    let gpu = target
        .sm
        .map_or(String::new(), |sm| format!(" for sm_{sm}"));
    Hit::naming(&names, certain, &[file], |names| {
        format!(
            "{file} has no machine code{gpu} of {names}, and a driver for CUDA {driver} cannot compile the PTX of {upgrade}. A launch will fail with cudaErrorUnsupportedPtxVersion."
        )
    })
}
