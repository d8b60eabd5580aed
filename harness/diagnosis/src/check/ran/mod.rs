//! What a traced process really did. It rules out a finding about what never ran, and lets a
//! detector show that a mistake was not only there, but was reached.

mod host;
mod idle;
mod kernels;
mod macros;
mod neighbours;
pub mod plugins;
pub mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::observed::{MacroClash, is_installed};
use super::{File, Process};
use binary::without_module_id;
pub use idle::Idle;
use variables::UnsetRead;

/// An address, as its file was linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Its position among the libraries of an observation, or among the members of a process.
    pub file: usize,
    pub address: u64,
}

/// A call that failed, or the first to succeed of a function, of a kernel's launch, or on a variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Use {
    pub function: String,
    pub has_failed: bool,
    /// Of a launch: the kernel as the device code has it, or nothing if that is not known.
    pub kernel: String,
    /// The name that a failed call was given.
    pub sought: String,
    /// The host's stand-in for the kernel or variable that it was given.
    pub subject: Option<Place>,
    /// Its callers outside the runtime and the driver, the innermost first.
    pub stack: Vec<Place>,
}

impl Use {
    pub fn caller(&self) -> Option<usize> {
        Some(self.stack.first()?.file)
    }

    pub fn is_launch(&self) -> bool {
        self.function.contains("Launch") && self.function.contains("Kernel")
    }
}

/// The calls of one process, in the order in which they were first made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uses {
    pub all: Vec<Use>,
    /// Calls were watched throughout, and the log had room for them all.
    pub is_whole: bool,
}

/// Those calls, in terms of the members of a process.
#[derive(Default)]
pub struct Ran {
    pub uses: Uses,
    pub has_crashed: bool,
    /// Of the command's arguments.
    pub words: Vec<String>,
    /// What its build has left beside it. An archive is there as its members.
    pub neighbours: Vec<Arc<File>>,
    pub macro_clashes: Vec<MacroClash>,
    /// The kernels that each member launched, by their host names.
    launched: HashMap<usize, HashSet<String>>,
    unset_reads: OnceLock<Vec<UnsetRead>>,
}

impl Ran {
    /// `members` has the member for each library that could be read.
    pub fn new(seen: &Uses, members: &HashMap<usize, usize>, process: &Process) -> Self {
        let placed = |it: &Place| {
            let file = *members.get(&it.file)?;
            Some(Place { file, ..*it })
        };
        let all = Vec::from_iter(seen.all.iter().map(|it| Use {
            subject: it.subject.as_ref().and_then(placed),
            stack: it.stack.iter().map_while(placed).collect(),
            ..it.clone()
        }));
        let mut launched: HashMap<_, HashSet<_>> = HashMap::new();
        for launch in all.iter().filter(|it| it.is_launch() && !it.has_failed) {
            let name = without_module_id(&launch.kernel);
            let owners = || process.with_kernel(name);
            let owner = owners().find(|it| Some(*it) == launch.caller());
            if let Some(owner) = owner.or_else(|| owners().exactly_one().ok()) {
                launched.entry(owner).or_default().insert(name.to_owned());
            }
        }
        let is_whole = seen.is_whole;
        Self {
            uses: Uses { all, is_whole },
            launched,
            ..Self::default()
        }
    }

    pub fn has_launched(&self, member: usize, kernel: &str) -> bool {
        let own = self.launched.get(&member);
        own.is_some_and(|it| it.contains(without_module_id(kernel)))
    }

    /// Whether any member launched a kernel of this name, or tried to.
    fn has_tried(&self, kernel: &str) -> bool {
        let mut all = self.uses.all.iter();
        all.any(|it| without_module_id(&it.kernel) == without_module_id(kernel))
    }

    /// A graph's nodes may be kernels and copies that no call names.
    fn has_every_launch(&self) -> bool {
        let hides = |it: &Use| {
            it.is_launch() && it.kernel.is_empty() || it.function.starts_with("cudaGraphAdd")
        };
        self.uses.is_whole && !self.uses.all.iter().any(hides)
    }
}

/// What happens inside a package or one of NVIDIA's libraries happens in programs that work.
pub fn is_users(file: &File) -> bool {
    !file.is_nvidias && !is_installed(&file.path)
}

impl Process {
    pub fn users_files(&self) -> impl Iterator<Item = (usize, &File)> {
        self.files().filter(|it| is_users(it.1))
    }

    /// The user's own files that launched kernels of their own.
    pub fn launchers(&self) -> impl Iterator<Item = (usize, &File)> {
        let has_launched = |member| self.ran.launched.contains_key(&member);
        (self.files()).filter(move |(member, file)| has_launched(*member) && is_users(file))
    }

    /// What NVRTC compiles is in no file.
    pub fn has_all_device_code_in_files(&self) -> bool {
        self.files()
            .all(|it| !it.1.soname().starts_with("libnvrtc"))
    }

    /// The device variables that a launched kernel reads, and that nothing has set.
    pub fn unset_reads(&self) -> &[UnsetRead] {
        (self.ran.unset_reads).get_or_init(|| variables::unset_reads(self))
    }
}
