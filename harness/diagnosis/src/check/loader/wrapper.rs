//! Scripts that start a program with a library path of their own.

use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::memmem;

/// How much of a script is read.
const LONGEST: u64 = 64 << 10;

/// Whether a script beside the program names both it and `LD_LIBRARY_PATH`.
pub fn is_wrapped(program: &Path, folder: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().as_bytes();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| script(&entry.path()))
        .any(|text| has_word(&text, name) && has_word(&text, b"LD_LIBRARY_PATH"))
}

fn script(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    let mut file = path.is_file().then(|| fs::File::open(path))?.ok()?;
    let (mut start, mut text) = ([0; 2], Vec::new());
    file.read_exact(&mut start)
        .ok()
        .filter(|()| &start == b"#!")?;
    file.take(LONGEST).read_to_end(&mut text).ok()?;
    Some(text)
}

fn has_word(text: &[u8], word: &[u8]) -> bool {
    let joins =
        |byte: Option<&u8>| byte.is_some_and(|&it| it.is_ascii_alphanumeric() || it == b'_');
    memmem::find_iter(text, word)
        .any(|at| !joins(text[..at].last()) && !joins(text.get(at + word.len())))
}
