//! Writes a scenario as a folder that needs no linkpit: sources, shell scripts and a report.

mod interesting;
mod report;
mod script;

use std::path::{Path, PathBuf};

use base::support::{Error, Result, files};
use suite::model::{Environment, Measurement};
use suite::pipeline::Builder;
use suite::pipeline::build::{HEADER, HEADER_NAME};
use suite::scenario::{BASE, Scenario, Step, Variant};
use suite::store::ScenarioRows;
use suite::toolchain::Toolchain;

#[derive(Debug, thiserror::Error)]
#[error("is in the way; remove it, or name another folder with --output")]
struct InTheWay;

pub const REPORT: &str = "report.md";

pub struct Export<'a> {
    pub scenario: &'a Scenario,
    pub recorded: &'a ScenarioRows,
    /// The base variant's results in its latest run here, which unlike a snapshot have the output.
    pub latest: &'a [Measurement],
    pub builder: &'a Builder,
    /// What the scripts use unless they are told otherwise.
    pub toolchain: Option<&'a Toolchain>,
}

/// Where a variant lies in an exported folder.
pub fn folder_of(variant: &Variant) -> PathBuf {
    match variant.name.as_str() {
        BASE => PathBuf::new(),
        name => Path::new("variants").join(name),
    }
}

/// The home folder, as it is named and as it resolves. An export is public, and those need not be.
fn homes() -> impl Iterator<Item = PathBuf> {
    let named = std::env::home_dir().map(|home| PathBuf::from_iter(home.components()));
    let resolved = named.as_ref().and_then(|home| home.canonicalize().ok());
    let homes = resolved.into_iter().chain(named);
    homes.filter(|home| home.parent().is_some())
}

/// Whether the variant names the header and has none of its own.
pub fn borrows_header(variant: &Variant) -> bool {
    let words = variant.steps.iter().flat_map(Step::words);
    let sources = variant.sources.iter().map(|(_, source)| &*source.bytes);
    let mut texts = sources.chain(words.map(String::as_bytes));
    !variant.sources.has(HEADER_NAME)
        && texts.any(|text| memchr::memmem::find(text, HEADER_NAME.as_bytes()).is_some())
}

impl Export<'_> {
    /// Fills `destination`, which must be absent or empty. It is left so if anything fails.
    pub fn write(&self, destination: &Path) -> Result<()> {
        if !files::is_vacant(destination) {
            return Err(Error::bad_file(destination, InTheWay));
        }
        files::fill_folder(destination, |root| self.fill(root))
    }

    /// What the scripts build with unless they are told otherwise.
    fn environment(&self, variant: &Variant) -> Option<Environment> {
        Some(self.builder.environment(variant, self.toolchain?))
    }

    fn fill(&self, root: &Path) -> Result<()> {
        for variant in &self.scenario.variants {
            let folder = root.join(folder_of(variant));
            let sources = folder.join(script::SOURCES);
            files::create_folder(&sources)?;
            for (name, source) in variant.sources.public() {
                files::create(&sources.join(name), &source.bytes, source.executable)?;
            }
            if borrows_header(variant) {
                files::create(&sources.join(HEADER_NAME), HEADER.as_bytes(), false)?;
            }
            let scripts = [
                ("build.sh", script::build(self, variant)),
                ("run.sh", script::run(self, variant)),
            ];
            let test = (variant.name == BASE)
                .then(|| (interesting::NAME, interesting::render(self, variant)));
            for (name, text) in scripts.into_iter().chain(test) {
                files::create(&folder.join(name), text.as_bytes(), true)?;
            }
        }
        files::create(&root.join(REPORT), report::render(self).as_bytes(), false)
    }
}
