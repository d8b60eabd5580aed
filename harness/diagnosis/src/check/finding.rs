//! What a rule reports.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use super::described::Described;
use super::{File, Package, Process};
use crate::pitfall::{Need, PitfallId};
use crate::{Finding, Severity};
use base::support::{grouped, join};
use binary::demangle;

/// The symbols that a finding is about. It prints as the first, in the user's terms, and a count of
/// the rest.
#[derive(Clone, Default)]
pub struct Names(BTreeMap<String, Described>);

impl Names {
    /// `None` if there are none.
    pub fn of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Option<Self> {
        let all = names.into_iter().map(|name| {
            let demangled = demangle(name.as_ref());
            let described = Described::new(name.as_ref(), &demangled);
            (demangled, described)
        });
        // Several files may each have a `static` of one name, and they come in any order.
        let distinct = all.sorted().dedup_by(|first, later| first.0 == later.0);
        Some(Self(distinct.collect())).filter(|names| !names.0.is_empty())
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

/// Gathers symbols by whatever makes them one finding.
pub fn named<K: Ord, S: AsRef<str>>(
    symbols: impl IntoIterator<Item = (K, S)>,
) -> impl Iterator<Item = (K, Names)> {
    let groups = grouped(symbols).into_iter();
    groups.filter_map(|(key, symbols)| Some((key, Names::of(symbols)?)))
}

/// A finding, before its rule's name and advice are added.
#[derive(Clone)]
pub struct Hit {
    severity: Severity,
    files: Vec<String>,
    symbols: Vec<String>,
    message: String,
    /// In the place of the rule's.
    fix: Option<String>,
    /// The cure is a change to one of NVIDIA's libraries.
    nvidias: bool,
    is_borne_out: bool,
    /// The package at fault, and the command that cures it.
    cure: Option<(Package, Option<String>)>,
}

impl Hit {
    pub fn new(severity: Severity, files: &[&File], message: String) -> Self {
        Self {
            severity,
            files: files.iter().map(|file| file.place()).unique().collect(),
            symbols: Vec::new(),
            message,
            fix: None,
            nvidias: files.iter().all(|file| file.is_nvidias),
            is_borne_out: false,
            cure: None,
        }
    }

    pub fn of_package(
        severity: Severity,
        culprit: Package,
        message: String,
        command: Option<String>,
    ) -> Self {
        Self {
            nvidias: false,
            cure: Some((culprit, command)),
            ..Self::new(severity, &[], message)
        }
    }

    pub fn at(mut self, files: Vec<String>) -> Self {
        self.files = files.into_iter().unique().collect();
        self
    }

    /// What following a link has found, under the rule's own name.
    pub fn of_finding(severity: Severity, found: &Finding) -> Self {
        Self {
            severity,
            files: found.files.clone(),
            symbols: found.symbols.clone(),
            message: found.message.clone(),
            fix: Some(found.fix.clone()),
            nvidias: false,
            is_borne_out: false,
            cure: None,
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
    pub fn blaming(mut self, file: &File) -> Self {
        self.nvidias |= file.is_nvidias;
        self
    }

    /// Adds the sentence that says how a traced run reached the mistake.
    pub fn borne_out(mut self, seen: &str) -> Self {
        self.message = format!("{} {seen}", self.message);
        self.is_borne_out = true;
        self
    }

    pub fn borne_out_by(self, seen: Option<String>) -> Self {
        match seen {
            Some(seen) => self.borne_out(&seen),
            None => self,
        }
    }

    /// The same, if one of its symbols is a kernel that the member launched, or a function that one calls.
    pub fn if_launched(self, process: &Process, member: usize) -> Option<Self> {
        let modules = process.file(member).final_code();
        let run = modules.flat_map(|it| process.device_code_run(member, it));
        let names = Names::of(run.filter(|it| self.symbols.contains(&demangle(it))))?;
        Some(self.borne_out(&format!("This run came to {names}.")))
    }

    pub fn with_fix(mut self, fix: String) -> Self {
        self.fix = Some(fix);
        self
    }

    pub fn about(mut self, names: Names) -> Self {
        self.symbols = names.0.into_keys().collect();
        self
    }
}

/// Leaves out the guesses about the insides of NVIDIA's libraries, on which no user can act.
pub fn findings(rule: PitfallId, hits: Vec<Hit>, sm: Option<u32>) -> impl Iterator<Item = Finding> {
    let useful =
        move |hit: &Hit| hit.severity == Severity::Error || !hit.nvidias || rule.is_of_installation;
    let hits = hits.into_iter().filter(useful);
    hits.map(move |hit| Finding {
        symbols: hit.symbols,
        is_borne_out: hit.is_borne_out,
        package: hit.cure.as_ref().map(|it| it.0.clone()),
        command: hit.cure.and_then(|it| it.1),
        fix: hit.fix.unwrap_or_else(|| rule.fix.to_owned()),
        sm: Vec::from_iter(sm.filter(|_| rule.uses(Need::Gpu))),
        ..Finding::new(rule, hit.severity, hit.files, hit.message)
    })
}

impl Finding {
    /// All but its wording.
    pub(super) fn subject(&self) -> (Severity, PitfallId, &[String], &[String]) {
        (self.severity, self.rule, &self.files, &self.symbols)
    }

    pub(super) fn only_if_opened(mut self, mode: &str) -> Self {
        self.message += &format!(" This happens if the libraries are opened with {mode}.");
        self.severity = Severity::Warning;
        self
    }
}
