//! The host symbols of an ELF file.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, Rela64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use super::Malformed;
use super::bytes::Budget;
use super::names::as_nvcc_names_it;

pub(super) type Sections<'a> = SectionTable<'a, FileHeader64<LE>>;

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    /// False for a library's variable that a copy relocation moves into the program: the
    /// program only has room for it, and does not start unless a library defines it.
    pub defined: bool,
    pub weak: bool,
    /// `STB_GNU_UNIQUE`: one copy in the process, however its library was opened.
    pub unique: bool,
    /// Default visibility, so that another image's definition can take its place.
    pub preemptible: bool,
    pub function: bool,
    pub version: Option<String>,
    /// The library that the linker found this version of an import in.
    pub version_file: Option<String>,
    /// A dynamic relocation names it, so the loader decides what it refers to.
    pub relocated: bool,
    /// One of those relocations is applied at load even under lazy binding.
    pub eager: bool,
    /// It is a host stub that clang wrote, and `name` is its kernel's.
    pub clangs_stub: bool,
}

/// What the dynamic relocations do with a symbol.
#[derive(Clone, Copy, Default)]
struct Relocated {
    relocated: bool,
    eager: bool,
    copied: bool,
}

/// The symbols that other files can see: the dynamic ones, or an object's global ones.
/// Sorted by name.
pub(super) fn external(
    sections: &Sections<'_>,
    data: &[u8],
    is_object: bool,
) -> Result<Vec<Symbol>, Malformed> {
    let kind = match is_object {
        true => elf::SHT_SYMTAB,
        false => elf::SHT_DYNSYM,
    };
    let table = sections.symbols(LE, data, kind)?;
    let versions = sections.versions(LE, data)?;
    let mut budget = Budget::for_file(data);
    let mut uses = vec![Relocated::default(); table.len()];
    if !is_object {
        // Each processor numbers its relocations in its own way.
        let (slot, copy) = match FileHeader64::<LE>::parse(data)?.e_machine(LE) {
            elf::EM_AARCH64 => (elf::R_AARCH64_JUMP_SLOT, elf::R_AARCH64_COPY),
            elf::EM_PPC64 => (elf::R_PPC64_JMP_SLOT, elf::R_PPC64_COPY),
            _ => (elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_COPY),
        };
        for relocation in dynamic_relocations(sections, data)? {
            if let Some(uses) = uses.get_mut(relocation.r_sym(LE, false) as usize) {
                let kind = relocation.r_type(LE, false);
                uses.relocated = true;
                uses.eager |= kind != slot;
                uses.copied |= kind == copy;
            }
        }
    }
    let mut found = Vec::with_capacity(table.iter().filter(|it| !it.is_local()).count());
    for ((index, symbol), uses) in table.enumerate().zip(uses) {
        if symbol.is_local() {
            continue;
        }
        let version = match &versions {
            Some(versions) => versions.version(versions.version_index(LE, index).index())?,
            None => None,
        };
        let written = budget.text(table.symbol_name(LE, symbol)?)?;
        let (length, name) = (written.len(), as_nvcc_names_it(written));
        let mut text = |name: Option<&[u8]>| name.map(|it| budget.text(it)).transpose();
        found.push(Symbol {
            clangs_stub: name.len() != length,
            name,
            defined: !symbol.is_undefined(LE) && !uses.copied,
            weak: symbol.is_weak(),
            unique: symbol.st_bind() == elf::STB_GNU_UNIQUE,
            preemptible: symbol.st_visibility() == elf::STV_DEFAULT,
            function: symbol.st_type() == elf::STT_FUNC,
            version: text(version.map(|it| it.name()))?,
            version_file: text(version.and_then(|it| it.file()))?,
            relocated: uses.relocated,
            eager: uses.eager,
        });
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

/// `strip -x` leaves a symbol table, but none of the local functions.
pub(super) fn has_locals(sections: &Sections<'_>, data: &[u8]) -> Result<bool, Malformed> {
    let table = sections.symbols(LE, data, elf::SHT_SYMTAB)?;
    let mut locals = table.iter().filter(|symbol| symbol.is_local());
    Ok(locals.any(|symbol| symbol.st_type() == elf::STT_FUNC))
}

/// The sections that are loaded.
pub(super) fn allocated<'a>(
    sections: &Sections<'a>,
) -> impl Iterator<Item = &'a elf::SectionHeader64<LE>> {
    let all = sections.iter();
    all.filter(|section| section.sh_flags(LE).contains(elf::SHF_ALLOC))
}

pub(super) fn dynamic_relocations<'a>(
    sections: &Sections<'a>,
    data: &'a [u8],
) -> Result<impl Iterator<Item = &'a Rela64<LE>>, Malformed> {
    let mut budget = Budget::for_file(data);
    let mut tables = Vec::new();
    for section in allocated(sections) {
        if let Some((table, _)) = section.rela(LE, data)? {
            budget.spend(section.data(LE, data)?)?;
            tables.push(table);
        }
    }
    Ok(tables.into_iter().flatten())
}
