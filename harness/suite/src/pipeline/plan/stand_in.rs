//! Tools that need not exist, for commands that are written down and not run.

use std::collections::BTreeMap;

use super::Tools;
use crate::model::{Compiler, Host, Linker};
use crate::scenario::{Step, Variant};
use crate::toolchain::{Clang, HostCompiler, HostLinker, Lane, Toolkit};
use base::support::Version;

pub struct StandIn {
    toolkit: Toolkit,
    second: BTreeMap<Version, Toolkit>,
    host: HostCompiler,
    pinned: BTreeMap<&'static str, Lane>,
}

/// The clang or the linker that `PATH` leads to.
fn by_name(family: &'static str) -> Lane {
    let mut lane = Lane::default();
    if family == "clang" {
        lane.clang = Some(Clang {
            path: "clang++".into(),
            identity: Compiler::default(),
            switches: Vec::new(),
        });
    } else {
        lane.linker = Some(HostLinker {
            folder: None,
            identity: Linker::default(),
            switches: vec![format!("-fuse-ld={family}")],
        });
    }
    lane
}

impl StandIn {
    /// `toolkit` gives the one under test for `None`, and each other that the variant names.
    pub fn new(
        variant: &Variant,
        toolkit: impl Fn(Option<&Version>) -> Toolkit,
        compiler: &str,
        ar: &str,
    ) -> Self {
        let pinned = variant.steps.iter().flat_map(Step::pinned);
        let named = variant.second_toolkits().into_iter();
        Self {
            pinned: pinned.map(|it| (it, by_name(it))).collect(),
            toolkit: toolkit(None),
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
            lane: Lane::default(),
            pinned: self.pinned.clone(),
            second: second.map(|(named, kit)| (named.clone(), kit)).collect(),
            cmake: None,
            offline: false,
        }
    }
}
