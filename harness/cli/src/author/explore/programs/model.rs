//! A generated program as data. Each check stands alone, so any part can go and leave a right program.

use std::collections::BTreeMap;

use itertools::chain;

/// An entity may use only those with a lower one, so nothing but a marked function recurs.
pub type Id = usize;

/// The most elements that an initialiser spells out. The rest are zero.
pub const MOST_SPELLED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Global,
    ReadOnly,
    Constant,
    Managed,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    External,
    Static,
    Anonymous,
    /// `static`, with a copy in each file that uses it.
    Header,
    Inline,
    Template,
    /// A static local of an inline function.
    Local,
    /// Only a function can have this or the next.
    Weak,
    /// It takes the place of a weak definition in this other file.
    Overriding(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unset,
    Zeros,
    /// Each element is one more than the last.
    Counting(u8),
    /// Each of a variable's element.
    Addresses(Vec<(Id, usize)>),
    Functions(Vec<Id>),
}

/// An array of unsigned numbers, or of pointers.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub space: Space,
    /// Of one element, in bytes.
    pub width: usize,
    pub length: usize,
    pub alignment: Option<usize>,
    pub value: Value,
}

/// A struct that is passed by value.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Each an array, with its type and length.
    pub fields: Vec<(&'static str, usize)>,
    pub alignment: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Indexed,
    LastElement,
    ByPointer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Value(Id, Reading),
    Alignment(Id),
    /// The first is overwritten, and the second keeps its value meanwhile.
    Apart(Id, Id),
    Call(Id),
    /// Of a table's entry.
    CallThrough(Id, usize),
    Barrier(usize),
    /// One of the expressions for which the compiler makes data or functions of its own.
    Literal(usize),
    /// This and the next three are filled, and compared once the rest of the function has run.
    Shared(Id),
    /// With its alignment.
    DynamicShared(usize),
    /// With its size and alignment.
    Stack(usize, usize),
    Registers(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Device,
    Kernel,
    /// A kernel that is never launched, which a link may remove.
    Spare,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub role: Role,
    /// `__noinline__`, or a kernel's `__launch_bounds__`.
    pub is_marked: bool,
    pub recurs: bool,
    pub takes: Option<Record>,
    pub gives: Option<Record>,
    /// A variable whose address it is given, and must agree on.
    pub shares: Option<Id>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Variable(Variable),
    Function(Function),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub file: usize,
    pub linkage: Linkage,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum JitInput {
    #[default]
    Cubin,
    Ptx,
    Lto,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The files, in the order of the link.
    pub order: Vec<usize>,
    /// The link is told which kernels are used, as host objects tell it in an ordinary build.
    pub drops_unused: bool,
    /// The way `rdc` links host objects, which take ten times as long to compile as cubins.
    pub has_objects: bool,
    /// Of those, each that can be is in an archive.
    pub has_archives: bool,
    /// One compile makes both machine code and the intermediate code for `-dlto`.
    pub has_both_codes: bool,
    pub most_registers: Option<usize>,
    pub jit_input: JitInput,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub entities: BTreeMap<Id, Entity>,
    pub options: Options,
}

impl Linkage {
    pub fn is_in_each_user(self) -> bool {
        matches!(
            self,
            Self::Header | Self::Inline | Self::Template | Self::Local
        )
    }

    fn is_private(self) -> bool {
        matches!(self, Self::Static | Self::Anonymous | Self::Header)
    }
}

impl Variable {
    pub fn is_writable(&self) -> bool {
        matches!(self.space, Space::Global | Space::Managed)
    }

    pub fn has_numbers(&self) -> bool {
        self.space != Space::Shared
            && !matches!(self.value, Value::Addresses(_) | Value::Functions(_))
    }

    /// The initial value of an element that is a number.
    pub fn element(&self, index: usize) -> u64 {
        match self.value {
            Value::Counting(start) if index < MOST_SPELLED => {
                let first = u64::from_le_bytes([start; 8]);
                first.wrapping_add(index as u64) & (u64::MAX >> (64 - 8 * self.width))
            }
            _ => 0,
        }
    }
}

impl Function {
    /// Whether a table can have it.
    pub fn is_plain(&self) -> bool {
        self.role == Role::Device
            && !self.recurs
            && (&self.takes, &self.gives, self.shares) == (&None, &None, None)
    }
}

impl Check {
    pub fn uses(&self) -> Vec<Id> {
        match *self {
            Self::Value(id, _)
            | Self::Alignment(id)
            | Self::Call(id)
            | Self::CallThrough(id, _)
            | Self::Shared(id) => vec![id],
            Self::Apart(first, second) => vec![first, second],
            _ => Vec::new(),
        }
    }
}

impl Entity {
    pub fn variable(&self) -> Option<&Variable> {
        match &self.kind {
            Kind::Variable(it) => Some(it),
            Kind::Function(_) => None,
        }
    }

    pub fn function(&self) -> Option<&Function> {
        match &self.kind {
            Kind::Function(it) => Some(it),
            Kind::Variable(_) => None,
        }
    }

    /// One that is defined in several files must mean the same in each.
    pub fn can_name(&self, other: &Self) -> bool {
        !other.linkage.is_private()
            || !self.linkage.is_in_each_user()
                && (self.file == other.file || other.linkage == Linkage::Header)
    }
}

impl Program {
    pub fn variable(&self, id: Id) -> Option<&Variable> {
        self.entities.get(&id)?.variable()
    }

    pub fn function(&self, id: Id) -> Option<&Function> {
        self.entities.get(&id)?.function()
    }

    pub fn functions(&self) -> impl Iterator<Item = (Id, &Function)> {
        let all = self.entities.iter();
        all.filter_map(|(id, it)| Some((*id, it.function()?)))
    }

    pub fn kernels(&self) -> impl Iterator<Item = Id> {
        let launched = self.functions().filter(|it| it.1.role == Role::Kernel);
        launched.map(|it| it.0)
    }

    /// What the definition of an entity names.
    pub fn uses(&self, entity: &Entity) -> Vec<Id> {
        match &entity.kind {
            Kind::Variable(variable) => match &variable.value {
                Value::Addresses(all) => all.iter().map(|it| it.0).collect(),
                Value::Functions(all) => all.clone(),
                _ => Vec::new(),
            },
            Kind::Function(function) => {
                let named = function.checks.iter().flat_map(Check::uses);
                let passed = named.clone().filter_map(|it| self.function(it)?.shares);
                chain!(named, passed, function.shares).collect()
            }
        }
    }

    /// Whether the link cannot work out how much stack it needs.
    pub fn has_unknown_stack(&self) -> bool {
        let is_indirect = |it: &Check| matches!(it, Check::CallThrough(..));
        self.functions()
            .any(|(_, it)| it.recurs || it.checks.iter().any(is_indirect))
    }

    /// Whether the entity would be right, with this id, among the others.
    pub fn allows(&self, id: Id, entity: &Entity) -> bool {
        let is_visible = |used: &Id| {
            *used < id
                && self
                    .entities
                    .get(used)
                    .is_some_and(|it| entity.can_name(it))
        };
        let is_numbers = |id| self.variable(id).is_some_and(Variable::has_numbers);
        let has_one_copy = |id| {
            self.entities
                .get(&id)
                .is_some_and(|it| it.linkage != Linkage::Header)
        };
        let space = |id| self.variable(id).map(|it| it.space);
        let is_right = |check: &Check| match *check {
            Check::Value(id, _) => self
                .variable(id)
                .is_some_and(|it| it.has_numbers() || matches!(it.value, Value::Addresses(_))),
            Check::Alignment(id) => self.variable(id).is_some(),
            Check::Apart(first, second) => {
                first != second
                    && is_numbers(first)
                    && is_numbers(second)
                    && self.variable(first).is_some_and(Variable::is_writable)
            }
            Check::Call(id) => self.function(id).is_some_and(|it| it.role == Role::Device),
            Check::CallThrough(id, entry) => self
                .variable(id)
                .is_some_and(|it| matches!(&it.value, Value::Functions(all) if entry < all.len())),
            Check::Shared(id) => space(id) == Some(Space::Shared),
            _ => true,
        };
        self.uses(entity).iter().all(is_visible)
            && entity.linkage != Linkage::Overriding(entity.file)
            && match &entity.kind {
                Kind::Variable(variable) => match &variable.value {
                    // Neither a call nor a managed variable's address is a constant expression.
                    Value::Addresses(all) => all.iter().all(|&(id, index)| {
                        self.variable(id)
                            .is_some_and(|it| it.has_numbers() && index < it.length)
                            && space(id) != Some(Space::Managed)
                            && self.entities[&id].linkage != Linkage::Local
                    }),
                    Value::Functions(all) => all
                        .iter()
                        .all(|it| self.function(*it).is_some_and(Function::is_plain)),
                    _ => true,
                },
                Kind::Function(function) => {
                    // The bounds allow 64 registers, and a callee in another file must keep to that.
                    let is_capped = self.options.most_registers.is_some_and(|it| it <= 64);
                    function.checks.iter().all(is_right)
                        && function
                            .shares
                            .is_none_or(|it| has_one_copy(it) && space(it).is_some())
                        && (function.role == Role::Device || !function.is_marked || is_capped)
                }
            }
    }

    pub fn is_right(&self) -> bool {
        self.kernels().next().is_some() && self.entities.iter().all(|(id, it)| self.allows(*id, it))
    }
}
