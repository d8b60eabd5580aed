//! The one table that defines an environment.
//!
//! A row makes a field of [`Environment`] and of its JSON, a part of a snapshot's rows, a key of
//! `when` and of the schema, and something that `diff`, `bisect` and the report tell apart.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Compiler, Host, Linker, Pinned};
use crate::support::{Version, join};

/// Which results have a value on an axis.
#[derive(Clone, Copy, PartialEq)]
pub enum AxisScope {
    /// All. A canary vouches for these parts.
    Toolchain,
    /// Those that were run.
    Run,
    /// Those of the variants that use the tool.
    Variant,
}

pub struct AxisInfo {
    /// In `when` and `requires`.
    pub key: &'static str,
    /// What stands before a value in a snapshot.
    pub prefix: &'static str,
    pub noun: &'static str,
    pub scope: AxisScope,
    pub in_requires: bool,
    /// For editors.
    pub help: &'static str,
}

macro_rules! axes {
    ($($(#[$attribute:meta])* $axis:ident($field:ident: $type:ty) { $($about:tt)* })*) => {
        /// Where a result was measured.
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub struct Environment { $($(#[$attribute])* pub $field: $type),* }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Axis { $($axis),* }

        impl Axis {
            pub const ALL: &[Self] = &[$(Self::$axis),*];

            pub fn about(self) -> AxisInfo {
                use AxisScope::*;
                match self { $(Self::$axis => AxisInfo { $($about)* }),* }
            }

            pub(super) fn compare(self, a: &Environment, b: &Environment) -> Ordering {
                match self { $(Self::$axis => a.$field.cmp(&b.$field)),* }
            }

            pub(super) fn of(self, on: &Environment) -> &dyn Part {
                match self { $(Self::$axis => &on.$field),* }
            }

            /// Gives `on` the value that `text` spells, or with no text takes its value away.
            pub(super) fn set(self, on: &mut Environment, text: Option<&str>) -> Option<()> {
                match (self, text) {
                    $((Self::$axis, Some(text)) => return on.$field.read(text),
                    (Self::$axis, None) => on.$field = Default::default()),*
                }
                Some(())
            }
        }
    };
}

// A new field must be left out of the JSON, and have no value, while it has its default.
axes! {
    Toolkit(toolkit: Version) {
        key: "toolkit", prefix: "toolkit ", noun: "toolkit", scope: Toolchain, in_requires: true,
        help: "A range in quotes, such as \">=12.8, <13\"."
    }
    /// The user-mode driver that was loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Driver(driver: Option<Version>) {
        key: "driver", prefix: "driver ", noun: "driver", scope: Run, in_requires: true,
        help: "A range of driver versions, such as \">=580\"."
    }
    /// The kernel module, where its version is not the driver's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Module(module: Option<Version>) {
        key: "module", prefix: "module ", noun: "kernel module", scope: Run, in_requires: false,
        help: "A range of the kernel module's versions."
    }
    Sm(sm: u32) {
        key: "sm", prefix: "sm_", noun: "GPU architecture", scope: Toolchain, in_requires: true,
        help: "A range of architectures, such as \">=80\"."
    }
    Host(host: Host) {
        key: "host", prefix: "", noun: "host compiler", scope: Toolchain, in_requires: false,
        help: "gcc or clang, a range of its versions, or both."
    }
    /// What compiled the CUDA files, where that is not nvcc.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Compiler(compiler: Option<Compiler>) {
        key: "compiler", prefix: "compiler ", noun: "CUDA compiler", scope: Toolchain,
        in_requires: true, help: "nvcc or clang, a range of its versions, or both."
    }
    /// The host linker, where one was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Linker(linker: Option<Linker>) {
        key: "linker", prefix: "linker ", noun: "linker", scope: Toolchain, in_requires: true,
        help: "bfd, gold, lld or mold, a range of its versions, or both."
    }
    /// The `-O` of host code, where one was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    OptLevel(opt_level: Option<u32>) {
        key: "opt-level", prefix: "-O", noun: "optimisation level", scope: Toolchain,
        in_requires: true, help: "A range of levels for host code, such as \">=1\"."
    }
    #[serde(default, skip_serializing_if = "Option::is_none")]
    Cmake(cmake: Option<Version>) {
        key: "cmake", prefix: "cmake ", noun: "CMake version", scope: Variant, in_requires: false,
        help: "A range of CMake's versions."
    }
    /// The other toolkits that steps name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    SecondToolkit(second_toolkits: Vec<Version>) {
        key: "second-toolkit", prefix: "with ", noun: "second toolkit", scope: Variant,
        in_requires: false, help: "A range of the other toolkit's versions."
    }
    /// The compilers and linkers that steps name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    Pinned(pinned: Vec<Pinned>) {
        key: "pinned", prefix: "pinned ", noun: "pinned compiler or linker", scope: Variant,
        in_requires: false, help: "A compiler or linker that a step names, with a range."
    }
}

impl Axis {
    /// The programs that may stand before a version, as in `gcc 12.4.0`.
    pub fn families(self) -> &'static [&'static str] {
        self.of(&Environment::default()).families()
    }
}

impl Serialize for Axis {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.about().key.replace('-', " "))
    }
}

/// `the GPU architecture differs`.
pub fn what_differs(axes: &[Axis]) -> String {
    let nouns = join(axes.iter().map(|axis| axis.about().noun), ", ");
    match axes {
        [_] => format!("the {nouns} differs"),
        _ => format!("more than one part differs: {nouns}"),
    }
}

/// A version, with the program that it is of where an axis has several.
pub type AxisValue = (Option<&'static str>, Version);

/// The type of an environment's field.
pub(super) trait Part {
    fn values(&self) -> Vec<AxisValue>;
    fn read(&mut self, text: &str) -> Option<()>;
    fn families(&self) -> &'static [&'static str] {
        &[]
    }
}

macro_rules! part {
    ($type:ty, |$own:ident| $values:expr, |$new:ident| $read:expr $(, $families:expr)?) => {
        impl Part for $type {
            fn values(&self) -> Vec<AxisValue> { let $own = self; $values.into_iter().collect() }
            fn read(&mut self, text: &str) -> Option<()> {
                let ($own, $new) = (self, text.parse().ok()?);
                $read;
                Some(())
            }
            $(fn families(&self) -> &'static [&'static str] { $families })?
        }
    };
}

part!(Version, |own| [(None, own.clone())], |new| *own = new);
part!(u32, |own| [(None, Version::new(&[*own]))], |new| *own = new);
part!(
    Host,
    |own| [(Some(own.family), own.version.clone())],
    |new| *own = new,
    Host::FAMILIES
);
part!(
    Option<Compiler>,
    |own| own.iter().map(|it| (Some(it.family), it.version.clone())),
    |new| *own = Some(new),
    Compiler::FAMILIES
);
part!(
    Option<Linker>,
    |own| own.iter().map(|it| (Some(it.family), it.version.clone())),
    |new| *own = Some(new),
    Linker::FAMILIES
);
part!(
    Vec<Pinned>,
    |own| own.iter().map(|it| (Some(it.family), it.version.clone())),
    |new| own.push(new),
    Pinned::FAMILIES
);
part!(
    Option<u32>,
    |own| own.iter().flat_map(Part::values),
    |new| *own = Some(new)
);
part!(
    Option<Version>,
    |own| own.iter().flat_map(Part::values),
    |new| *own = Some(new)
);
part!(
    Vec<Version>,
    |own| own.iter().flat_map(Part::values),
    |new| own.push(new)
);
