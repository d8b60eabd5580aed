//! The readers that lie between an archive's file and its entries.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// A reader that counts what it gives, and fails once that is more than it is allowed.
pub struct Metered<'a, R>(pub R, pub &'a Meter);

#[derive(Default)]
pub struct Meter {
    pub given: Cell<u64>,
    most: Cell<u64>,
}

impl Meter {
    pub fn allow(&self, more: u64) {
        self.most.set(self.given.get().saturating_add(more));
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (read, Meter { given, most }) = (self.0.read(buffer)?, self.1);
        given.set(given.get() + read as u64);
        match given.get() > most.get() {
            true => Err(io::Error::other("a tar header is over 1 MiB long")),
            false => Ok(read),
        }
    }
}

/// All the members of a gzip file. Unlike the crate's reader of those, and like gzip, it passes over
/// the zeros with which bsdtar fills its last block.
pub struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Gzip<R> {
    pub fn new(file: R) -> Self {
        Self(Some(GzDecoder::new(file)))
    }
}

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            let ended = self.0.take().filter(|_| has_more);
            self.0 = ended.map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}
