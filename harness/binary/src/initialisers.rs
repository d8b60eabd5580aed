//! What the static initialisers of an object use, from their relocations.

use std::collections::BTreeSet;
use std::ffi::CStr;

use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind,
    RelocationTarget, SectionIndex, SectionKind,
};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// An object has a few, so more than this is damage.
const MOST_FUNCTIONS: usize = 64;
const LONGEST_TEXT: usize = 64;

// What gcc and clang put behind the function that the list of constructors names.
base::support::pattern!(PART = r"__static_initialization_and_destruction|^__cxx_global_var_init");

/// nvcc's own, which registers the kernels, is left out.
#[derive(Debug, Default)]
pub struct Initialisers {
    /// Those that other files can define too.
    pub symbols: BTreeSet<String>,
    pub texts: BTreeSet<String>,
}

/// The section and the offset that a relocation leads to.
fn place(file: &Elf<'_>, relocation: &Relocation) -> Option<(SectionIndex, u64)> {
    let RelocationTarget::Symbol(index) = relocation.target() else {
        return None;
    };
    let symbol = file.symbol_by_index(index).ok()?;
    // It is counted from the end of its four bytes.
    let bias = 4 * i64::from(relocation.kind() == RelocationKind::Relative);
    let offset = relocation.addend().wrapping_add(bias);
    let address = symbol.address().wrapping_add_signed(offset);
    Some((symbol.section_index()?, address))
}

fn text(file: &Elf<'_>, relocation: &Relocation) -> Option<String> {
    let (section, offset) = place(file, relocation)?;
    let section = file.section_by_index(section).ok()?;
    let is_text = matches!(
        section.kind(),
        SectionKind::ReadOnlyString | SectionKind::ReadOnlyData
    );
    let data = section.data().ok().filter(|_| is_text)?;
    let rest = data.get(offset.try_into().ok()?..)?;
    let text = CStr::from_bytes_until_nul(&rest[..rest.len().min(LONGEST_TEXT)]).ok()?;
    Some(text.to_str().ok()?.to_owned())
}

impl Initialisers {
    pub(super) fn read(data: &[u8]) -> Option<Self> {
        let file = Elf::parse(data).ok()?;
        let lists = file.sections();
        let lists = lists.filter(|it| it.name().is_ok_and(|it| it.starts_with(".init_array")));
        let entries = lists.flat_map(|it| it.relocations()).take(MOST_FUNCTIONS);
        let entries = Vec::from_iter(entries.filter_map(|it| place(&file, &it.1)));
        let functions = file.symbols().filter_map(|it| {
            let start = (it.section_index()?, it.address());
            let name = it
                .name()
                .ok()
                .filter(|it| !it.contains("cudaRegisterAll"))?;
            let is_one = entries.contains(&start) || PART.is_match(name);
            (is_one && it.size() > 0).then_some((start, it.size()))
        });
        let mut found = Self::default();
        for ((section, start), size) in functions.take(MOST_FUNCTIONS) {
            let all = file.section_by_index(section).ok()?.relocations();
            for (_, relocation) in all.filter(|it| it.0.wrapping_sub(start) < size) {
                found.texts.extend(text(&file, &relocation));
                if let RelocationTarget::Symbol(index) = relocation.target()
                    && let Ok(symbol) = file.symbol_by_index(index)
                    && symbol.is_global()
                {
                    found.symbols.extend(symbol.name().map(str::to_owned));
                }
            }
        }
        Some(found)
    }
}
