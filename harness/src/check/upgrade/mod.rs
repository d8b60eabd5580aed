//! What will break or change if the files are built again, from the same sources and with the same
//! flags, by a later nvcc. `changes` has the table, which tests compare with the snapshots.

mod architectures;
mod changes;
mod driver;
mod linkage;
mod templates;
#[cfg(test)]
mod tests;
mod toolkit;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

pub use changes::{CHANGES, Change, NEWEST_RECORDED};
use toolkit::built_with;

use super::finding::Names;
use super::target::Release;
use super::{File, Inputs, Process, Request, Target};
use crate::binary::demangle;
use crate::model::{Finding, Severity};
use crate::support::{Version, join, pattern};

/// How many files a note names.
const FILES_SHOWN: usize = 3;

// What CMake and Meson compile to try the toolkit, with flags of their own.
pattern!(PROBE = r"(^|/)(CMakeFiles/[0-9][^/]*/(CompilerId|CMakeDetermine)|meson-private/)");

/// Whether it is a CUDA file that the user's own flags will build again.
fn is_the_users(file: &File) -> bool {
    file.uses_cuda() && !file.is_nvidias && !PROBE.is_match(&file.path.to_string_lossy())
}

enum Detector {
    /// It is given only the files that the change applies to.
    File(fn(&File, &Upgrade) -> Option<Hit>),
    Process(fn(&Process, &Upgrade) -> Vec<Hit>),
    Objects(fn(&Inputs, &Upgrade) -> Vec<Hit>),
}

/// One change, on the way to one release. It prints as that release.
struct Upgrade<'a> {
    change: &'a Change,
    target: &'a Target,
    to: Release,
}

impl Upgrade<'_> {
    /// Whether the file is the user's, and crosses the change when it is built again.
    fn applies_to(&self, file: &File) -> bool {
        let crosses = |own| own < self.to && self.change.lies_between(own, self.to);
        is_the_users(file) && built_with(file).is_some_and(crosses)
    }
}

impl fmt::Display for Upgrade<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}.{}", self.to.0, self.to.1)
    }
}

/// A finding, before its change's id and advice are added.
struct Hit {
    severity: Severity,
    files: Vec<String>,
    symbols: BTreeSet<String>,
    message: String,
}

impl Hit {
    fn new(certain: bool, files: &[&File], message: String) -> Self {
        Self {
            severity: Severity::error_if(certain),
            files: files.iter().map(|file| file.place()).collect(),
            symbols: BTreeSet::new(),
            message,
        }
    }

    /// `None` if there are no symbols.
    fn about(
        symbols: &[&str],
        certain: bool,
        files: &[&File],
        message: impl FnOnce(Names) -> String,
    ) -> Option<Self> {
        let hit = Self::new(certain, files, message(Names::of(symbols)?));
        let symbols = symbols.iter().map(|name| demangle(name)).collect();
        Some(Self { symbols, ..hit })
    }
}

fn release(version: &Version) -> Release {
    (version.part(0), version.part(1))
}

pub fn change(id: &str) -> Option<&'static Change> {
    CHANGES.iter().find(|it| it.id.eq_ignore_ascii_case(id))
}

fn predict(request: &Request, run: impl Fn(&Detector, &Upgrade) -> Vec<Hit>) -> Vec<Finding> {
    let (target, mut found) = (&request.target, Vec::new());
    let Some(to) = request.upgrade_to.as_ref().map(release) else {
        return found;
    };
    for change in CHANGES.iter().filter(|it| request.runs(it.id)) {
        let upgrade = Upgrade { change, target, to };
        let hits = change.detectors.iter().flat_map(|it| run(it, &upgrade));
        found.extend(hits.map(|hit| Finding {
            severity: hit.severity,
            rule: change.id.to_owned(),
            files: hit.files,
            symbols: hit.symbols.into_iter().collect(),
            message: hit.message,
            fix: change.fix.to_owned(),
            scenario: change.scenario.to_owned(),
            sm: Vec::from_iter(target.sm.filter(|_| change.depends_on_the_gpu)),
        }));
    }
    found
}

pub(super) fn in_file(file: &File, request: &Request) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::File(detect) if upgrade.applies_to(file) => Vec::from_iter(detect(file, upgrade)),
        _ => Vec::new(),
    })
}

pub(super) fn in_process(process: &Process, request: &Request) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::Process(detect) => detect(process, upgrade),
        _ => Vec::new(),
    })
}

pub(super) fn in_objects(inputs: &Inputs, request: &Request) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::Objects(detect) => detect(inputs, upgrade),
        _ => Vec::new(),
    })
}

/// What the prediction could not take into account. It reads no host code.
pub(super) fn notes(files: &[Arc<File>], request: &Request) -> Vec<String> {
    let (target, mut notes) = (&request.target, Vec::new());
    let Some(to) = request.upgrade_to.as_ref().map(release) else {
        return notes;
    };
    let name = |(major, minor): Release| format!("CUDA {major}.{minor}");
    if to > NEWEST_RECORDED {
        notes.push(format!(
            "{} is past the newest recorded release, {}; what changed after that is not known",
            name(to),
            name(NEWEST_RECORDED)
        ));
    }
    let own = files.iter().filter(|it| is_the_users(it));
    let own: Vec<_> = own.filter_map(|it| Some((it, built_with(it)?))).collect();
    // A file with no device code shows only its major version.
    let by_evidence = |(file, release): &(&Arc<File>, _)| (file.image.modules.is_empty(), *release);
    let Some((_, oldest)) = own.iter().map(by_evidence).min() else {
        notes.push(
            "nothing to upgrade: no file, NVIDIA's libraries aside, shows which toolkit built it"
                .to_owned(),
        );
        return notes;
    };
    if oldest >= to {
        notes.push(format!(
            "nothing to upgrade: {} is not newer than the toolkit that built these files, {}",
            name(to),
            name(oldest)
        ));
        return notes;
    }
    if oldest < changes::OLDEST_RECORDED {
        notes.push(format!(
            "some files are from {}; what changed up to {} is not known",
            name(oldest),
            name(changes::OLDEST_RECORDED)
        ));
    }
    if target.driver_cuda.is_none() {
        notes.push(format!(
            "no driver to check {} against; name its CUDA version with --driver-cuda",
            name(to)
        ));
    }
    let stripped = own.iter().filter(|(file, release)| {
        changes::TEMPLATE_IN_ANOTHER_FILE.lies_between(*release, to) && templates::are_hidden(file)
    });
    let stripped: Vec<_> = stripped.map(|(file, _)| file).collect();
    if let Some((shown, rest)) = stripped.split_at_checked(stripped.len().clamp(1, FILES_SHOWN)) {
        let more = match rest.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        notes.push(format!(
            "the launches of kernel templates cannot be followed in {}{more}; check the objects that were linked",
            join(shown, ", ")
        ));
    }
    notes
}
