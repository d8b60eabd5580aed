//! Writes a scenario as a folder that needs no linkpit: sources, shell scripts and a report.

mod interesting;
mod report;
mod script;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use base::support::{Error, Result, files, pattern};
use suite::model::{Environment, Measurement};
use suite::pipeline::Builder;
use suite::pipeline::build::{HEADER, HEADER_NAME};
use suite::pipeline::plan::NamedLane;
use suite::scenario::{Scenario, Step, Variant};
use suite::store::ScenarioRows;
use suite::toolchain::Toolchain;

#[derive(Debug, thiserror::Error)]
#[error("is in the way; remove it, or name another folder with --output")]
struct InTheWay;

pub const REPORT: &str = "report.md";

pattern!(PATH = r#"(?:^|^-[A-Za-z]+|[\s"'<=,:;])(/[\w.+-]+(?:/[\w.+-]+)+)"#);
pattern!(SYSTEMS = r"^/(usr|bin|sbin|lib|lib64|etc|dev|proc|sys)/");

pub struct Export<'a> {
    pub scenario: &'a Scenario,
    pub recorded: &'a ScenarioRows,
    /// The base variant's results in its latest run here, which unlike a snapshot have the output.
    pub latest: &'a [Measurement],
    pub builder: &'a Builder,
    /// What the scripts use unless they are told otherwise.
    pub toolchain: Option<&'a Toolchain>,
    /// Whether the user named its toolkit, and its host compiler. No other path of theirs is written.
    pub named: [bool; 2],
    /// The folder of the build cache, which tools' messages may have.
    pub cache: &'a Path,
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

    fn is_first(&self, variant: &Variant) -> bool {
        self.scenario
            .variants
            .iter()
            .take(1)
            .any(|it| it.name == variant.name)
    }

    /// Where a variant lies in the exported folder.
    pub fn folder_of(&self, variant: &Variant) -> PathBuf {
        match self.is_first(variant) {
            true => PathBuf::new(),
            false => Path::new("variants").join(&variant.name),
        }
    }

    /// What the scripts build with unless they are told otherwise.
    fn environment(&self, variant: &Variant) -> Option<Environment> {
        Some(self.builder.environment(variant, self.toolchain?))
    }

    /// That of the latest run, or of its first failure if it had several lanes.
    fn lane(&self, variant: &Variant) -> NamedLane {
        let is_bad = |it: &&Measurement| {
            it.last_phase()
                .iter()
                .flat_map(|it| &it.observed)
                .any(|it| !it.outcome.is_good())
        };
        let ran = self.latest.iter().find_or_first(is_bad);
        ran.map(|it| NamedLane::of(&it.environment))
            .unwrap_or_default()
            .fitted_to(variant)
    }

    /// The absolute paths in the scenario that another machine is unlikely to have.
    pub fn foreign_paths(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for variant in &self.scenario.variants {
            let run = variant.run.iter().flat_map(|it| it.words());
            let words = variant.steps.iter().flat_map(Step::words).chain(run);
            let texts = variant.sources.public().filter_map(|(_, it)| it.text());
            let paths = words
                .map(String::as_str)
                .chain(texts)
                .flat_map(|it| PATH.captures_iter(it));
            let paths = paths
                .map(|it| it[1].to_owned())
                .filter(|it| !SYSTEMS.is_match(it));
            found.extend(paths.filter(|it| Path::new(it).exists()));
        }
        found
    }

    fn fill(&self, root: &Path) -> Result<()> {
        for variant in &self.scenario.variants {
            let folder = root.join(self.folder_of(variant));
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
            let test = self
                .is_first(variant)
                .then(|| (interesting::NAME, interesting::render(self, variant)));
            for (name, text) in scripts.into_iter().chain(test) {
                files::create(&folder.join(name), text.as_bytes(), true)?;
            }
        }
        files::create(&root.join(REPORT), report::render(self).as_bytes(), false)
    }
}
