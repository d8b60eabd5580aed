//! What a file shows of the toolkit that built it, and of the architectures that were asked for.

use std::collections::BTreeSet;

use super::{File, Release};
use crate::check::file::major_in_soname;
use crate::check::target::release_of;
use binary::{Format, Module, Role, is_device_runtime, is_runtime_library};

/// What CUDA 12 builds for when it is given no architecture.
const DEFAULT: u32 = 52;
/// What its `-arch=all` and `all-major` both include.
const ALL_MAJOR: [u32; 5] = [50, 60, 70, 80, 90];

/// The newest toolkit that made any of its device code, since older code is from a prebuilt
/// archive. With no device code only the runtime tells, and only the major version.
pub fn built_with(file: &File) -> Option<Release> {
    let of_runtime = || {
        let shared = file.image.needs(is_runtime_library);
        let major = shared.and_then(|name| major_in_soname(name));
        Some((major.or_else(|| file.runtime_major())?, 0))
    };
    let modules = file.image.modules.iter();
    modules.filter_map(release_of).max().or_else(of_runtime)
}

/// The modules that the user's compiles made. A device link may add libcudadevrt's, which has
/// every architecture of its toolkit.
pub fn compiled(file: &File) -> Vec<&Module> {
    let ids = &file.image.relocatable_order;
    let mut objects: Vec<_> = file.modules(Role::Relocatable).collect();
    if ids.iter().any(|id| is_device_runtime(id)) {
        let are_paired = ids.len() == objects.len();
        let mut ids = ids.iter();
        objects.retain(|_| are_paired && ids.next().is_some_and(|id| !is_device_runtime(id)));
    }
    objects.extend(file.modules(Role::Whole));
    objects.retain(|module| !module.entries.is_empty());
    objects
}

fn numbers(module: &Module) -> BTreeSet<u32> {
    module.entries.iter().map(|it| it.arch.number).collect()
}

/// Whether it has just what nvcc makes with no `-arch`.
pub fn is_default(module: &Module) -> bool {
    let has_code = module.has(Format::Cubin) && module.has(Format::Ptx);
    (has_code || module.role == Role::Linked) && numbers(module) == BTreeSet::from([DEFAULT])
}

/// Whether its architectures may be the toolkit's choice, and so change with the toolkit: those of
/// `-arch=all`, of `all-major`, or of one of NVIDIA's static libraries.
pub fn follows_toolkit(module: &Module) -> bool {
    numbers(module).is_superset(&ALL_MAJOR.into())
}

/// The oldest architecture of CUDA 13, and its default.
pub const OLDEST: u32 = 75;
/// CUDA 13 knows it only as sm_110.
pub const THOR: u32 = 101;

/// The modules whose architectures were on a command line, or were left to the default. The device
/// link that nvcc adds to a program with no relocatable code has nothing in it.
pub fn asked_for(file: &File) -> Vec<&Module> {
    let mut modules = compiled(file);
    if file.image.is_device_linked() {
        modules.extend(file.modules(Role::Linked));
    }
    modules
}
