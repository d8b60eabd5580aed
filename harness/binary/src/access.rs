//! What a host function does with the variables that it names.

use std::collections::{HashMap, HashSet};

use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use itertools::Itertools;

use super::x86::{self, Flow, Value};
use super::{Argument, HostCode, Outline};

/// How many instructions are searched for the use of an address.
const REACH: usize = 8;

/// How far into a struct or an array a variable without a name may be.
const FIELD_REACH: u64 = 64;

// A `const` member, a destructor, and what may as well be a namespace's function that takes a constant.
base::support::pattern!(CHANGES_NOTHING = r"^_ZNK|D[012]Ev$|^_ZN[0-9].*E[RP]K");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A read whose value is only compared, as a flag's is.
    Test,
    /// A change by some amount, as to a counter.
    Count,
    /// A store, or a call of a member function that is not `const`.
    Write,
    /// Its address is passed on, so it may be read or written.
    Address,
}

pub struct Touch {
    pub variable: usize,
    pub access: Access,
    /// It goes through the GOT, so the loader decides whose variable it gets.
    pub dynamic: bool,
}

/// What an instruction does to its memory operand.
fn effect(instruction: &Instruction, later: &[Instruction]) -> Access {
    use Mnemonic::*;
    let is_stored_to = instruction.op0_kind() == OpKind::Memory;
    match instruction.mnemonic() {
        Lea => Access::Address,
        Xchg => Access::Write,
        Cmp | Test | Bt => Access::Test,
        Push | Call | Jmp | Mul | Imul | Div | Idiv | Fld => Access::Read,
        Add | Sub | Inc | Dec | Xadd if is_stored_to => Access::Count,
        _ if is_stored_to => Access::Write,
        _ if is_compared_next(instruction.op0_register(), later) => Access::Test,
        _ => Access::Read,
    }
}

/// The most bytes that it can store.
fn reach_of_store(instruction: &Instruction) -> u64 {
    let is_vector = (Register::XMM0..=Register::ZMM31).contains(&instruction.op1_register());
    if is_vector { FIELD_REACH } else { 8 }
}

fn is_compared_next(register: Register, later: &[Instruction]) -> bool {
    let uses = |it: &&Instruction| {
        let mut operands = (0..it.op_count()).filter_map(|at| it.try_op_register(at).ok());
        operands.any(|it| x86::widened(it) == x86::widened(register))
    };
    let next = later.iter().take(REACH).find(uses);
    next.is_some_and(|it| matches!(it.mnemonic(), Mnemonic::Cmp | Mnemonic::Test))
}

/// What the first of the `later` instructions that uses the address in `register` does with it.
fn effect_through(register: Register, later: &[Instruction]) -> Access {
    for (at, instruction) in later.iter().enumerate().take(REACH) {
        if [instruction.memory_base(), instruction.memory_index()].contains(&register) {
            return effect(instruction, &later[at + 1..]);
        }
        let mut operands =
            (0..instruction.op_count()).filter_map(|it| instruction.try_op_register(it).ok());
        if operands.any(|it| x86::widened(it) == register)
            || matches!(
                instruction.mnemonic(),
                Mnemonic::Call | Mnemonic::Jmp | Mnemonic::Ret
            )
        {
            break;
        }
    }
    Access::Address
}

impl HostCode {
    /// Whether the function at this address takes a value from a variable that has no name, starts as
    /// zero, and that no code in the file can change.
    pub fn reads_unset_variable(&self, outline: &Outline, function: u64) -> bool {
        let accesses = |start: u64| {
            let all = x86::instructions(self.bytes_at(start, outline.size_of(start)), start)
                .collect_vec();
            let operands = all
                .iter()
                .enumerate()
                .filter(|it| it.1.is_ip_rel_memory_operand());
            let each = operands.map(|(at, it)| {
                (
                    it.ip_rel_memory_address(),
                    effect(it, &all[at + 1..]),
                    reach_of_store(it),
                )
            });
            each.collect_vec()
        };
        let may_change = |variable: u64| {
            let users = outline
                .users_within(variable.saturating_sub(FIELD_REACH)..=variable)
                .unique()
                .collect_vec();
            let near = users
                .iter()
                .flat_map(|it| accesses(*it))
                .filter(|it| variable.wrapping_sub(it.0) <= FIELD_REACH);
            let near = near.collect_vec();
            // It may be a field of what is named last before it.
            let whole = near
                .iter()
                .map(|it| it.0)
                .filter(|it| *it < variable)
                .max()
                .unwrap_or(variable);
            let is_in_a_table = users.iter().any(|it| !self.is_code(*it));
            is_in_a_table
                || near.iter().any(|&(address, access, bytes)| match access {
                    Access::Read | Access::Test => false,
                    Access::Address => address >= whole,
                    Access::Write | Access::Count => variable - address < bytes,
                })
        };
        accesses(function).into_iter().any(|(address, access, _)| {
            let is_zeroed =
                self.bytes_at(address, 1).is_empty() && self.item_around(address).is_none();
            access == Access::Read && is_zeroed && !may_change(address)
        })
    }

    /// The writable variables that a function uses, or uses a part of, by name or through a function
    /// that returns one's address. What it does to initialise a static local is left out.
    pub fn touches(&self, function: usize, accessors: &HashMap<usize, usize>) -> Vec<Touch> {
        let (body, address) = (self.body(function), self.items[function].address);
        let instructions = Vec::from_iter(x86::instructions(body, address));
        let (mut found, mut initialising) = (Vec::new(), HashSet::new());
        let mut is_guarded = false;
        for (at, instruction) in instructions.iter().enumerate() {
            let later = &instructions[at + 1..];
            let called =
                x86::relative(instruction).filter(|_| instruction.mnemonic() == Mnemonic::Call);
            let callee = called.and_then(|it| self.item_at(it));
            match callee.map(|it| self.name(it.0)) {
                Some("__cxa_guard_acquire") => is_guarded = true,
                Some("__cxa_guard_release") => is_guarded = false,
                Some(_) if is_guarded => initialising.extend([instruction.ip()]),
                None if is_guarded => {}
                Some(_) => found.extend(callee.and_then(|(callee, _)| {
                    let (variable, access) = (
                        *accessors.get(&callee)?,
                        effect_through(Register::RAX, later),
                    );
                    Some(Touch {
                        variable,
                        access,
                        dynamic: false,
                    })
                })),
                None => found.extend(self.touch(instruction, later)),
            }
        }
        found.retain(|it| self.items[it.variable].writable);
        if found.iter().any(|it| it.access == Access::Address) {
            x86::follow(body, address, |flow| match flow {
                Flow::Call(call, [Some(this), ..]) if !initialising.contains(&call.site) => {
                    found.extend(self.changed_by(call.target, this, accessors));
                }
                _ => {}
            });
        }
        found
    }

    /// The writable variable whose address the function returns, as a singleton's accessor does.
    pub fn returned_variable(&self, function: usize) -> Option<usize> {
        let (body, address) = (self.body(function), self.items[function].address);
        let mut results = Vec::new();
        x86::follow(body, address, |flow| {
            if let Flow::Return(value) = flow {
                results.extend(value);
            }
        });
        // Unoptimised code may jump over its exception handlers to get to the return.
        for (load, next) in x86::instructions(body, address).tuple_windows() {
            let is_result = load.mnemonic() == Mnemonic::Lea
                && load.op0_register() == Register::RAX
                && next.mnemonic() == Mnemonic::Jmp;
            results.extend(
                x86::relative(&load)
                    .filter(|_| is_result)
                    .map(Value::Constant),
            );
        }
        results.into_iter().find_map(|it| match self.argument(it)? {
            Argument::Item(variable, false) if self.items[variable].writable => Some(variable),
            _ => None,
        })
    }

    fn touch(&self, instruction: &Instruction, later: &[Instruction]) -> Option<Touch> {
        let in_memory = x86::relative(instruction).or_else(|| {
            let is_absolute = self.absolute && instruction.memory_displ_size() >= 4;
            is_absolute.then(|| instruction.memory_displacement64())
        });
        let may_be_address = self.absolute && instruction.mnemonic() == Mnemonic::Mov;
        let target = in_memory.or(x86::immediate(instruction).filter(|_| may_be_address))?;
        let inside = || Some((self.item_around(target)?, false));
        let (variable, dynamic) = self.item_at(target).or_else(inside)?;
        let direct = in_memory
            .filter(|_| !dynamic)
            .map(|_| effect(instruction, later));
        let access = match (direct.unwrap_or(Access::Address), instruction.op0_kind()) {
            (Access::Address, OpKind::Register) => {
                effect_through(x86::widened(instruction.op0_register()), later)
            }
            (access, _) => access,
        };
        Some(Touch {
            variable,
            access,
            dynamic,
        })
    }

    /// The variable that is `this` to the function at `callee`, if that may change it.
    fn changed_by(
        &self,
        callee: u64,
        this: Value,
        accessors: &HashMap<usize, usize>,
    ) -> Option<Touch> {
        let (variable, dynamic) = match self.argument(this)? {
            Argument::Item(variable, dynamic) => (variable, dynamic),
            Argument::Result(accessor, _) => (*accessors.get(&accessor)?, false),
            Argument::Constant(_) => return None,
        };
        let callee = self.name(self.item_at(callee)?.0);
        let changes = callee.starts_with("_ZN") && !CHANGES_NOTHING.is_match(callee);
        let access = Access::Write;
        (changes && self.items[variable].writable).then_some(Touch {
            variable,
            access,
            dynamic,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn through_rax(code: &[u8]) -> Access {
        effect_through(Register::RAX, &Vec::from_iter(x86::instructions(code, 0)))
    }

    proptest! {
            #![proptest_config(base::support::testing::seeded())]

            #[test]
            fn the_first_use_of_an_address_decides(nops in 0..REACH, junk: Vec<u8>) {
                // A load and a move; a store; cmp; a load and a test; add; mov %rax, %rdi; ret
                for (code, access) in [
                    (&[0x8b, 0x00, 0x89, 0xc7][..], Access::Read),
                    (&[0x89, 0x10], Access::Write),
                    (&[0x39, 0x10], Access::Test),
    (&[0x8b, 0x00, 0x85, 0xc0], Access::Test),
    (&[0x01, 0x10], Access::Count),
                    (&[0x48, 0x89, 0xc7], Access::Address),
                    (&[0xc3], Access::Address),
                ] {
                    prop_assert_eq!(through_rax(&[&vec![0x90; nops], code, &junk].concat()), access);
                }
                through_rax(&junk);
            }
        }
}
