//! What a rule reports.

use std::collections::BTreeMap;
use std::fmt;

use super::File;
use super::described::Described;
use crate::pitfall::{Need, PitfallId};
use crate::{Finding, Severity};
use base::support::join;
use binary::demangle;

/// The symbols that a finding is about. It prints as the first, in the user's terms, and a count of
/// the rest.
#[derive(Clone, Default)]
pub struct Names(BTreeMap<String, Described>);

impl Names {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if there are none.
    pub fn of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Option<Self> {
        let all = names.into_iter().map(|name| {
            let demangled = demangle(name.as_ref());
            let described = Described::new(name.as_ref(), &demangled);
            (demangled, described)
        });
        // Several files may each have a `static` of one name, and they come in any order.
        let mut sorted = Vec::from_iter(all);
        sorted.sort();
        sorted.dedup_by(|later, first| later.0 == first.0);
        Some(Self(sorted.into_iter().collect())).filter(|names| !names.is_empty())
    }
}

impl fmt::Display for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.0.values().min_by_key(|it| it.is_device_runtime) else {
            return Ok(());
        };
        let source = first.source.as_ref().map(|source| format!("in {source}"));
        let more = (self.0.len() > 1).then(|| format!("and {} more", self.0.len() - 1));
        match join(source.into_iter().chain(more), ", ").as_str() {
            "" => write!(f, "{}", first.text),
            aside => write!(f, "{} ({aside})", first.text),
        }
    }
}

/// Symbols, gathered by whatever makes them one finding.
pub type Groups<K, S> = BTreeMap<K, Vec<S>>;

pub fn named<K, S: AsRef<str>>(groups: Groups<K, S>) -> impl Iterator<Item = (K, Names)> {
    groups
        .into_iter()
        .filter_map(|(key, symbols)| Some((key, Names::of(symbols)?)))
}

/// A finding, before its rule's name and advice are added.
pub struct Hit {
    severity: Severity,
    files: Vec<String>,
    symbols: Vec<String>,
    message: String,
    /// The cure is a change to one of NVIDIA's libraries.
    nvidias: bool,
}

impl Hit {
    pub fn new(severity: Severity, files: &[&File], message: String) -> Self {
        let mut paths = Vec::new();
        for path in files.iter().map(|file| file.place()) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        Self {
            severity,
            files: paths,
            symbols: Vec::new(),
            message,
            nvidias: files.iter().all(|file| file.is_nvidias),
        }
    }

    pub fn error(files: &[&File], message: String) -> Self {
        Self::new(Severity::Error, files, message)
    }

    pub fn warning(files: &[&File], message: String) -> Self {
        Self::new(Severity::Warning, files, message)
    }

    /// `None` if there are no symbols.
    pub fn naming(
        symbols: &[&str],
        certain: bool,
        files: &[&File],
        message: impl FnOnce(&Names) -> String,
    ) -> Option<Self> {
        let names = Names::of(symbols)?;
        Some(Self::new(Severity::error_if(certain), files, message(&names)).about(names))
    }

    /// Says that there is no cure but one that changes this file.
    pub fn blaming(self, file: &File) -> Self {
        Self {
            nvidias: self.nvidias || file.is_nvidias,
            ..self
        }
    }

    pub fn about(self, names: Names) -> Self {
        Self {
            symbols: names.0.into_keys().collect(),
            ..self
        }
    }
}

/// Leaves out the guesses about the insides of NVIDIA's libraries, on which no user can act.
pub fn findings(rule: PitfallId, hits: Vec<Hit>, sm: Option<u32>) -> impl Iterator<Item = Finding> {
    let useful =
        move |hit: &Hit| hit.severity == Severity::Error || !hit.nvidias || rule.is_of_installation;
    let hits = hits.into_iter().filter(useful);
    hits.map(move |hit| Finding {
        symbols: hit.symbols,
        sm: Vec::from_iter(sm.filter(|_| rule.uses(Need::Gpu))),
        ..Finding::new(rule, hit.severity, hit.files, hit.message)
    })
}

impl Finding {
    /// All but its wording.
    pub(super) fn subject(&self) -> (Severity, PitfallId, &[String], &[String]) {
        (self.severity, self.rule, &self.files, &self.symbols)
    }

    pub(super) fn only_if_opened(self, mode: &str) -> Self {
        let message = format!(
            "{} This happens if the libraries are opened with {mode}.",
            self.message
        );
        Self {
            severity: Severity::Warning,
            message,
            ..self
        }
    }
}
