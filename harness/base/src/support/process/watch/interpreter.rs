//! The file that the kernel opens by itself to run a program, with no call that could be seen.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, ReadCache};

/// How much of a script the kernel looks at.
const HEAD_BYTES: u64 = 256;

/// A script's interpreter, or an executable's dynamic loader.
pub fn of(program: &Path) -> Option<PathBuf> {
    // Opening a pipe would wait for its writer.
    let file = File::open(program.is_file().then_some(program)?).ok()?;
    let mut head = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let data = &ReadCache::new(file);
    let loader = || {
        let header = FileHeader64::<LE>::parse(data).ok()?;
        let mut segments = header.program_headers(LE, data).ok()?.iter();
        segments.find_map(|it| it.interpreter(LE, data).ok()?)
    };
    Some(OsStr::from_bytes(of_script(&head).or_else(loader)?).into())
}

fn of_script(head: &[u8]) -> Option<&[u8]> {
    let mut lines = head.strip_prefix(b"#!")?.split(|it| b"\n\0".contains(it));
    let mut words = lines.next()?.split(|it| b" \t".contains(it));
    words.find(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn a_scripts_interpreter_is_the_first_word_of_its_first_line(
            gap in "[ \t]{0,3}",
            name in "[^ \t\n\0]{1,20}",
            rest in "([ \t\n\0](.|\n){0,20})?",
        ) {
            let (named, unnamed) = (format!("#!{gap}{name}{rest}"), format!("#!{gap}\n{name}"));
            prop_assert_eq!(of_script(named.as_bytes()), Some(name.as_bytes()));
            prop_assert_eq!(of_script(unnamed.as_bytes()), None);
        }
    }
}
