//! The little that is read of GPU instructions. NVIDIA does not document their
//! encoding, so whatever rests on this is a heuristic.

use super::cubin::Body;

/// Instructions have been 128 bits wide since this architecture.
pub const FIRST_ARCH: u32 = 70;

const OPCODE: u128 = 0xfff;
/// `CALL.REL` through a register: how an optimised whole program calls by pointer.
const CALL_THROUGH_REGISTER: u128 = 0x344;
const EXIT: u128 = 0x94d;
/// `BPT.TRAP`.
const TRAP: u128 = 0x95c;
/// The predicate that guards an instruction, and its value when that always runs.
const GUARD: u128 = 0xf000;
const ALWAYS: u128 = 0x7000;
/// The bank of `__constant__` variables.
const USERS_BANK: u128 = 3 << 54;
/// The fields of an operand `c[bank][offset]`.
const BANK: u128 = 0x1f << 54;
const OFFSET: u128 = 0xffff << 38;

fn instructions(text: &[u8]) -> impl Iterator<Item = u128> {
    text.as_chunks().0.iter().copied().map(u128::from_le_bytes)
}

pub struct Summary {
    /// It leaves out where the module keeps constants and addresses, which depends on what else is
    /// in the module.
    pub digest: u64,
    pub calls_indirectly: bool,
    pub reads_constants: bool,
    pub only_exits: bool,
    /// It has a trap, and no other way to end.
    pub always_traps: bool,
}

fn has_constant_operand(instruction: u128) -> bool {
    matches!((instruction & OPCODE) >> 9, 3 | 5)
}

/// The offsets at which it reads `__constant__` memory. Of an array, that is where the index counts from.
pub fn constants_read(text: &[u8]) -> impl Iterator<Item = u64> {
    let reading =
        instructions(text).filter(|it| has_constant_operand(*it) && it & BANK == USERS_BANK);
    reading.map(|it| ((it & OFFSET) >> OFFSET.trailing_zeros()) as u64)
}

pub fn summarise(text: &[u8]) -> Summary {
    let (mut digest, mut calls_indirectly, mut reads_constants) = (0u128, false, false);
    for mut instruction in instructions(text) {
        let opcode = instruction & OPCODE;
        calls_indirectly |= opcode == CALL_THROUGH_REGISTER;
        // These two operand forms read constant memory. Bank 0 contains the parameters.
        if has_constant_operand(instruction) && instruction & BANK != 0 {
            instruction &= !OFFSET;
            reads_constants = true;
        }
        digest = (digest.rotate_left(29) ^ instruction)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    }
    Summary {
        digest: (digest >> 64) as u64 ^ digest as u64,
        calls_indirectly,
        reads_constants,
        always_traps: instructions(text).all(|it| it & OPCODE != EXIT)
            && instructions(text).any(|it| it & (GUARD | OPCODE) == ALWAYS | TRAP),
        // Every kernel starts by setting its stack pointer.
        only_exits: (instructions(text).take(2)).any(|it| it & (GUARD | OPCODE) == ALWAYS | EXIT),
    }
}

/// Whether linking `object` could not have given `linked`.
pub fn differs(object: &Body<'_>, linked: &Body<'_>) -> bool {
    let mut pairs = instructions(object.text)
        .zip(instructions(linked.text))
        .zip((0..).step_by(16));
    object.text.len() != linked.text.len()
        || pairs
            .any(|((before, after), offset)| before != after && !object.relocated.contains(&offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_always_traps_only_if_it_cannot_exit() {
        // As nvcc 13.0 makes them for sm_90.
        let [start, trap, guarded_exit] = [0x0a00_ff01_7b82_u128, 0x0004_0000_795c, 0x094d];
        let always_traps = |all: &[u128]| {
            summarise(&Vec::from_iter(all.iter().flat_map(|it| it.to_le_bytes()))).always_traps
        };
        assert!(always_traps(&[start, trap]));
        assert!(!always_traps(&[start, guarded_exit, trap]) && !always_traps(&[start]));
    }
}
