//! How a file's kernels get onto a GPU.

use std::fmt;

use serde::Serialize;

use super::GpuTarget;
use super::target::Fit;
use crate::pitfall::unloadable::{Unloadable, loaded_modules, may_have_kernels};
use binary::Image;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runs {
    Natively,
    /// Some modules have machine code for the GPU, and the driver compiles the others.
    NativelyAndByJit,
    ByJit,
    /// Some kernels cannot load, and do not look like alternatives to those that can.
    InPart,
    NotAtAll,
    /// Its code is in a form that is not read, or the answer depends on a driver that was not named.
    Unknown,
}

impl Runs {
    /// `None` if it has no kernels. Modules are decompressed only as far as the answer needs.
    pub fn of(image: &Image, target: &GpuTarget) -> Option<Self> {
        let mut modules = loaded_modules(image, target);
        modules.sort_by_key(|(module, _)| module.plain_size());
        let has = |wanted: fn(Fit) -> bool| {
            let mut modules = modules.iter();
            modules.any(|(module, fit)| wanted(*fit) && may_have_kernels(module))
        };
        let natively = has(|it| it == Fit::MachineCode);
        let loading = match (natively, has(|it| it == Fit::Compiled)) {
            (true, false) => Some(Self::Natively),
            (true, true) => Some(Self::NativelyAndByJit),
            (false, true) => Some(Self::ByJit),
            (false, false) => has(|it| it == Fit::Unknown).then_some(Self::Unknown),
        };
        match (loading, has(|it| !it.may_load())) {
            (loading, false) => loading,
            (None, true) => Some(Self::NotAtAll),
            (Some(_), true) if Unloadable::has_any(image, target) => Some(Self::InPart),
            (loading, true) => loading,
        }
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Natively => "natively",
            Self::NativelyAndByJit => "natively and by JIT",
            Self::ByJit => "by JIT only",
            Self::InPart => "in part",
            Self::NotAtAll => "not at all",
            Self::Unknown => "not known",
        })
    }
}
