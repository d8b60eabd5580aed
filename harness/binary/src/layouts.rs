//! The sizes that each source file gave to its structs, from an image's DWARF.

use std::collections::{HashMap, HashSet};

use gimli::{AttributeValue, DwTag, EndianSlice, LittleEndian, UnitOffset, constants as dw};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};

/// More debug information than this takes longer to read than all the rest of a check.
const MOST_BYTES: usize = 64 << 20;
/// How much work an image may ask for, in attributes and in bytes of names. Entries may take no
/// room and share one long name, so its size is no limit.
const WORK_PER_BYTE: usize = 64;
/// How many pointers, qualifiers and typedefs may lie between a parameter and its struct.
const LONGEST_CHAIN: usize = 8;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// One compiled source file.
#[derive(Debug, Default)]
pub struct Source {
    pub name: String,
    /// Of the structs that other files can name too, by qualified name. `None` where a name has two.
    sizes: HashMap<String, Option<u64>>,
    /// Their members, each with where it starts.
    offsets: HashMap<String, Vec<(String, u64)>>,
    /// By symbol, the functions that it defines, with the structs that their parameters lead to.
    functions: HashMap<String, Vec<String>>,
}

impl Source {
    pub fn size_of(&self, name: &str) -> Option<u64> {
        *self.sizes.get(name)?
    }

    /// Whether its struct is the `other`'s with more members at the end.
    pub fn extends(&self, other: &Self, name: &str) -> bool {
        let both = self.offsets.get(name).zip(other.offsets.get(name));
        both.is_some_and(|(own, its)| own.len() > its.len() && own.starts_with(its))
    }

    pub fn functions(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.functions
            .iter()
            .map(|(name, types)| (&**name, &**types))
    }
}

pub struct Layouts {
    pub sources: Vec<Source>,
}

impl Layouts {
    /// `None` if there is none, or it is compressed or too large. A damaged unit is left out.
    pub(super) fn read(data: &[u8]) -> Option<Self> {
        let sections = FileHeader64::<LE>::parse(data)
            .ok()?
            .sections(LE, data)
            .ok()?;
        let section = |name: &str| {
            let (_, found) = sections.section_by_name(LE, name.as_bytes())?;
            let is_plain = !found.sh_flags(LE).contains(elf::SHF_COMPRESSED);
            found.data(LE, data).ok().filter(|_| is_plain)
        };
        let size = section(".debug_info")
            .filter(|it| it.len() <= MOST_BYTES)?
            .len();
        let load = |id: gimli::SectionId| {
            Ok::<_, gimli::Error>(Slice::new(
                section(id.name()).unwrap_or_default(),
                LittleEndian,
            ))
        };
        let dwarf = gimli::Dwarf::load(load).ok()?;
        let (mut headers, mut sources) = (dwarf.units(), Vec::new());
        let mut work = Work(size * WORK_PER_BYTE);
        // Every unit may point at one large table, which is then parsed for each.
        let tables = [".debug_abbrev", ".debug_line"].map(|it| section(it).map_or(0, <[u8]>::len));
        while let Ok(Some(header)) = headers.next() {
            work.spend((tables[0] + tables[1]) / 1024)?;
            let unit = dwarf.unit(header).ok();
            sources.extend(unit.and_then(|it| read_source(it.unit_ref(&dwarf), &mut work)));
        }
        Some(Self { sources })
    }
}

struct Work(usize);

impl Work {
    fn spend(&mut self, amount: usize) -> Option<()> {
        let left = self.0.checked_sub(amount);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}

/// An entry that the one being read lies inside.
enum Scope {
    /// A namespace or a struct, by qualified name. That of the unit is empty.
    Named(String),
    Function(UnitOffset),
    /// What is declared inside cannot be named from another file.
    Private,
}

#[derive(Default)]
struct Function {
    symbol: Option<String>,
    /// Its declaration, or the abstract copy of an inlined one.
    origin: Option<UnitOffset>,
    has_code: bool,
    parameters: Vec<UnitOffset>,
}

fn is_struct(tag: DwTag) -> bool {
    matches!(
        tag,
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type
    )
}

fn read_source(unit: gimli::UnitRef<'_, Slice<'_>>, work: &mut Work) -> Option<Source> {
    let mut source = Source::default();
    let (mut structs, mut leads_to) = (HashMap::new(), HashMap::new());
    let (mut unnamed, mut parents) = (HashMap::new(), Vec::new());
    let mut offsets: HashMap<UnitOffset, Vec<(String, u64)>> = HashMap::new();
    let mut functions: HashMap<UnitOffset, Function> = HashMap::new();
    let (mut entries, mut scopes) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().ok()? {
        work.spend(1 + entry.attrs().len())?;
        scopes.truncate(entry.depth().try_into().ok()?);
        parents.truncate(scopes.len());
        let mut text = |name| {
            let bytes = unit.attr_string(entry.attr_value(name)?).ok()?;
            work.spend(bytes.len())?;
            Some(bytes.to_string_lossy().into_owned())
        };
        let reference = |name| match entry.attr_value(name)? {
            AttributeValue::UnitRef(offset) => Some(offset),
            _ => None,
        };
        let mut qualified = || match (scopes.last()?, text(dw::DW_AT_name)?) {
            (Scope::Named(outer), name) if outer.is_empty() => Some(name),
            (Scope::Named(outer), name) => Some(format!("{outer}::{name}")),
            _ => None,
        };
        let (at, target) = (entry.offset(), reference(dw::DW_AT_type));
        let mut scope = Scope::Private;
        match entry.tag() {
            dw::DW_TAG_compile_unit => {
                source.name = text(dw::DW_AT_name).unwrap_or_default();
                scope = Scope::Named(String::new());
            }
            dw::DW_TAG_namespace => scope = qualified().map_or(Scope::Private, Scope::Named),
            tag if is_struct(tag) => {
                let size = entry
                    .attr_value(dw::DW_AT_byte_size)
                    .and_then(|it| it.udata_value());
                let name = qualified();
                scope = name.clone().map_or(Scope::Private, Scope::Named);
                match (name, size) {
                    (Some(name), Some(size)) => {
                        structs.insert(at, (name, size));
                    }
                    (None, Some(size)) if entry.attr_value(dw::DW_AT_name).is_none() => {
                        unnamed.insert(at, size);
                    }
                    _ => {}
                }
            }
            dw::DW_TAG_member => {
                let offset = entry.attr_value(dw::DW_AT_data_member_location);
                let own = offsets.entry(*parents.last()?).or_default();
                let name = text(dw::DW_AT_name).unwrap_or_default();
                own.extend(offset.and_then(|it| Some((name, it.udata_value()?))));
            }
            // `typedef struct { ... } name` gives the struct its name.
            dw::DW_TAG_typedef => match target.and_then(|it| unnamed.remove(&it)) {
                Some(size) => {
                    structs.extend(qualified().map(|name| (at, (name, size))));
                    let members = target.and_then(|it| offsets.remove(&it));
                    offsets.extend(members.map(|it| (at, it)));
                }
                None => leads_to.extend(target.map(|it| (at, it))),
            },
            dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type
            | dw::DW_TAG_const_type
            | dw::DW_TAG_restrict_type => leads_to.extend(target.map(|it| (at, it))),
            dw::DW_TAG_subprogram => {
                let has = |name| entry.attr_value(name).is_some();
                let function = Function {
                    symbol: text(dw::DW_AT_linkage_name)
                        .or_else(|| text(dw::DW_AT_name).filter(|_| has(dw::DW_AT_external))),
                    origin: reference(dw::DW_AT_specification)
                        .or(reference(dw::DW_AT_abstract_origin)),
                    has_code: has(dw::DW_AT_low_pc) || has(dw::DW_AT_ranges),
                    parameters: Vec::new(),
                };
                functions.insert(at, function);
                scope = Scope::Function(at);
            }
            dw::DW_TAG_formal_parameter => {
                if let Some(Scope::Function(function)) = scopes.last() {
                    functions.get_mut(function)?.parameters.extend(target);
                }
            }
            _ => {}
        }
        if let Scope::Named(name) = &scope {
            work.spend(name.len())?;
        }
        scopes.push(scope);
        parents.push(at);
    }
    let struct_behind = |start: &UnitOffset| {
        let chain = std::iter::successors(Some(start), |it| leads_to.get(*it));
        chain
            .take(LONGEST_CHAIN)
            .find_map(|it| Some(&structs.get(it)?.0))
    };
    for function in functions.values().filter(|it| it.has_code) {
        let origins =
            std::iter::successors(Some(function), |it| functions.get(&it.origin?)).take(3);
        let Some(symbol) = origins.clone().find_map(|it| it.symbol.as_ref()) else {
            continue;
        };
        work.spend(symbol.len() + origins.clone().map(|it| it.parameters.len()).sum::<usize>())?;
        let types: HashSet<_> = origins
            .flat_map(|it| &it.parameters)
            .filter_map(struct_behind)
            .collect();
        work.spend(types.iter().map(|it| it.len()).sum())?;
        source
            .functions
            .insert(symbol.clone(), types.into_iter().cloned().collect());
    }
    for (at, (name, size)) in structs {
        let members = offsets.remove(&at);
        source.offsets.extend(members.map(|it| (name.clone(), it)));
        let known = source.sizes.entry(name).or_insert(Some(size));
        *known = known.filter(|it| *it == size);
    }
    Some(source)
}
