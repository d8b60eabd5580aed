//! Tools that need not exist, for commands that are written down and not run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use itertools::{Itertools, chain};

use super::Tools;
use crate::model::{Axis, Compiler, Environment, Host, Linker};
use crate::pipeline::DEFAULT_SM;
use crate::scenario::{Step, Variant};
use crate::toolchain::{Clang, HostCompiler, HostLinker, Lane, Toolkit};
use base::support::Version;

/// A lane, as far as commands that are written down can show it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamedLane {
    pub is_clang: bool,
    pub linker: Option<&'static str>,
    pub opt_level: Option<u32>,
}

impl NamedLane {
    pub fn of(on: &Environment) -> Self {
        Self {
            is_clang: on.compiler.is_some(),
            linker: on.linker.as_ref().map(|it| it.family),
            opt_level: on.opt_level,
        }
    }

    /// This one, but for the choices with which `variant` would be skipped.
    pub fn fitted_to(self, variant: &Variant) -> Self {
        let when = &variant.requires.when;
        let has = |axis, family| {
            when.axes
                .get(&axis)
                .is_none_or(|it| it.admits_family(family))
        };
        let has_level = |it: u32| {
            when.range(Axis::OptLevel)
                .is_none_or(|all| all.contains(&Version::new(&[it])))
        };
        let stays_clang = self.is_clang
            && has(Axis::Compiler, "clang")
            && Self::nvcc_needed_by(variant).is_none();
        let linkers = chain([self.linker], Linker::FAMILIES.iter().copied().map(Some));
        let levels = chain([self.opt_level], (0..=3).map(Some));
        Self {
            is_clang: stays_clang || !has(Axis::Compiler, "nvcc"),
            linker: linkers
                .find_or_first(|it| has(Axis::Linker, it.unwrap_or("bfd")))
                .flatten(),
            opt_level: levels
                .find_or_first(|it| has_level(it.unwrap_or(0)))
                .flatten(),
        }
    }

    /// What `variant` has that clang cannot do.
    pub fn nvcc_needed_by(variant: &Variant) -> Option<String> {
        let clang = Self {
            is_clang: true,
            ..Self::default()
        };
        let stand_in = StandIn::usual(variant, clang);
        let tools = stand_in.tools(DEFAULT_SM);
        variant.steps.iter().find_map(|step| tools.needs_nvcc(step))
    }

    /// With the clang and the linker that `PATH` leads to.
    fn lane(self) -> Lane {
        Lane {
            clang: self.is_clang.then(|| Clang {
                path: "clang++".into(),
                identity: Compiler::default(),
                switches: Vec::new(),
            }),
            linker: self.linker.map(|family| HostLinker {
                folder: None,
                identity: Linker::default(),
                switches: vec![format!("-fuse-ld={family}")],
            }),
            opt_level: self.opt_level,
        }
    }
}

/// Such as `clang, mold, -O2`.
impl fmt::Display for NamedLane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_clang { "clang" } else { "nvcc" })?;
        self.linker.iter().try_for_each(|it| write!(f, ", {it}"))?;
        self.opt_level
            .iter()
            .try_for_each(|it| write!(f, ", -O{it}"))
    }
}

pub struct StandIn {
    toolkit: Toolkit,
    second: BTreeMap<Version, Toolkit>,
    host: HostCompiler,
    lane: Lane,
    pinned: BTreeMap<&'static str, Lane>,
}

fn by_name(family: &'static str) -> Lane {
    let is_clang = family == "clang";
    let linker = (!is_clang).then_some(family);
    NamedLane {
        is_clang,
        linker,
        opt_level: None,
    }
    .lane()
}

fn usual_toolkit(version: Option<&Version>) -> Toolkit {
    let suffix = version.map(|version| format!("-{version}"));
    let root = PathBuf::from(format!("/usr/local/cuda{}", suffix.unwrap_or_default()));
    Toolkit {
        version: version.cloned().unwrap_or_else(|| Version::new(&[])),
        nvcc: version.map_or_else(|| "nvcc".into(), |_| root.join("bin/nvcc")),
        include: vec![root.join("include")],
        lib: root.join("lib64"),
        managed: None,
        home: root.clone(),
        root,
    }
}

impl StandIn {
    /// With toolkits where NVIDIA's installer puts them.
    pub fn usual(variant: &Variant, lane: NamedLane) -> Self {
        Self::new(variant, lane, usual_toolkit, "g++", "ar")
    }

    /// `toolkit` gives the one under test for `None`, and each other that the variant names.
    pub fn new(
        variant: &Variant,
        lane: NamedLane,
        toolkit: impl Fn(Option<&Version>) -> Toolkit,
        compiler: &str,
        ar: &str,
    ) -> Self {
        let pinned = variant.steps.iter().flat_map(Step::pinned);
        let named = variant.second_toolkits().into_iter();
        Self {
            pinned: pinned.map(|it| (it, by_name(it))).collect(),
            toolkit: toolkit(None),
            lane: lane.lane(),
            second: named.map(|it| (it.clone(), toolkit(Some(&it)))).collect(),
            host: HostCompiler {
                path: compiler.into(),
                ar: ar.into(),
                // No command depends on the rest.
                identity: Host {
                    family: "gcc",
                    version: Version::new(&[]),
                },

                library_folders: Vec::new(),
                library_path: Vec::new(),
            },
        }
    }

    pub fn tools(&self, sm: u32) -> Tools<'_> {
        let second = self.second.iter();
        Tools {
            toolkit: &self.toolkit,
            host: &self.host,
            sm,
            lane: self.lane.clone(),
            pinned: self.pinned.clone(),
            second: second.map(|(named, kit)| (named.clone(), kit)).collect(),
            cmake: None,
            offline: false,
        }
    }
}
