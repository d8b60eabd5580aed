//! All that is known of each pitfall: one record, in one file of `pitfalls/`, named for the mistake.
//!
//! The build script lists that folder, and makes a [`PitfallId`] of each file's name.
//!
//! An error must be certain from the evidence alone. Where there is doubt, a detector warns or says
//! nothing.

mod flags;
mod followed;
mod id;
mod other_build;
mod prelude;
pub mod remedy;
mod sign;
#[cfg(test)]
mod tests;
mod texts;
pub(crate) mod unloadable;

include!(concat!(env!("OUT_DIR"), "/pitfalls.rs"));

use std::fmt;

use itertools::chain;

pub use id::UnknownPitfall;
pub use sign::{ErrorText, Phase, Sign};

use crate::Severity;
use crate::check::finding::Hit;
use crate::check::installed::Mistake;
use crate::check::upgrade::Upgrade;
use crate::check::{File, GpuTarget, Inputs, Process, Release};
use crate::error_text::faults::Fault;
use crate::follow::{Closeness, Clue, Lookup, Scene, Trail};
use crate::trace::{Call, Run};

pub struct Pitfall {
    /// The mistake, in one line of Markdown.
    pub summary: &'static str,
    /// Why that is a mistake and when it is found, in paragraphs of Markdown.
    pub explanation: &'static str,
    /// How a user can tell it from the other causes of the same error.
    pub when: &'static str,
    /// Those of the catalogue that show it, the plainest first.
    pub scenarios: &'static [&'static str],
    /// Why it has none, though it has detectors.
    pub unshown: Option<&'static str>,
    /// Plain text, since every finding repeats it.
    pub fix: &'static str,
    /// The same as changes to a build, in the order of `fix`. Empty if no such change helps.
    pub advice: &'static [remedy::Advice],
    /// The fix for someone who installed `{package}` with `{installer}`, and cannot rebuild it.
    /// `{checker}` is how that installer finds damage. Empty if `fix` is for them too.
    pub installed_fix: &'static str,
    /// False for what is often taken for a link problem, and is none.
    pub is_link_problem: bool,
    /// Whether the user chooses it even for NVIDIA's libraries, by how and where they are installed.
    pub is_of_installation: bool,

    /// The failures that nearly always mean it.
    pub sole_cause_of: &'static [Sign],
    /// Those that have several usual causes, each with its place among them, from 1.
    pub usual_cause_of: &'static [(Sign, u8)],
    /// The failures that it can also give.
    pub can_give: &'static [Sign],
    /// Where both fit a failure equally well, these follow from it, or would strike only later.
    pub outranks: &'static [PitfallId],

    /// The first recorded release of CUDA that brings it, and the later ones that do not.
    pub release: Option<Release>,
    pub spared: &'static [Release],

    pub(crate) detectors: &'static [Detector],
    /// The pitfall whose detectors find this one too.
    pub found_as: Option<PitfallId>,
    pub worst: Severity,
    /// Why `check` looks for it only under `--preview`. It leaves preview once it is found in its
    /// scenario in every lane and in none of the fixes, which a test checks, and real packages are quiet.
    pub preview: Option<&'static str>,
    /// If one of these is lacking, its detectors find nothing.
    pub requires: &'static [Need],
    /// If one of these is lacking, they miss some cases, or only warn of them.
    pub sees_less_without: &'static [Need],
}

/// A scenario is a build, and no build can make a mistake of this kind.
const OF_PACKAGES: Option<&str> = Some("It is a state of installed packages, and not of a build.");

/// What a record says of all that it leaves out.
const DEFAULT: Pitfall = Pitfall {
    summary: "",
    explanation: "",
    when: "",
    scenarios: &[],
    unshown: None,
    fix: "",
    advice: &[],
    installed_fix: "Try another version of {package}, and send this finding to its maintainers: the mistake is in how it was built.",
    is_link_problem: true,
    is_of_installation: false,
    sole_cause_of: &[],
    usual_cause_of: &[],
    can_give: &[],
    outranks: &[],
    release: None,
    spared: &[],
    detectors: &[],
    found_as: None,
    worst: Severity::Warning,
    preview: None,
    requires: &[],
    sees_less_without: &[],
};

/// What a detector looks at.
pub(crate) enum Detector {
    /// Each file, once.
    File(fn(&File, &GpuTarget) -> Option<Hit>),
    /// The same, where each of its modules may have a finding of its own.
    Modules(fn(&File, &GpuTarget) -> Vec<Hit>),
    /// Each file, once, with all else that is being checked.
    FileAmong(fn(&File, &Inputs, &GpuTarget) -> Vec<Hit>),
    Process(fn(&Process, &GpuTarget) -> Vec<Hit>),
    /// Each file of each process, with its place among the members.
    Member(fn(&Process, usize, &File) -> Option<Hit>),
    /// The same for those that use CUDA, which may have a finding with each other member.
    CudaMember(fn(&Process, usize, &File) -> Vec<Hit>),
    /// A traced process that failed, with what it did and what lies beside it.
    Run(fn(&Process, &GpuTarget) -> Vec<Hit>),
    /// The objects and archives, as the inputs of a link.
    Objects(fn(&Inputs) -> Vec<Hit>),
    /// Each thing that is wrong with the packages of an environment.
    Installed(fn(&Mistake) -> Option<Hit>),
    /// A file, a process and the objects under `--upgrade-to`. A file is one that will cross the pitfall's release.
    UpgradedFile(fn(&File, &Upgrade) -> Option<Hit>),
    UpgradedProcess(fn(&Process, &Upgrade) -> Vec<Hit>),
    UpgradedObjects(fn(&Inputs, &Upgrade) -> Vec<Hit>),
    /// A call that was seen to fail. The finding's message is the explanation.
    Call(fn(&Call, &Run) -> bool),
    /// What a process met with on its machine. It gives the file at fault.
    Environment(fn(&Run) -> Option<String>),
    /// Of a failed build or load: a symbol that is undefined, one that is defined twice, a library that
    /// was not found, and any complaint. Only the closest that finds something counts.
    Undefined(Closeness, fn(&Trail) -> Option<Clue>),
    Twice(Closeness, fn(&Trail) -> Option<Clue>),
    Library(Closeness, fn(&Lookup) -> Option<Clue>),
    Complaint(Closeness, fn(&Scene, &Fault) -> Option<Clue>),
}

impl Pitfall {
    /// Whether plain `check` has it as a rule.
    pub fn is_rule(&self) -> bool {
        use Detector::*;
        self.detectors.iter().any(|it| {
            matches!(it, File(_) | Modules(_) | FileAmong(_) | Objects(_))
                || matches!(it, Process(_) | Member(_) | CudaMember(_) | Installed(_))
        })
    }

    /// Whether `check --upgrade-to` foresees it.
    pub fn is_foreseen(&self) -> bool {
        use Detector::*;
        let foresees = |it: &_| {
            matches!(
                it,
                UpgradedFile(_) | UpgradedProcess(_) | UpgradedObjects(_)
            )
        };
        self.detectors.iter().any(foresees)
    }

    pub fn is_in(&self, release: Release) -> bool {
        self.release.is_some_and(|first| first <= release) && !self.spared.contains(&release)
    }

    pub fn uses(&self, need: Need) -> bool {
        self.requires.contains(&need) || self.sees_less_without.contains(&need)
    }

    /// Its place among the usual causes of `sign`.
    pub fn place_for(&self, sign: Sign) -> Option<u8> {
        let found = self.usual_cause_of.iter().find(|(own, _)| *own == sign);
        (found.map(|(_, place)| *place)).or(self.sole_cause_of.contains(&sign).then_some(1))
    }

    pub fn signs(&self) -> impl Iterator<Item = Sign> {
        let usual = self.usual_cause_of.iter().map(|(sign, _)| sign);
        chain!(self.sole_cause_of, usual, self.can_give).copied()
    }

    pub fn gives(&self, sign: Sign) -> bool {
        self.signs().any(|own| own.is(sign))
    }
}

/// What a detector may have to do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// An executable or library for x86-64, the only host code that is followed.
    #[serde(rename = "x86-64-host-code")]
    X86HostCode,
    /// The local symbols that `strip` removes.
    SymbolTable,
    /// [`GpuTarget::sm`].
    Gpu,
    /// [`GpuTarget::driver_cuda`].
    Driver,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86HostCode => "x86-64 host code",
            Self::SymbolTable => "a symbol table",
            Self::Gpu => "a GPU (`--sm`)",
            Self::Driver => "a driver version (`--driver-cuda`)",
        })
    }
}
