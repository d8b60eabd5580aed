//! A cubin, which is an ELF file for the GPU.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

use super::arch::{Arch, ArchSuffix};
use super::bytes::{Budget, number};
use super::module::{DeviceCode, DeviceSymbol, Space};
use super::symbols::Sections;
use super::{Effects, Malformed, attributes, sass};

/// In `st_other`: the function is a kernel.
const ENTRY: u8 = 0x10;
/// In `st_other`: the variable is `__managed__`.
const MANAGED: u8 = 0x04;
/// In `st_other`: a variable's memory space.
const SPACE: u8 = 0xe0;
const SHARED: u8 = 0x40;
/// The type that variables have until they are device-linked.
const STT_CUDA_OBJECT: u8 = 13;
/// From this ABI version on, the header's facts about the build are in a note.
const ABI_WITH_NOTES: u8 = 8;

/// The `a` suffix: in `e_flags` before that ABI version, in `e_flags` with it, and from CUDA 13.0
/// on as an attribute in `.nv.compat`.
const OLD_EXACT_FLAG: u32 = 0x800;
const EXACT_FLAG: u32 = 0x8;
const EXACT_ATTRIBUTE: u8 = 9;

/// Attributes in `.nv.info` and in each function's section of that kind.
const FRAME_BYTES: u8 = 0x11;
const PARAMETER_BYTES: u8 = 0x19;
const REGISTERS: u8 = 0x2f;

/// The parts of `.nv.callgraph`, each opened by a pair of zero and this number.
const CALLS: u64 = 0xffff_ffff;
const ADDRESSES_TAKEN: u64 = 0xffff_fffe;
const INDIRECT_CALLERS: u64 = 0xffff_fffd;

pub struct Cubin<'a> {
    data: &'a [u8],
    header: &'a FileHeader64<LE>,
    sections: Sections<'a>,
    table: SymbolTable<'a, FileHeader64<LE>>,
    budget: Budget,
}

pub fn is_cubin(data: &[u8]) -> bool {
    FileHeader64::<LE>::parse(data).is_ok_and(|header| header.e_machine(LE) == elf::EM_CUDA)
}

impl<'a> Cubin<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self, Malformed> {
        let header = FileHeader64::<LE>::parse(data)?;
        if header.e_machine(LE) != elf::EM_CUDA {
            return Err(Malformed::Layout("a fatbin's machine code is not a cubin"));
        }
        let sections = header.sections(LE, data)?;
        let table = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
        Ok(Self {
            data,
            header,
            sections,
            table,
            budget: Budget::for_file(data),
        })
    }

    /// The cubin of an `f` target is marked as the plain one is, and runs on the same GPUs.
    pub fn arch(&self) -> Result<Arch, Malformed> {
        let flags = self.header.e_flags(LE).0;
        let (number, exact) = if self.header.e_ident().abi_version < ABI_WITH_NOTES {
            (flags & 0xff, flags & OLD_EXACT_FLAG != 0)
        } else {
            let attributes = match self.sections.section_by_name(LE, b".nv.compat") {
                Some((_, section)) => section.data(LE, self.data)?,
                None => &[],
            };
            let exact = flags & EXACT_FLAG != 0 || has_exact_attribute(attributes);
            ((flags >> 8) & 0xff, exact)
        };
        let reach = if exact {
            ArchSuffix::Exact
        } else {
            ArchSuffix::Portable
        };
        Ok(Arch { number, reach })
    }

    pub fn read(mut self, code: &mut DeviceCode) -> Result<(), Malformed> {
        code.relocatable = self.header.e_type(LE) == elf::ET_REL;
        let (data, mut positions) = (self.data, HashMap::new());
        let (mut kernel_in, mut constant_at) = (HashMap::new(), BTreeMap::new());
        for (index, symbol) in self.table.enumerate() {
            if symbol.st_type() == elf::STT_FUNC && !code.has_inner_functions {
                let name = self.table.symbol_name(LE, symbol)?;
                code.has_inner_functions = is_inner_function(self.budget.spend(name)?);
            }
            if let Some(found) = self.symbol(index, symbol, code.arch.number)? {
                if found.space == Space::Kernel {
                    let text = self.table.symbol_section(LE, symbol, index)?;
                    kernel_in.extend(text.map(|it| (it, code.symbols.len())));
                }
                if found.space == Space::Constant {
                    constant_at.insert(symbol.st_value(LE), code.symbols.len());
                }
                positions.insert(index.0 as u64, code.symbols.len());
                code.symbols.push(found);
            }
        }
        if self.header.e_ident().abi_version < ABI_WITH_NOTES {
            code.virtual_arch = Some((self.header.e_flags(LE).0 >> 16) & 0xff);
            let release = self.header.e_version(LE);
            code.toolkit = Some((release / 10, release % 10));
        }
        for section in self.sections.iter() {
            let name = self.sections.section_name(LE, section)?;
            if name.starts_with(b".rel") && name.ends_with(b".nv.constant3") {
                for (offset, number) in relocations(section, data, &mut self.budget)? {
                    let target = positions.get(&number.into()).map(|it| &code.symbols[*it]);
                    let is_weak = target
                        .filter(|it| it.space != Space::Constant)
                        .map(|it| it.weak);
                    if let Some(((_, &holder), is_weak)) =
                        constant_at.range(..=offset).next_back().zip(is_weak)
                    {
                        let holder = &mut code.symbols[holder];
                        holder.pointers = holder.pointers.saturating_add(1);
                        holder.points_to_weak |= is_weak;
                    }
                }
            }
            match self.budget.spend(name)? {
                b".nv.callgraph" => {
                    let graph = self.budget.spend(section.data(LE, data)?)?;
                    read_call_graph(graph, &positions, code);
                }
                _ if name.starts_with(b".nv.info") => {
                    let contents = self.budget.spend(section.data(LE, data)?)?;
                    let kernel = kernel_in.get(&section.info_link(LE)).copied();
                    read_attributes(contents, kernel, &positions, code);
                }
                b".nv_debug.shared" => code.has_loose_shared = section.sh_size(LE) > 0,
                _ if name.starts_with(b".nv.shared.") => {
                    if let Some(&kernel) = kernel_in.get(&section.info_link(LE)) {
                        code.symbols[kernel].shared_bytes = section.sh_size(LE);
                    }
                }
                // After the note's header and owner: its version, then these.
                b".note.nv.cuinfo" | b".note.nv.cuver" => {
                    let note = section.data(LE, self.data)?;
                    code.virtual_arch = number::<2>(note, 26).map(|arch| arch as u32);
                    let release = number::<2>(note, 28).unwrap_or(0) as u32;
                    code.toolkit = Some((release / 10, release % 10));
                }
                // An optimised whole program calls through a table for each kernel.
                _ if name.starts_with(b".rela.nv.constant2.")
                    || name.starts_with(b".rel.nv.constant2.") =>
                {
                    code.takes_addresses = true
                }
                _ if code.relocatable
                    && name.starts_with(b".rel")
                    && !name.windows(5).any(|it| it == b"debug") =>
                {
                    for (_, number) in relocations(section, self.data, &mut self.budget)? {
                        if let Some(&position) = positions.get(&number.into()) {
                            code.symbols[position].referenced = true;
                        }
                    }
                }
                _ => {}
            }
        }
        code.toolkit = code.toolkit.filter(|&(major, _)| major > 0);
        Ok(())
    }

    fn symbol(
        &mut self,
        index: SymbolIndex,
        symbol: &Sym64<LE>,
        arch: u32,
    ) -> Result<Option<DeviceSymbol>, Malformed> {
        let kind = symbol.st_type();
        if kind != elf::STT_FUNC && kind != elf::STT_OBJECT && kind.0 != STT_CUDA_OBJECT {
            return Ok(None);
        }
        let name = self.budget.text(self.table.symbol_name(LE, symbol)?)?;
        let section = self.table.symbol_section(LE, symbol, index)?;
        let section = section.map(|it| self.sections.section(it)).transpose()?;
        let section_name = section.map(|it| self.budget.spend(self.sections.section_name(LE, it)?));
        let section_name = section_name.transpose()?;
        let space = match (kind == elf::STT_FUNC, section_name) {
            // A `$` marks a copy of a function inside its caller, or a compiler's temporary.
            _ if is_bookkeeping(&name) || name.contains('$') => return Ok(None),
            (true, _) if symbol.st_other().0 & ENTRY != 0 => Space::Kernel,
            (true, _) => Space::Function,
            (false, _) if symbol.st_other().0 & MANAGED != 0 => Space::Managed,
            (false, None | Some(b".nv.global" | b".nv.global.init")) => Space::Global,
            (false, Some(b".nv.constant3")) => Space::Constant,
            (false, Some(_)) => return Ok(None),
        };
        let mut found = DeviceSymbol::new(name, space, section.is_some());
        found.local = symbol.is_local();
        found.weak = symbol.is_weak();
        found.size = symbol.st_size(LE);
        found.is_dynamic_shared = symbol.st_other().0 & SPACE == SHARED && found.size == 0;
        if let Some(section) = section {
            let (start, size) = (symbol.st_value(LE), section.sh_size(LE));
            let rest = section.data(LE, self.data)?.get(start as usize..);
            let rest = rest.unwrap_or_default();
            let contents = &rest[..rest.len().min(found.size as usize)];
            self.budget.spend(contents)?;
            let end = start.saturating_add(found.size);
            found.beyond = (found.space == Space::Constant && end > size).then_some(size);
            let digest = || BuildHasherDefault::<DefaultHasher>::default().hash_one(contents);
            found.value = (found.space == Space::Constant).then(digest);
            if kind != elf::STT_FUNC {
                found.zeroed = found.beyond.is_none()
                    && section_name != Some(b".nv.global.init")
                    && contents.iter().all(|&byte| byte == 0);
            } else if arch >= sass::FIRST_ARCH {
                let summary = sass::summarise(contents);
                found.digest = Some(summary.digest);
                found.calls_indirectly = summary.calls_indirectly;
                found.reads_constants = summary.reads_constants;
                found.only_exits = summary.only_exits;
                found.always_traps = summary.always_traps;
            }
        }
        Ok(Some(found))
    }

    /// The `__constant__` variables that each function reads, in code that needs no device link.
    pub fn effects(mut self) -> Result<HashMap<String, Effects>, Malformed> {
        let (mut constants, mut functions) = (Vec::new(), Vec::new());
        for (index, symbol) in self.table.enumerate() {
            let found = self.symbol(index, symbol, 0)?;
            let (Some(found), Some(section)) =
                (found, self.table.symbol_section(LE, symbol, index)?)
            else {
                continue;
            };
            let start = symbol.st_value(LE);
            match found.space {
                Space::Constant => constants.push((start, found)),
                Space::Kernel | Space::Function => functions.push((section, found)),
                Space::Global | Space::Managed => {}
            }
        }
        constants.sort_by_key(|it| it.0);
        let at = |offset: u64| {
            let (start, found) =
                constants[..constants.partition_point(|it| it.0 <= offset)].last()?;
            (offset - start < found.size).then_some(&found.name)
        };
        let mut all = HashMap::new();
        for (section, function) in functions {
            let text = self.sections.section(section)?.data(LE, self.data)?;
            let read: HashSet<_> = sass::constants_read(self.budget.spend(text)?)
                .filter_map(at)
                .collect();
            let effects = Effects {
                is_kernel: function.space == Space::Kernel,
                reads: read.into_iter().cloned().collect(),
                has_work: !sass::summarise(text).only_exits,
                ..Effects::default()
            };
            all.insert(function.name, effects);
        }
        Ok(all)
    }

    /// Each strongly defined function's instructions, with the offsets that await relocation.
    pub fn bodies(mut self) -> Result<HashMap<&'a [u8], Body<'a>>, Malformed> {
        let mut relocated: HashMap<SectionIndex, HashSet<u64>> = HashMap::new();
        for section in self.sections.iter() {
            let offsets = relocations(section, self.data, &mut self.budget)?
                .into_iter()
                .map(|it| it.0);
            let of_code = relocated.entry(section.info_link(LE)).or_default();
            of_code.extend(offsets);
        }
        let mut bodies = HashMap::new();
        for (index, symbol) in self.table.enumerate() {
            let own =
                symbol.st_type() == elf::STT_FUNC && !symbol.is_weak() && symbol.st_value(LE) == 0;
            if let (Some(section), true) = (self.table.symbol_section(LE, symbol, index)?, own) {
                let name = self.budget.spend(self.table.symbol_name(LE, symbol)?)?;
                let text = self.sections.section(section)?.data(LE, self.data)?;
                self.budget.spend(text)?;
                let relocated = relocated.remove(&section).unwrap_or_default();
                bodies.insert(name, Body { text, relocated });
            }
        }
        Ok(bodies)
    }
}

/// The offset and the symbol's number of each, if the section is a table of relocations.
pub(super) fn relocations(
    section: &SectionHeader64<LE>,
    data: &[u8],
    budget: &mut Budget,
) -> Result<Vec<(u64, u32)>, Malformed> {
    let found = match (section.rela(LE, data)?, section.rel(LE, data)?) {
        (Some((table, _)), _) => Vec::from_iter(
            table
                .iter()
                .map(|it| (it.r_offset(LE), it.r_sym(LE, false))),
        ),
        (_, Some((table, _))) => {
            Vec::from_iter(table.iter().map(|it| (it.r_offset(LE), it.r_sym(LE))))
        }
        _ => return Ok(Vec::new()),
    };
    budget.spend(section.data(LE, data)?)?;
    Ok(found)
}

pub struct Body<'a> {
    pub text: &'a [u8],
    pub relocated: HashSet<u64>,
}

fn has_exact_attribute(section: &[u8]) -> bool {
    let mut all = attributes::read(section);
    all.any(|it| matches!(it, (EXACT_ATTRIBUTE, &[low, _]) if low != 0))
}

/// Reads the attributes of all functions, or those of the `kernel` at this position.
fn read_attributes(
    section: &[u8],
    kernel: Option<usize>,
    positions: &HashMap<u64, usize>,
    code: &mut DeviceCode,
) {
    for (name, value) in attributes::read(section) {
        let function = || positions.get(&number::<4>(value, 0)?).copied();
        let amount = number::<4>(value, 4).unwrap_or(0);
        match name {
            PARAMETER_BYTES => {
                if let Some(kernel) = kernel {
                    code.symbols[kernel].parameter_bytes =
                        number::<2>(value, 0).map(|it| it as u16);
                }
            }
            REGISTERS => {
                if let Some(function) = function() {
                    code.symbols[function].registers = amount as u16;
                }
            }
            FRAME_BYTES => {
                if let Some(function) = function() {
                    code.symbols[function].has_frame = amount > 0;
                }
            }
            _ => {}
        }
    }
}

/// `positions` maps the cubin's symbol numbers to those of `code`.
fn read_call_graph(graph: &[u8], positions: &HashMap<u64, usize>, code: &mut DeviceCode) {
    let mut part = 0;
    for pair in graph.chunks_exact(8) {
        let [first, second] = [0, 4].map(|at| number::<4>(pair, at).unwrap_or(0));
        match (part, positions.get(&first)) {
            _ if first == 0 => part = second,
            (CALLS, Some(&caller)) => code.symbols[caller].callees.extend(positions.get(&second)),
            (ADDRESSES_TAKEN, function) => {
                code.takes_addresses = true;
                if let Some(&function) = function {
                    code.symbols[function].address_taken = true;
                }
            }
            (INDIRECT_CALLERS, Some(&caller)) => code.symbols[caller].calls_indirectly = true,
            _ => {}
        }
    }
}

/// `$kernel$function` is a copy behind the kernel that may call it. The compiler's own routines,
/// such as those for division, are never called by pointer.
fn is_inner_function(name: &[u8]) -> bool {
    let function = name
        .strip_prefix(b"$")
        .and_then(|it| it.splitn(2, |&byte| byte == b'$').nth(1));
    function.is_some_and(|it| !it.starts_with(b"__"))
}

/// Symbols that ptxas and nvlink put in every cubin.
pub(super) fn is_bookkeeping(name: &str) -> bool {
    ["__UFT", "__UDT", ".nv.", "__nv_reservedSMEM"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}
