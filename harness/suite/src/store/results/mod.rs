//! Result files: what `--json` writes, `accept` reads, and every run leaves behind.

pub mod journal;
mod json;
pub mod saved;

use std::collections::BTreeMap;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::{Measurement, VariantResult};
use crate::toolchain::Installed;
use base::support::{Error, Result, Version, files};

#[derive(Debug, thiserror::Error)]
enum ResultFileError {
    #[error("not a result file: {0}")]
    Malformed(serde_json::Error),
    #[error("this linkpit reads result format {FORMAT} only")]
    Newer,
    #[error("has no .json file")]
    EmptyFolder,
}

pub const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ResultFile {
    pub format: u32,
    /// The version of linkpit that wrote it.
    pub linkpit: String,
    pub started: Timestamp,
    pub seconds: f64,
    /// Shared by the processes of one run of nextest, CTest or pytest, each of which writes a file.
    #[serde(default)]
    pub batch: Option<String>,
    /// The GPU's model.
    pub gpu: Option<String>,
    /// `I/N`.
    #[serde(default)]
    pub shard: Option<String>,
    #[serde(default, rename = "fast-start")]
    pub fast_start: bool,
    /// The packages of each toolkit that linkpit had installed, by nvcc's version.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub toolkits: BTreeMap<Version, Installed>,
    /// What kept something from having a result.
    #[serde(default)]
    pub errors: Vec<String>,
    pub results: Vec<VariantResult>,
}

impl ResultFile {
    /// A run that starts now.
    pub fn start() -> Self {
        Self {
            format: FORMAT,
            linkpit: env!("CARGO_PKG_VERSION").to_owned(),
            started: Timestamp::now(),
            batch: ["NEXTEST_RUN_ID", "LINKPIT_BATCH"]
                .iter()
                .find_map(|it| std::env::var(it).ok()),
            ..Self::default()
        }
    }

    /// Stops the clock, and puts the results in a fixed order.
    pub fn finish(&mut self) {
        self.seconds = Timestamp::now().duration_since(self.started).as_millis() as f64 / 1000.0;
        self.results.sort_by_cached_key(|result| {
            let it = &result.measured;
            let variant = (it.variant != crate::scenario::BASE, it.variant.clone());
            (it.scenario.clone(), variant, it.environment.clone())
        });
    }

    /// For the suite's own folder of runs.
    fn save(&self, path: &Path) -> Result<()> {
        files::write_to(path, |to| files::as_json(to, self))
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let open = || -> std::io::Result<_> {
            let mut file = BufReader::new(File::open(path)?);
            if file.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
                file.consume(3);
            }
            Ok(file)
        };
        let open = || open().map_err(|error| Error::bad_file(path, error));
        let error = match serde_json::from_reader::<_, Self>(open()?) {
            Ok(file) if file.format == FORMAT => return Ok(file),
            Ok(_) => ResultFileError::Newer,
            Err(error) => match serde_json::from_reader::<_, Header>(open()?) {
                Ok(header) if header.format != FORMAT => ResultFileError::Newer,
                _ => ResultFileError::Malformed(error),
            },
        };
        Err(Error::bad_file(path, error))
    }

    /// Whether the clock of the machine that made it, or of this one, is wrong.
    pub fn is_future(&self) -> bool {
        self.started > latest_possible()
    }

    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.results.iter().map(|result| &result.measured)
    }

    /// The same for every copy of one run's file, however it was laid out or named.
    pub fn identity(&self) -> String {
        let results = self.measurements().map(|it| {
            let observed = it.last_phase().map(|phase| &phase.observed);
            (it.name(), &it.environment, observed)
        });
        files::digest_value(&(self.started, &self.shard, Vec::from_iter(results)))
    }
}

/// Now, and as much as two sound clocks may differ by.
pub fn latest_possible() -> Timestamp {
    let (now, skew) = (Timestamp::now(), SignedDuration::from_mins(10));
    now.checked_add(skew).unwrap_or(now)
}

/// Gives `take` the runs in result files and in folders of them, each once, from the oldest up. One
/// that is dated in the future counts as the oldest. Only one is in memory at a time.
pub fn for_each_run(paths: &[PathBuf], mut take: impl FnMut(ResultFile)) -> Result<()> {
    let mut all = Vec::new();
    for path in paths {
        match path.is_dir().then(|| saved::in_folder(path)) {
            Some(files) if files.is_empty() => {
                return Err(Error::bad_file(path, ResultFileError::EmptyFolder));
            }
            Some(files) => all.extend(files),
            None => all.push(path.clone()),
        }
    }
    if let [only] = &all[..] {
        return ResultFile::read(only).map(take);
    }
    let mut order = BTreeMap::new();
    for path in all {
        let run = ResultFile::read(&path)?;
        order.insert((!run.is_future(), run.started, run.identity()), path);
    }
    order
        .values()
        .try_for_each(|path| ResultFile::read(path).map(&mut take))
}
