//! Finds, in what a program did, the failures that may account for the command's ending, and gives
//! each to the ranking as evidence.

use std::path::Path;

use serde::Serialize;

use super::build::BuildFailure;
use super::calls::{Api, Call};
use super::run::{Cupti, LoadFailure, Run};
use crate::check::observed::is_installed;
use crate::check::ran::Idle;
use crate::pitfall::{Detector, PitfallId, Sign};
use crate::{Evidence, Finding, Ranking, Severity, Standing, rank};
use base::model::ErrorCode;
use base::support::process::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The command succeeded, and nothing shows that it should not have.
    Healthy,
    Link,
    /// Something failed as link problems do, but the program may have done without it.
    PossibleLink,
    NotLink,
    Unknown,
}

/// What was seen to go wrong.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Failure {
    Build(BuildFailure),
    Call(Call),
    Load(LoadFailure),
    /// A `dlsym`.
    Lookup {
        message: String,
    },
    NoDriver,
    /// The driver that it loaded was tried afterwards.
    NoGpu {
        reason: String,
    },
}

/// How surely a failure is what ended the command, from the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// A compile or a link failed, and so did all above it.
    Unbuilt,
    NeverStarted,
    /// It lost work or was the last thing done, and its cause is shown in the files.
    Explained,
    /// The loader ended it at a call.
    Unbound,
    /// It lost work, and nothing ran after it.
    Fatal,
    /// The machine has no GPU to give, or no memory.
    Starved,
    /// It lost work, and the program went on.
    Swallowed,
    /// Nothing was loaded or launched after it.
    Last,
    /// No call failed at the end, and the run reached a mistake that gives wrong results.
    Reached,
    Earlier,
    /// Only the command's ending was seen.
    Unseen,
}

#[derive(Clone, Debug)]
pub struct Lead {
    pub gravity: Gravity,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub ranking: Ranking,
}

pub struct Case<'a> {
    pub run: &'a Run,
    pub findings: &'a [Finding],
    pub idle: &'a Idle,
    /// The whole command's. How any other of its processes ended is not known.
    pub ending: Ending,
    /// Why the driver that it loaded cannot run a kernel.
    pub gpu_trouble: Option<&'a str>,
    /// Whether the rules in preview were asked for, and not only run for a failure's sake.
    pub preview: bool,
}

/// Whether the processor ended it. A shell adds 128 to the signal of a child.
pub fn is_a_bad_access(ending: Ending) -> bool {
    matches!(
        ending,
        Ending::Signal(libc::SIGSEGV | libc::SIGBUS | libc::SIGILL) | Ending::Exit(132 | 135 | 139)
    )
}

impl Case<'_> {
    pub fn lead(&self) -> Option<Lead> {
        let of_start = [
            self.of_load(),
            self.of_late_binding(),
            self.of_gpu(),
            self.of_lookup(),
        ];
        let of_start = of_start
            .into_iter()
            .filter(|_| self.ending != Ending::Exit(0));
        let leads = [self.of_calls()]
            .into_iter()
            .chain(of_start)
            .chain([self.of_ending()]);
        leads.flatten().min_by_key(|it| it.gravity)
    }

    /// The rules in preview fire on installed packages that work. In the user's own files, and once
    /// something has failed, they count.
    fn rank(&self, evidence: &Evidence) -> Ranking {
        let counts = |it: &&Finding| {
            let mut files = it.files.iter().map(Path::new);
            self.preview || it.rule.preview.is_none() || !files.any(is_installed)
        };
        rank(
            evidence,
            &Vec::from_iter(self.findings.iter().filter(counts).cloned()),
        )
    }

    /// What the detectors of a call, and of the machine, find.
    fn given_away(&self, call: Option<&Call>) -> Vec<Finding> {
        let mut found = Vec::new();
        for pitfall in PitfallId::all() {
            let files = pitfall
                .detectors
                .iter()
                .filter_map(|detector| match (detector, call) {
                    (Detector::Call(fits), Some(call)) => {
                        fits(call, self.run).then(|| call.caller.clone())
                    }
                    (Detector::Environment(find), None) => find(self.run).map(Some),
                    _ => None,
                });
            found.extend(files.map(|file| {
                let message = pitfall.explanation.to_owned();
                Finding::new(pitfall, pitfall.worst, Vec::from_iter(file), message)
            }));
        }
        found
    }

    fn has_crashed(&self) -> bool {
        is_a_bad_access(self.ending)
            || matches!(
                self.ending,
                Ending::Signal(libc::SIGABRT) | Ending::Exit(134)
            )
    }

    fn was_read(&self, call: &Call) -> bool {
        (self.run.calls.iter()).any(|it| it.is_an_echo() && it.status == call.status)
    }

    fn of_load(&self) -> Option<Lead> {
        let failure = self.run.load_failure.as_ref()?;
        if failure.missing.as_deref() == Some("libcuda.so.1") {
            let gravity = match failure.at_start {
                true => Gravity::NeverStarted,
                false => Gravity::Starved,
            };
            return Some(Lead::of_machine(gravity, Failure::NoDriver));
        }
        let missing = Vec::from_iter(failure.missing.clone());
        let ranking = self.rank(&Evidence {
            signs: vec![Sign::Load],
            files: if missing.is_empty() {
                &failure.files
            } else {
                &missing
            }
            .clone(),
            symbols: missing,
            ..Evidence::default()
        });
        let is_explained = ranking.causes().next().is_some();
        // The loader exits with 127, or with 1 for a version. Any other ending came from outside.
        let is_refused = failure.missing.is_some() || matches!(self.ending, Ending::Exit(1 | 127));
        let (gravity, verdict) = match (failure.at_start, failure.went_on, is_explained) {
            (true, ..) if is_refused || is_explained => (Gravity::NeverStarted, Verdict::Link),
            (false, false, true) => (Gravity::Explained, Verdict::Link),
            (false, false, false) => (Gravity::Last, Verdict::PossibleLink),
            (false, true, true) => (Gravity::Earlier, Verdict::PossibleLink),
            _ => return None,
        };
        Some(Lead::new(
            gravity,
            verdict,
            Some(Failure::Load(failure.clone())),
            ranking,
        ))
    }

    /// The loader ends a process with 127 at the first call of a function that it cannot bind.
    fn of_late_binding(&self) -> Option<Lead> {
        let loaded = self.run.observation.libraries.iter();
        let ranking = self.rank(&Evidence {
            signs: vec![Sign::Load],
            files: loaded.map(|it| it.path.display().to_string()).collect(),
            ..Evidence::default()
        });
        (self.ending == Ending::Exit(127) && ranking.causes().next().is_some())
            .then(|| Lead::new(Gravity::Unbound, Verdict::Link, None, ranking))
    }

    fn of_lookup(&self) -> Option<Lead> {
        let failure = Failure::Lookup {
            message: self.run.failed_lookup.clone()?,
        };
        Some(Lead::new(
            Gravity::Last,
            Verdict::PossibleLink,
            Some(failure),
            Ranking::default(),
        ))
    }

    fn of_gpu(&self) -> Option<Lead> {
        let given_away = self.given_away(None);
        if let Some(name) = given_away.iter().flat_map(|it| &it.files).next().cloned() {
            let failure = Failure::Load(LoadFailure {
                name,
                ..LoadFailure::default()
            });
            let ranking = self.rank(&Evidence {
                given_away,
                ..Evidence::default()
            });
            return Some(Lead::new(
                Gravity::Explained,
                Verdict::Link,
                Some(failure),
                ranking,
            ));
        }
        let failure = match self.gpu_trouble {
            _ if self.run.unfound_driver.is_some() => Failure::NoDriver,
            Some(reason) if self.run.driver.is_some() && self.run.calls.is_empty() => {
                let reason = reason.to_owned();
                Failure::NoGpu { reason }
            }
            _ => return None,
        };
        Some(Lead::of_machine(Gravity::Starved, failure))
    }

    fn of_calls(&self) -> Option<Lead> {
        let calls = self.run.calls.iter().filter(|it| self.matters(it));
        let leads = (0u64..).zip(calls).filter_map(|(at, call)| {
            let lead = self.of_call(call)?;
            // Of lost work the first is the cause of the rest; otherwise the last failure is the
            // one that was fatal.
            let age = if call.is_serious() {
                at
            } else {
                u64::MAX - call.last
            };
            Some(((lead.gravity, call.api, call.is_an_echo(), age), lead))
        });
        leads.min_by_key(|(key, _)| *key).map(|(_, lead)| lead)
    }

    /// False for the failures that a healthy program has too.
    fn matters(&self, call: &Call) -> bool {
        let is_handled = call.is_refused_launch() && call.went_on && self.was_read(call);
        if call.is_an_answer() {
            call.is_empty_lookup() && !call.went_on && self.has_crashed()
        } else if self.ending == Ending::Exit(0) {
            call.is_serious() && !is_handled || call.is_a_fallback()
        } else if call.fails_with("cudaErrorCudartUnloading") {
            // Many packages free memory after the runtime has shut down.
            let is_own = call
                .caller
                .as_ref()
                .is_some_and(|it| !is_installed(Path::new(it)));
            is_own && !self.run.failed_before_exit
        } else {
            true
        }
    }

    fn of_call(&self, call: &Call) -> Option<Lead> {
        let status = call.code().map(Sign::of);
        let is_unread = call.is_refused_launch() && !self.was_read(call);
        let is_wild = call.is_fault() && !call.fails_with("cudaErrorAssert");
        let signs = [
            status,
            is_wild.then_some(Sign::Fault),
            is_unread.then_some(Sign::Unread),
        ];
        let ranking = self.rank(&Evidence {
            signs: signs.into_iter().flatten().collect(),
            symbols: Vec::from_iter(call.symbol.clone()),
            files: Vec::from_iter(call.caller.clone()),
            given_away: self.given_away(Some(call)),
            idle: self.idle.clone(),
            ..Evidence::default()
        });
        let is_explained = ranking.causes().any(|it| !it.findings.is_empty());
        let is_starved = call.code().is_some_and(ErrorCode::blames_machine);
        let gravity = match (call.is_serious(), !call.went_on) {
            (true, _) | (_, true) if is_explained => Gravity::Explained,
            (true, true) => Gravity::Fatal,
            (true, false) => Gravity::Swallowed,
            (false, true) if is_starved => Gravity::Starved,
            (false, true) => Gravity::Last,
            (false, false) if is_explained => Gravity::Earlier,
            (false, false) => return None,
        };
        // With no finding to go by, the error's usual causes say what kind of failure it is.
        let usual = status.map(Sign::usual_causes).unwrap_or_default();
        let is_of_links = !usual.is_empty() && usual.iter().all(|it| it.is_link_problem);
        let is_telling = status.is_some_and(|it| !it.is_vague());
        // A struct with two layouts gives a kernel a wild address too, and seldom shows in the files.
        let may_be_unseen = is_wild && !call.fails_with("cudaErrorLaunchTimeout");
        let is_everyday = status.is_some_and(Sign::is_everyday);
        let is_own_bug = is_telling && is_everyday && !may_be_unseen || is_starved;
        let is_of_source = (ranking.causes().next()).is_some_and(|it| !it.pitfall.is_link_problem);
        // Its modules were read, and have nothing like that name.
        let is_misspelt = call.lacks_kernel(|_| true)
            && !self.run.observation.device_code.is_empty()
            && ranking.findings().next().is_none();
        let verdict = match gravity {
            Gravity::Explained if is_of_source => Verdict::NotLink,
            Gravity::Explained => Verdict::Link,
            _ if is_misspelt => Verdict::Unknown,
            _ if is_of_links && call.is_serious() => Verdict::Link,
            _ if is_explained || is_of_links && is_telling || call.api == Api::JitLink => {
                Verdict::PossibleLink
            }
            _ if is_own_bug && ranking.findings().next().is_none() => Verdict::NotLink,
            _ => Verdict::Unknown,
        };
        Some(Lead::new(
            gravity,
            verdict,
            Some(Failure::Call(call.clone())),
            ranking,
        ))
    }

    /// For a command with no failure to show for its ending, which may be a success.
    fn of_ending(&self) -> Option<Lead> {
        let is_watched = matches!(self.run.cupti, Cupti::Watching { .. });
        let has_gpu = self.run.driver.is_some() && (is_watched || self.gpu_trouble.is_none());
        // What fits a failure says nothing of a command that was stopped from outside.
        let has_failed = self.has_crashed() || matches!(self.ending, Ending::Exit(1..));
        let signs = [
            (Sign::Start, has_failed && !is_watched),
            (Sign::Silent, has_gpu && (is_watched || !has_failed)),
            (Sign::Crash, self.has_crashed()),
            // A failed assert and an uncaught exception abort.
            (Sign::Wrong, has_failed && !is_a_bad_access(self.ending)),
            (Sign::Unwatched, !is_watched && (has_failed || has_gpu)),
        ];
        let signs = signs
            .into_iter()
            .filter_map(|(sign, fits)| fits.then_some(sign));
        let mut ranking = self.rank(&Evidence {
            signs: signs.collect(),
            idle: self.idle.clone(),
            ..Evidence::default()
        });
        if !has_failed {
            // Only what is certain, and would have gone unseen in the user's own files, counts against it.
            let is_certain = |it: &Finding| {
                it.severity == Severity::Error && !it.files.iter().map(Path::new).any(is_installed)
            };
            let counts = |it: &crate::Candidate| {
                it.standing != Standing::Unrelated || it.findings.iter().any(is_certain)
            };
            ranking.candidates.retain(counts);
        }
        let first = ranking.candidates.first()?;
        let (gravity, verdict) = match first.standing {
            Standing::Unrelated => (Gravity::Unseen, Verdict::Unknown),
            _ if first.pitfall.gives(Sign::Silent) => (Gravity::Swallowed, Verdict::Link),
            _ if first.findings.iter().any(|it| it.is_borne_out) => {
                (Gravity::Reached, Verdict::Link)
            }
            _ => (Gravity::Fatal, Verdict::Link),
        };
        Some(Lead::new(gravity, verdict, None, ranking))
    }
}

impl Lead {
    /// What caused a failure that the program may have survived did not surely cause its ending.
    pub fn new(
        gravity: Gravity,
        verdict: Verdict,
        failure: Option<Failure>,
        mut ranking: Ranking,
    ) -> Self {
        if !matches!(verdict, Verdict::Link | Verdict::NotLink) {
            (ranking.candidates.iter_mut()).for_each(|it| it.standing = Standing::Unrelated);
        }
        Self {
            gravity,
            verdict,
            failure,
            ranking,
        }
    }

    fn of_machine(gravity: Gravity, failure: Failure) -> Self {
        Self::new(gravity, Verdict::NotLink, Some(failure), Ranking::default())
    }
}
