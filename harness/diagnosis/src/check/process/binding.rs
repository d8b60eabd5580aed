//! Whose definition a symbol gets.

use super::Process;
use crate::check::File;
use binary::{Symbol, is_runtime_function, is_runtime_library};

/// One copy of the CUDA runtime. Each has its own tables of kernels and variables, its
/// own pending launch, and its own last error.
#[derive(Debug, PartialEq, Eq)]
pub enum RuntimeCopy {
    /// In this member, which is libcudart or has the static runtime inside.
    In(usize),
    /// A libcudart that was not found.
    Named(String),
}

impl Process {
    /// The member whose definition `from` gets for one of its dynamic symbols.
    pub fn resolve(&self, from: usize, symbol: &Symbol) -> Option<usize> {
        // With no relocation, the static linker has already bound the uses.
        if symbol.defined && (!symbol.relocated || !symbol.preemptible) {
            return Some(from);
        }
        let seen = self.members[from].seen.as_ref();
        // A slot may also hold the address of a program's own PLT entry, which defines nothing.
        if let Some(&bound) = seen.and_then(|seen| seen.bound.get(&symbol.name))
            && self.defines(bound, symbol)
        {
            return Some(bound);
        }
        let found = self.first_definition(from, symbol)?;
        self.unique_copy(found, &symbol.name).or(Some(found))
    }

    /// If `found` defines the name as `STB_GNU_UNIQUE`, the member whose copy the whole process
    /// uses. That is the one that the first lookup came to, whatever the scope of later ones.
    fn unique_copy(&self, found: usize, name: &str) -> Option<usize> {
        let is_unique = |member: usize| {
            let definition = self.file(member).image.export(name);
            definition.is_some_and(|symbol| symbol.unique)
        };
        if !is_unique(found) {
            return None;
        }
        self.relocation_order.iter().find_map(|&user| {
            let mut symbols = self.file(user).image.named(name).iter();
            let symbol = symbols.find(|symbol| symbol.relocated)?;
            self.first_definition(user, symbol)
                .filter(|&it| is_unique(it))
        })
    }

    /// The first definition in the scope of `from`.
    pub(super) fn first_definition(&self, from: usize, symbol: &Symbol) -> Option<usize> {
        let member = &self.members[from];
        if symbol.defined && member.file.image.dynamic.symbolic {
            return Some(from);
        }
        if let Some(seen) = &member.seen {
            let is_lazy = !symbol.eager && !member.file.image.dynamic.bind_now;
            let late = seen.late_scope.iter().filter(|_| is_lazy);
            let mut scope = seen.scope.iter().chain(late).copied();
            return scope.find(|&other| self.defines(other, symbol));
        }
        // A member enters the global scope with its group, so that scope is in the members' order.
        let last_global = if self.opened_globally {
            member.group
        } else {
            0
        };
        let global = self.may_define(&symbol.name);
        let global = global.take_while(|&other| self.members[other].group <= last_global);
        let own = self
            .groups
            .get(member.group)
            .filter(|_| member.group > last_global);
        let mut scope = global.chain(own.into_iter().flatten().copied());
        scope.find(|&other| self.defines(other, symbol))
    }

    /// In order, the members worth asking for a definition. Thousands may import a name that none has.
    pub(in crate::check) fn may_define(&self, name: &str) -> impl Iterator<Item = usize> {
        let names = |member| self.file(member).image.exports().map(|it| it.name.as_str());
        self.symbols.candidates(self.members.len(), names, name)
    }

    fn defines(&self, member: usize, symbol: &Symbol) -> bool {
        let fits = |found: &Symbol| {
            symbol.version.is_none() || found.version.is_none() || found.version == symbol.version
        };
        let mut named = self.file(member).image.named(&symbol.name).iter();
        named.any(|found| found.defined && fits(found))
    }

    /// The imports of a member that the loader would fail on.
    pub fn unresolved(&self, member: usize) -> impl Iterator<Item = &Symbol> {
        // Its own libraries nearly always have it, and are far fewer than the whole scope.
        let nearby = move |symbol| self.needs(member).any(|(it, _)| self.defines(it, symbol));
        let imports = self.file(member).image.imports();
        let required = imports.filter(|symbol| !symbol.weak && symbol.relocated);
        required.filter(move |symbol| {
            !nearby(symbol) && self.first_definition(member, symbol).is_none()
        })
    }

    /// The version nodes that a member needs, each with the library that lacks it. The loader
    /// refuses these before it binds any symbol, but only warns of a library with no versions.
    pub fn missing_versions(&self, member: usize) -> impl Iterator<Item = (usize, &str)> {
        let needed = self.file(member).image.dynamic.needed_versions.iter();
        needed.filter_map(move |(soname, version)| {
            let (library, file) = self.needs(member).find(|(_, it)| it.soname() == soname)?;
            let defined = &file.image.dynamic.versions;
            (!defined.is_empty() && !defined.contains(version)).then_some((library, &**version))
        })
    }

    /// [`Self::resolve`] by name. A name that is not among its dynamic symbols is its own affair.
    pub fn binding(&self, from: usize, name: &str) -> Option<usize> {
        let symbol = self.file(from).image.named(name).first();
        symbol.map_or(Some(from), |symbol| self.resolve(from, symbol))
    }

    /// A member's kernels whose host stub the loader takes from another member, with that member.
    pub fn merged_kernels(&self, member: usize) -> impl Iterator<Item = (&str, usize)> {
        let exported = self.file(member).exported_kernels();
        exported.filter_map(move |symbol| {
            let winner = self.resolve(member, symbol)?;
            (winner != member && self.file(winner).kernels.contains(&symbol.name))
                .then_some((symbol.name.as_str(), winner))
        })
    }

    /// The runtime that a member registers and launches its kernels with.
    pub fn runtime(&self, member: usize) -> Option<&RuntimeCopy> {
        let known = &self.members[member].runtime;
        known.get_or_init(|| self.find_runtime(member)).as_ref()
    }

    fn find_runtime(&self, member: usize) -> Option<RuntimeCopy> {
        let image = &self.file(member).image;
        let telling = [
            "__cudaRegisterFunction",
            "__cudaRegisterFatBinary",
            "__cudaPushCallConfiguration",
        ];
        let dynamic = telling.iter().find_map(|name| image.named(name).first());
        if dynamic.is_none() && image.embeds_runtime() {
            return Some(RuntimeCopy::In(member));
        }
        let symbol =
            dynamic.or_else(|| image.imports().find(|it| is_runtime_function(&it.name)))?;
        let Some(provider) = self.resolve(member, symbol) else {
            return Some(RuntimeCopy::Named(image.needs(is_runtime_library)?.clone()));
        };
        // Anything else that defines it is a hook, and where that leads is not known.
        let is_runtime = self.file(provider).image.embeds_runtime();
        is_runtime.then_some(RuntimeCopy::In(provider))
    }

    /// Whether the two are known to use different copies of the runtime.
    pub fn runtimes_differ(&self, a: usize, b: usize) -> bool {
        matches!((self.runtime(a), self.runtime(b)), (Some(a), Some(b)) if a != b)
    }

    /// The members that have anything to do with CUDA.
    pub fn cuda_files(&self) -> impl Iterator<Item = (usize, &File)> {
        self.files().filter(|(_, file)| file.uses_cuda())
    }
}
