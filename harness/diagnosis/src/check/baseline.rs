//! Findings that a project has accepted for now: the JSON of an earlier check.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::nvcc::source_of_symbol;
use crate::binary;
use crate::model::{Finding, Severity};
use crate::support::pattern;

const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it has format {0}, and this linkpit reads format {FORMAT}")]
    Format(u32),
}

/// A finding's rule and one of its files, in a form that outlives a rebuild in another folder.
/// Files are known one by one, since which of them share a finding changes as others come and go.
/// Last is the GPU, so that what was accepted for one hides nothing of another.
type Key = (crate::PitfallId, Severity, String, Option<u32>);

// Files from before findings had `sm` name the GPU in the message.
pattern!(GPU = r"(?:has no machine code for|^On) sm_([0-9]+)");

pub struct Baseline(HashMap<Key, HashSet<String>>);

#[derive(Deserialize)]
struct Saved {
    format: u32,
    findings: Vec<Finding>,
    #[serde(default)]
    known: Vec<Finding>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, super::Error> {
        let text = std::fs::read_to_string(path).map_err(|cause| binary::Error::Io {
            path: path.to_owned(),
            cause,
        })?;
        Self::parse(&text).map_err(|cause| super::Error::Baseline {
            path: path.to_owned(),
            cause,
        })
    }

    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let saved: Saved = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        if saved.format != FORMAT {
            return Err(Error::Format(saved.format));
        }
        let mut known: HashMap<_, HashSet<_>> = HashMap::new();
        for finding in saved.findings.iter().chain(&saved.known) {
            for sm in gpus(finding) {
                for file in &finding.files {
                    known
                        .entry(key(finding, finding.severity, file, sm))
                        .or_default()
                        .extend(symbols(finding));
                }
            }
        }
        Ok(Self(known))
    }

    /// A finding is new if it has one more file, symbol or GPU than before, or has become an error.
    pub fn has(&self, finding: &Finding) -> bool {
        let is_known = |file: &str, sm| {
            let severities = [Severity::Error, finding.severity].into_iter();
            let keys = severities.flat_map(|it| [sm, None].map(|sm| key(finding, it, file, sm)));
            keys.filter_map(|key| self.0.get(&key))
                .any(|known| symbols(finding).all(|symbol| known.contains(&symbol)))
        };
        let mut gpus = gpus(finding).into_iter();
        gpus.all(|sm| finding.files.iter().all(|file| is_known(file, sm)))
    }
}

/// `None` stands for any.
fn gpus(finding: &Finding) -> Vec<Option<u32>> {
    let named = || GPU.captures(&finding.message)?[1].parse().ok();
    match &finding.sm[..] {
        [] => vec![named()],
        gpus => gpus.iter().copied().map(Some).collect(),
    }
}

fn key(finding: &Finding, severity: Severity, path: &str, sm: Option<u32>) -> Key {
    let name = path.rsplit('/').next().unwrap_or_default();
    let name = name
        .split_once(".so.")
        .map_or_else(|| name.to_owned(), |(stem, _version)| format!("{stem}.so"));
    (finding.rule, severity, name, sm)
}

/// A module id contains a hash of its source's path, so only the source's name is kept.
fn symbols(finding: &Finding) -> impl Iterator<Item = String> {
    finding
        .symbols
        .iter()
        .map(|symbol| source_of_symbol(symbol).unwrap_or(symbol).to_owned())
}
