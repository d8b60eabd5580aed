//! The link facts of a build snapshot.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::module::list_targets;
use super::names::{demangle, shorten, without_module_id};
use super::{Format, Image, Malformed, Module, Role};
use base::model::{Fact, FactKind};

const KERNELS_LISTED: usize = 6;
/// Past this many, the names say nothing that the count does not.
const KERNELS_NAMED: usize = 64;
const NAME_LENGTH: usize = 80;

pub fn of(image: &Image) -> Result<Vec<Fact>, Malformed> {
    let mut facts = Vec::new();
    let modules = final_modules(image)?;
    for (kind, format) in [
        (FactKind::MachineCode, Format::Cubin),
        (FactKind::Ptx, Format::Ptx),
        (FactKind::LtoIr, Format::LtoIr),
    ] {
        let entries = modules.iter().flat_map(|module| &module.entries);
        let targets = list_targets(entries.filter(|entry| entry.format == format));
        if !targets.is_empty() {
            facts.push(Fact::new(kind, targets));
        }
    }
    let runtime = image.runtime().linkage();
    facts.extend(runtime.map(|how| Fact::new(FactKind::Runtime, how)));
    if image.is_device_linked() {
        facts.push(Fact::new(FactKind::DeviceLinked, ""));
    }
    if image.awaits_offload_link || image.unlinked_ids().next().is_some() {
        facts.push(Fact::new(FactKind::NotDeviceLinked, ""));
    }
    let kernels = exported_kernels(image)?;
    facts.extend(kernels.map(|names| Fact::new(FactKind::ExportedKernels, names)));
    Ok(facts)
}

/// The modules that the driver is given. nvcc device-links even when there is nothing to
/// link, for its default architecture; that empty module would only show the default moving.
fn final_modules(image: &Image) -> Result<Vec<&Module>, Malformed> {
    let mut modules = Vec::new();
    if image.is_device_linked() {
        for module in image.modules_of(Role::Linked) {
            if module.code()?.is_none_or(|code| !code.symbols.is_empty()) {
                modules.push(module);
            }
        }
        // A real device link that came out empty is worth showing.
        if modules.is_empty() {
            modules.extend(image.modules_of(Role::Linked));
        }
    }
    modules.extend(image.modules_of(Role::Whole));
    Ok(modules)
}

fn exported_kernels(image: &Image) -> Result<Option<String>, Malformed> {
    let functions = image.exports().filter(|symbol| symbol.function);
    let functions = BTreeSet::from_iter(functions.map(|symbol| &*symbol.name));
    if functions.is_empty() {
        return Ok(None);
    }
    let mut kernels = BTreeSet::new();
    for module in &image.modules {
        let names = module.code()?.into_iter().flat_map(|code| code.kernels());
        let names = names.map(|kernel| without_module_id(&kernel.name));
        kernels.extend(names.filter(|name| functions.contains(name)));
    }
    Ok(summary(&kernels))
}

pub(super) fn summary(kernels: &BTreeSet<&str>) -> Option<String> {
    if kernels.len() > KERNELS_NAMED {
        return Some(kernels.len().to_string());
    }
    // A name that does not demangle may contain a module id.
    let readable = |name: &&str| match demangle(name) {
        name if name.starts_with("_Z") => "(unreadable name)".to_owned(),
        name => shorten(name, NAME_LENGTH),
    };
    let mut names = kernels.iter().map(readable).sorted().collect_vec();
    let more = names.split_off(names.len().min(KERNELS_LISTED)).len();
    let listed = names.join("; ");
    match (names.len(), more) {
        (0, _) => None,
        (_, 0) => Some(listed),
        _ => Some(format!("{listed}; and {more} more")),
    }
}
