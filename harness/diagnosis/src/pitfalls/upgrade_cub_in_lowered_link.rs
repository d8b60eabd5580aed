use super::prelude::*;
use crate::check::nvidia::is_from_nvidias_headers;
use binary::{Module, demangle};

pub const PITFALL: Pitfall = Pitfall {
    summary: "CUB refuses to launch from a device link that records an older virtual architecture.",
    scenarios: &["device-link/virtual-architecture-lowered"],
    fix: "Compile every object of a device link for the same virtual architectures.",
    release: Some((12, 9)),
    spared: &[(13, 3), (13, 4)],
    detectors: &[Detector::UpgradedFile(cub_in_lowered_link)],
    ..DEFAULT
};

/// Only the reduction was run, so it is a warning.
fn cub_in_lowered_link(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let lowered = |linked: &DeviceCode| {
        let lowest = linked.virtual_arch?;
        let kept: HashSet<_> = linked.kernels().map(|kernel| &*kernel.name).collect();
        let newer = file.modules(Role::Relocatable).filter(|module| {
            let code = module.code().ok().flatten();
            code.is_some_and(|code| code.arch == linked.arch && code.virtual_arch > Some(lowest))
        });
        // Every file that includes CUB has its `EmptyKernel`, whether or not it launches anything.
        let is_cubs = |name: &&str| {
            kept.contains(name)
                && !name.contains("EmptyKernel")
                && is_from_nvidias_headers(&demangle(name))
        };
        let names = Vec::from_iter(newer.flat_map(Module::kernel_names).filter(is_cubs));
        Hit::naming(&names, false, &[file], |names| {
            format!(
                "In {file}, {names} was compiled for a later architecture than the compute_{lowest} that its device link records. The CUB of {upgrade} notices, and returns cudaErrorInvalidDeviceFunction."
            )
        })
    };
    file.code_of(Role::Linked).find_map(lowered)
}
