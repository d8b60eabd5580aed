//! One binary: an executable, a shared library, an object, or loose device code.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader};

use super::bytes::{Budget, Bytes, number};
use super::dynamic::Dynamic;
use super::symbols::{self, Sections};
use super::{HostCode, Initialisers, Layouts, Malformed, Module, Role, Symbol, fatbin};
use base::support::files;

/// `__fatBinC_Wrapper_t` of fatbinary_section.h: magic, version, fatbin, prelinked fatbins.
const WRAPPER_SIZE: usize = 24;
/// The magic number, and the version that marks the output of a device link.
const LINKED_WRAPPER: u64 = 0x2_4662_43b1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Executable,
    Shared,
    Object,
    /// A cubin, a fatbin or PTX, for a program to load by itself. It has modules and nothing else.
    DeviceCode,
}

impl ImageKind {
    pub fn is_loadable(self) -> bool {
        matches!(self, Self::Executable | Self::Shared)
    }
}

/// Where an image gets the CUDA runtime from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    None,
    Static,
    Shared,
    Both,
    /// It calls the runtime, and leaves it to another image to bring one.
    Undefined,
}

impl Runtime {
    pub fn linkage(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Static => Some("static"),
            Self::Shared => Some("shared"),
            Self::Both => Some("static and shared"),
            Self::Undefined => Some("left undefined"),
        }
    }
}

/// Module ids, and how many times each occurs.
pub type Ids = BTreeMap<String, usize>;

pub struct Image {
    pub kind: ImageKind,
    pub machine: u16,
    pub dynamic: Dynamic,
    /// Its dynamic symbols; of an object, its global ones.
    pub symbols: Vec<Symbol>,
    pub modules: Vec<Module>,
    /// The ids of the source files in it that were compiled to relocatable device code.
    pub relocatable_ids: Ids,
    /// The same in the order of the link, which is that of their modules and their constructors.
    pub relocatable_order: Vec<String>,
    /// The ids of the source files that were device-linked into it.
    pub linked_ids: Ids,
    /// It lists kernels or variables that clang compiled to relocatable device code.
    pub has_offload_entries: bool,
    /// It is clang's relocatable object, whose device code only `--offload-link` takes along.
    pub awaits_offload_link: bool,
    /// Without them, only what it asks of the loader is known.
    pub has_sections: bool,
    /// It has not been stripped of the names of its local functions.
    pub has_local_symbols: bool,
    bytes: Bytes,
    constants: Vec<Bytes>,
    embeds_runtime: OnceLock<bool>,
    /// The first symbol whose name has each hash.
    by_name: OnceLock<foldhash::HashMap<u64, usize>>,
}

impl Image {
    pub(super) fn of_modules(kind: ImageKind, modules: Vec<Module>, bytes: Bytes) -> Self {
        Self {
            kind,
            machine: elf::EM_CUDA.0,
            dynamic: Dynamic::default(),
            symbols: Vec::new(),
            modules,
            relocatable_ids: Ids::new(),
            relocatable_order: Vec::new(),
            linked_ids: Ids::new(),
            has_offload_entries: false,
            awaits_offload_link: false,
            has_sections: true,
            has_local_symbols: false,
            bytes,
            constants: Vec::new(),
            embeds_runtime: OnceLock::new(),
            by_name: OnceLock::new(),
        }
    }

    /// `None` for an ELF file of a kind that CUDA programs are not made of.
    pub(super) fn parse(bytes: Bytes) -> Result<Option<Self>, Malformed> {
        let data = &*bytes;
        // The class and byte order: 32-bit, or big-endian.
        if matches!(data.get(4..6), Some([1, 1 | 2] | [2, 2])) {
            return Ok(None);
        }
        let header = FileHeader64::<LE>::parse(data)?;
        let sections = header.sections(LE, data)?;
        // A file of debug information may keep the program headers of the code that it lacks.
        let hollow = sections.iter().any(|section| {
            section.sh_type(LE) == elf::SHT_NOBITS
                && section.sh_flags(LE).contains(elf::SHF_EXECINSTR)
                && !section.sh_flags(LE).contains(elf::SHF_WRITE)
        });
        let segments = header.program_headers(LE, data)?;
        let dynamic = Dynamic::parse(if hollow { &[] } else { segments }, data)?;
        let kind = match header.e_type(LE) {
            elf::ET_REL => ImageKind::Object,
            elf::ET_EXEC => ImageKind::Executable,
            elf::ET_DYN
                if dynamic.pie || (dynamic.interpreter.is_some() && dynamic.soname.is_none()) =>
            {
                ImageKind::Executable
            }
            elf::ET_DYN => ImageKind::Shared,
            _ => return Ok(None),
        };
        let mut image = Self {
            machine: header.e_machine(LE).0,
            dynamic,
            symbols: symbols::external(&sections, data, kind == ImageKind::Object)?,
            has_sections: !sections.is_empty(),
            has_local_symbols: symbols::has_locals(&sections, data)?,
            ..Self::of_modules(kind, Vec::new(), bytes.clone())
        };
        bytes.release();
        image.read_sections(&sections, &bytes)?;
        bytes.release();
        Ok(Some(image))
    }

    /// Has each module read as a GPU of this architecture would. Call it before any is read.
    pub fn aim_at(&mut self, sm: u32) {
        self.modules.iter_mut().for_each(|module| module.sm = sm);
    }

    fn read_sections(&mut self, sections: &Sections<'_>, bytes: &Bytes) -> Result<(), Malformed> {
        let mut budget = Budget::for_file(bytes);
        let mut fatbins = Vec::new();
        let mut wrappers = None;
        for section in sections.iter() {
            let name = budget.spend(sections.section_name(LE, section)?)?;
            let Some((offset, size)) = section.file_range(LE) else {
                continue;
            };
            let contents = bytes
                .slice(offset, size)
                .ok_or(Malformed::Layout("a section runs past the end of the file"))?;
            match name {
                b".nv_fatbin" | b"__nv_relfatbin" => {
                    budget.spend(&contents)?;
                    fatbins.push((name == b"__nv_relfatbin", section.sh_addr(LE), contents));
                }
                b".nvFatBinSegment" => wrappers = Some((section.sh_addr(LE), contents)),
                b"__nv_module_id" => self.read_ids(budget.spend(&contents)?),
                b"llvm_offload_entries" => self.has_offload_entries = !contents.is_empty(),
                b".llvm.offloading" => self.awaits_offload_link = true,
                // mold keeps the strings in sections of their own.
                _ if name == b".rodata"
                    || self.kind.is_loadable() && name.starts_with(b".rodata.str") =>
                {
                    budget.spend(&contents)?;
                    self.constants.push(contents);
                }
                _ => {}
            }
        }
        let linked = match &wrappers {
            Some((address, wrappers)) => linked_fatbins(*address, wrappers, sections, bytes)?,
            None => BTreeSet::new(),
        };
        for (relocatable, address, contents) in fatbins {
            for (offset, entries) in fatbin::containers(&contents)? {
                // An object has no addresses yet, and one fatbin.
                let is_linked = match self.kind {
                    ImageKind::Object => !linked.is_empty(),
                    _ => linked.contains(&address.wrapping_add(offset)),
                };
                let role = match (relocatable, is_linked) {
                    (true, _) => Role::Relocatable,
                    (false, true) => Role::Linked,
                    (false, false) => Role::Whole,
                };
                self.modules.push(Module::new(role, entries));
            }
        }
        // clang does not mark the output of its device link, which is known only if it is alone.
        if let ([only], true) = (&mut self.modules[..], self.has_offload_entries) {
            only.role = Role::Linked;
        }
        Ok(())
    }

    /// A relocatable object leaves its id here, and a device link leaves `def <id>` for
    /// each of its inputs. Both outlive stripping.
    fn read_ids(&mut self, section: &[u8]) {
        for id in String::from_utf8_lossy(section).split('\0') {
            if let Some(id) = id.strip_prefix("def ") {
                *self.linked_ids.entry(id.to_owned()).or_default() += 1;
            } else if !id.is_empty() && id != "__NV_MODULE_ID" {
                self.relocatable_order.push(id.to_string());
                *self.relocatable_ids.entry(id.to_owned()).or_default() += 1;
            }
        }
    }

    pub fn modules_of(&self, role: Role) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(move |it| it.role == role)
    }

    pub fn entries(&self) -> impl Iterator<Item = &fatbin::Entry> {
        self.modules.iter().flat_map(|module| &module.entries)
    }

    /// The ids of its relocatable objects that no device link in it has.
    pub fn unlinked_ids(&self) -> impl Iterator<Item = &String> {
        let ids = self.relocatable_ids.keys();
        ids.filter(|id| !self.linked_ids.contains_key(*id))
    }

    /// The first library that it is linked to whose name `wanted` accepts.
    pub fn needs(&self, wanted: impl Fn(&str) -> bool) -> Option<&String> {
        self.dynamic.needed.iter().find(|name| wanted(name))
    }

    /// Whether any of its own code went through a device link. Some toolkits pull the
    /// device runtime into links that have no relocatable code at all.
    pub fn is_device_linked(&self) -> bool {
        // clang's device link leaves no ids.
        self.linked_ids.keys().any(|id| !is_device_runtime(id))
            || self.has_offload_entries && !self.modules.is_empty()
    }

    /// The name that other files ask for it by, if it is at `path`.
    pub fn soname<'a>(&'a self, path: &'a Path) -> &'a str {
        let own = self.dynamic.soname.as_deref();
        own.unwrap_or_else(|| files::name_of(path))
    }

    /// The processor, as the loader's folders name it.
    pub fn machine_name(&self) -> &'static str {
        match elf::Machine(self.machine) {
            elf::EM_X86_64 => "x86_64",
            elf::EM_AARCH64 => "aarch64",
            elf::EM_PPC64 => "powerpc64le",
            _ => "unknown",
        }
    }

    /// Which of its host functions use which. `None` for an object, and for any processor but x86-64.
    pub fn host_code(&self) -> Result<Option<HostCode>, Malformed> {
        let readable = self.kind != ImageKind::Object && self.is_x86();
        readable.then(|| HostCode::read(&self.bytes)).transpose()
    }

    /// What its debug information says of its types. `None` for an object, and if it has none.
    pub fn layouts(&self) -> Option<Layouts> {
        let layouts = self
            .kind
            .is_loadable()
            .then(|| Layouts::read(&self.bytes))?;
        self.release();
        layouts
    }

    /// `None` unless it is an object.
    pub fn initialisers(&self) -> Option<Initialisers> {
        (self.kind == ImageKind::Object).then(|| Initialisers::read(&self.bytes))?
    }

    pub fn is_x86(&self) -> bool {
        self.machine == elf::EM_X86_64.0
    }

    /// Its symbols of this name, one for each version.
    pub fn named(&self, name: &str) -> &[Symbol] {
        let hash = |name: &str| FixedState::default().hash_one(name);
        let index = || {
            (self.symbols.iter().enumerate().rev())
                .map(|(at, it)| (hash(&it.name), at))
                .collect()
        };
        // C++ names are long and start alike, which makes a search by comparing them slow.
        let first = match self.by_name.get_or_init(index).get(&hash(name)) {
            Some(&first) if self.symbols.get(first).is_some_and(|it| it.name == name) => first,
            Some(_) => self.symbols.partition_point(|it| &*it.name < name),
            None => return &[],
        };
        let rest = &self.symbols[first..];
        &rest[..rest.iter().take_while(|symbol| symbol.name == name).count()]
    }

    pub fn export(&self, name: &str) -> Option<&Symbol> {
        self.named(name).iter().find(|symbol| symbol.defined)
    }

    pub fn import(&self, name: &str) -> Option<&Symbol> {
        self.named(name).iter().find(|symbol| !symbol.defined)
    }

    /// The C strings of the read-only data that contain these bytes, if they are short enough to be names.
    pub fn constants_with<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = &'a str> {
        const LONGEST: usize = 255;
        let sections = self.constants.iter().map(|data| &**data);
        let places =
            sections.flat_map(move |data| memmem::find_iter(data, text).map(move |at| (data, at)));
        places.filter_map(|(data, at)| {
            let before = data[..at].iter().rev().take(LONGEST);
            let before = before.take_while(|it| (b' '..=b'~').contains(it)).count();
            let after = data[at..].iter().take(LONGEST).position(|&it| it == 0)?;
            str::from_utf8(&data[at - before..at + after]).ok()
        })
    }

    /// Whether it has this very C string.
    pub fn has_string(&self, text: &str) -> bool {
        self.constants_with(text.as_bytes()).any(|it| it == text)
    }

    /// Whether the read-only data contains these bytes.
    pub fn has_constant(&self, text: &[u8]) -> bool {
        self.constants.iter().any(|constants| constants.has(text))
    }

    /// Whether any part of the file has these bytes, its table of local names included.
    pub fn mentions(&self, text: &[u8]) -> bool {
        self.bytes.has(text)
    }

    /// The size of its file, or of its part of an archive.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Gives back the memory that reading it has taken. It can still be read.
    pub fn release(&self) {
        self.bytes.release();
    }

    /// Whether a copy of the runtime is inside. Its symbols are local and so may be
    /// stripped, but the driver's name and the runtime's own error texts stay.
    pub fn embeds_runtime(&self) -> bool {
        let marks: [&[u8]; 3] = [
            b"cudaErrorCudartUnloading\0",
            b"driver shutting down\0",
            b"libcuda.so.1\0",
        ];
        *self
            .embeds_runtime
            .get_or_init(|| marks.iter().all(|mark| self.has_constant(mark)))
    }

    pub fn imports(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| !symbol.defined)
    }

    pub fn exports(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.defined)
    }

    pub fn runtime(&self) -> Runtime {
        let needs = self.needs(is_runtime_library).is_some();
        let calls = self.imports().any(|it| is_runtime_function(&it.name));
        match (self.embeds_runtime(), calls, needs) {
            (true, true, true) => Runtime::Both,
            (true, ..) => Runtime::Static,
            (false, true, true) => Runtime::Shared,
            (false, true, false) => Runtime::Undefined,
            (false, false, _) => Runtime::None,
        }
    }
}

/// Whether a module id is that of libcudadevrt's one object.
pub fn is_device_runtime(id: &str) -> bool {
    id.contains("_cuda_device_runtime_cu_")
}

/// Whether a library's name is libcudart's own, or one that a wheel gave it.
pub fn is_runtime_library(name: &str) -> bool {
    name.starts_with("libcudart")
}

/// Whether a name has the form of the runtime's: `cudaMalloc`, `__cudaRegisterVar`.
pub fn is_runtime_function(name: &str) -> bool {
    let rest = name.strip_prefix("__").unwrap_or(name).strip_prefix("cuda");
    rest.is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_uppercase())
            && !rest.starts_with("RegisterLinkedBinary")
    })
}

/// The addresses of the fatbins whose wrappers mark them as device-linked.
fn linked_fatbins(
    address: u64,
    wrappers: &[u8],
    sections: &Sections<'_>,
    data: &[u8],
) -> Result<BTreeSet<u64>, Malformed> {
    let mut pointers = HashMap::new();
    // Wrappers are aligned to eight bytes, and need not be packed.
    for (index, wrapper) in wrappers.windows(WRAPPER_SIZE).step_by(8).enumerate() {
        if number::<8>(wrapper, 0) == Some(LINKED_WRAPPER) {
            let at = address.wrapping_add(index as u64 * 8 + 8);
            pointers.insert(at, number::<8>(wrapper, 8).unwrap_or(0));
        }
    }
    // Some linkers leave the pointer itself zero, and the address in its relocation.
    if pointers.values().any(|&pointer| pointer == 0) {
        for relocation in symbols::dynamic_relocations(sections, data)? {
            if let Some(pointer) = pointers.get_mut(&relocation.r_offset(LE)) {
                *pointer = relocation.r_addend(LE) as u64;
            }
        }
    }
    Ok(pointers.into_values().collect())
}
