//! What a program really ran, from the records of its failed calls and of its first successes.

use super::calls::{self, ADDRESS, FRAMES, Mapping};
use super::log::{Kind, Record};
use crate::check::ran::{Place, Use, Uses};

/// Each record is looked up among the files, so a damaged log must not have millions.
const MOST_RECORDS: usize = 16 << 10;

/// `mappings` are in the order of the libraries.
pub fn read(records: &[Record<'_>], mappings: &[Mapping], is_watched: bool) -> Uses {
    let is_gap = |it: &Record<'_>| it.kind == Kind::Used && it.bytes(0).is_empty();
    let kept = records.iter().take(MOST_RECORDS).filter(|it| !is_gap(it));
    let all = Vec::from_iter(kept.map(|it| one(it, mappings)));
    Uses {
        is_whole: is_watched && all.len() == records.len(),
        all,
    }
}

fn one(record: &Record<'_>, mappings: &[Mapping]) -> Use {
    let place = |address: u64| {
        let file = mappings.iter().rposition(|it| it.had(address, record))?;
        let address = address.wrapping_sub(mappings[file].base);
        Some(Place { file, address })
    };
    // A return address may be past the end of its function.
    let frames = record.numbers().skip(FRAMES).map(|it| it.saturating_sub(1));
    let stack = frames.filter_map(place);
    let mut found = Use {
        function: calls::function(record),
        has_failed: record.kind == Kind::Call,
        kernel: String::new(),
        sought: String::new(),
        subject: place(record.number(ADDRESS)),
        stack: stack.filter(|it| !mappings[it.file].is_between()).collect(),
    };
    match found.is_launch() {
        true => found.kernel = record.text(1),
        false => found.sought = record.text(1),
    }
    found
}
