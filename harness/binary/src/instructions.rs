//! The PTX instructions that no portable target has.

use super::{Entry, Format};

/// ptxas takes these only for an `a` or `f` target.
const SPECIFIC: [&str; 4] = ["wgmma.", "setmaxnreg.", "tensormap.replace.", "tcgen05."];

impl Entry {
    /// The first such instruction, if this is PTX that can be read.
    pub fn specific_instruction(&self) -> Option<&'static str> {
        let is_text = self.format == Format::Ptx && self.is_readable();
        first_in(&is_text.then(|| self.plain().ok())??)
    }
}

fn first_in(text: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(text);
    let lines = text.lines().filter_map(|line| line.split("//").next());
    // Inline assembly may put several statements on one line.
    let mut statements = lines.flat_map(|line| line.split([';', '{', '}']));
    statements.find_map(|statement| {
        let mut words = statement.split_whitespace();
        let opcode = words.find(|word| !word.starts_with('@') && !word.ends_with(':'))?;
        let known = SPECIFIC.iter().find(|it| opcode.starts_with(**it))?;
        Some(known.trim_end_matches('.'))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn only_an_opcode_counts(
            noise in "(\tmov.u32 %r1, wgmma;\r?\n|// é; wgmma.fence\n|.file 1 \"wgmma.cuh\"\n|\n){0,5}",
            lead in "|\t|\\{ .reg .pred p; |@!p |again: ",
        ) {
            prop_assert_eq!(super::first_in(noise.as_bytes()), None);
            let text = format!("{noise}{lead}wgmma.fence.sync.aligned;\n{noise}");
            prop_assert_eq!(super::first_in(text.as_bytes()), Some("wgmma"));
        }
    }
}
