//! Writes a bundle, a case at a time as they are built.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use zstd::zstd_safe::{CParameter, Strategy};

use super::{BundleError, Content, MAGIC, MANIFEST, Manifest, Packed, Tree, WINDOW_LOG, libraries};
use crate::model::{Measurement, Stop, VariantResult};
use crate::pipeline::machine::Canary;
use crate::pipeline::run::Program;
use crate::pipeline::{BuiltVariant, Strictness, judge};
use crate::scenario::{Expectation, FileName, Variant};
use crate::store::OutputFile;
use base::support::{Error, IoContext, Result, files, pattern};

const LEVEL: i32 = 9;
/// Two programs contain the same runtime with a few bytes of each address changed. The optimal parser
/// and short matches step over those bytes more cheaply than the highest levels' deeper searches.
const TUNING: [CParameter; 5] = [
    CParameter::Strategy(Strategy::ZSTD_btopt),
    CParameter::MinMatch(3),
    CParameter::TargetLength(16),
    CParameter::SearchLog(2),
    CParameter::LdmMinMatch(32),
];
/// A toolkit's library above this size can be left to the target.
const LARGE: u64 = 16 << 20;

pattern!(RUN_PATH = r"-rpath[=, ]+(-Xlinker[= ]|-Wl,)?\S*\$\((lib|toolkit)");

pub struct Packer {
    output: OutputFile,
    leave_large: bool,
    archive: tar::Builder<zstd::Encoder<'static, File>>,
    stored: HashSet<String>,
    /// The name in the bundle of each library folder.
    folders: HashMap<PathBuf, String>,
    manifest: Manifest,
}

fn file_name(name: &str) -> Result<FileName> {
    name.parse()
        .map_err(|error| Error::input(BundleError::BadName(error)))
}

/// `None` too for a link that could lead out of its folder.
fn link_target(link: &Path) -> Option<FileName> {
    fs::read_link(link).ok()?.to_str()?.parse().ok()
}

impl Packer {
    pub fn create(output: &OutputFile, leave_large: bool) -> Result<Self> {
        let path = output.path();
        let start = |folder: &Path| -> io::Result<_> {
            let mut encoder = zstd::Encoder::new(tempfile::tempfile_in(folder)?, LEVEL)?;
            encoder.long_distance_matching(true)?;
            encoder.window_log(WINDOW_LOG)?;
            for parameter in TUNING {
                encoder.set_parameter(parameter)?;
            }
            Ok(tar::Builder::new(encoder))
        };
        Ok(Self {
            archive: start(files::create_parent(path)?).doing("write", path)?,
            output: output.clone(),
            leave_large,
            stored: HashSet::new(),
            folders: HashMap::new(),
            manifest: Manifest {
                machine: std::env::consts::ARCH.to_owned(),
                ..Manifest::default()
            },
        })
    }

    pub fn add_canary(&mut self, canary: &Canary) -> Result<()> {
        let mut packed = self.pack(canary.built.as_ref().map_err(Error::clone)?)?;
        packed.installed.clone_from(&canary.installed);
        self.manifest.canaries.push(packed);
        Ok(())
    }

    /// A case with nothing to run goes in too, so that the target's results are the whole suite's.
    pub fn add(&mut self, case: &BuiltVariant, variant: &Variant) -> Result<()> {
        let mut packed = self.pack(case)?;
        let line = variant.steps.iter().flat_map(|it| it.words()).join(" ");
        let own_search = matches!(&packed.program, Some(it) if it.run.library_path.is_some());
        if own_search && RUN_PATH.is_match(&line) {
            let why = "cannot be bundled: its run path is a folder of the build machine";
            let mut measured = packed.result.measured;
            measured.stop = Some(Stop::Skipped(why.to_owned()));
            (packed.result, packed.program) = (as_built(measured, &case.expectation), None);
        }
        self.manifest.cases.push(packed);
        Ok(())
    }

    fn pack(&mut self, case: &BuiltVariant) -> Result<Packed> {
        let mut packed = Packed {
            result: as_built(case.measured.clone(), &case.expectation),
            expectation: case.expectation.clone(),
            program: None,
            files: Tree::new(),
            left: Vec::new(),
            installed: None,
        };
        let (Some(program), Some(sandbox)) = (&case.program, &case.sandbox) else {
            return Ok(packed);
        };
        let mut paths = Vec::new();
        let names = files::walk(sandbox.path())?;
        for name in names.iter().filter(|name| !name.contains("/CMakeFiles/")) {
            let path = sandbox.path().join(name);
            let content = match link_target(&path) {
                Some(target) => Content::Link(target),
                None if path.is_file() => self.store(&path)?,
                None => return Err(Error::input(BundleError::LinkLeaves(name.clone()))),
            };
            packed.files.insert(file_name(name)?, content);
            paths.push(path);
        }
        let mut moved = program.folders.clone();
        for lib in moved.second_libs.values_mut().chain([&mut moved.lib]) {
            *lib = self.add_libraries(lib, program, &paths, &mut packed.left)?;
        }
        moved.toolkit = moved.lib.parent().unwrap_or(&moved.lib).to_owned();
        packed.program = Some(Program {
            folders: moved,
            ..program.clone()
        });
        Ok(packed)
    }

    /// Packs what `program` needs from `lib`, and returns that folder's place in the bundle.
    fn add_libraries(
        &mut self,
        lib: &Path,
        program: &Program,
        built: &[PathBuf],
        left: &mut Vec<FileName>,
    ) -> Result<PathBuf> {
        let next = format!("{}/lib", self.folders.len());
        let folder = self.folders.entry(lib.to_owned()).or_insert(next).clone();
        for library in libraries::needed_from(lib, program, built) {
            let path = lib.join(&library);
            let name = file_name(&format!("{folder}/{library}"))?;
            let large =
                self.leave_large && path.metadata().is_ok_and(|metadata| metadata.len() > LARGE);
            // A program loads a library by its SONAME, which the target's release will share.
            if large && is_needed_by(built, &library) {
                left.push(name.clone());
            }
            if !self.manifest.toolkits.contains_key(&name) {
                let is_beside = |it: &FileName| !it.as_str().contains('/') && !large;
                let content = match link_target(&path).filter(is_beside) {
                    Some(target) if lib.join(&target).is_file() && !library.contains('/') => {
                        let real = self.store(&lib.join(&target))?;
                        let name = file_name(&format!("{folder}/{target}"))?;
                        self.manifest.toolkits.entry(name).or_insert(real);
                        Content::Link(target)
                    }
                    _ if large => Content::Left,
                    _ => self.store(&path)?,
                };
                self.manifest.toolkits.insert(name, content);
            }
        }
        Ok(folder.into())
    }

    fn store(&mut self, path: &Path) -> Result<Content> {
        let digest = files::digest_file(path)?;
        let metadata = path.metadata().doing("read", path)?;
        if self.stored.insert(digest.clone()) {
            let file = File::open(path).doing("read", path)?;
            self.append(&digest, metadata.len(), file)?;
        }
        let executable = files::is_executable(&metadata);
        Ok(Content::File { digest, executable })
    }

    fn append(&mut self, name: &str, size: u64, data: impl Read) -> Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o644);
        self.archive
            .append_data(&mut header, name, data)
            .doing("write", self.output.path())
    }

    /// The file appears whole, or not at all.
    pub fn finish(mut self) -> Result<()> {
        let manifest = serde_json::to_vec(&self.manifest).doing("write", self.output.path())?;
        self.append(MANIFEST, manifest.len() as u64, &manifest[..])?;
        self.output.write(|to| {
            let mut stream = self.archive.into_inner()?.finish()?;
            stream.rewind()?;
            to.write_all(&[MAGIC, files::digest_reader(&stream)?.as_bytes()].concat())?;
            stream.rewind()?;
            io::copy(&mut stream, to).map(drop)
        })
    }
}

/// The target judges it again, with its own snapshots.
fn as_built(measured: Measurement, expectation: &Expectation) -> VariantResult {
    let verdict = judge(&measured, expectation, &[], Strictness::default());
    VariantResult {
        measured,
        verdict,
        file: None,
        kept: None,
    }
}

fn is_needed_by(built: &[PathBuf], library: &str) -> bool {
    let needed = built.iter().flat_map(|file| binary::needed(file));
    needed.flatten().any(|name| name == library)
}
