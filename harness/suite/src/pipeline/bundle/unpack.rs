//! Checks a bundle, and lays its cases out to be run.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{BundleError, Content, DIGEST_LENGTH, MAGIC, MANIFEST, Manifest, Packed, Tree};
use crate::pipeline::BuiltVariant;
use crate::pipeline::build::{Cache, Sandbox};
use crate::scenario::FileName;
use crate::toolchain::KnownToolkits;
use base::support::{Error, IoContext, Result, files};

const MAX_UNPACKED: u64 = 64 << 30;
const MAX_MANIFEST: u64 = 1 << 30;

pub struct Bundle {
    pub canaries: Vec<Packed>,
    pub cases: Vec<Packed>,
    path: PathBuf,
    folder: TempDir,
}

fn is_digest(name: &str) -> bool {
    name.len() == DIGEST_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Bundle {
    /// Refuses a bundle that is damaged, or is for another processor or, given `sm`, another GPU.
    pub fn open(
        path: &Path,
        cache: &Cache,
        inventory: &KnownToolkits,
        sm: Option<u32>,
    ) -> Result<Self> {
        let refuse = |reason: BundleError| Error::bad_file(path, reason);
        let folder = cache.work_folder()?;
        let manifest = extract(path, verified(path)?, &folder.path().join("blobs"))?;
        if manifest.machine != std::env::consts::ARCH {
            return Err(refuse(BundleError::OtherProcessor(manifest.machine)));
        }
        let cases = || manifest.canaries.iter().chain(&manifest.cases);
        for result in cases().map(|case| &case.result.measured) {
            if let Some(sm) = sm.filter(|sm| *sm != result.environment.sm) {
                let built = result.environment.sm;
                return Err(refuse(BundleError::OtherGpu { built, own: sm }));
            }
            // These become a path when a failure's files are kept.
            format!("{}/{}", result.scenario, result.variant)
                .parse::<FileName>()
                .map_err(|error| Error::bad_file(path, error))?;
        }
        let has =
            |digest: &str| is_digest(digest) && folder.path().join("blobs").join(digest).is_file();
        let trees = cases().map(|case| &case.files).chain([&manifest.toolkits]);
        let is_lacking = |it: &Content| matches!(it, Content::File { digest, .. } if !has(digest));
        if trees.flat_map(Tree::values).any(is_lacking) {
            return Err(refuse(BundleError::LacksFile));
        }
        let bundle = Self {
            canaries: manifest.canaries,
            cases: manifest.cases,
            path: path.to_owned(),
            folder,
        };
        bundle.lay_out(&manifest.toolkits, &bundle.toolkits())?;
        let toolkits = manifest.toolkits.iter();
        for (name, _) in toolkits.filter(|(_, content)| matches!(content, Content::Left)) {
            let folders = inventory.toolkits.iter().map(|toolkit| toolkit.lib.clone());
            let search = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let mut copies = folders
                .chain(std::env::split_paths(&search))
                .map(|folder| folder.join(files::name_of(name.as_ref())));
            if let Some(copy) = copies.find(|copy| copy.is_absolute() && copy.is_file()) {
                files::link(copy, &bundle.toolkits().join(name))?;
            }
        }
        Ok(bundle)
    }

    fn toolkits(&self) -> PathBuf {
        self.folder.path().join("toolkits")
    }

    /// No name may lie in another, so nothing is written through a link.
    fn lay_out(&self, tree: &Tree, folder: &Path) -> Result<()> {
        for (name, content) in tree {
            if name.folders().any(|above| tree.contains_key(above)) {
                let reason = BundleError::InsideFile(name.clone());
                return Err(Error::bad_file(&self.path, reason));
            }
            let path = folder.join(name);
            files::create_parent(&path)?;
            match content {
                Content::File { digest, executable } => {
                    let mode = if *executable { 0o755 } else { 0o644 };
                    let blob = self.folder.path().join("blobs").join(digest);
                    let mut new = File::options();
                    new.write(true).create_new(true).mode(mode);
                    let copy = || io::copy(&mut File::open(blob)?, &mut new.open(&path)?);
                    copy().doing("write", &path)?;
                }
                Content::Link(target) => files::link(target, &path)?,
                Content::Left => {}
            }
        }
        Ok(())
    }

    pub fn case(&self, packed: &Packed, cache: &Cache) -> Result<BuiltVariant> {
        let mut case =
            BuiltVariant::new(packed.result.measured.clone(), packed.expectation.clone());
        let Some(mut program) = packed.program.clone() else {
            return Ok(case);
        };
        if let Some(absent) = packed
            .left
            .iter()
            .find(|it| !self.toolkits().join(it).exists())
        {
            let name = files::name_of(absent.as_ref());
            let why = format!("needs {name}, which the bundle leaves to this machine");
            return Ok(case.skipped(why));
        }
        let folders = &mut program.folders;
        let second_libs = folders.second_libs.values_mut();
        for folder in second_libs.chain([&mut folders.lib, &mut folders.toolkit]) {
            *folder = self.toolkits().join(&folder);
        }
        let sandbox = Sandbox::empty(cache)?;
        self.lay_out(&packed.files, sandbox.path())?;
        (case.program, case.sandbox) = (Some(program), Some(sandbox));
        Ok(case)
    }
}

/// The file, at the start of its stream, once all of that has matched its digest.
fn verified(path: &Path) -> Result<File> {
    let unreadable = |error: io::Error| Error::bad_file(path, error);
    let mut file = File::open(path).map_err(unreadable)?;
    let mut header = Vec::new();
    let length = (MAGIC.len() + DIGEST_LENGTH) as u64;
    let read = (&file).take(length).read_to_end(&mut header);
    read.map_err(unreadable)?;
    let Some(digest) = header.strip_prefix(MAGIC) else {
        let reason = match header.starts_with(crate::store::outputs::BUNDLE_MARK.as_bytes()) {
            true => BundleError::Newer,
            false => BundleError::NotABundle,
        };
        return Err(Error::bad_file(path, reason));
    };
    if files::digest_reader(&file).map_err(unreadable)?.as_bytes() != digest {
        return Err(Error::bad_file(path, BundleError::Altered));
    }
    file.seek(SeekFrom::Start(length)).map_err(unreadable)?;
    Ok(file)
}

/// No name in the archive is used as a path unless it is a digest.
fn extract(path: &Path, stream: File, blobs: &Path) -> Result<Manifest> {
    let refuse = |reason: BundleError| Error::bad_file(path, reason);
    let damaged = |error| refuse(BundleError::Unreadable(error));
    files::create_folder(blobs)?;
    let mut archive = tar::Archive::new(zstd::Decoder::new(stream).map_err(damaged)?);
    let mut total: u64 = 0;
    for entry in archive.entries().map_err(damaged)?.raw(true) {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        total = total.saturating_add(entry.size());
        if total > MAX_UNPACKED || name == MANIFEST && entry.size() > MAX_MANIFEST {
            return Err(refuse(BundleError::TooLarge));
        } else if name == MANIFEST {
            return serde_json::from_reader(BufReader::new(entry))
                .map_err(|error| damaged(error.into()));
        } else if !is_digest(&name) {
            return Err(refuse(BundleError::Stranger(name)));
        }
        let blob = blobs.join(name);
        fs::File::create(&blob)
            .and_then(|mut to| io::copy(&mut entry, &mut to))
            .doing("write", &blob)?;
    }
    Err(refuse(BundleError::NoManifest))
}
