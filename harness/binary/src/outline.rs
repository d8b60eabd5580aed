//! Which host function or table leads to which, by address. The unwinder's table says where functions
//! start, so this holds for a stripped file too.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use itertools::{Itertools, chain};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};

use super::symbols::{Sections, allocated, dynamic_relocations};
use super::{HostCode, x86};
use base::support::on_all_cores;

/// Addresses are as the file was linked. What it imports has the address of its slot.
pub struct Outline {
    /// Of the functions, in order.
    starts: Vec<u64>,
    /// A function or variable, and what it calls or has the address of. Sorted.
    mentions: Vec<(u64, u64)>,
    /// In the order in which they run.
    pub constructors: Vec<u64>,
}

fn unwound(sections: &Sections<'_>, data: &[u8]) -> Option<Vec<u64>> {
    let (_, section) = sections.section_by_name(LE, b".eh_frame_hdr")?;
    let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(section.sh_addr(LE));
    let header = gimli::EhFrameHdr::new(section.data(LE, data).ok()?, gimli::LittleEndian);
    let header = header.parse(&bases, 8).ok()?;
    let table = header.table()?;
    let mut rows = table.iter(&bases);
    let rows = std::iter::from_fn(|| rows.next().ok()?);
    Some(rows.filter_map(|it| it.0.direct().ok()).collect())
}

/// The address that the loader stores at each place, where that is within the file.
fn pointers(sections: &Sections<'_>, data: &[u8]) -> Option<HashMap<u64, u64>> {
    let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM).ok()?;
    let stored = |it: &elf::Rela64<LE>| {
        let base = match it.r_type(LE, false) {
            elf::R_X86_64_RELATIVE => 0,
            elf::R_X86_64_64 => {
                let symbol = symbols.symbols().get(it.r_sym(LE, false) as usize);
                symbol.filter(|it| !it.is_undefined(LE))?.st_value(LE)
            }
            _ => return None,
        };
        Some((it.r_offset(LE), base.wrapping_add_signed(it.r_addend(LE))))
    };
    let all = dynamic_relocations(sections, data).ok()?;
    Some(all.filter_map(stored).collect())
}

impl Outline {
    /// `data` is the file that `code` was read from.
    pub(super) fn read(code: &HostCode, data: &[u8]) -> Option<Self> {
        let header = FileHeader64::<LE>::parse(data).ok()?;
        let sections = header.sections(LE, data).ok()?;
        let pointers = pointers(&sections, data)?;
        let named = code.items.iter().filter(|it| it.function && it.defined);
        let starts = chain(unwound(&sections, data)?, named.map(|it| it.address));
        let starts = starts.sorted().dedup().collect_vec();

        let ends = starts.iter().skip(1).copied().chain([u64::MAX]);
        let of_function = |(start, end): (u64, u64)| {
            let mut found = Vec::new();
            let body = code.bytes_at(start, end - start);
            x86::scan(body, start, code.absolute, |operand| {
                let target = match code.item_at(operand.target) {
                    Some((item, _)) if code.items[item].defined => code.items[item].address,
                    None if (start..end).contains(&operand.target) && operand.call => return,
                    _ => operand.target,
                };
                found.push((start, target));
            });
            found
        };
        let functions = starts.iter().copied().zip(ends).collect_vec();
        let mut mentions = on_all_cores(functions, of_function).concat();
        mentions.extend(pointers.iter().map(|(&place, &target)| {
            let table = code.item_around(place).map(|it| code.items[it].address);
            (table.unwrap_or(place), target)
        }));
        mentions.sort_unstable();
        mentions.dedup();

        let list = allocated(&sections).find(|it| it.sh_type(LE) == elf::SHT_INIT_ARRAY);
        let constructors = list.into_iter().flat_map(|list| {
            let words = list.data(LE, data).unwrap_or_default().as_chunks().0;
            words.iter().zip(0u64..).map(|(word, at)| {
                let stored = pointers.get(&list.sh_addr(LE).wrapping_add(8 * at));
                stored.copied().unwrap_or(u64::from_le_bytes(*word))
            })
        });
        Some(Self {
            constructors: constructors.collect(),
            starts,
            mentions,
        })
    }

    /// The start of the function that an instruction is in.
    pub fn function_around(&self, site: u64) -> Option<u64> {
        let before = &self.starts[..self.starts.partition_point(|it| *it <= site)];
        before.last().copied()
    }

    pub fn mentioned_by(&self, user: u64) -> impl Iterator<Item = u64> {
        let rest = &self.mentions[self.mentions.partition_point(|it| it.0 < user)..];
        let own = rest.iter().take_while(move |it| it.0 == user);
        own.map(|it| it.1)
    }

    /// Of a function, at most.
    pub(super) fn size_of(&self, start: u64) -> u64 {
        let next = self
            .starts
            .get(self.starts.partition_point(|it| *it <= start));
        next.unwrap_or(&u64::MAX) - start
    }

    /// This goes through them all.
    pub fn users_within(&self, targets: RangeInclusive<u64>) -> impl Iterator<Item = u64> {
        let found = self
            .mentions
            .iter()
            .filter(move |it| targets.contains(&it.1));
        found.map(|it| it.0)
    }

    /// These, and all that they lead to.
    pub fn behind(&self, roots: impl IntoIterator<Item = u64>) -> HashSet<u64> {
        let (mut waiting, mut found) = (Vec::from_iter(roots), HashSet::new());
        while let Some(address) = waiting.pop() {
            if found.insert(address) {
                waiting.extend(self.mentioned_by(address));
            }
        }
        found
    }
}
