//! A run's results, written as each finishes, so that even SIGKILL loses none.
//!
//! The first line is the run with no results, and each other is a result. The run removes its
//! journal once it has been saved. One that is left, and not locked, becomes a saved run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{ResultFile, saved};
use crate::model::VariantResult;
use base::support::{IoContext, Result, files};

const EXTENSION: &str = "journal";

pub struct Journal {
    path: PathBuf,
    file: File,
}

fn line(value: &impl Serialize) -> Vec<u8> {
    (serde_json::to_string(value).unwrap_or_default() + "\n").into()
}

impl Journal {
    /// `run` has no results yet.
    pub fn start(runs: &Path, run: &ResultFile) -> Result<Self> {
        let path = saved::path_of(runs, run).with_extension(EXTENSION);
        let mut file = files::lock(&path)?;
        file.write_all(&line(run)).doing("write", &path)?;
        Ok(Self { path, file })
    }

    /// A full disk is reported when the run is saved.
    pub fn add(&mut self, result: &VariantResult) {
        self.file.write_all(&line(result)).ok();
    }

    pub fn remove(self) {
        fs::remove_file(self.path).ok();
    }
}

/// Saves the runs that were killed. A last line that was cut short is left out.
pub fn recover(runs: &Path) {
    let read = |path: &Path| {
        let file = File::open(path).ok()?;
        file.try_lock_shared().ok()?;
        let mut lines = BufReader::new(file).lines().map_while(Result::ok);
        let mut run: ResultFile = serde_json::from_str(&lines.next()?).ok()?;
        run.results
            .extend(lines.map_while(|line| serde_json::from_str(&line).ok()));
        run.errors.push("killed".to_owned());
        Some(run)
    };
    let journals = files::entries(runs).into_iter();
    for path in journals.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)) {
        let whole = path.with_extension("json");
        if read(&path).is_some_and(|run| whole.exists() || run.save(&whole).is_ok()) {
            fs::remove_file(path).ok();
        }
    }
}
