//! The tables of symbol versions, `DT_VERDEF` and `DT_VERNEED`. Names are offsets into the
//! dynamic strings.

use object::elf::VER_FLG_WEAK;

use super::bytes::number;

/// A version's index has 15 bits, so only a damaged table has more.
const MOST: usize = 1 << 15;

/// The records of a list in which each has, at `link`, the distance to the next.
fn records(first: Option<&[u8]>, link: usize) -> impl Iterator<Item = &[u8]> {
    let next = move |record: &&'_ [u8]| number::<4>(record, link).filter(|&distance| distance > 0);
    std::iter::successors(first, move |record| record.get(next(record)? as usize..))
}

/// What the distance at `field` of a record leads to.
fn follow(record: &[u8], field: usize) -> Option<&[u8]> {
    record.get(number::<4>(record, field)? as usize..)
}

fn name(record: &[u8], field: usize) -> Option<u32> {
    number::<4>(record, field).map(|offset| offset as u32)
}

/// The name of each `Elf64_Verdef`.
pub(super) fn defined(table: &[u8]) -> impl Iterator<Item = u32> {
    records(Some(table), 16)
        .take(MOST)
        .filter_map(|definition| name(follow(definition, 12)?, 0))
}

/// The library and the name of each `Elf64_Vernaux` that is not weak.
pub(super) fn needed(table: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    let is_required =
        |version| number::<2>(version, 4).is_some_and(|it| it & u64::from(VER_FLG_WEAK.0) == 0);
    records(Some(table), 12)
        .flat_map(|library| records(follow(library, 8), 12).map(move |version| (library, version)))
        .take(MOST)
        .filter(move |&(_, version)| is_required(version))
        .filter_map(|(library, version)| name(library, 4).zip(name(version, 8)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sample::pack;

    #[test]
    fn a_weak_version_is_not_needed() {
        let library = pack(&[(1, 2), (2, 2), (7, 4), (16, 4), (0, 4)]);
        let version = |flags, name, next| pack(&[(0, 4), (flags, 2), (2, 2), (name, 4), (next, 4)]);
        let table = [library, version(2, 8, 16), version(0, 9, 0)].concat();
        assert_eq!(Vec::from_iter(needed(&table)), [(7, 9)]);
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_corrupt_table_comes_to_an_end(
            words in prop::collection::vec(prop_oneof![9 => 0..24u32, 1 => any::<u32>()], 0..400),
        ) {
            let table: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            prop_assert!(defined(&table).count() <= table.len());
            prop_assert!(needed(&table).count() <= MOST);
        }
    }
}
