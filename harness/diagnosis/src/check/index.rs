//! Finds the files that have a name without asking each, so that a check of thousands of libraries
//! takes time in proportion to their number.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;
use itertools::Itertools;

use super::File;

/// Among fewer files, asking each is cheaper than hashing all their symbols.
const MANY: usize = 128;

/// The hash of each name of a list of files, with the file's position. It is made when first needed.
#[derive(Default)]
pub struct NameIndex(OnceLock<Vec<(u64, usize)>>);

impl NameIndex {
    /// In order, the positions of all the files that have `name`, and perhaps of others.
    /// `names_of` must give the same each time.
    pub fn candidates<'a, Names: Iterator<Item = &'a str>>(
        &self,
        files: usize,
        names_of: impl Fn(usize) -> Names,
        name: &str,
    ) -> impl Iterator<Item = usize> {
        let hash = |name: &str| FixedState::default().hash_one(name);
        let index = || {
            let own = |at| names_of(at).map(move |name| (hash(name), at));
            (0..files).flat_map(own).sorted_unstable().dedup().collect()
        };
        let (few, all) = match files < MANY {
            true => (files, &[][..]),
            false => (0, &self.0.get_or_init(index)[..]),
        };
        let wanted = hash(name);
        let found = all[all.partition_point(|it| it.0 < wanted)..].iter();
        (0..few).chain(found.map_while(move |&(hash, at)| (hash == wanted).then_some(at)))
    }
}

/// The executables and shared libraries that are being checked.
#[derive(Default)]
pub struct Loadable {
    pub files: Vec<Arc<File>>,
    by_soname: HashMap<String, Vec<Arc<File>>>,
    needed: HashSet<String>,
    exports: NameIndex,
}

impl Loadable {
    pub fn new(files: Vec<Arc<File>>) -> Self {
        let mut all = Self::default();
        for file in &files {
            let alike = all.by_soname.entry(file.soname().to_owned());
            alike.or_default().push(Arc::clone(file));
            let needed = file.image.dynamic.needed.iter();
            all.needed
                .extend(needed.filter_map(|it| Some(it.rsplit('/').next()?.to_owned())));
        }
        Self { files, ..all }
    }

    pub fn called(&self, soname: &str) -> &[Arc<File>] {
        self.by_soname.get(soname).map_or(&[], Vec::as_slice)
    }

    /// Whether any of them is linked to a library of this name.
    pub fn need(&self, soname: &str) -> bool {
        self.needed.contains(soname)
    }

    pub fn define(&self, name: &str) -> bool {
        let exports = |at: usize| self.files[at].image.exports().map(|it| it.name.as_str());
        let mut found = self.exports.candidates(self.files.len(), exports, name);
        found.any(|at| self.files[at].image.export(name).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_gives_only_the_files_with_the_name_and_a_short_one_all() {
        let names = |at: usize| ["all", ["even", "odd"][at % 2], "all"].into_iter();
        let found = |files, name| {
            let index = NameIndex::default();
            Vec::from_iter(index.candidates(files, names, name))
        };
        assert_eq!(found(200, "all"), Vec::from_iter(0..200));
        assert_eq!(found(200, "odd"), Vec::from_iter((1..200).step_by(2)));
        assert_eq!(found(200, "none"), [0; 0]);
        assert_eq!(found(3, "odd"), [0, 1, 2]);
    }
}
