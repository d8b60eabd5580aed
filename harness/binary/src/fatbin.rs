//! The fatbin container: one piece of device code, built for several targets.
//!
//! NVIDIA does not document the layout. The offsets here are tested against `cuobjdump`
//! by a test.

use std::borrow::Cow;
use std::ops::Range;

use super::Malformed::{self, Layout};
use super::arch::{Arch, ArchSuffix};
use super::bytes::{Bytes, WINDOW, number};

const MAGIC: u64 = 0xba55_ed50;
const CONTAINER_HEADER: u64 = 16;
const ENTRY_HEADER: u64 = 48;
/// The kind of entry that `nvcc -concat` makes: several targets, compressed as one.
const CONCATENATED: u64 = 0x100;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// The older compression, and the obfuscation of LTO-IR and of some of NVIDIA's own code.
const OPAQUE: u64 = 0x1000 | 0x1_0000;
const EXACT: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;

/// The most that one entry may decompress to.
pub const MAX_PLAIN_SIZE: u64 = 384 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Cubin,
    Ptx,
    LtoIr,
    /// The portable form of tile kernels, which nvcc puts in a fatbin apart from the ordinary ones.
    TileIr,
    Unknown,
}

pub struct Entry {
    pub format: Format,
    pub arch: Arch,
    /// Of PTX, its ISA version as major and minor.
    pub version: (u32, u32),
    flags: u64,
    plain_size: u64,
    payload: Bytes,
    /// Its place in the decompressed payload, if it shares that with other targets.
    part: Option<Range<usize>>,
}

pub fn is_fatbin(data: &[u8]) -> bool {
    number::<4>(data, 0) == Some(MAGIC)
}

/// The containers of a section, each with its offset.
pub fn containers(section: &Bytes) -> Result<Vec<(u64, Vec<Entry>)>, Malformed> {
    let mut found = Vec::new();
    let (mut offset, mut released) = (0, 0);
    // The linker pads between containers with zeros.
    while let Some(padding) = section[offset..].iter().position(|&byte| byte != 0) {
        offset += padding;
        let header = &section[offset..];
        if number::<4>(header, 0) != Some(MAGIC) {
            return Err(Layout("a fatbin does not start with its magic number"));
        }
        let start = number::<2>(header, 6).filter(|&size| size >= CONTAINER_HEADER);
        let body =
            start.and_then(|start| section.slice(offset as u64 + start, number::<8>(header, 8)?));
        let cut = Layout("a fatbin runs past the end of its section");
        let (start, body) = start.zip(body).ok_or(cut)?;
        found.push((offset as u64, entries(&body)?));
        offset += start as usize + body.len();
        if offset - released > WINDOW {
            section.release_part(released..offset);
            released = offset;
        }
    }
    Ok(found)
}

fn entries(body: &Bytes) -> Result<Vec<Entry>, Malformed> {
    let mut found = Vec::new();
    let mut offset = 0;
    while offset < body.len() {
        let cut = Layout("a fatbin entry does not fit in its container");
        let (entry, header, size) = Entry::parse(body, offset).ok_or(cut)?;
        found.extend(entry.parts(&header).unwrap_or_else(|| vec![entry]));
        offset += size;
    }
    Ok(found)
}

impl Entry {
    /// A cubin, or PTX, that is a file of its own.
    pub(super) fn loose(format: Format, arch: Arch, version: (u32, u32), payload: Bytes) -> Self {
        Self {
            format,
            arch,
            version,
            flags: 0,
            plain_size: payload.len() as u64,
            payload,
            part: None,
        }
    }

    /// The entry at `offset`, its header, and the room that it takes.
    fn parse(body: &Bytes, offset: usize) -> Option<(Self, Bytes, usize)> {
        let header_size = number::<4>(body, offset + 4).filter(|&size| size >= ENTRY_HEADER)?;
        let header = body.slice(offset as u64, header_size)?;
        let padded = body.slice(offset as u64 + header_size, number::<8>(&header, 8)?)?;
        let flags = number::<8>(&header, 40)?;
        let (payload, plain_size) = match flags & (LZ4 | ZSTD) {
            0 => (padded.clone(), padded.len() as u64),
            _ => (
                padded.slice(0, number::<4>(&header, 16)?)?,
                number::<8>(&header, 56)?,
            ),
        };
        let entry = Self::described_by(&header, payload, plain_size)?;
        let size = header.len() + padded.len();
        Some((entry, header, size))
    }

    fn described_by(header: &[u8], payload: Bytes, plain_size: u64) -> Option<Self> {
        let flags = number::<8>(header, 40)?;
        let format = match number::<2>(header, 0)? {
            1 => Format::Ptx,
            2 => Format::Cubin,
            8 => Format::LtoIr,
            0x80 => Format::TileIr,
            _ => Format::Unknown,
        };
        let reach = match (flags & EXACT != 0, flags & FAMILY != 0) {
            (true, _) => ArchSuffix::Exact,
            (false, true) => ArchSuffix::Family,
            (false, false) => ArchSuffix::Portable,
        };
        let (major, minor) = (number::<2>(header, 26)?, number::<2>(header, 24)?);
        let number = number::<4>(header, 28)? as u32;
        Some(Self {
            format,
            arch: Arch { number, reach },
            version: (major as u32, minor as u32),
            flags,
            plain_size,
            payload,
            part: None,
        })
    }

    /// The targets of a concatenated entry. Its header lists their number, and then for each an
    /// ordinary header with the target's offset in the payload in place of the header's size.
    /// Those headers vary in length, so each is known by starting where the last target ended.
    fn parts(&self, header: &[u8]) -> Option<Vec<Self>> {
        if number::<2>(header, 0)? != CONCATENATED {
            return None;
        }
        let list = header.get(number::<4>(header, 20)? as usize..)?;
        let count = number::<4>(list, 0)? as usize;
        let (mut parts, mut at, mut start) = (Vec::new(), 8, 0usize);
        while parts.len() < count {
            let inner = list.get(at..)?;
            if number::<2>(inner, 2) != number::<2>(header, 2)
                || number::<4>(inner, 4)? as usize != start
            {
                at += 8;
                continue;
            }
            let end = start.checked_add(number::<8>(inner, 8)? as usize)?;
            let mut part = Self::described_by(inner, self.payload.clone(), self.plain_size)?;
            part.flags |= self.flags;
            part.part = Some(start..end);
            parts.push(part);
            (at, start) = (at + ENTRY_HEADER as usize, end);
        }
        Some(parts)
    }

    /// Whether it was compressed together with other targets, by `nvcc -concat`.
    pub fn is_concatenated(&self) -> bool {
        self.part.is_some()
    }

    /// Whether it was compressed with Zstandard, as `-compress-mode=size` and `balance` do.
    pub fn is_zstd(&self) -> bool {
        self.flags & ZSTD != 0
    }

    /// Its size once it is decompressed.
    pub fn plain_size(&self) -> u64 {
        let part = self.part.as_ref();
        part.map_or(self.plain_size, |part| part.len() as u64)
    }

    /// The bytes that it takes in the file. Concatenated targets share theirs by their plain sizes.
    pub fn stored_size(&self) -> u64 {
        let share = self.plain_size() as f64 / self.plain_size.max(1) as f64;
        (self.payload.len() as f64 * share.min(1.0)) as u64
    }

    /// The name that nvcc's options give this target, such as `sm_90` or `compute_90a`.
    pub fn target(&self) -> String {
        let prefix = match self.format {
            Format::Cubin => "sm",
            Format::Ptx => "compute",
            Format::LtoIr => "lto",
            Format::TileIr => "tile",
            Format::Unknown => "unknown",
        };
        format!("{prefix}_{}", self.arch)
    }

    pub(super) fn is_readable(&self) -> bool {
        matches!(self.format, Format::Cubin | Format::Ptx) && self.flags & OPAQUE == 0
    }

    pub(super) fn release(&self) {
        self.payload.release();
    }

    /// What `read` makes of its plain bytes, which are then let go.
    pub(super) fn scan<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let found = read(&self.plain().ok()?);
        self.release();
        Some(found)
    }

    /// The cubin or the PTX text, decompressed.
    pub(super) fn plain(&self) -> Result<Cow<'_, [u8]>, Malformed> {
        let whole = self.decompress()?;
        let Some(part) = self.part.clone() else {
            return Ok(whole);
        };
        let outside = Layout("a target lies outside its concatenated fatbin entry");
        Ok(Cow::Owned(whole.get(part).ok_or(outside)?.to_vec()))
    }

    fn decompress(&self) -> Result<Cow<'_, [u8]>, Malformed> {
        if self.flags & (LZ4 | ZSTD) == 0 {
            return Ok(Cow::Borrowed(&self.payload));
        }
        if self.plain_size > MAX_PLAIN_SIZE {
            return Err(Malformed::TooLarge(self.plain_size));
        }
        let size = self.plain_size as usize;
        let plain = if self.is_zstd() {
            zstd::bulk::decompress(&self.payload, size).map_err(|error| error.to_string())
        } else {
            // LZ4 cannot expand further than this, whatever the header says.
            let size = size.min(self.payload.len().saturating_mul(255));
            lz4_flex::block::decompress(&self.payload, size).map_err(|error| error.to_string())
        };
        plain.map(Cow::Owned).map_err(Malformed::Compression)
    }
}
