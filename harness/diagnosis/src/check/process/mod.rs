//! A process as plain data: which files are loaded, in what order, and whose definition each symbol
//! gets. The rules read nothing else, so it does not matter to them who made it.

mod binding;
mod kernels;
mod libraries;
mod opening;
mod relatives;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use binding::RuntimeCopy;
pub use kernels::Object;
pub use libraries::{
    exports_starting, is_cuda_library, is_driver, is_python_extension, is_system_library,
    lies_in_stubs,
};

pub use relatives::relatives;

use super::File;
use super::index::{Loadable, NameIndex};
use super::ran::Ran;
use binary::{ImageKind, is_runtime_library};

/// A loaded file. Members are named by their position in [`Process::members`].
pub struct Member {
    pub file: Arc<File>,
    /// The members that its `DT_NEEDED` entries came to.
    pub needs: Vec<usize>,
    /// What `$ORIGIN` stands for.
    pub origin: PathBuf,
    pub loaded_by: Option<usize>,
    /// The search list that it was loaded with.
    pub group: usize,
    /// If it was found through `LD_LIBRARY_PATH`: that entry, and the copy that it hides from a package.
    pub hides: Option<(PathBuf, Arc<File>)>,
    /// It is a package's, and is judged in another process, where it has the same libraries. Python
    /// binds a framework before its extensions load, so they change nothing for it.
    pub is_settled: bool,
    pub lookups: Lookups,
    /// `None` in a process that is simulated.
    pub seen: Option<SeenBindings>,
    /// Rules ask for this of every pair of members, and finding it takes a pass over them all.
    pub runtime: OnceLock<Option<RuntimeCopy>>,
}

/// How a member's symbols were bound in a process that really ran.
pub struct SeenBindings {
    /// The members that the loader searched for it, in order.
    pub scope: Arc<[usize]>,
    /// The global scope at the end, in which a function may still be found at its first call.
    pub late_scope: Arc<[usize]>,
    /// The bindings that were read from its memory, which outrank any search.
    pub bound: HashMap<String, usize>,
    /// Its own symbols that `dlsym` gave, which may be called whoever else has their names.
    pub looked_up: HashSet<String>,
    pub is_closed: bool,
}

/// A `DT_NEEDED` entry that came to nothing.
pub struct MissingLibrary {
    pub needed_by: usize,
    pub name: String,
    /// Why the file that was found could not be read.
    pub cause: Option<String>,
    /// It is for another processor, whose system folders this machine does not have.
    pub foreign: bool,
}

impl MissingLibrary {
    pub fn is_driver(&self) -> bool {
        is_driver(&self.name)
    }

    /// Whether the machine that runs the program is sure to have it.
    pub fn is_on_target(&self) -> bool {
        self.is_driver() || (self.foreign && is_system_library(&self.name))
    }
}

/// What a member would get by asking the loader for libraries that it has not loaded.
#[derive(Default)]
pub struct Lookups {
    /// If it lacks a symbol or a version, or was seen to fail, every copy of its libraries that is on its search path.
    pub copies: Vec<Arc<File>>,
    /// If it has the runtime inside, the `libcuda.so.1` which that opens.
    pub driver: Option<Arc<File>>,
    /// If it is the first member and calls `dlopen`, the `libcuda.so` which that would give.
    pub unversioned_driver: Option<Arc<File>>,
    /// The libraries beside it that it names in a string, and that `dlopen` would not find.
    pub unfound_neighbours: Vec<String>,
}

#[derive(Default)]
pub struct Process {
    /// In the order of loading.
    pub members: Vec<Member>,
    pub missing: Vec<MissingLibrary>,
    /// Search lists: the global one, then one for each `dlopen`.
    pub groups: Vec<Vec<usize>>,
    /// The members in the order that the loader binds their symbols.
    pub relocation_order: Vec<usize>,
    pub opened_globally: bool,
    /// It had files that cannot be read now, or the loader stopped before it had them all.
    pub is_partial: bool,
    /// The executables and libraries that are being checked, in this process or not.
    pub loadable: Arc<Loadable>,
    /// The cubins and fatbins that it may load.
    pub device_code: Vec<Arc<File>>,
    /// Of the symbols that members define, and of their kernels. No member is added once they are used.
    pub symbols: NameIndex,
    pub kernels: NameIndex,
    /// Empty unless it was traced, and failed.
    pub ran: Ran,
}

impl Process {
    /// Takes every `dlopen` to have `RTLD_GLOBAL`, or none to. False if that changes nothing.
    pub fn open_globally(&mut self, globally: bool) -> bool {
        self.opened_globally = globally;
        for member in &mut self.members {
            member.runtime.take();
        }
        self.groups.len() > 2
    }

    /// Without one, the unknown program may define whatever seems undefined.
    pub fn has_program(&self) -> bool {
        !self.members.is_empty() && self.file(0).image.kind == ImageKind::Executable
    }

    /// Whether it came in through `dlopen`.
    pub fn was_opened(&self, member: usize) -> bool {
        self.members[member].group > 0
    }

    /// Whether every library but the driver's was found and could be read.
    pub fn is_complete(&self) -> bool {
        !self.is_partial
            && self.missing.iter().all(MissingLibrary::is_driver)
            && self.files().all(|(_, file)| file.image.has_sections)
    }

    /// Whether every library was found that could contain a user's device code.
    pub fn lacks_only_driver_or_runtime(&self) -> bool {
        let mut missing = self.missing.iter();
        !self.is_partial
            && missing.all(|lost| lost.is_on_target() || is_runtime_library(&lost.name))
    }

    /// Whether a library of this name is being checked, in this process or not.
    pub fn is_among_inputs(&self, soname: &str) -> bool {
        let mut checked = self.loadable.called(soname).iter();
        checked.any(|file| !lies_in_stubs(file))
    }

    /// In the order of loading, the members that have this kernel.
    pub fn with_kernel(&self, name: &str) -> impl Iterator<Item = usize> {
        let kernels = |member| self.file(member).kernels.iter().map(String::as_str);
        let found = self.kernels.candidates(self.members.len(), kernels, name);
        found.filter(move |&member| self.file(member).kernels.contains(name))
    }

    pub fn file(&self, member: usize) -> &File {
        &self.members[member].file
    }

    /// The files that a member's `DT_NEEDED` entries came to, each with its place.
    pub fn needs(&self, member: usize) -> impl Iterator<Item = (usize, &File)> {
        let needs = self.members[member].needs.iter();
        needs.map(|&needed| (needed, self.file(needed)))
    }

    /// The members that are to be judged here.
    pub fn subjects(&self) -> impl Iterator<Item = (usize, &File)> {
        self.files().filter(|it| !self.members[it.0].is_settled)
    }

    /// What tells one loading of a member from another: its file, and those that it needs.
    pub fn setting(&self, member: usize) -> Vec<*const File> {
        let needs = self.needs(member).map(|it| it.1);
        std::iter::once(self.file(member))
            .chain(needs)
            .map(std::ptr::from_ref)
            .collect()
    }

    pub fn files(&self) -> impl Iterator<Item = (usize, &File)> {
        self.members.iter().map(|member| &*member.file).enumerate()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_process_can_be_checked_on_another_thread() {
        let mut process = super::Process::default();
        let request = crate::check::CheckRequest::default();
        let thread = std::thread::spawn(move || {
            crate::check::check_process(&mut process, &request.target, &request.rules())
        });
        assert_eq!(thread.join().unwrap(), []);
    }
}
