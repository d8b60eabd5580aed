//! The programs of a toolchain, each named by its family and its version, such as `gcc 12.4.0`.

use std::fmt;
use std::str::FromStr;

use super::environment::BadEnvironment;
use crate::support::{Version, serde_as_text};

macro_rules! program {
    ($(#[$doc:meta])* $name:ident: $families:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            pub family: &'static str,
            pub version: Version,
        }

        impl $name {
            pub const FAMILIES: &[&str] = $families;
        }

        impl FromStr for $name {
            type Err = BadEnvironment;

            fn from_str(text: &str) -> Result<Self, BadEnvironment> {
                let program = text.split_once(' ').and_then(|(family, version)| {
                    Some(Self {
                        family: Self::FAMILIES.iter().find(|known| **known == family)?,
                        version: version.parse().ok()?,
                    })
                });
                program.ok_or_else(|| BadEnvironment(text.to_owned()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}", self.family, self.version)
            }
        }

        serde_as_text!($name);
    };
}

program!(
    /// A host compiler.
    Host: &["gcc", "clang"]
);
program!(
    /// What compiles CUDA.
    Compiler: &["nvcc", "clang"]
);
program!(
    /// A host linker.
    Linker: &["bfd", "gold", "lld", "mold"]
);
program!(
    /// A compiler or a linker that a step names for itself.
    Pinned: &["clang", "bfd", "gold", "lld", "mold"]
);
