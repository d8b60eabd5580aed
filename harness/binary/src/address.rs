//! Which function or variable an address is in.

use std::path::Path;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym};

use super::bytes::Bytes;

/// The name for each address, as the file was linked. `None` where it is stripped or unreadable.
pub fn symbols_at(path: &Path, addresses: &[u64]) -> Vec<Option<String>> {
    let mut names = vec![None; addresses.len()];
    if let Ok(bytes) = Bytes::map(path) {
        find(&bytes, addresses, &mut names).ok();
    }
    names
}

fn find(data: &[u8], addresses: &[u64], names: &mut [Option<String>]) -> object::Result<()> {
    let sections = FileHeader64::<LE>::parse(data)?.sections(LE, data)?;
    for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
        let table = sections.symbols(LE, data, kind)?;
        let defined = table.iter().filter(|it| !it.is_undefined(LE));
        for symbol in defined.filter(|it| it.st_type() != elf::STT_TLS) {
            for (address, name) in addresses.iter().zip(&mut *names) {
                if name.is_none() && address.wrapping_sub(symbol.st_value(LE)) < symbol.st_size(LE)
                {
                    *name = Some(String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into());
                }
            }
        }
    }
    Ok(())
}
