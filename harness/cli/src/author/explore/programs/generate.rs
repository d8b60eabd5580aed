//! Makes the program of a seed: it proposes parts at random, and keeps those that are right.

use super::super::random::Random;
use super::model::{
    Check, Entity, Function, Id, JitInput, Kind, Linkage, Options, Program, Reading, Record, Role,
    Space, Value, Variable,
};
use super::statements::LITERALS;

/// Tells these choices from a link graph's.
const PURPOSE: u64 = 0x7072_6f67;
/// The most functions that one call may come to, which bounds its time and its stack.
const MOST_CALLS: usize = 10;
/// How often a part is proposed before it is left out.
const TRIES: usize = 8;

const SPACES: [(usize, Space); 5] = [
    (5, Space::Global),
    (2, Space::ReadOnly),
    (5, Space::Constant),
    (1, Space::Managed),
    (4, Space::Shared),
];
const FIELDS: [&str; 6] = ["char", "short", "int", "long long", "float", "double"];

struct Generator {
    random: Random,
    program: Program,
    files: usize,
    /// It may recur or call through tables, and so keeps its frames small.
    is_deep: bool,
    dynamic_alignments: [usize; 3],
}

pub fn program(seed: u64) -> Program {
    let mut random = Random::new(seed, PURPOSE);
    let files = random.pick([2, 2, 2, 2, 3, 3, 4]);
    let has_objects = random.percent(4);
    let options = Options {
        order: random.shuffled(0..files),
        drops_unused: has_objects || random.percent(65),
        has_archives: has_objects && random.percent(75),
        most_registers: random.percent(25).then(|| random.pick([24, 32, 64, 128])),
        jit_input: random.pick_weighted(&[
            (5, JitInput::Cubin),
            (2, JitInput::Ptx),
            (3, JitInput::Lto),
        ]),
        has_both_codes: random.percent(70),
        has_objects,
    };
    let mut it = Generator {
        is_deep: random.percent(35),
        // Up to CUDA 13.0 any above 16 is lost, which would hide what else a program shows.
        dynamic_alignments: if random.percent(4) {
            [16, 128, 1024]
        } else {
            [1, 8, 16]
        },
        program: Program {
            options,
            ..Program::default()
        },
        random,
        files,
    };
    for _ in 0..6 + it.random.below(8) {
        it.add(Generator::variable);
    }
    for _ in 0..2 + it.random.below(4) {
        it.add(|it| Some(it.function(Role::Device)));
        if it.is_deep && it.random.percent(30) {
            it.add(Generator::table);
        }
    }
    for (role, chance) in [(Role::Spare, 30), (Role::Kernel, 40), (Role::Kernel, 100)] {
        if it.random.percent(chance) {
            it.add(|it| Some(it.function(role)));
        }
    }
    it.program
}

impl Generator {
    fn next_id(&self) -> Id {
        self.program.entities.len()
    }

    fn add(&mut self, propose: impl Fn(&mut Self) -> Option<Entity>) {
        for _ in 0..TRIES {
            let id = self.next_id();
            if let Some(entity) = propose(self).filter(|it| self.program.allows(id, it)) {
                self.program.entities.insert(id, entity);
                return;
            }
        }
    }

    /// One of the earlier entities, and by choice one that nothing uses yet.
    fn earlier(&mut self, wanted: impl Fn(&Entity) -> bool) -> Option<Id> {
        let all = &self.program.entities;
        let used = Vec::from_iter(all.values().flat_map(|it| self.program.uses(it)));
        let weighed = |id: &Id| (if used.contains(id) { 1 } else { 3 }, *id);
        let choices = Vec::from_iter(all.iter().filter(|it| wanted(it.1)).map(|it| weighed(it.0)));
        (!choices.is_empty()).then(|| self.random.pick_weighted(&choices))
    }

    fn earlier_variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Id> {
        self.earlier(|it| it.variable().is_some_and(&wanted))
    }

    fn alignment(&mut self) -> Option<usize> {
        // The driver loses a global variable's alignment of 1024, which would hide what else a program shows.
        let alignment = self.random.pick_weighted(&[
            (8, 8),
            (16, 16),
            (8, 32),
            (8, 64),
            (8, 128),
            (8, 256),
            (1, 1024),
        ]);
        self.random.percent(40).then_some(alignment)
    }

    fn placed(&mut self, kind: Kind, linkages: &[(usize, Linkage)]) -> Entity {
        Entity {
            file: self.random.below(self.files),
            linkage: self.random.pick_weighted(linkages),
            kind,
        }
    }

    fn variable(&mut self) -> Option<Entity> {
        let space = self.random.pick_weighted(&SPACES);
        let mut variable = Variable {
            width: self.random.pick([1, 2, 4, 4, 8]),
            length: self.random.pick([1, 1, 2, 3, 3, 4, 5, 7, 8, 16, 33, 200]),
            alignment: self.alignment(),
            value: Value::Counting(1 + self.random.below(200) as u8),
            space,
        };
        match self.random.below(10) {
            _ if space == Space::Shared => variable.value = Value::Unset,
            0 if space != Space::ReadOnly => variable.value = Value::Unset,
            1 => variable.value = Value::Zeros,
            // The same as an earlier one, or a part of it.
            2 | 3 => {
                let twin =
                    self.earlier_variable(|it| it.has_numbers() && it.value != Value::Unset)?;
                let twin = self.program.variable(twin)?;
                (variable.width, variable.value) = (twin.width, twin.value.clone());
                if self.random.percent(75) {
                    (variable.space, variable.length) = (twin.space, twin.length);
                }
            }
            4 if space != Space::Managed => {
                let mut targets = Vec::new();
                for _ in 0..=self.random.below(3) {
                    let id = self.earlier_variable(Variable::has_numbers)?;
                    targets.push((id, self.random.below(self.program.variable(id)?.length)));
                }
                (variable.width, variable.length) = (8, targets.len());
                variable.value = Value::Addresses(targets);
            }
            _ => {}
        }
        Some(self.declared(variable))
    }

    fn declared(&mut self, variable: Variable) -> Entity {
        use Linkage::*;
        let mut linkages = vec![
            (4, External),
            (2, Static),
            (1, Anonymous),
            (2, Header),
            (2, Template),
            (2, Local),
        ];
        if !matches!(variable.space, Space::Shared | Space::Managed) {
            linkages.push((2, Inline));
        }
        let mut entity = self.placed(Kind::Variable(variable), &linkages);
        // Up to CUDA 13.0 a variable template's alignment is lost, which would hide what else a program shows.
        if let Kind::Variable(it) = &mut entity.kind
            && entity.linkage == Template
        {
            it.alignment = it.alignment.filter(|_| self.random.percent(5));
        }
        entity
    }

    fn table(&mut self) -> Option<Entity> {
        let entry = |it: &mut Self| it.earlier(|it| it.function().is_some_and(Function::is_plain));
        let entries = (0..=self.random.below(2)).map(|_| entry(self));
        let entries: Vec<Id> = entries.collect::<Option<_>>()?;
        let variable = Variable {
            space: self
                .random
                .pick([Space::Global, Space::ReadOnly, Space::Constant]),
            width: 8,
            length: entries.len(),
            alignment: None,
            value: Value::Functions(entries),
        };
        Some(self.declared(variable))
    }

    fn record(&mut self) -> Record {
        let longest = if self.is_deep {
            2
        } else {
            self.random.pick([1, 3, 3, 20])
        };
        let fields = (0..=self.random.below(4))
            .map(|_| (self.random.pick(FIELDS), 1 + self.random.below(longest)));
        Record {
            fields: fields.collect(),
            alignment: self.alignment().filter(|it| *it <= 64),
        }
    }

    fn function(&mut self, role: Role) -> Entity {
        use Linkage::*;
        let mut function = Function {
            role,
            ..Function::default()
        };
        let mut linkages = vec![(5, External)];
        if role == Role::Device {
            let other = Overriding(self.random.below(self.files));
            linkages.extend([
                (1, Static),
                (1, Anonymous),
                (2, Inline),
                (2, Template),
                (1, Weak),
                (1, other),
            ]);
            function.is_marked = self.random.percent(60);
            function.recurs = self.is_deep && self.random.percent(25);
            function.takes = self.random.percent(25).then(|| self.record());
            function.gives = self.random.percent(20).then(|| self.record());
            function.shares = self
                .earlier_variable(|_| true)
                .filter(|_| self.random.percent(30));
        } else {
            let is_capped = self
                .program
                .options
                .most_registers
                .is_some_and(|it| it <= 64);
            function.is_marked = is_capped && self.random.percent(50);
        }
        let mut entity = self.placed(Kind::Function(function.clone()), &linkages);
        let wanted = if role == Role::Kernel {
            4 + self.random.below(4)
        } else {
            2 + self.random.below(3)
        };
        for _ in 0..TRIES * wanted {
            let Some(check) = self.check(role).filter(|it| !function.checks.contains(it)) else {
                continue;
            };
            let mut longer = function.clone();
            longer.checks.push(check);
            let proposed = Entity {
                kind: Kind::Function(longer.clone()),
                ..entity
            };
            if self.program.allows(self.next_id(), &proposed) && self.calls(&longer) <= MOST_CALLS {
                (function, entity) = (longer, proposed);
            }
            if function.checks.len() == wanted {
                break;
            }
        }
        entity
    }

    fn calls(&self, function: &Function) -> usize {
        let callee = |check: &Check| match *check {
            Check::Call(id) => self.program.function(id),
            Check::CallThrough(table, entry) => match &self.program.variable(table)?.value {
                Value::Functions(all) => self.program.function(*all.get(entry)?),
                _ => None,
            },
            _ => None,
        };
        let callees = function.checks.iter().filter_map(callee);
        let own = if function.recurs { 3 } else { 1 };
        own + callees.map(|it| self.calls(it)).sum::<usize>()
    }

    fn check(&mut self, role: Role) -> Option<Check> {
        if self
            .random
            .percent(if role == Role::Device { 22 } else { 45 })
        {
            let table = self.earlier_variable(|it| matches!(it.value, Value::Functions(_)));
            return Some(match table.filter(|_| self.random.percent(40)) {
                Some(table) => Check::CallThrough(table, self.random.below(2)),
                None => Check::Call(self.earlier(|it| it.function().is_some())?),
            });
        }
        let is_deep = self.is_deep;
        let bounded = |size: usize, most: usize| if is_deep { size.min(most) } else { size };
        Some(match self.random.below(24) {
            0..=8 => {
                let reading =
                    self.random
                        .pick([Reading::Indexed, Reading::LastElement, Reading::ByPointer]);
                Check::Value(
                    self.earlier_variable(|it| it.space != Space::Shared)?,
                    reading,
                )
            }
            9..=11 => Check::Alignment(self.earlier_variable(|it| it.alignment.is_some())?),
            12 | 13 => Check::Apart(
                self.earlier_variable(Variable::is_writable)?,
                self.earlier_variable(Variable::has_numbers)?,
            ),
            14..=17 => Check::Shared(self.earlier_variable(|it| it.space == Space::Shared)?),
            18 | 23 => Check::DynamicShared(self.random.pick(self.dynamic_alignments)),
            19 => Check::Stack(
                bounded(self.random.pick([5, 64, 100, 700]), 100),
                self.random.pick([1, 8, 16, 64]),
            ),
            20 => Check::Registers(bounded(self.random.pick([8, 8, 30, 30, 70]), 30)),
            21 => Check::Barrier(self.random.below(16)),
            _ => Check::Literal(self.random.below(LITERALS.len())),
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::super::source;
    use super::*;

    #[test]
    fn each_seed_gives_a_right_program_of_its_own() {
        let all = Vec::from_iter((0..300).map(program));
        assert!(all.iter().all(Program::is_right));
        assert!(all.iter().map(source::whole).all_unique());
        assert_eq!(all[7], program(7));
    }
}
