//! Symbols that one file takes from another, and will no longer get.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{File, Inputs, Process, Upgrade};

/// By user and owner, the imports that bind to something which `offers` lists for that owner.
pub fn bindings<'a, Offered: Iterator<Item = &'a str>>(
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
    let found = objects()
        .filter(|_| !owners.is_empty())
        .flat_map(|(user, file)| {
            let imports = file
                .image
                .imports()
                .filter(|it| !it.weak && !it.clangs_stub);
            let owners = &owners;
            imports.filter_map(move |it| Some(((user, *owners.get(&*it.name)?), &*it.name)))
        });
    let file = |at: usize| &*inputs.objects[at];
    let found = base::support::grouped(found).into_iter();
    found.map(move |((user, owner), names)| (file(user), file(owner), names))
}
