//! Which kernels a file's host code leads to, and which device functions a run came to.

use std::collections::{BTreeSet, HashSet};

use crate::check::{File, Process};
use binary::{DeviceCode, Registration, without_module_id};

impl File {
    /// The host stub of each kernel. Two modules may each have one of the same name.
    pub fn stubs(&self) -> Vec<Registration<'_>> {
        let code = self.host_code().filter(|_| !self.kernels.is_empty());
        let is_kernel = |name: &str| self.kernels.contains(without_module_id(name));
        code.map_or(Vec::new(), |it| it.registrations(is_kernel))
    }

    /// Those of its `stubs` that one of its functions can launch, or one of its tables leads to.
    pub fn kernels_behind<'a>(
        &self,
        symbol: &str,
        stubs: &[Registration<'a>],
    ) -> BTreeSet<&'a str> {
        let behind = self.outline().and_then(|(code, outline)| {
            Some(outline.behind([code.items[code.named(symbol)?].address]))
        });
        let behind = behind.unwrap_or_default();
        let found = stubs.iter().filter(|it| behind.contains(&it.address));
        found.map(|it| without_module_id(it.name)).collect()
    }

    /// Its kernels as they were compiled, each with the digest of its machine code if it has any.
    pub fn kernel_bodies(&self) -> impl Iterator<Item = (&str, Option<u64>)> {
        let kernels = self.code().flat_map(|it| it.1.kernels());
        kernels.map(|it| (without_module_id(&it.name), it.digest))
    }

    /// Whether `other` has no kernel of this name with the same machine code.
    pub fn is_alone_with(&self, kernel: &str, other: &File) -> bool {
        let mut own = self.kernel_bodies().filter(|it| it.0 == kernel);
        !own.any(|own| other.kernel_bodies().any(|it| it == own))
    }
}

impl Process {
    /// The kernels of a module that the member launched, and the functions that they call by name.
    pub fn device_code_run<'a>(&self, member: usize, code: &'a DeviceCode) -> HashSet<&'a str> {
        let launched = code
            .kernels()
            .filter(|it| self.ran.has_launched(member, &it.name));
        let (mut waiting, mut found) = (Vec::from_iter(launched), HashSet::new());
        while let Some(function) = waiting.pop() {
            if found.insert(&*function.name) {
                waiting.extend(
                    function
                        .callees
                        .iter()
                        .filter_map(|it| code.symbols.get(*it)),
                );
            }
        }
        found
    }
}
