//! Symbols that one file takes from another, and will no longer get.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::templates::{is_certain, whole_program_templates};
use super::{File, Hit, Inputs, Process, Upgrade};
use crate::binary::{Runtime, Space};

/// The names of a library's kernels and device variables that it exports.
fn exported(library: &File) -> impl Iterator<Item = &str> {
    let symbols = library.code().flat_map(|(_, code)| code.defined());
    let variables = symbols.filter(|it| !matches!(it.space, Space::Kernel | Space::Function));
    let variables = variables.filter_map(|it| library.image.export(&it.name));
    let all = library.exported_kernels().chain(variables);
    all.filter(|it| !it.clangs_stub).map(|it| &*it.name)
}

/// By user and owner, the imports that bind to something which `offers` lists for that owner.
fn bindings<'a, Offered: Iterator<Item = &'a str>>(
    process: &'a Process,
    upgrade: &Upgrade,
    offers: impl Fn(&'a File) -> Offered,
) -> BTreeMap<(usize, usize), Vec<&'a str>> {
    let mut owners: HashMap<&str, HashSet<usize>> = HashMap::new();
    for (owner, file) in process.files().filter(|(_, it)| upgrade.applies_to(it)) {
        for name in offers(file) {
            owners.entry(name).or_default().insert(owner);
        }
    }
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (user, file) in process.files().filter(|_| !owners.is_empty()) {
        for symbol in file.image.imports().filter(|symbol| !symbol.weak) {
            if let Some(owners) = owners.get(&*symbol.name)
                && let Some(owner) = process.resolve(user, symbol)
                && owners.contains(&owner)
            {
                found.entry((user, owner)).or_default().push(&*symbol.name);
            }
        }
    }
    found
}

/// A visibility attribute keeps a symbol exported, and leaves no trace. It cannot help the stub of a
/// template, which becomes `static`, so only that is an error.
pub fn hidden(process: &Process, upgrade: &Upgrade) -> Vec<Hit> {
    let hit = |((user, owner), names): ((usize, usize), Vec<&str>)| {
        let (user, owner) = (process.file(user), process.file(owner));
        let wanted: HashSet<_> = names.iter().copied().collect();
        let certain = is_certain(owner)
            && whole_program_templates(owner, |name| wanted.contains(name))
                .next()
                .is_some();
        let unless = match certain {
            true => "",
            false => ", unless it is exported on purpose, by an attribute or a flag",
        };
        Hit::about(&names, certain, &[user, owner], |names| {
            format!(
                "{user} uses {names} from {owner}, where {upgrade} will hide it. The link will fail with an undefined reference{unless}."
            )
        })
    };
    let found = bindings(process, upgrade, exported).into_iter();
    found.filter_map(hit).collect()
}

/// An unused libstdc++ leaves no trace in a link that has `--as-needed` or `-static-libstdc++`, so
/// it is a warning.
pub fn cxx_runtime(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let image = &file.image;
    let is_cxx = |name: &String| name.starts_with("libstdc++") || name.starts_with("libc++");
    let has_stubs =
        image.kind.is_loadable() && !file.kernels.is_empty() && file.runtime != Runtime::None;
    let lacks_it = has_stubs
        && !image.dynamic.needed.iter().any(is_cxx)
        // It counts on another file to bring the library, or has it inside.
        && !file.imports_any(&["__cxa_guard_acquire", "__gxx_personality"])
        && !image.has_constant(b"terminate called")
        && !image.symbols.iter().any(|symbol| symbol.clangs_stub);
    lacks_it.then(|| {
        let message = format!(
            "{file} has kernels and no libstdc++, which their host stubs need with {upgrade}. If a C or Fortran compiler links it, __cxa_guard_acquire will be undefined. A link by nvcc or g++, or one that already has -lstdc++, is not affected."
        );
        Hit::new(false, &[file], message)
    })
}

/// The functions that a file defines with a Thrust type in their names.
fn with_thrust(file: &File) -> impl Iterator<Item = &str> {
    let defined = file.image.exports().filter(|it| !it.weak && it.function);
    defined
        .map(|it| &*it.name)
        .filter(|it| it.contains("N6thrust"))
}

/// A macro can turn the namespace off, so it is a warning.
fn thrust(user: &File, owner: &File, names: &[&str], upgrade: &Upgrade) -> Option<Hit> {
    let is_host_only = user.image.modules.is_empty() && !user.is_nvidias;
    if !is_host_only || owner.image.modules.is_empty() {
        return None;
    }
    Hit::about(names, false, &[user, owner], |names| {
        format!(
            "{user} has no device code, and calls {names} in {owner}. With {upgrade}, nvcc and the host compiler give a Thrust type different names, and the link will fail with an undefined reference."
        )
    })
}

pub fn thrust_in_process(process: &Process, upgrade: &Upgrade) -> Vec<Hit> {
    let found = bindings(process, upgrade, with_thrust).into_iter();
    let hits = found.filter_map(|((user, owner), names)| {
        thrust(process.file(user), process.file(owner), &names, upgrade)
    });
    hits.collect()
}

pub fn thrust_in_objects(inputs: &Inputs, upgrade: &Upgrade) -> Vec<Hit> {
    let found = references(inputs, upgrade, with_thrust);
    let hits = found.filter_map(|(user, owner, names)| thrust(user, owner, &names, upgrade));
    hits.collect()
}

/// What `bindings` is to a process: each user, an owner, and the names between them.
pub fn references<'a, Offered: Iterator<Item = &'a str>>(
    inputs: &'a Inputs,
    upgrade: &Upgrade,
    offers: impl Fn(&'a File) -> Offered,
) -> impl Iterator<Item = (&'a File, &'a File, Vec<&'a str>)> {
    let objects = || inputs.objects.iter().enumerate();
    let mut owners = HashMap::new();
    for (owner, file) in objects().filter(|(_, it)| upgrade.applies_to(it)) {
        for name in offers(file) {
            owners.entry(name).or_insert(owner);
        }
    }
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (user, file) in objects().filter(|_| !owners.is_empty()) {
        for symbol in file
            .image
            .imports()
            .filter(|it| !it.weak && !it.clangs_stub)
        {
            if let Some(&owner) = owners.get(&*symbol.name) {
                found.entry((user, owner)).or_default().push(&*symbol.name);
            }
        }
    }
    let file = |at: usize| &*inputs.objects[at];
    let found = found.into_iter();
    found.map(move |((user, owner), names)| (file(user), file(owner), names))
}
