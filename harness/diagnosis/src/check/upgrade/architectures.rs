//! Changes to the architectures that nvcc builds for, and to what it lets through for them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::toolkit::{compiled, follows_toolkit, is_default};
use super::{File, Hit, Release, Upgrade};
use crate::binary::{DeviceCode, Entry, Format, Module, Reach, Role, demangle};
use crate::check::nvidia::is_from_nvidias_headers;
use crate::support::join;

/// The oldest architecture of CUDA 13, and its default.
pub const OLDEST: u32 = 75;
/// CUDA 13 knows it only as sm_110.
const THOR: u32 = 101;

/// The modules whose architectures were on a command line, or were left to the default. The device
/// link that nvcc adds to a program with no relocatable code has nothing in it.
fn asked_for(file: &File) -> Vec<&Module> {
    let mut modules = compiled(file);
    if file.image.is_device_linked() {
        modules.extend(file.modules(Role::Linked));
    }
    modules
}

/// It is an error if every module has such a target, and none can have it by the toolkit's choice.
pub fn dropped(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let is_dropped = |entry: &&Entry| entry.arch.number < OLDEST || entry.arch.number == THOR;
    let all = asked_for(file);
    let mut old = all.clone();
    old.retain(|module| !is_default(module) && module.entries.iter().any(|it| is_dropped(&it)));
    let entries = old.iter().flat_map(|it| &it.entries).filter(is_dropped);
    let targets: BTreeMap<_, _> = entries.map(|it| ((it.format, it.arch), it)).collect();
    if targets.is_empty() {
        return None;
    }
    let targets = join(targets.values().map(|entry| entry.target()), ", ");
    let doubt = if old.iter().all(|module| follows_toolkit(module)) {
        Some("the list comes from -arch=all or all-major, or from a prebuilt archive")
    } else {
        (old.len() < all.len()).then_some("that part of the file is from a prebuilt archive")
    };
    let unless = doubt.map_or(String::new(), |doubt| format!(", unless {doubt}"));
    let message = format!(
        "{file} is built for {targets}, which {upgrade} has dropped. The compile will stop with `Unsupported gpu architecture`{unless}."
    );
    Some(Hit::new(doubt.is_none(), &[file], message))
}

pub fn default_moves(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    asked_for(file).into_iter().any(is_default).then(|| {
        let message = format!(
            "{file} has code for sm_52 alone, which is nvcc's default. With {upgrade} the default is sm_75, so __CUDA_ARCH__ changes and older GPUs are left out; if the build names sm_52, it will stop."
        );
        Hit::new(false, &[file], message)
    })
}

fn has_kernels(file: &File) -> bool {
    !file.kernels.is_empty()
}

pub fn gpu_dropped(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let sm = upgrade.target.sm.filter(|&sm| sm < OLDEST)?;
    has_kernels(file).then(|| {
        let message = format!(
            "{upgrade} builds for nothing older than sm_{OLDEST}, so no kernel of {file} will run on sm_{sm}."
        );
        Hit::new(true, &[file], message)
    })
}

/// The first release whose nvcc knows a GPU, under either of its names.
fn first_to_know(sm: u32) -> Option<Release> {
    match sm {
        100 | THOR | 110 | 120 => Some((12, 8)),
        103 | 121 => Some((12, 9)),
        88 => Some((13, 0)),
        _ => None,
    }
}

/// The old toolkit could not build for it either, so nothing breaks.
pub fn gpu_too_new(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let sm = upgrade.target.sm?;
    let (major, minor) = first_to_know(sm).filter(|&first| upgrade.to < first)?;
    has_kernels(file).then(|| {
        let message = format!(
            "{upgrade} cannot build {file} for sm_{sm}. The first toolkit that can is {major}.{minor}."
        );
        Hit::new(false, &[file], message)
    })
}

/// Earlier toolkits embed the same PTX, and never show it to ptxas. Only a module that also has a
/// specific target is decompressed.
pub fn instruction_in_generic_ptx(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let (entry, instruction) = compiled(file).into_iter().find_map(|module| {
        let specific = module.entries.iter().map(|entry| entry.arch);
        let specific = specific.filter(|arch| arch.reach != Reach::Portable);
        let specific: BTreeSet<_> = specific.map(|arch| arch.number).collect();
        let mut generic = module.entries.iter().filter(|entry| {
            entry.format == Format::Ptx
                && entry.arch.reach == Reach::Portable
                && specific.contains(&entry.arch.number)
        });
        generic.find_map(|entry| Some((entry, entry.specific_instruction()?)))
    })?;
    let message = format!(
        "{file} has the instruction {instruction} in its {} PTX, a target that lacks it. {upgrade} checks that PTX, and the compile will stop with `not supported on .target`.",
        entry.target()
    );
    Some(Hit::new(true, &[file], message))
}

/// Only the reduction was run, so it is a warning.
pub fn cub_in_lowered_link(file: &File, upgrade: &Upgrade) -> Option<Hit> {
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
        let names: Vec<_> = newer
            .flat_map(Module::kernel_names)
            .filter(is_cubs)
            .collect();
        Hit::about(&names, false, &[file], |names| {
            format!(
                "In {file}, {names} was compiled for a later architecture than the compute_{lowest} that its device link records. The CUB of {upgrade} notices, and returns cudaErrorInvalidDeviceFunction."
            )
        })
    };
    file.code_of(Role::Linked).find_map(lowered)
}
