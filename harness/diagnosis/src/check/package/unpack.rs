//! Unpacks an archive that anyone may have made, within limits and within one folder.
//!
//! The crates' own `unpack` and `extract` have no limit on size, and keep links that lead out of the
//! folder, through which the check would read this machine's files as the package's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use tar::EntryType;
use zip::ZipArchive;

use crate::support::files;
use crate::support::process::check_interrupt;

const MAX_ENTRIES: usize = 500_000;
const MAX_BYTES: u64 = 32 << 30;
/// An archive may unpack to this many times its size, and to `ALLOWANCE` more. Real ones stay under 20.
const MAX_RATIO: u64 = 100;
const ALLOWANCE: u64 = 256 << 20;
/// The most that a link's target, or the tar headers before one file, may take.
const MAX_HEADER: u64 = 1 << 20;
/// What xz may use for its dictionary, in KiB. `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY: u32 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Zip(#[from] zip::result::ZipError),
    #[error("it unpacks to more than {} MiB, the limit for an archive of its size; unpack it yourself, and name the folder", .0 >> 20)]
    TooLarge(u64),
    #[error("it has more than {MAX_ENTRIES} entries; unpack it yourself, and name the folder")]
    TooMany,
    #[error("its entry {} leads out of the archive", .0.display())]
    Escapes(PathBuf),
    #[error("interrupted")]
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Wheel,
    Zip,
    /// A zip file with two `.tar.zst` in it.
    Conda,
    Tar,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Format {
    /// By the end of a file's name.
    pub fn of(path: &Path) -> Option<Self> {
        #[rustfmt::skip]
        const ENDINGS: [(&str, Format); 11] = [
            (".whl", Format::Wheel), (".zip", Format::Zip), (".conda", Format::Conda),
            (".tar", Format::Tar), (".tar.gz", Format::Gzip), (".tgz", Format::Gzip),
            (".tar.bz2", Format::Bzip2), (".tbz2", Format::Bzip2), (".tar.xz", Format::Xz),
            (".txz", Format::Xz), (".tar.zst", Format::Zstd),
        ];
        let name = files::name_of(path).to_ascii_lowercase();
        let found = ENDINGS.iter().find(|(ending, _)| name.ends_with(ending));
        found.map(|(_, format)| *format).filter(|_| path.is_file())
    }

    pub fn is_package(self) -> bool {
        matches!(self, Self::Wheel | Self::Conda)
    }
}

pub fn unpack(archive: &Path, format: Format, root: &Path) -> Result<(), Error> {
    let file = File::open(archive)?;
    let by_ratio = file.metadata()?.len().saturating_mul(MAX_RATIO);
    let limit = by_ratio.saturating_add(ALLOWANCE).min(MAX_BYTES);
    let mut folder = Folder {
        root,
        limit,
        bytes: 0,
        entries: 0,
        links: Vec::new(),
        thin_members: Vec::new(),
    };
    let file = BufReader::new(file);
    match format {
        Format::Wheel | Format::Zip => folder.add_zip(ZipArchive::new(file)?),
        Format::Conda => folder.add_conda(ZipArchive::new(file)?),
        Format::Tar => folder.add_tar(file),
        Format::Gzip => folder.add_tar(flate2::bufread::MultiGzDecoder::new(file)),
        Format::Bzip2 => folder.add_tar(bzip2::bufread::MultiBzDecoder::new(file)),
        Format::Xz => folder.add_tar(lzma_rust2::XzReader::new_mem_limit(
            file,
            true,
            MAX_XZ_MEMORY,
        )),
        Format::Zstd => folder.add_tar(zstd::Decoder::with_buffer(file)?),
    }?;
    folder.make_links()
}

struct Folder<'a> {
    root: &'a Path,
    limit: u64,
    bytes: u64,
    entries: usize,
    /// Each link with its target. They are made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
    /// Each thin archive with a file that it stands for, which makes it a link of a kind.
    thin_members: Vec<(PathBuf, PathBuf)>,
}

impl Folder<'_> {
    fn add_zip(&mut self, mut zip: ZipArchive<BufReader<File>>) -> Result<(), Error> {
        if zip.decompressed_size() > Some(self.limit.into()) {
            return Err(Error::TooLarge(self.limit));
        }
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            let (name, size) = (PathBuf::from(&*entry.name()?), entry.size());
            self.count(size)?;
            if entry.is_symlink() {
                let target = io::read_to_string(entry.take(MAX_HEADER))?;
                self.add_link(&name, target.into())?;
            } else if entry.is_file() {
                // One byte more than it claims lets the reader come to its checksum.
                self.add_file(&name, entry.take(size.saturating_add(1)))?;
            }
        }
        Ok(())
    }

    fn add_conda(&mut self, mut zip: ZipArchive<BufReader<File>>) -> Result<(), Error> {
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            if entry.name()?.ends_with(".tar.zst") {
                self.add_tar(zstd::Decoder::new(entry)?)?;
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, stream: impl Read) -> Result<(), Error> {
        // The crate reads a long name into memory, however long it claims to be.
        let allowed = std::cell::Cell::new(MAX_HEADER);
        let mut archive = tar::Archive::new(Metered(stream, &allowed));
        for entry in archive.entries()? {
            let entry = entry?;
            self.count(entry.size())?;
            allowed.set(entry.size() + MAX_HEADER);
            let name = entry.path()?.into_owned();
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.add_file(&name, entry)?;
                    allowed.set(MAX_HEADER);
                }
                EntryType::Symlink => self.add_link(&name, target)?,
                EntryType::Link => self.add_link(&name, self.place(&target)?)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn count(&mut self, size: u64) -> Result<(), Error> {
        check_interrupt().map_err(|_| Error::Interrupted)?;
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        match (self.entries > MAX_ENTRIES, self.bytes > self.limit) {
            (true, _) => Err(Error::TooMany),
            (_, true) => Err(Error::TooLarge(self.limit)),
            _ => Ok(()),
        }
    }

    /// Where an entry goes. A leading `/` is dropped, as tar drops it.
    fn place(&self, name: &Path) -> Result<PathBuf, Error> {
        let mut path = self.root.to_owned();
        for part in name.components() {
            match part {
                Component::Normal(part) => path.push(part),
                Component::ParentDir => return Err(Error::Escapes(name.to_owned())),
                _ => {}
            }
        }
        Ok(path)
    }

    fn make_room(&self, name: &Path) -> Result<PathBuf, Error> {
        let path = self.place(name)?;
        fs::create_dir_all(path.parent().unwrap_or(self.root))?;
        Ok(path)
    }

    fn add_file(&mut self, name: &Path, mut contents: impl Read) -> Result<(), Error> {
        let path = self.make_room(name)?;
        io::copy(&mut contents, &mut File::create(&path)?)?;
        let members = crate::binary::thin_members(&path).into_iter();
        self.thin_members
            .extend(members.map(|it| (path.clone(), it)));
        Ok(())
    }

    fn add_link(&mut self, name: &Path, target: PathBuf) -> Result<(), Error> {
        self.links.push((self.make_room(name)?, target));
        Ok(())
    }

    /// Every folder is there by now, so no link can take the place of one that another link lies in.
    fn make_links(self) -> Result<(), Error> {
        let made = self.links.iter().filter(|(at, to)| symlink(to, at).is_ok());
        let made: Vec<_> = made.map(|(path, _)| path).collect();
        let is_inside = |link: &Path| {
            link.canonicalize()
                .is_ok_and(|it| it.starts_with(self.root))
        };
        let thin = self.thin_members.iter().filter(|(_, to)| !is_inside(to));
        let astray = made.into_iter().filter(|it| !is_inside(it));
        let astray = BTreeSet::from_iter(astray.chain(thin.map(|(at, _)| at)));
        Ok(astray.into_iter().try_for_each(fs::remove_file)?)
    }
}

/// A reader that fails once it has given the bytes that it is allowed.
struct Metered<'a, R>(R, &'a std::cell::Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(read as u64);
        self.1
            .set(left.ok_or_else(|| io::Error::other("a tar header is over 1 MiB long"))?);
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A tar archive whose names are written as they are, which the crate's setters would refuse.
    fn tar(entries: &[(EntryType, String, String)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, name, target) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn claiming(kind: EntryType, size: u64) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_path("large").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        [header.as_bytes(), &[b'a'; 2 << 20][..]].concat()
    }

    #[test]
    fn what_claims_too_much_is_refused_before_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let (archive, root) = (folder.path().join("a.tar"), folder.path().join("root"));
        for (kind, cause) in [
            (EntryType::Regular, "unpacks to more than 456 MiB"),
            (EntryType::GNULongName, "header is over 1 MiB"),
        ] {
            fs::write(&archive, claiming(kind, 1 << 32)).unwrap();
            let error = unpack(&archive, Format::Tar, &root).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert!(!root.exists());
        }
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn nothing_is_written_or_reached_outside_the_folder(entries in prop::collection::vec((
            prop::sample::select(vec![EntryType::Regular, EntryType::Symlink, EntryType::Link]),
            r"/?(a|b|\.)(/(a|b|\.|a|b|\.\.)){0,2}",
            r"(a|b|\.\.|\.\./outside)(/(a|b|\.\.)){0,1}",
        ), 0..6)) {
            let folder = tempfile::tempdir().unwrap();
            let top = folder.path().canonicalize().unwrap();
            let [archive, outside, root] = ["a.tar", "outside", "root"].map(|it| top.join(it));
            fs::create_dir(&root).unwrap();
            fs::create_dir(&outside).unwrap();
            fs::write(&archive, tar(&entries)).unwrap();
            let unpacked = unpack(&archive, Format::Tar, &root);
            prop_assert_eq!(files::entries(&outside).len(), 0);
            prop_assert_eq!(files::entries(&top).len(), 3);
            for name in files::walk(&root).unwrap().iter().filter(|_| unpacked.is_ok()) {
                let real = root.join(name).canonicalize().unwrap_or(root.clone());
                prop_assert!(real.starts_with(&root), "{name} is {real:?}");
            }
        }
    }
}
