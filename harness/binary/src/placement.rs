//! Where a linked cubin has put each of its variables.

use std::collections::BTreeSet;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::Malformed;
use super::bytes::Budget;
use super::cubin::{is_bookkeeping, relocations};

#[derive(Debug)]
pub struct Placement<'a> {
    pub name: String,
    pub section: String,
    pub section_size: u64,
    pub section_alignment: u64,
    pub offset: u64,
    pub size: u64,
    /// As far as its section has them. `None` in a section that has no contents, and starts as zero.
    pub bytes: Option<&'a [u8]>,
    /// The offsets in it at which the driver is to store an address.
    pub relocated: Vec<u64>,
}

impl Placement<'_> {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

/// The variables that have a size, by section and then by offset.
pub fn placements(cubin: &[u8]) -> Result<Vec<Placement<'_>>, Malformed> {
    let sections = FileHeader64::<LE>::parse(cubin)?.sections(LE, cubin)?;
    let table = sections.symbols(LE, cubin, elf::SHT_SYMTAB)?;
    let (mut found, mut budget) = (Vec::new(), Budget::for_file(cubin));
    let mut relocated = BTreeSet::new();
    for section in sections.iter() {
        let all = relocations(section, cubin, &mut budget)?.into_iter();
        relocated.extend(all.map(|it| (section.info_link(LE).0, it.0)));
    }
    for (index, symbol) in table.enumerate() {
        let (offset, size) = (symbol.st_value(LE), symbol.st_size(LE));
        let is_variable = symbol.st_type() == elf::STT_OBJECT && size > 0;
        let Some(section) = table
            .symbol_section(LE, symbol, index)?
            .filter(|_| is_variable)
        else {
            continue;
        };
        let within = relocated.range((section.0, offset)..(section.0, offset.saturating_add(size)));
        let relocated = within.map(|it| it.1 - offset).collect();
        let (section, name) = (
            sections.section(section)?,
            budget.text(table.symbol_name(LE, symbol)?)?,
        );
        let rest = section
            .data(LE, cubin)?
            .get(offset as usize..)
            .unwrap_or_default();
        if !is_bookkeeping(&name) {
            found.push(Placement {
                section: budget.text(sections.section_name(LE, section)?)?,
                section_size: section.sh_size(LE),
                section_alignment: section.sh_addralign(LE),
                bytes: (section.sh_type(LE) != elf::SHT_NOBITS)
                    .then(|| &rest[..rest.len().min(size as usize)]),
                relocated,
                name,
                offset,
                size,
            });
        }
    }
    found.sort_by(|a, b| (&a.section, a.offset, a.size).cmp(&(&b.section, b.offset, b.size)));
    Ok(found)
}
