//! What will break or change if the files are built again, from the same sources and with the same
//! flags, by a later nvcc. Tests compare each pitfall's `release` with the snapshots.

mod linkage;
mod templates;
#[cfg(test)]
mod tests;
mod toolkit;

use std::fmt;
use std::sync::Arc;

pub(crate) use linkage::{bindings, references};
pub(crate) use templates::{has_templates, is_certain, is_template, whole_program_templates};
pub(crate) use toolkit::{
    OLDEST, THOR, asked_for, built_with, compiled, follows_toolkit, is_default,
};

use super::finding::{Hit, findings};
pub(crate) use super::target::Release;
use super::{CheckRequest, File, GpuTarget, Inputs, Process};
use crate::Finding;
use crate::pitfall::{Detector, PitfallId};
use base::support::{Version, join, pattern};
use binary::Runtime;

const OLDEST_RECORDED: Release = (12, 0);
pub const NEWEST_RECORDED: Release = (13, 5);
/// How many files a note names.
const FILES_SHOWN: usize = 3;

// What CMake and Meson compile to try the toolkit, with flags of their own.
pattern!(PROBE = r"(^|/)(CMakeFiles/[0-9][^/]*/(CompilerId|CMakeDetermine)|meson-private/)");

/// Whether it is a CUDA file that the user's own flags will build again.
fn is_the_users(file: &File) -> bool {
    file.uses_cuda() && !file.is_nvidias && !PROBE.is_match(&file.path.to_string_lossy())
}

/// One pitfall, on the way to one release. It prints as that release.
pub struct Upgrade<'a> {
    pitfall: PitfallId,
    pub target: &'a GpuTarget,
    pub to: Release,
}

/// One with no release depends on the driver or the GPU, and so may come with any.
fn lies_between(pitfall: PitfallId, from: Release, to: Release) -> bool {
    pitfall.release.is_none() || !pitfall.is_in(from) && pitfall.is_in(to)
}

impl Upgrade<'_> {
    /// Whether the file is the user's, and meets the pitfall when it is built again.
    fn applies_to(&self, file: &File) -> bool {
        let crosses = |own| own < self.to && lies_between(self.pitfall, own, self.to);
        is_the_users(file) && built_with(file).is_some_and(crosses)
    }
}

impl fmt::Display for Upgrade<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}.{}", self.to.0, self.to.1)
    }
}

/// The driver, if it knows the file's PTX version and not the new toolkit's. An older major version
/// is left to `upgrade-runtime-newer-than-driver`, since nothing at all works there.
pub fn overtaken<'a>(file: &File, upgrade: &Upgrade<'a>) -> Option<&'a Version> {
    // 12.5 and 12.6 write the same PTX version.
    let needs = |toolkit| if toolkit == (12, 6) { (12, 5) } else { toolkit };
    let driver = upgrade.target.driver_cuda.as_ref()?;
    let is_between = (needs(built_with(file)?)..needs(upgrade.to)).contains(&release(driver));
    let is_runtimes = driver.part(0) < upgrade.to.0 && file.runtime != Runtime::None;
    (is_between && !is_runtimes).then_some(driver)
}

fn release(version: &Version) -> Release {
    (version.part(0), version.part(1))
}

fn predict(request: &CheckRequest, run: impl Fn(&Detector, &Upgrade) -> Vec<Hit>) -> Vec<Finding> {
    let (target, mut found) = (&request.target, Vec::new());
    let Some(to) = request.upgrade_to.as_ref().map(release) else {
        return found;
    };
    for pitfall in PitfallId::all().filter(|it| it.is_foreseen() && request.runs(*it)) {
        let upgrade = Upgrade {
            pitfall,
            target,
            to,
        };
        let hits = pitfall.detectors.iter().flat_map(|it| run(it, &upgrade));
        found.extend(findings(pitfall, hits.collect(), target.sm));
    }
    found
}

pub(super) fn in_file(file: &File, request: &CheckRequest) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::UpgradedFile(detect) if upgrade.applies_to(file) => {
            Vec::from_iter(detect(file, upgrade))
        }
        _ => Vec::new(),
    })
}

pub(super) fn in_process(process: &Process, request: &CheckRequest) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::UpgradedProcess(detect) => detect(process, upgrade),
        _ => Vec::new(),
    })
}

pub(super) fn in_objects(inputs: &Inputs, request: &CheckRequest) -> Vec<Finding> {
    predict(request, |detector, upgrade| match detector {
        Detector::UpgradedObjects(detect) => detect(inputs, upgrade),
        _ => Vec::new(),
    })
}

/// What the prediction could not take into account. It reads no host code.
pub(super) fn notes(files: &[Arc<File>], request: &CheckRequest) -> Vec<String> {
    let (target, mut notes) = (&request.target, Vec::new());
    let Some(to) = request.upgrade_to.as_ref().map(release) else {
        return notes;
    };
    let name = |(major, minor): Release| format!("CUDA {major}.{minor}");
    let (next, first, last) = (name(to), name(OLDEST_RECORDED), name(NEWEST_RECORDED));
    if to > NEWEST_RECORDED {
        notes.push(format!("{next} is past the newest recorded release, {last}; what changed after that is not known"));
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
    let used = name(oldest);
    if oldest >= to {
        notes.push(format!("nothing to upgrade: {next} is not newer than the toolkit that built these files, {used}"));
        return notes;
    }
    if oldest < OLDEST_RECORDED {
        notes.push(format!(
            "some files are from {used}; what changed up to {first} is not known"
        ));
    }
    if target.driver_cuda.is_none() {
        notes.push(format!(
            "no driver to check {next} against; name its CUDA version with --driver-cuda"
        ));
    }
    let stripped = own.iter().filter(|(file, release)| {
        lies_between(PitfallId::UpgradeTemplateInAnotherFile, *release, to)
            && templates::are_hidden(file)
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
