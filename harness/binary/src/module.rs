//! A module: the device code that one fatbin contains, and the symbols in it.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use itertools::Itertools;

use super::bytes::Bytes;
use super::cubin::{self, Cubin};
use super::fatbin::{self, Entry, Format};
use super::{Arch, Effects, Malformed, effects, pointers, ptx, sass};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// One source file, compiled without relocatable device code.
    Whole,
    /// One source file compiled with it: the input of a device link.
    Relocatable,
    /// The output of a device link. nvcc adds an empty one to most of its links.
    Linked,
}

pub struct Module {
    pub role: Role,
    pub entries: Vec<Entry>,
    /// The GPU whose code is read.
    pub(super) sm: u32,
    code: OnceLock<Result<Option<DeviceCode>, Malformed>>,
}

/// What one of a module's targets contains.
pub struct DeviceCode {
    /// It has static shared memory that is not one kernel's own.
    pub has_loose_shared: bool,
    pub arch: Arch,
    /// The architecture that `__CUDA_ARCH__` stood for.
    pub virtual_arch: Option<u32>,
    /// The major and minor version of the toolkit that made it.
    pub toolkit: Option<(u32, u32)>,
    /// It is a cubin that has yet to be device-linked.
    pub relocatable: bool,
    /// Some function in it has its address taken.
    pub takes_addresses: bool,
    /// ptxas copied some function in behind a kernel, which may call it by name or by pointer.
    pub has_inner_functions: bool,
    pub symbols: Vec<DeviceSymbol>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    Kernel,
    #[default]
    Function,
    Global,
    Constant,
    Managed,
}

/// Of a symbol in PTX, only the name, the space, `defined`, `zeroed` and `calls_indirectly` are known.
#[derive(Debug, Default)]
pub struct DeviceSymbol {
    pub name: String,
    pub space: Space,
    pub defined: bool,
    pub local: bool,
    pub weak: bool,
    pub size: u64,
    /// A variable with no initialiser.
    pub zeroed: bool,
    /// It is an `extern __shared__` array.
    pub is_dynamic_shared: bool,
    /// Of a constant that ends outside its section: that section's size.
    pub beyond: Option<u64>,
    /// Of a constant: its initial value, as a digest.
    pub value: Option<u64>,
    /// Of a constant: how many functions and global variables its initial value points to.
    pub pointers: u16,
    /// One of those is a template's or is inline.
    pub points_to_weak: bool,
    /// In relocatable code: an instruction or an initialiser refers to it.
    pub referenced: bool,
    /// Of a function: equal for equal machine code.
    pub digest: Option<u64>,
    pub calls_indirectly: bool,
    /// Known only in relocatable, linked and `-G` code.
    pub address_taken: bool,
    /// Of a function: it reads its module's constant memory, parameters aside.
    pub reads_constants: bool,
    /// Of a kernel: its machine code does nothing.
    pub only_exits: bool,
    /// Of a kernel: its machine code can end only in a trap.
    pub always_traps: bool,
    /// Of a function: it keeps something on the stack.
    pub has_frame: bool,
    pub registers: u16,
    /// Of a kernel that has parameters: their size together.
    pub parameter_bytes: Option<u16>,
    /// Of a linked kernel: where its static shared memory ends, and its dynamic shared memory starts.
    pub shared_bytes: u64,
    /// The functions that it calls by name, as positions among its module's symbols.
    pub callees: Vec<usize>,
}

impl DeviceSymbol {
    pub(super) fn new(name: String, space: Space, defined: bool) -> Self {
        Self {
            name,
            space,
            defined,
            ..Self::default()
        }
    }
}

impl Module {
    pub(super) fn new(role: Role, entries: Vec<Entry>) -> Self {
        Self {
            role,
            entries,
            sm: 90,
            code: OnceLock::new(),
        }
    }

    pub fn has(&self, format: Format) -> bool {
        self.entries.iter().any(|entry| entry.format == format)
    }

    /// The one target that is read: machine code before PTX, and the one that the GPU would run
    /// before the nearest to it. The others stay compressed, which is what makes a large library quick
    /// to read.
    fn chosen(&self) -> Option<&Entry> {
        let distance = |arch: Arch| (!arch.runs_on(self.sm), arch.number.abs_diff(self.sm));
        let readable = self.readable();
        readable.min_by_key(|entry| (entry.format, distance(entry.arch)))
    }

    fn readable(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_readable())
    }

    pub fn is_readable(&self) -> bool {
        self.chosen().is_some()
    }

    /// The size of the target that is read, which is what reading it costs.
    pub fn plain_size(&self) -> u64 {
        self.chosen().map_or(0, Entry::plain_size)
    }

    /// `None` if no target is in a form that can be read.
    pub fn code(&self) -> Result<Option<&DeviceCode>, Malformed> {
        let read = || self.chosen().map(DeviceCode::read).transpose();
        let code = self.code.get_or_init(read);
        code.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let code = self.code().ok().flatten().into_iter();
        code.flat_map(DeviceCode::kernels).map(|it| &*it.name)
    }

    /// The newest PTX that the driver could compile for the GPU.
    fn ptx_for(&self, sm: u32) -> Option<&Entry> {
        let is_usable = |it: &&Entry| it.format == Format::Ptx && it.arch.number <= sm;
        self.readable().filter(is_usable).max_by_key(|it| it.arch)
    }

    /// What the functions in that PTX do, with its architecture.
    pub fn ptx_effects(&self) -> Option<(Arch, HashMap<String, Effects>)> {
        let entry = self.ptx_for(self.sm)?;
        Some((entry.arch, entry.scan(effects::read)?))
    }

    /// The most that an `extern __shared__` array in that PTX asks for. It takes far less time than the effects.
    pub fn dynamic_shared_alignment(&self) -> Option<u64> {
        self.ptx_for(self.sm)?.scan(|text| {
            let text = String::from_utf8_lossy(text);
            effects::dynamic_arrays(&text).map(|it| it.1).max()
        })?
    }

    /// What its functions do. With no PTX, only the reading of constants is seen, and only in a whole module.
    pub fn effects(&self) -> Option<HashMap<String, Effects>> {
        self.ptx_effects().map(|it| it.1).or_else(|| {
            let is_known =
                |it: &&Entry| it.format == Format::Cubin && it.arch.number >= sass::FIRST_ARCH;
            let entry = self
                .chosen()
                .filter(is_known)
                .filter(|_| self.role == Role::Whole)?;
            Cubin::parse(&entry.plain().ok()?).ok()?.effects().ok()
        })
    }

    /// The PTX that the driver would compile for the GPU, with such kernels in it.
    pub fn kernels_that_only_trap(&self, sm: u32) -> Option<(Arch, Vec<String>)> {
        let entry = self.ptx_for(sm)?;
        let kernels = ptx::kernels_that_only_trap(&entry.plain().ok()?);
        Some((entry.arch, kernels))
    }

    /// Whether its PTX names a variable only to define it. False if it has none that can be read.
    pub fn leaves_unused(&self, variable: &str) -> bool {
        let ptx = self.readable().find(|it| it.format == Format::Ptx);
        let text = ptx.and_then(|it| it.plain().ok());
        text.is_some_and(|it| memchr::memmem::find_iter(&it, variable).count() == 1)
    }

    /// Whether its PTX takes the address of a device function, of which optimised machine code
    /// keeps no record. `None` if it has none that can be read.
    pub fn ptx_takes_addresses(&self) -> Option<bool> {
        let all = self.readable().filter(|it| it.format == Format::Ptx);
        let entry = all.min_by_key(|it| it.arch.number.abs_diff(self.sm))?;
        entry.scan(pointers::takes_addresses)
    }

    /// The functions whose machine code in this device link did not come from any of `objects`
    /// that defines them.
    pub fn functions_unlike(&self, objects: &[&Module]) -> Result<Vec<String>, Malformed> {
        let is_known =
            |it: &&Entry| it.format == Format::Cubin && it.arch.number >= sass::FIRST_ARCH;
        let Some(entry) = self.chosen().filter(is_known) else {
            return Ok(Vec::new());
        };
        let plain = entry.plain()?;
        let linked = Cubin::parse(&plain)?.bodies()?;
        let mut unlike = BTreeMap::new();
        for object in objects {
            let same = |it: &&Entry| (it.format, it.arch) == (entry.format, entry.arch);
            let Some(other) = object.readable().find(same) else {
                continue;
            };
            let plain = other.plain()?;
            for (name, body) in Cubin::parse(&plain)?.bodies()? {
                if let Some((name, linked)) = linked.get_key_value(name) {
                    *unlike.entry(*name).or_insert(true) &= sass::differs(&body, linked);
                }
            }
        }
        unlike.retain(|_, is_unlike| *is_unlike);
        let names = unlike.into_keys().map(String::from_utf8_lossy);
        Ok(names.map_into().collect())
    }
}

/// What the entries were built for, such as `sm_80, compute_80`.
pub fn list_targets<'a>(entries: impl Iterator<Item = &'a Entry>) -> String {
    let sorted = entries.sorted_by_key(|entry| (entry.format, entry.arch));
    sorted.map(Entry::target).dedup().join(", ")
}

/// The same for all the entries of these modules.
pub fn targets<'a>(modules: impl Iterator<Item = &'a Module>) -> String {
    list_targets(modules.flat_map(|module| &module.entries))
}

/// The modules of a file that is a fatbin or a cubin.
pub(super) fn loose(bytes: &Bytes) -> Result<Option<Vec<Module>>, Malformed> {
    let module = |entries| Module::new(Role::Whole, entries);
    Ok(if fatbin::is_fatbin(bytes) {
        let containers = fatbin::containers(bytes)?.into_iter();
        Some(containers.map(|(_, entries)| module(entries)).collect())
    } else if cubin::is_cubin(bytes) {
        let arch = Cubin::parse(bytes)?.arch()?;
        let entry = Entry::loose(Format::Cubin, arch, (0, 0), bytes.clone());
        Some(vec![module(vec![entry])])
    } else {
        None
    })
}

/// The module of a file of PTX.
pub(super) fn of_ptx(bytes: &Bytes) -> Option<Module> {
    let (version, arch) = ptx::header(bytes)?;
    let entry = Entry::loose(Format::Ptx, arch, version, bytes.clone());
    Some(Module::new(Role::Whole, vec![entry]))
}

impl DeviceCode {
    pub(super) fn read(entry: &Entry) -> Result<Self, Malformed> {
        let plain = entry.plain()?;
        let mut code = Self {
            has_loose_shared: false,
            arch: entry.arch,
            virtual_arch: None,
            toolkit: None,
            relocatable: false,
            takes_addresses: false,
            has_inner_functions: false,
            symbols: Vec::new(),
        };
        match entry.format {
            Format::Cubin => Cubin::parse(&plain)?.read(&mut code)?,
            _ => {
                code.symbols = ptx::symbols(&plain);
                let callers = pointers::callers(&plain);
                for symbol in &mut code.symbols {
                    symbol.calls_indirectly = symbol.defined && callers.contains(&symbol.name);
                }
            }
        }
        code.symbols.shrink_to_fit();
        entry.release();
        Ok(code)
    }

    pub fn calls_indirectly(&self) -> bool {
        self.symbols.iter().any(|symbol| symbol.calls_indirectly)
    }

    pub fn defined(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.symbols.iter().filter(|symbol| symbol.defined)
    }

    pub fn kernels(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.defined()
            .filter(|symbol| symbol.space == Space::Kernel)
    }

    /// The `__device__` and `__constant__` variables.
    pub fn variables(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.defined()
            .filter(|symbol| matches!(symbol.space, Space::Global | Space::Constant))
    }
}
