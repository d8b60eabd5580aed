//! Which host function uses which symbol. A large library has millions of these, so they are found
//! only when a rule asks, by several threads, and kept in eight bytes each.

use itertools::Itertools;

use super::{HostCode, x86};
use base::support::on_all_cores;

/// How much code one thread takes at a time.
const BATCH: usize = 2 << 20;

/// Items are named by their position in [`HostCode::items`].
#[derive(Clone, Copy)]
pub struct Use {
    /// `None` in a function whose symbol was stripped.
    pub by: Option<usize>,
    pub of: usize,
    pub call: bool,
    /// It goes through the GOT or the PLT, so the loader decides whose definition it gets.
    pub dynamic: bool,
}

/// Two numbers of 31 bits and the two flags, so that it sorts by the first number.
type Packed = u64;

fn pack(first: usize, second: usize, flags: u64) -> Packed {
    (first as u64) << 33 | (second as u64 & 0x7fff_ffff) << 2 | flags
}

fn unpack(packed: Packed) -> (usize, usize, u64) {
    let second = packed >> 2 & 0x7fff_ffff;
    ((packed >> 33) as usize, second as usize, packed & 3)
}

/// Users count from 1, after those with no name.
fn as_use((user, of, flags): (usize, usize, u64)) -> Use {
    Use {
        by: user.checked_sub(1),
        of,
        call: flags & 2 != 0,
        dynamic: flags & 1 != 0,
    }
}

fn starting_with(sorted: &[Packed], first: usize) -> &[Packed] {
    let rest = &sorted[sorted.partition_point(|it| unpack(*it).0 < first)..];
    &rest[..rest.partition_point(|it| unpack(*it).0 == first)]
}

pub(super) struct Uses {
    by_user: Vec<Packed>,
    by_used: Vec<Packed>,
}

impl Uses {
    pub(super) fn find(code: &HostCode) -> Self {
        let stretches = code.stretches().filter(|(_, text)| !text.is_empty());
        let batches = stretches.batching(|rest| {
            let mut size = 0;
            let batch = rest.take_while_inclusive(|(_, text)| {
                size += text.len();
                size <= BATCH
            });
            Some(batch.collect_vec()).filter(|it| !it.is_empty())
        });
        let mut by_user = on_all_cores(batches, |batch| Self::in_batch(code, &batch)).concat();
        // The batches are sorted and in order, which this sort makes use of.
        by_user.sort();
        by_user.dedup();
        let turned = by_user.iter().map(|it| unpack(*it));
        let mut by_used = Vec::from_iter(turned.map(|(user, of, flags)| pack(of, user, flags)));
        by_used.sort_unstable();
        Self { by_user, by_used }
    }

    fn in_batch(code: &HostCode, batch: &[(u64, &[u8])]) -> Vec<Packed> {
        let mut found = Vec::new();
        for &(address, text) in batch {
            let function = code.function_around(address);
            x86::scan(text, address, code.absolute, |operand| {
                // Most operands are jumps within the function, where no other starts.
                let offset = operand.target.wrapping_sub(address);
                if (1..text.len() as u64).contains(&offset) {
                    return;
                }
                let Some((of, dynamic)) = code.item_at(operand.target) else {
                    return;
                };
                let by = function.filter(|it| code.items[*it].contains(operand.site));
                let flags = u64::from(operand.call) << 1 | u64::from(dynamic);
                found.extend((by != Some(of)).then(|| pack(by.map_or(0, |it| it + 1), of, flags)));
            });
        }
        if let (Some((start, _)), Some((last, text))) = (batch.first(), batch.last()) {
            code.release(*start, last.wrapping_add(text.len() as u64));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Those by a function, or by all that have no name.
    pub(super) fn by(&self, function: Option<usize>) -> impl ExactSizeIterator<Item = Use> + Clone {
        let found = starting_with(&self.by_user, function.map_or(0, |it| it + 1));
        found.iter().copied().map(unpack).map(as_use)
    }

    pub(super) fn of(&self, item: usize) -> impl ExactSizeIterator<Item = Use> + Clone {
        let found = starting_with(&self.by_used, item)
            .iter()
            .map(|it| unpack(*it));
        found.map(|(of, user, flags)| as_use((user, of, flags)))
    }
}
