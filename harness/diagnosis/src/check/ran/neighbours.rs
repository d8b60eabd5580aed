//! The device code that a build compiled, and that nothing it linked will ever load.

use std::collections::HashSet;

use itertools::chain;

use crate::check::{File, Process};
use base::support::files::name_of;
use binary::ImageKind;

/// A shorter word is in most files by chance.
const SHORTEST_WORD: usize = 4;

impl Process {
    /// The programs and libraries that are the user's, in the process or beside it.
    fn built(&self) -> impl Iterator<Item = &File> {
        let beside = self.ran.neighbours.iter().map(|it| &**it);
        chain(self.users_files().map(|it| it.1), beside).filter(|it| it.image.kind.is_loadable())
    }

    /// The members of archives whose kernels are in no program or library.
    pub fn unlinked_members(&self) -> Vec<&File> {
        let linked: HashSet<_> = self.built().flat_map(File::kernel_bodies).collect();
        let all = self.ran.neighbours.iter().map(|it| &**it);
        let members =
            all.filter(|it| it.member.is_some() && !it.is_nvidias && !it.kernels.is_empty());
        members
            .filter(|it| !it.kernel_bodies().any(|it| linked.contains(&it)))
            .collect()
    }

    /// The libraries with kernels that no file links, or names for `dlopen`.
    pub fn unlinked_libraries(&self) -> Vec<&File> {
        let is_wanted = |library: &File| {
            let name = name_of(&library.path);
            self.files().any(|it| it.1.soname() == library.soname())
                || self.built().any(|it| {
                    it.image.needs(|it| it == library.soname()).is_some()
                        || it.image.has_constant(name.as_bytes())
                })
        };
        let all = self.ran.neighbours.iter().map(|it| &**it);
        let libraries =
            all.filter(|it| it.image.kind == ImageKind::Shared && !it.kernels.is_empty());
        libraries.filter(|it| !is_wanted(it)).collect()
    }

    /// Whether one of the user's files in it defines the symbol.
    pub fn has_definition(&self, symbol: &str) -> bool {
        let mut codes = self.users_files().filter_map(|it| it.1.host_code());
        codes.any(|it| it.named(symbol).is_some())
    }

    pub fn has_own_kernels(&self) -> bool {
        self.users_files().any(|it| !it.1.kernels.is_empty())
    }

    /// The first of these names that the program was given, or has itself, and so may have looked up.
    pub fn asks_for<'a>(&self, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let is_in = |file: &File, name: &str| {
            // The optimiser may keep a short string in instructions, and the runtime has many words.
            let may_be_anywhere = name.len() >= SHORTEST_WORD && !file.image.embeds_runtime();
            file.image.has_string(name)
                || may_be_anywhere && !name.contains("cuda") && file.image.mentions(name.as_bytes())
        };
        let is_a_word =
            |it: &&str| it.len() > 1 && it.chars().all(|it| it.is_alphanumeric() || it == '_');
        names.filter(is_a_word).find(|name| {
            self.ran.words.iter().any(|it| it == name)
                || self.users_files().any(|it| is_in(it.1, name))
        })
    }
}
