//! A shared view of part of a file, and bounded reads from it.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use memchr::memmem;
use memmap2::{Mmap, UncheckedAdvice};

use super::{Malformed, ReadError};

/// A view smaller than this is not worth a system call to release.
const WORTH_RELEASING: usize = 256 << 10;
/// How much of a file a pass over it keeps in memory.
pub const WINDOW: usize = 2 << 20;

enum Whole {
    Mapped(Mmap),
    #[cfg(test)]
    Owned(Vec<u8>),
}

#[derive(Clone)]
pub struct Bytes {
    whole: Arc<Whole>,
    range: Range<usize>,
}

impl Bytes {
    #[cfg(test)]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self {
            range: 0..bytes.as_ref().len(),
            whole: Arc::new(Whole::Owned(bytes.as_ref().to_vec())),
        }
    }

    /// Maps the file, so that only the parts that are looked at are read.
    pub fn map(path: &Path) -> Result<Self, ReadError> {
        let map = || {
            // Opening a pipe would wait for its writer.
            if !path.metadata()?.is_file() {
                return Err(io::Error::other("not a regular file"));
            }
            // SAFETY: the map is read-only and every read is bounds-checked. As with
            // a linker, the file must not be rewritten while it is being read.
            unsafe { Mmap::map(&File::open(path)?) }
        };
        let map = map().map_err(ReadError::reading(path))?;
        Ok(Self {
            range: 0..map.len(),
            whole: Arc::new(Whole::Mapped(map)),
        })
    }

    /// Takes its pages out of this process's memory. They come back if they are read again.
    pub fn release(&self) {
        self.release_part(0..self.len());
    }

    pub fn release_part(&self, part: Range<usize>) {
        let length = part.end.min(self.len()).saturating_sub(part.start);
        match &*self.whole {
            Whole::Mapped(map) if length >= WORTH_RELEASING => {
                let start = self.range.start + part.start;
                // SAFETY: the range is inside the map, which is of a file and read-only, so
                // the same bytes come back.
                unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, length) }
                    .ok();
            }
            _ => {}
        }
    }

    /// Whether it contains `text`. What has been searched is released.
    pub fn has(&self, text: &[u8]) -> bool {
        let finder = memmem::Finder::new(text);
        (0..self.len()).step_by(WINDOW).any(|start| {
            let window = start..self.len().min(start + WINDOW + text.len());
            let found = finder.find(&self[window.clone()]);
            self.release_part(window);
            found.is_some()
        })
    }

    pub fn slice(&self, offset: u64, size: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(size.try_into().ok()?)?;
        (end <= self.range.end).then(|| Self {
            whole: Arc::clone(&self.whole),
            range: start..end,
        })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.whole {
            Whole::Mapped(map) => &map[self.range.clone()],
            #[cfg(test)]
            Whole::Owned(bytes) => &bytes[self.range.clone()],
        }
    }
}

/// The little-endian number of `N` bytes at `offset`.
pub fn number<const N: usize>(data: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(data.get(offset..)?.get(..N)?);
    Some(u64::from_le_bytes(wide))
}

/// Limits what is copied or scanned on a file's word. Table entries may overlap,
/// so a small file could otherwise name one long string a million times.
pub struct Budget(usize);

impl Budget {
    pub fn for_file(data: &[u8]) -> Self {
        Self(data.len().saturating_mul(4).saturating_add(1 << 16))
    }

    pub fn spend<'a>(&mut self, data: &'a [u8]) -> Result<&'a [u8], Malformed> {
        let left = self.0.checked_sub(data.len());
        self.0 = left.ok_or(Malformed::Layout(
            "its tables describe far more than the file contains",
        ))?;
        Ok(data)
    }

    pub fn text(&mut self, name: &[u8]) -> Result<String, Malformed> {
        Ok(String::from_utf8_lossy(self.spend(name)?).into_owned())
    }
}
