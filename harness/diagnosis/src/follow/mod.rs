//! Does what a person with `nm` does: follows the symbol, library or option that a failed build or
//! load complains of, through the user's own files.
//!
//! A [`Scene`] is the failed step. A [`Trail`] says who needs a symbol and who has it, and a [`Lookup`]
//! where a library was sought. The pitfalls' detectors read those, the closest first, and the first
//! that has a [`Clue`] gives the answer. Nothing here starts a process.

pub mod compiles;
mod edit;
mod hunt;
mod library;
mod link;
pub(crate) mod load;
mod log;
mod name;
mod ninja;
pub(crate) mod places;
pub(crate) mod project;
mod resolve;
mod scene;
pub(crate) mod sources;
mod trail;
mod unfinished;

use std::path::Path;

use itertools::Itertools;

pub use edit::Edit;
use hunt::Hunt;
pub use hunt::{Sighting, Unit};
pub use library::{Lookup, image_at, soname_of};
pub use link::{Invocation, Variables};
pub use log::follow_log;
pub use name::{Difference, Name};
pub use places::Tier;
pub use project::{Project, System};
pub use resolve::follow_unheard;
pub use scene::{Folder, Input, Origin, Scene, Stage, capital, some_of};
pub use trail::Trail;
pub use unfinished::unfinished;

use crate::error_text::faults::{Fault, Kind};
use crate::pitfall::{Detector, PitfallId};
use crate::{Finding, Severity};

/// How many complaints are followed. Later ones mostly have the same cause.
const MOST_FOLLOWED: usize = 12;

/// How near a detector looks, from the nearest. What is nearer explains more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// One special case of what follows.
    Special,
    /// The step has it, and cannot use it.
    OutOfReach,
    /// Another copy of one of the step's libraries has it.
    OtherCopy,
    /// A file of the project has it.
    InProject,
    /// It is there under another spelling.
    Spelling,
    Installed,
    /// A source has it, and nothing that was built.
    InSource,
    /// Something of the same name is there.
    Namesake,
    /// The library that it belongs to is known.
    Related,
    Nowhere,
}

/// What a detector makes of a complaint.
pub struct Clue {
    /// The cause and what shows it.
    message: String,
    fix: String,
    files: Vec<String>,
    is_certain: bool,
}

impl Clue {
    pub fn new(message: String, fix: String) -> Self {
        Self {
            message,
            fix,
            files: Vec::new(),
            is_certain: true,
        }
    }

    pub fn of<P: AsRef<Path>>(mut self, files: impl IntoIterator<Item = P>) -> Self {
        self.files.extend(
            files
                .into_iter()
                .map(|it| it.as_ref().display().to_string()),
        );
        self
    }

    pub fn with_fix(self, fix: String) -> Self {
        Self { fix, ..self }
    }

    /// Adds another cure, which starts in lower case.
    pub fn or(mut self, other: &str) -> Self {
        self.fix += &format!(" Or {other}.");
        self
    }

    /// Otherwise it only could be the cause.
    pub fn certain_if(mut self, is_certain: bool) -> Self {
        self.is_certain &= is_certain;
        self
    }
}

#[derive(Default)]
pub struct Followed {
    /// One for each cause, first that of the first complaint. An error is shown by the evidence.
    pub findings: Vec<Finding>,
    /// What could not be looked at.
    pub unread: Vec<String>,
}

/// linkpit's own, which are those of the user's shell.
pub fn own_variables() -> Variables {
    let all = std::env::vars_os();
    all.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect()
}

/// The closest first.
fn detectors() -> impl Iterator<Item = (PitfallId, &'static Detector)> {
    let all = PitfallId::all().flat_map(|id| id.record().detectors.iter().map(move |it| (id, it)));
    let placed = all.filter_map(|(id, it)| match it {
        Detector::Undefined(closeness, _)
        | Detector::Twice(closeness, _)
        | Detector::Library(closeness, _)
        | Detector::Complaint(closeness, _) => Some((*closeness, id, it)),
        _ => None,
    });
    placed.sorted_by_key(|it| it.0).map(|(_, id, it)| (id, it))
}

fn explain(scene: &Scene, hunt: &Hunt<'_>, fault: &Fault) -> Option<Finding> {
    use Kind::*;
    let trail = is_of_a_symbol(fault).then(|| Trail::new(hunt, fault));
    let lookup = matches!(fault.kind, NoLibrary | NoFile | NoDependency | NotLoaded)
        .then(|| Lookup::new(scene, fault));
    let is_twice = matches!(fault.kind, Twice(_));
    let (pitfall, clue) = detectors().find_map(|(pitfall, detector)| {
        let clue = match detector {
            Detector::Undefined(_, find) if !is_twice => find(trail.as_ref()?),
            Detector::Twice(_, find) if is_twice => find(trail.as_ref()?),
            Detector::Library(_, find) => find(lookup.as_ref()?),
            Detector::Complaint(_, find) => find(scene, fault),
            _ => None,
        };
        Some((pitfall, clue?))
    })?;
    let user = trail
        .as_ref()
        .and_then(Trail::user)
        .map(|it| &*it.path)
        .or(lookup.as_ref().and_then(Lookup::asker));
    let files = user
        .map(|it| it.display().to_string())
        .into_iter()
        .chain(clue.files);
    Some(Finding {
        symbols: vec![trail.map_or(fault.subject.clone(), |it| it.name.demangled)],
        fix: clue.fix,
        ..Finding::new(
            pitfall,
            Severity::error_if(clue.is_certain),
            files.unique().collect(),
            clue.message,
        )
    })
}

fn is_of_a_symbol(fault: &Fault) -> bool {
    matches!(
        fault.kind,
        Kind::Undefined(_) | Kind::Twice(_) | Kind::Unbound
    )
}

pub fn follow(scene: &Scene, faults: &[Fault]) -> Followed {
    // nvcc's function behind a kernel's stub fails together with the kernel.
    let faults = Vec::from_iter(
        faults
            .iter()
            .filter(|it| !it.subject.contains("__device_stub_") || faults.len() == 1)
            .cloned(),
    );
    // That a dependency was not found is only a warning, unless its user then lacks a symbol.
    let input = |it: &Fault| scene.input_called(it.user.as_ref()?);
    let is_lacking = |lost: &Fault| {
        let mut undefined = faults
            .iter()
            .filter(|it| matches!(it.kind, Kind::Undefined(_)));
        undefined.any(|it| input(it).is_some() && input(it) == input(lost))
    };
    let (lost, mut rest): (Vec<_>, Vec<_>) =
        faults.iter().partition(|it| it.kind == Kind::NoDependency);
    let lost = Vec::from_iter(
        lost.into_iter()
            .filter(|it| is_lacking(it))
            .take(MOST_FOLLOWED),
    );
    rest.retain(|it| lost.iter().all(|lost| input(lost) != input(it)));
    let followed = Vec::from_iter(lost.into_iter().chain(rest).take(MOST_FOLLOWED));

    let hunt = Hunt::new(
        scene,
        &Vec::from_iter(followed.iter().copied().filter(|it| is_of_a_symbol(it))),
    );
    let mut findings: Vec<Finding> = Vec::new();
    for found in followed.iter().filter_map(|it| explain(scene, &hunt, it)) {
        let is_alike = |it: &&mut Finding| {
            it.rule == found.rule && (it.fix == found.fix || it.files.last() == found.files.last())
        };
        match findings.iter_mut().find(is_alike) {
            Some(known) => known.symbols.extend(found.symbols),
            None => findings.push(found),
        }
    }
    for finding in findings.iter_mut().filter(|it| it.symbols.len() > 1) {
        let more = finding.symbols.len() - 1;
        let at_least = if faults.len() > MOST_FOLLOWED {
            "at least "
        } else {
            ""
        };
        finding.message += &format!(" The same goes for {at_least}{more} more.");
    }
    findings.sort_by_key(|it| (it.severity, it.rule == PitfallId::DefinedNowhere));
    Followed {
        findings,
        unread: scene.unread(),
    }
}
