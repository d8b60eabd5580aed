//! Which copies of the device variables were set in a run, and which were read without that.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{Place, Use, is_users};
use crate::check::finding::{Hit, Names};
use crate::check::{File, Process};
use binary::{
    DeviceSymbol, Effects, Format, HostCall, HostCode, Module, Registration, Role, Space, demangle,
    without_module_id,
};

/// A run reads a variable that no call or kernel has set. It starts as zero, or another copy was set.
pub struct UnsetRead {
    pub member: usize,
    /// The launched kernel that reads it. With none, the host copies from it.
    pub kernel: Option<String>,
    /// As the host has it, or as near to that as the device code says.
    pub variable: String,
    /// The address of its stand-in on the host.
    pub shadow: u64,
    /// It is one for all the objects of a device link.
    pub is_linked: bool,
    /// The members that have another copy, which is set.
    pub set_in: Vec<usize>,
}

impl UnsetRead {
    /// The calls in the host code that would set this very copy, had they been made.
    pub fn uploads(&self, code: &HostCode) -> Vec<HostCall> {
        code.calls_with(|it| code.address_of(it) == Some(self.shadow))
    }

    pub fn bears_out(&self, hit: Hit) -> Option<Hit> {
        let variable = Names::of([&self.variable])?;
        let seen = match Names::of(&self.kernel) {
            Some(kernel) => format!(
                "This run launched {kernel}, which reads a copy of {variable} that nothing set."
            ),
            None => format!("This run copied to the host a copy of {variable} that nothing set."),
        };
        Some(hit.borne_out(&seen))
    }
}

/// One module's copy of a variable.
struct DeviceCopy<'a> {
    member: usize,
    name: &'a str,
    /// 0 where there is only PTX.
    size: u64,
    shadow: Option<u64>,
    is_linked: bool,
    has_initialiser: bool,
    /// A call or a launched kernel gave it a value.
    is_set: bool,
    /// That cannot be ruled out.
    may_be_set: bool,
    /// A launched kernel that reads it.
    reader: Option<&'a str>,
    /// The host copied from it.
    is_fetched: bool,
}

/// These reach a variable by its name, and are not logged.
const BY_NAME: [&str; 2] = ["cuModuleGetGlobal", "cuLibraryGetGlobal"];

pub(super) fn unset_reads(process: &Process) -> Vec<UnsetRead> {
    if process.launchers().next().is_none() {
        return Vec::new();
    }
    let files = Vec::from_iter(process.cuda_files().filter(|it| is_users(it.1)));
    let is_by_name = |it: &Use| it.function == "cudaLibraryGetGlobal";
    if !process.ran.has_every_launch()
        || process.ran.uses.all.iter().any(is_by_name)
        || files.iter().any(|it| it.1.imports_any(&BY_NAME))
    {
        return Vec::new();
    }
    let copies = files
        .iter()
        .flat_map(|&(member, file)| copies(process, member, file));
    let mut found = Vec::new();
    for alike in copies
        .into_group_map_by(|it| demangle(it.name))
        .into_values()
    {
        found.extend(alike.iter().filter(|it| !it.may_be_set).filter_map(|copy| {
            let is_alike = |size| size == copy.size || size == 0 || copy.size == 0;
            let has_value = |it: &DeviceCopy| match copy.reader {
                Some(_) => it.is_set || it.has_initialiser && !copy.has_initialiser,
                // A host that fetches each copy knows that there are several.
                None => it.is_set && !it.is_fetched,
            };
            let set = alike.iter().filter(|it| has_value(it) && is_alike(it.size));
            let set_in = set.map(|it| it.member).dedup().collect_vec();
            let is_missed = match set_in.is_empty() {
                true => copy.reader.is_some() && !copy.has_initialiser,
                false => copy.reader.is_some() || copy.is_fetched,
            };
            Some(UnsetRead {
                member: copy.member,
                kernel: copy.reader.map(str::to_owned),
                variable: without_module_id(copy.name).to_owned(),
                shadow: copy.shadow.filter(|_| is_missed)?,
                is_linked: copy.is_linked,
                set_in,
            })
        }));
    }
    found.sort_by_key(|it| (it.member, it.shadow));
    found
}

fn variables(module: &Module) -> impl Iterator<Item = &DeviceSymbol> {
    let code = module.code().ok().flatten().into_iter();
    // Headers declare empty tag objects, of one byte, by the hundred.
    code.flat_map(|it| it.variables()).filter(|it| it.size != 1)
}

fn copies<'a>(process: &Process, member: usize, file: &'a File) -> Vec<DeviceCopy<'a>> {
    let modules = file
        .modules(Role::Whole)
        .chain(file.modules(Role::Relocatable));
    let names: HashSet<_> = modules.flat_map(variables).map(|it| &*it.name).collect();
    let Some(code) = (!names.is_empty()).then(|| file.host_code()).flatten() else {
        return Vec::new();
    };
    let is_wanted = |it: &str| names.contains(it) || file.kernels.contains(without_module_id(it));
    let registrations = code.registrations(is_wanted);
    let owners = file
        .modules(Role::Whole)
        .flat_map(Module::kernel_names)
        .counts();
    // A relocatable object's kernels may use the functions and variables of all the others.
    let wholes = file.modules(Role::Whole).map(|it| vec![it]);
    let units = wholes.chain([file.modules(Role::Relocatable).collect()]);
    let mut found = Vec::new();
    for unit in units.filter(|it| it.iter().any(|it| variables(it).next().is_some())) {
        let kernels = Vec::from_iter(unit.iter().flat_map(|it| it.kernel_names()));
        let work = Work::of(process, member, &unit, &kernels);
        for (module, variable) in unit
            .iter()
            .flat_map(|&it| variables(it).map(move |v| (it, v)))
        {
            let name = &*variable.name;
            let shadow = shadow(&registrations, file, module, name);
            let is_linked = module.role == Role::Relocatable && !variable.local;
            let is_given = |it: &&Use| {
                it.subject.zip(shadow).is_some_and(|(it, address)| {
                    it == Place {
                        file: member,
                        address,
                    }
                })
            };
            let given = Vec::from_iter(process.ran.uses.all.iter().filter(is_given));
            let only_asks = |it: &&Use| {
                it.function.contains("FromSymbol") || it.function.contains("SymbolSize")
            };
            let is_set = given.iter().any(|it| !only_asks(it)) || work.written.contains(name);
            // The loader may have sent the calls to the stand-in of another file.
            let is_elsewhere = is_linked && process.binding(member, name) != Some(member);
            let is_unseen = variable.space == Space::Global && !work.shows_writes
 // The host stores to a managed variable with no call.
 || variable.space == Space::Managed && !variable.zeroed;
            let reader = work.readers.get(name).copied();
            found.push(DeviceCopy {
                may_be_set: is_set || is_elsewhere || is_unseen || work.escaping.contains(name),
                // Of several modules with a kernel of one name, it is not known whose was launched.
                reader: reader.filter(|it| owners.get(it).is_none_or(|count| *count == 1)),
                size: variable.size,
                has_initialiser: !variable.zeroed,
                is_fetched: given.iter().any(|it| it.function.contains("FromSymbol")),
                member,
                name,
                shadow,
                is_linked,
                is_set,
            });
        }
    }
    found
}

/// The address under which a module's variable is registered.
fn shadow(all: &[Registration<'_>], file: &File, module: &Module, name: &str) -> Option<u64> {
    let own = all.iter().enumerate().filter(|it| it.1.name == name);
    let own = Vec::from_iter(own);
    let holders = file
        .image
        .modules
        .iter()
        .filter(|it| it.role != Role::Linked);
    let holders = Vec::from_iter(holders.filter(|it| variables(it).any(|it| it.name == name)));
    if own.len() != holders.len() {
        return None;
    }
    let place_of = |kernel| {
        all.iter()
            .positions(|it| it.name == kernel)
            .exactly_one()
            .ok()
    };
    let found = match module.kernel_names().find_map(place_of) {
        Some(kernel) => own.iter().find(|it| it.0 > kernel),
        // Modules of one kind are in the order of the link, as the code is.
        None if holders.iter().all(|it| it.role == module.role) => {
            own.get(holders.iter().position(|it| std::ptr::eq(*it, module))?)
        }
        None => None,
    };
    Some(found?.1.address)
}

/// What the launched kernels of some modules do to their variables.
#[derive(Default)]
struct Work<'a> {
    readers: HashMap<String, &'a str>,
    written: HashSet<String>,
    /// Those that an initialiser, or a function that is called by pointer, may let a kernel write.
    escaping: HashSet<String>,
    shows_writes: bool,
}

impl<'a> Work<'a> {
    fn of(process: &Process, member: usize, unit: &[&Module], kernels: &[&'a str]) -> Self {
        let mut work = Self::default();
        let tried = Vec::from_iter(kernels.iter().filter(|it| process.ran.has_tried(it)));
        if tried.is_empty() {
            work.shows_writes = true;
            return work;
        }
        let all = Vec::from_iter(unit.iter().map(|it| it.effects()));
        work.shows_writes =
            all.iter().all(Option::is_some) && unit.iter().all(|it| it.has(Format::Ptx));
        let effects: HashMap<String, Vec<Effects>> =
            all.into_iter().flatten().flatten().into_group_map();
        let functions = effects.values().flatten().filter(|it| !it.is_kernel);
        work.escaping
            .extend(functions.flat_map(|it| &it.may_write).cloned());
        for &kernel in tried {
            let is_own = process.ran.has_launched(member, kernel);
            let (mut waiting, mut seen) = (vec![kernel], HashSet::from([kernel]));
            while let Some(function) = waiting.pop() {
                for it in effects.get(function).into_iter().flatten() {
                    waiting.extend(
                        it.names
                            .iter()
                            .map(String::as_str)
                            .filter(|it| seen.insert(it)),
                    );
                    work.escaping.extend(it.may_write.iter().cloned());
                    if is_own {
                        work.written.extend(it.may_write.iter().cloned());
                        work.readers
                            .extend(it.reads.iter().map(|it| (it.clone(), kernel)));
                    }
                }
            }
        }
        work
    }
}
