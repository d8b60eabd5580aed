//! Which host functions of an image call, or take the address of, which symbols.

use std::collections::HashSet;
use std::ffi::CStr;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};

use super::bytes::{Budget, Bytes, number};
use super::names::as_nvcc_names_it;
use super::symbols::{Sections, allocated, dynamic_relocations, has_locals};
use super::uses::{Use, Uses};
use super::{Malformed, Outline, x86};

/// The sections that may have pointers to functions.
const DATA: [&str; 6] = [
    ".data",
    ".rodata",
    ".got",
    ".tdata",
    ".init_array",
    ".fini_array",
];

/// A large library has over 100 MB of names, so they stay in its file, whose pages can be released.
enum Name {
    InFile(Range<usize>),
    Changed(Box<str>),
}

impl Name {
    /// `written` is a part of `data`.
    fn new(written: &[u8], data: &[u8], budget: &mut Budget) -> Result<Self, Malformed> {
        let name = as_nvcc_names_it(budget.text(written)?);
        let start = written.as_ptr().addr().wrapping_sub(data.as_ptr().addr());
        Ok(match name.as_bytes() == written {
            true => Self::InFile(start..start.wrapping_add(written.len())),
            false => Self::Changed(name.into()),
        })
    }
}

/// A function or a variable: defined here, or imported.
pub struct Item {
    name: Name,
    pub defined: bool,
    pub function: bool,
    pub writable: bool,
    /// A variable that starts as zeros, and takes no room in the file.
    pub zeroed: bool,
    /// Weak or unique, as what a header defines is unless it is hidden.
    pub weak: bool,
    /// Of one with internal linkage: its source, as a position in [`HostCode::sources`].
    source: Option<u32>,
    pub address: u64,
    pub size: u64,
}

impl Item {
    pub(super) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }
}

#[derive(Default)]
pub struct HostCode {
    /// The definitions by address, then the imports.
    pub items: Vec<Item>,
    /// The constructors, in the order that they run.
    pub constructors: Vec<usize>,
    /// The names of the source files that the symbol table lists.
    sources: Vec<String>,
    /// The items whose address is in the data, as in a vtable or a list of constructors.
    in_data: HashSet<usize>,
    uses: OnceLock<Uses>,
    /// The first item at each address, which stands for its aliases.
    at: HashMap<u64, usize>,
    /// The sections that are loaded from the file, by address.
    loaded: Vec<(u64, Bytes)>,
    file: Option<Bytes>,
    /// The hash of each definition's name, with its position. Sorted.
    by_name: OnceLock<Vec<(u64, usize)>>,
    texts: Vec<(u64, Bytes)>,
    /// The item that each slot of the GOT, and each entry of the PLT, leads to.
    slots: HashMap<u64, usize>,
    pub(super) absolute: bool,
}

impl HostCode {
    pub(super) fn read(bytes: &Bytes) -> Result<Self, Malformed> {
        let header = FileHeader64::<LE>::parse(&**bytes)?;
        let sections = header.sections(LE, &**bytes)?;
        let mut code = Self {
            absolute: header.e_type(LE) == elf::ET_EXEC,
            file: Some(bytes.clone()),
            ..Self::default()
        };
        let dynamic_items = code.read_items(&sections, bytes)?;
        code.items.shrink_to_fit();
        bytes.release();

        // What each slot of the GOT is bound to, and what the loader writes elsewhere.
        let (mut slots, mut pointers) = (HashMap::new(), HashMap::new());
        for relocation in dynamic_relocations(&sections, bytes)? {
            let (at, addend) = (relocation.r_offset(LE), relocation.r_addend(LE) as u64);
            let item = dynamic_items.get(&(relocation.r_sym(LE, false) as usize));
            match (relocation.r_type(LE, false), item) {
                (elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT, Some(&item)) => {
                    slots.insert(at, item);
                }
                (elf::R_X86_64_RELATIVE, _) if code.at.contains_key(&addend) => {
                    pointers.insert(at, addend);
                }
                _ => {}
            }
        }

        let mut budget = Budget::for_file(bytes);
        let mut texts = Vec::new();
        let stored = pointers.values().filter_map(|address| code.at.get(address));
        code.in_data.extend(stored);
        // Without a relocation for each, or with packed ones, the addresses are in place.
        let are_in_place = code.absolute || sections.section_by_name(LE, b".relr.dyn").is_some();
        for section in allocated(&sections) {
            let range = section.file_range(LE);
            let Some(contents) = range.and_then(|(at, size)| bytes.slice(at, size)) else {
                continue;
            };
            budget.spend(&contents)?;
            let address = section.sh_addr(LE);
            let name = budget.spend(sections.section_name(LE, section)?)?;
            if name.starts_with(b".plt") {
                x86::scan(&contents, address, false, |jump| {
                    if let Some(&item) = slots.get(&jump.target).filter(|_| jump.call) {
                        let start =
                            x86::entry_start(&contents, jump.site.wrapping_sub(address) as usize);
                        slots.insert(address.wrapping_add(start as u64), item);
                    }
                });
            } else if section.sh_flags(LE).contains(elf::SHF_EXECINSTR) {
                texts.push((address, contents.clone()));
            } else if section.sh_type(LE) == elf::SHT_INIT_ARRAY {
                for offset in (0..contents.len()).step_by(8) {
                    let pointer = pointers.get(&address.wrapping_add(offset as u64));
                    let pointer = pointer.copied().or(number::<8>(&contents, offset));
                    code.constructors
                        .extend(pointer.and_then(|pointer| code.at.get(&pointer)));
                }
            }
            if are_in_place && DATA.iter().any(|it| name.starts_with(it.as_bytes())) {
                let words = contents
                    .as_chunks()
                    .0
                    .iter()
                    .map(|it| u64::from_le_bytes(*it));
                code.in_data
                    .extend(words.filter_map(|word| code.at.get(&word)));
            }
            code.loaded.push((address, contents));
        }
        code.loaded.sort_by_key(|(address, _)| *address);
        (code.texts, code.slots) = (texts, slots);
        bytes.release();
        Ok(code)
    }

    /// Returns the item of each dynamic symbol, by its number.
    fn read_items(
        &mut self,
        sections: &Sections<'_>,
        data: &[u8],
    ) -> Result<HashMap<usize, usize>, Malformed> {
        let full = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
        let dynamic = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
        let is_whole = has_locals(sections, data)?;
        let table = if is_whole { &full } else { &dynamic };
        let mut budget = Budget::for_file(data);
        let mut source = None;
        for (index, symbol) in table.enumerate() {
            // A file's local symbols follow its name. Those that ld made local follow an empty one.
            if symbol.st_type() == elf::STT_FILE {
                let name = budget.text(table.symbol_name(LE, symbol)?)?;
                source = (!name.is_empty()).then_some(self.sources.len() as u32);
                self.sources.push(name);
            }
            let function = symbol.st_type() == elf::STT_FUNC;
            let is_item = function || symbol.st_type() == elf::STT_OBJECT;
            if let (Some(section), true) = (table.symbol_section(LE, symbol, index)?, is_item) {
                let section = sections.section(section)?;
                let place = budget.spend(sections.section_name(LE, section)?)?;
                // mold names the entries of these tables, which would hide what they lead to.
                if place.starts_with(b".plt") || place.starts_with(b".got") {
                    continue;
                }
                let relro = place.starts_with(b".data.rel.ro");
                self.items.push(Item {
                    name: Name::new(table.symbol_name(LE, symbol)?, data, &mut budget)?,
                    defined: true,
                    function,
                    writable: section.sh_flags(LE).contains(elf::SHF_WRITE) && !relro,
                    zeroed: section.sh_type(LE) == elf::SHT_NOBITS,
                    weak: symbol.is_weak() || symbol.st_bind() == elf::STB_GNU_UNIQUE,
                    source: source.filter(|_| {
                        symbol.is_local() && symbol.st_visibility() == elf::STV_DEFAULT
                    }),
                    address: symbol.st_value(LE),
                    size: symbol.st_size(LE),
                });
            }
        }
        self.items
            .sort_by_key(|item| (item.address, std::cmp::Reverse(item.size)));
        for (position, item) in self.items.iter().enumerate() {
            self.at.entry(item.address).or_insert(position);
        }
        let mut dynamic_items = HashMap::new();
        for (index, symbol) in dynamic.enumerate().skip(1) {
            if symbol.is_undefined(LE) {
                dynamic_items.insert(index.0, self.items.len());
                let name = Name::new(dynamic.symbol_name(LE, symbol)?, data, &mut budget)?;
                let function = symbol.st_type() != elf::STT_OBJECT;
                self.items.push(Item {
                    name,
                    defined: false,
                    function,
                    writable: false,
                    zeroed: false,
                    weak: false,
                    source: None,
                    address: u64::MAX,
                    size: 0,
                });
            } else if let Some(&item) = self.at.get(&symbol.st_value(LE)) {
                dynamic_items.insert(index.0, item);
            }
        }
        Ok(dynamic_items)
    }

    pub fn outline(&self) -> Option<Outline> {
        Outline::read(self, self.file.as_ref()?)
    }

    /// The item at an address, and whether that is only a slot which leads to it.
    pub fn item_at(&self, address: u64) -> Option<(usize, bool)> {
        let direct = self.at.get(&address).map(|&item| (item, false));
        direct.or_else(|| self.slots.get(&address).map(|&item| (item, true)))
    }

    pub(super) fn is_code(&self, address: u64) -> bool {
        let mut texts = self.texts.iter();
        texts.any(|(start, text)| address.wrapping_sub(*start) < text.len() as u64)
    }

    /// All the code, split where a function starts, so that data between two cannot lead the decoder
    /// astray for long.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.texts.iter().flat_map(|(address, text)| {
            let later = &self.items[self.items.partition_point(|it| it.address <= *address)..];
            let inside = later.iter().map(move |it| (it.address - address) as usize);
            let ends = inside
                .take_while(|offset| *offset < text.len())
                .chain([text.len()]);
            ends.scan(0, |start, end| {
                let start = std::mem::replace(start, end);
                Some((address.wrapping_add(start as u64), &text[start..end]))
            })
        })
    }

    /// Gives back the memory of the code between two addresses.
    pub(super) fn release(&self, start: u64, end: u64) {
        for (address, text) in &self.texts {
            let [start, end] = [start, end].map(|it| it.saturating_sub(*address) as usize);
            text.release_part(start..end);
        }
    }

    fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| Uses::find(self))
    }

    pub(super) fn item_around(&self, address: u64) -> Option<usize> {
        let before = &self.items[..self.items.partition_point(|it| it.address <= address)];
        let position = *self.at.get(&before.last()?.address)?;
        self.items[position].contains(address).then_some(position)
    }

    pub fn function_around(&self, site: u64) -> Option<usize> {
        self.item_around(site).filter(|it| self.items[*it].function)
    }

    /// The source file of an item with internal linkage, by the name that the host compiler was given.
    pub fn source(&self, item: usize) -> Option<&str> {
        Some(self.sources.get(self.items[item].source? as usize)?)
    }

    pub fn name(&self, item: usize) -> &str {
        match &self.items[item].name {
            Name::Changed(name) => name,
            Name::InFile(range) => {
                let written = self.file.as_ref().and_then(|it| it.get(range.clone()));
                // SAFETY: `Name::new` has compared these bytes with a string, and the file is not
                // rewritten while it is mapped. Checking them again takes a tenth of a large check.
                unsafe { str::from_utf8_unchecked(written.unwrap_or_default()) }
            }
        }
    }

    /// The item that stands for this one and its aliases.
    fn first_alias(&self, position: usize) -> usize {
        let item = &self.items[position];
        let first = self.at.get(&item.address).filter(|_| item.defined);
        first.copied().unwrap_or(position)
    }

    /// The items whose name `wanted` accepts, each with that name.
    pub fn find(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (usize, &str)> {
        let all = (0..self.items.len()).map(|position| (position, self.name(position)));
        all.filter(move |(_, name)| wanted(name))
            .map(|(position, name)| (self.first_alias(position), name))
    }

    /// The definition of this name; of several, the last.
    pub fn named(&self, name: &str) -> Option<usize> {
        let hash = |name: &str| FixedState::default().hash_one(name);
        let index = self.by_name.get_or_init(|| {
            let defined = (0..self.items.len()).filter(|&it| self.items[it].defined);
            let hashed = defined.map(|it| (hash(self.name(it)), it));
            hashed.sorted_unstable().collect()
        });
        let own = hash(name);
        let up_to = index[..index.partition_point(|it| it.0 <= own)].iter();
        let mut alike = up_to.rev().take_while(|it| it.0 == own);
        let found = alike.find(|it| self.name(it.1) == name)?;
        Some(self.first_alias(found.1))
    }

    pub fn uses_by(&self, function: usize) -> impl ExactSizeIterator<Item = Use> + Clone {
        self.uses().by(Some(function))
    }

    /// Those by functions whose symbols were stripped.
    pub fn uses_by_unnamed(&self) -> impl Iterator<Item = Use> {
        self.uses().by(None)
    }

    /// Whether the function itself calls one whose name `wanted` accepts.
    pub fn calls_directly(&self, function: usize, wanted: impl Fn(&str) -> bool) -> bool {
        let mut uses = self.uses_by(function);
        uses.any(|used| used.call && wanted(self.name(used.of)))
    }

    pub fn uses_of(&self, item: usize) -> impl ExactSizeIterator<Item = Use> + Clone {
        self.uses().of(item)
    }

    /// The functions that call an item, or take its address. Those without a symbol are left out.
    pub fn users(&self, item: usize) -> impl Iterator<Item = usize> {
        self.uses_of(item).filter_map(|used| used.by)
    }

    pub fn callers(&self, item: usize) -> impl Iterator<Item = usize> {
        let calls = self.uses_of(item).filter(|used| used.call);
        calls.filter_map(|used| used.by)
    }

    /// The same as [`Self::find`], without the names.
    pub fn items_named(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
        self.find(wanted).map(|(item, _)| item)
    }

    /// Whether it can be entered though no code names it: as the program's start, or through a
    /// pointer in the data.
    pub fn is_entry(&self, item: usize) -> bool {
        self.in_data.contains(&item) || matches!(self.name(item), "main" | "_start")
    }

    pub fn is_used(&self, item: usize) -> bool {
        self.uses_of(item).len() > 0
    }

    /// The functions whose name `wanted` accepts, and those that get to one in at most `depth` calls.
    pub fn reaching(&self, depth: usize, wanted: impl Fn(&str) -> bool) -> HashSet<usize> {
        let mut found: HashSet<_> = self.items_named(wanted).collect();
        let mut frontier: Vec<_> = found.iter().copied().collect();
        for _ in 0..depth {
            let callers = frontier.iter().flat_map(|&item| self.callers(item));
            frontier = callers.filter(|&caller| found.insert(caller)).collect();
        }
        found
    }

    pub(super) fn bytes_at(&self, address: u64, most: u64) -> &[u8] {
        let before = &self.loaded[..self.loaded.partition_point(|it| it.0 <= address)];
        let rest = before
            .last()
            .and_then(|(start, section)| section.get((address - start) as usize..));
        rest.map_or(&[], |rest| &rest[..rest.len().min(most as usize)])
    }

    pub fn body(&self, function: usize) -> &[u8] {
        self.bytes_at(self.items[function].address, self.items[function].size)
    }

    /// The short C strings whose address the function takes.
    pub fn strings_in(&self, function: usize) -> Vec<&str> {
        let (address, mut found) = (self.items[function].address, Vec::new());
        x86::scan(self.body(function), address, self.absolute, |operand| {
            found.extend(self.string(operand.target).filter(|_| !operand.call));
        });
        found
    }

    /// The short C string at an address.
    pub fn string(&self, address: u64) -> Option<&str> {
        let text = CStr::from_bytes_until_nul(self.bytes_at(address, 256));
        text.ok()?.to_str().ok()
    }
}
