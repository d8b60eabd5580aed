//! What works on the target's driver only while the toolkit is no newer than that driver.

use super::architectures::OLDEST;
use super::changes::DEFAULT_ARCHITECTURE;
use super::toolkit::{built_with, compiled, follows_toolkit, is_default};
use super::{File, Hit, Upgrade, release};
use crate::binary::{Format, Module, Role, Runtime, targets};
use crate::check::rules::passed_over;
use crate::check::target::Fit;
use crate::support::Version;

pub fn runtime(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let driver = upgrade.target.driver_cuda.as_ref()?;
    let overtakes = (built_with(file)?.0..upgrade.to.0).contains(&driver.part(0));
    (overtakes && file.runtime != Runtime::None).then(|| {
        let message = format!(
            "{file} will use the runtime of {upgrade}, and the driver supports CUDA {driver}. Every call will fail with cudaErrorInsufficientDriver."
        );
        Hit::new(true, &[file], message)
    })
}

/// The driver, if it knows the file's PTX version and not the new toolkit's. An older major version
/// is left to `runtime`, since nothing at all works there.
fn overtaken<'a>(file: &File, upgrade: &Upgrade<'a>) -> Option<&'a Version> {
    // 12.5 and 12.6 write the same PTX version.
    let needs = |toolkit| if toolkit == (12, 6) { (12, 5) } else { toolkit };
    let driver = upgrade.target.driver_cuda.as_ref()?;
    let is_between = (needs(built_with(file)?)..needs(upgrade.to)).contains(&release(driver));
    let is_runtimes = driver.part(0) < upgrade.to.0 && file.runtime != Runtime::None;
    (is_between && !is_runtimes).then_some(driver)
}

/// It is an error if the file has no other kernels, among which it might choose.
pub fn ptx(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let (driver, target) = (overtaken(file, upgrade)?, upgrade.target);
    let gains_machine_code = target.sm == Some(OLDEST) && DEFAULT_ARCHITECTURE.is_in(upgrade.to);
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
    Hit::about(&names, certain, &[file], |names| {
        format!(
            "{file} has no machine code{gpu} of {names}, and a driver for CUDA {driver} cannot compile the PTX of {upgrade}. A launch will fail with cudaErrorUnsupportedPtxVersion."
        )
    })
}

/// It is an error if the link kept no kernel, and will not with the new default architecture either.
pub fn device_link(file: &File, upgrade: &Upgrade) -> Option<Hit> {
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
            && !(by_default && DEFAULT_ARCHITECTURE.is_in(upgrade.to) && fits_new_default(module))
    });
    // The driver's refusal was seen only for objects that have PTX beside their machine code.
    let certain = lost.iter().all(|module| module.has(Format::Ptx))
        && file
            .modules(Role::Linked)
            .flat_map(Module::kernel_names)
            .next()
            .is_none();
    let names: Vec<_> = lost.into_iter().flat_map(Module::kernel_names).collect();
    Hit::about(&names, certain, &[file], |names| {
        format!(
            "{file} was device-linked for {}, which left out {names}. The driver makes up for that today, but one for CUDA {driver} cannot link the objects of {upgrade}. A launch will fail with cudaErrorNoKernelImageForDevice.",
            targets(file.modules(Role::Linked))
        )
    })
}
