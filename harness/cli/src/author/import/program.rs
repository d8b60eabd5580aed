//! The programs whose invocations are steps.

use std::path::Path;

use base::support::process::watch::Invocation;
use base::support::{files, pattern};

/// With a target before the name and a version after it, as in `x86_64-linux-gnu-g++-12`.
pub const NAMES: &str = r"^(?:[\w.]+-)*(nvcc|g\+\+|c\+\+|clang\+\+|nvc\+\+|gcc|cc|clang|nvc|gfortran|nvfortran|ar|ranlib|ld(?:\.\w+)?|lld|mold|nvlink|ptxas|fatbinary|nvprune|strip|objcopy|patchelf|rustc)(?:-[\d.]+)?$";

pattern!(NAME = NAMES);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Nvcc,
    /// g++ or clang++.
    Cxx,
    /// gcc or clang.
    C,
    Archiver,
    /// It changes a file in place, unless it is told of another.
    Editor,
    Rustc,
    Other,
}

/// As any machine calls it: `g++`.
pub fn plain_name(invocation: &Invocation) -> &str {
    let name = invocation
        .argv
        .first()
        .map_or("", |it| files::name_of(Path::new(it)));
    let plain = NAME.captures(name).and_then(|found| found.get(1));
    plain.map_or(name, |plain| plain.as_str())
}

impl Program {
    pub fn of(invocation: &Invocation) -> Self {
        match plain_name(invocation) {
            "nvcc" => Self::Nvcc,
            "g++" | "c++" | "clang++" => Self::Cxx,
            "gcc" | "cc" | "clang" => Self::C,
            "ar" | "ranlib" => Self::Archiver,
            "strip" | "objcopy" | "patchelf" => Self::Editor,
            "rustc" => Self::Rustc,
            _ => Self::Other,
        }
    }
}
