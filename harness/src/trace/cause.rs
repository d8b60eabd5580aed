//! Chooses, from what a program did and what `check` found in it, what best accounts for the
//! command's ending.

use std::path::Path;

use serde::Serialize;

use super::calls::{Api, Call, Nature};
use super::patterns::{self, Pattern};
use super::run::{Cupti, LoadFailure, Run};
use super::signs::{Sign, precedence, shows_as};
use crate::check::is_preview;
use crate::check::observed::is_installed;
use crate::model::{Finding, Severity};
use crate::support::process::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The command succeeded, and nothing shows that it should not have.
    Healthy,
    Link,
    /// A link problem fits, but nothing that was seen ties it to the failure.
    PossibleLink,
    NotLink,
    Unknown,
}

/// What was seen to go wrong.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Failure {
    Call(Call),
    Load(LoadFailure),
    NoDriver,
    /// The driver that it loaded was tried afterwards.
    NoGpu {
        reason: String,
    },
}

/// The kinds of evidence, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    NeverStarted,
    ExplainedCall,
    SeriousLastCall,
    ExplainedLoad,
    CannotStartCuda,
    NoGpu,
    CallOfTheMachine,
    CertainFinding,
    SuggestiveCall,
    LastLoad,
    LastCall,
    EarlierLoad,
    FittingFinding,
    CallAtExit,
    FindingInPreview,
}

#[derive(Clone, Debug)]
pub struct Lead {
    pub strength: Strength,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub cause: Option<Finding>,
    /// What the failure shows by itself, where no finding is its cause.
    pub pattern: Option<&'static Pattern>,
}

pub struct Case<'a> {
    pub run: &'a Run,
    pub findings: &'a [Finding],
    /// The whole command's. How any other of its processes ended is not known.
    pub ending: Ending,
    /// Why the driver that it loaded cannot run a kernel.
    pub gpu_trouble: Option<&'a str>,
    /// Whether the rules in preview were asked for, and not only run for a failure's sake.
    pub preview: bool,
}

impl Case<'_> {
    pub fn lead(&self) -> Option<Lead> {
        let leads = match self.ending {
            Ending::Exit(0) => vec![
                self.of_calls(),
                self.of_silent_finding(),
                self.of_unwatched_calls(),
            ],
            _ => vec![
                self.of_load(),
                self.of_calls(),
                self.of_gpu(),
                self.of_findings(),
            ],
        };
        let lead = leads.into_iter().flatten().min_by_key(|it| it.strength)?;
        Some(match (&lead.failure, &lead.cause) {
            (Some(Failure::Call(call)), None) => match patterns::of_call(call, self.run) {
                Some(pattern) => lead.showing(pattern),
                None => lead,
            },
            _ => lead,
        })
    }

    /// The rules in preview fire on installed packages that work. In the user's own files, and once
    /// something has failed, they are a lead.
    fn counts(&self, finding: &Finding) -> bool {
        let mut files = finding.files.iter().map(Path::new);
        self.preview || !is_preview(&finding.rule) || !files.any(is_installed)
    }

    fn has_crashed(&self) -> bool {
        // A shell adds 128 to the signal of a child.
        matches!(
            self.ending,
            Ending::Signal(libc::SIGSEGV | libc::SIGABRT | libc::SIGBUS | libc::SIGILL)
                | Ending::Exit(132 | 134 | 135 | 139)
        )
    }

    fn was_read(&self, call: &Call) -> bool {
        (self.run.calls.iter()).any(|it| it.is_an_echo() && it.status == call.status)
    }

    fn is_watched(&self) -> bool {
        matches!(self.run.cupti, Cupti::Watching { .. })
    }

    /// Of the findings that `fits` accepts, errors first.
    fn best(&self, fits: impl Fn(&Finding) -> bool) -> Option<Finding> {
        let found = (self.findings.iter()).filter(|it| self.preview || !is_preview(&it.rule));
        let found = found.filter(|it| fits(it));
        found
            .min_by_key(|it| (it.severity, precedence(&it.rule)))
            .cloned()
    }

    fn of_load(&self) -> Option<Lead> {
        let failure = self.run.load_failure.as_ref()?;
        let cause = self.best(|it| {
            let is_about = match &failure.missing {
                Some(name) => it.symbols.contains(name),
                None => it.files.iter().any(|file| failure.files.contains(file)),
            };
            is_about && shows_as(&it.rule, Sign::Load)
        });
        if failure.missing.as_deref() == Some("libcuda.so.1") {
            let strength = match failure.at_start {
                true => Strength::NeverStarted,
                false => Strength::NoGpu,
            };
            return Some(Lead::seen(strength, Verdict::NotLink, Failure::NoDriver));
        }
        // The loader exits with 127, or with 1 for a version. Any other ending came from outside.
        let is_refused = failure.missing.is_some()
            || cause.is_some()
            || matches!(self.ending, Ending::Exit(1 | 127));
        let (strength, verdict) = match (failure.at_start, failure.went_on, &cause) {
            (true, ..) if is_refused => (Strength::NeverStarted, Verdict::Link),
            (false, false, Some(_)) => (Strength::ExplainedLoad, Verdict::Link),
            (false, false, None) => (Strength::LastLoad, Verdict::PossibleLink),
            (false, true, Some(_)) => (Strength::EarlierLoad, Verdict::PossibleLink),
            _ => return None,
        };
        let lead = Lead::seen(strength, verdict, Failure::Load(failure.clone()));
        Some(Lead { cause, ..lead })
    }

    fn of_gpu(&self) -> Option<Lead> {
        if let Some(path) = &self.run.broken_driver {
            let failure = Failure::Load(LoadFailure {
                name: path.display().to_string(),
                ..LoadFailure::default()
            });
            let lead = Lead::seen(Strength::CannotStartCuda, Verdict::Link, failure);
            return Some(lead.showing(&patterns::NO_LIBRARY));
        }
        let failure = match self.gpu_trouble {
            _ if self.run.lacks_driver => Failure::NoDriver,
            Some(reason) if self.run.driver.is_some() && self.run.calls.is_empty() => {
                let reason = reason.to_owned();
                Failure::NoGpu { reason }
            }
            _ => return None,
        };
        Some(Lead::seen(Strength::NoGpu, Verdict::NotLink, failure))
    }

    fn of_calls(&self) -> Option<Lead> {
        let was_called = |it: &Call| it.is_empty_lookup() && !it.went_on && self.has_crashed();
        let calls = (self.run.calls.iter()).filter(|it| !it.is_an_answer() || was_called(it));
        let leads = (0u64..).zip(calls).filter_map(|(at, call)| {
            let lead = self.of_call(call)?;
            // Of lost work the first is the cause of the rest; otherwise the last failure is the
            // one that was fatal.
            let age = if call.is_serious() {
                at
            } else {
                u64::MAX - call.last
            };
            Some(((lead.strength, call.api, call.is_an_echo(), age), lead))
        });
        leads.min_by_key(|(key, _)| *key).map(|(_, lead)| lead)
    }

    fn of_call(&self, call: &Call) -> Option<Lead> {
        let (is_serious, nature) = (call.is_serious(), call.nature());
        if call.fails_with(4) && self.run.failed_before_exit {
            return None;
        }
        let is_handled = call.is_refused_launch() && call.went_on && self.was_read(call);
        if self.ending == Ending::Exit(0) && (!is_serious || is_handled) && !call.is_a_fallback() {
            return None;
        }
        let explanation = self.explain(call);
        let is_tied = explanation.as_ref().is_some_and(|(_, is_tied)| *is_tied);
        let strength = match (is_serious, !call.went_on) {
            (true, _) | (_, true) if is_tied => Strength::ExplainedCall,
            (true, true) => Strength::SeriousLastCall,
            (true, false) => Strength::SuggestiveCall,
            (false, true) if explanation.is_some() => Strength::SuggestiveCall,
            (false, true) if matches!(nature, Nature::OutOfMemory | Nature::Machine) => {
                Strength::CallOfTheMachine
            }
            (false, true) if !call.fails_with(4) => Strength::LastCall,
            // Many packages free memory after the runtime has shut down.
            (false, true) if !is_installed(Path::new(call.caller.as_ref()?)) => {
                Strength::CallAtExit
            }
            (false, false) if is_tied => Strength::SuggestiveCall,
            (false, _) => return None,
        };
        let verdict = match (nature, &explanation) {
            _ if is_tied => Verdict::Link,
            (_, Some(_)) => Verdict::PossibleLink,
            (Nature::Link, None) if is_serious => Verdict::Link,
            (Nature::Link, None) => Verdict::PossibleLink,
            (Nature::Unclear, None) => Verdict::Unknown,
            _ => Verdict::NotLink,
        };
        Some(Lead {
            cause: explanation.map(|(finding, _)| finding),
            ..Lead::seen(strength, verdict, Failure::Call(call.clone()))
        })
    }

    /// The finding that best accounts for the call, and whether more than its error ties the two.
    fn explain(&self, call: &Call) -> Option<(Finding, bool)> {
        let names_it = |it: &Finding| call.symbol.as_ref().is_some_and(|s| it.symbols.contains(s));
        let has_caller = |it: &Finding| call.caller.as_ref().is_some_and(|c| it.files.contains(c));
        // A program's own slip gives these far more often than a link does.
        let is_common = matches!(call.status, 1 | 9) || call.nature() == Nature::BadAccess;
        let by_status = |it: &Finding| {
            call.api != Api::JitLink
                && shows_as(&it.rule, Sign::Status(call.status))
                && (call.status != 4 || self.counts(it))
        };
        let by_fault = call.is_fault() && call.nature() != Nature::Assertion;
        let is_unread = call.is_refused_launch() && !self.was_read(call);
        let fitting = self.findings.iter().filter(|it| {
            (by_status(it)
                || by_fault && shows_as(&it.rule, Sign::Fault) && self.counts(it)
                || is_unread && shows_as(&it.rule, Sign::Unread))
                && (!is_common || has_caller(it) || names_it(it))
        });
        let best = fitting.min_by_key(|it| {
            let is_apart = !names_it(it) && !has_caller(it);
            (is_apart, it.severity, !names_it(it), precedence(&it.rule))
        })?;
        let is_certain = best.severity == Severity::Error;
        let is_tied = names_it(best) || has_caller(best) && (is_certain || !is_common);
        let is_guess = is_preview(&best.rule) && !by_status(best);
        Some((best.clone(), is_tied && !is_guess))
    }

    /// Only what is certain, and gives no failing call to go by, counts against a success.
    fn of_silent_finding(&self) -> Option<Lead> {
        let has_gpu =
            self.run.driver.is_some() && (self.is_watched() || self.gpu_trouble.is_none());
        let is_silent =
            |it: &Finding| it.severity == Severity::Error && shows_as(&it.rule, Sign::Silent);
        let cause = self.best(is_silent).filter(|_| has_gpu)?;
        Some(Lead::inferred(
            Strength::CertainFinding,
            Verdict::Link,
            cause,
        ))
    }

    /// A success does not show that the user's kernels ran, if they have no code for the GPU and
    /// no call was watched.
    fn of_unwatched_calls(&self) -> Option<Lead> {
        let cause = self.best(|it| {
            it.severity == Severity::Error
                && [209, 222]
                    .iter()
                    .any(|&status| shows_as(&it.rule, Sign::Status(status)))
                && !it.files.iter().map(Path::new).any(is_installed)
        })?;
        (self.run.driver.is_some() && self.gpu_trouble.is_none() && !self.is_watched())
            .then(|| Lead::inferred(Strength::FittingFinding, Verdict::PossibleLink, cause))
    }

    /// For a command that failed with nothing to show for it.
    fn of_findings(&self) -> Option<Lead> {
        let by_ending = match self.ending {
            Ending::Exit(127) => Sign::Load,
            _ if self.has_crashed() => Sign::Crash,
            Ending::Exit(_) => Sign::Wrong,
            // It was stopped, and what fits a failure says nothing about that.
            Ending::Signal(_) | Ending::Timeout => return self.of_silent_finding(),
        };
        let is_error = |it: &Finding| it.severity == Severity::Error;
        let stops = |it: &Finding| {
            by_ending == Sign::Load && shows_as(&it.rule, Sign::Load)
                || is_error(it) && shows_as(&it.rule, Sign::Start) && !self.is_watched()
        };
        if let Some(cause) = self.best(stops) {
            return Some(Lead::inferred(
                Strength::CannotStartCuda,
                Verdict::Link,
                cause,
            ));
        }
        let fits = |it: &Finding| {
            let is_of_load =
                shows_as(&it.rule, Sign::Load) && !shows_as(&it.rule, Sign::Status(98));
            // With no calls to go by, any error that shows in one may be the cause.
            shows_as(&it.rule, by_ending)
                || shows_as(&it.rule, Sign::Silent)
                || !self.is_watched() && !is_of_load
        };
        let possible =
            |cause| Lead::inferred(Strength::FittingFinding, Verdict::PossibleLink, cause);
        let silent = self.of_silent_finding().filter(|_| self.is_watched());
        let guess = || {
            let fitting = self.findings.iter().filter(|it| {
                self.run.driver.is_some() && shows_as(&it.rule, by_ending) && self.counts(it)
            });
            let cause = fitting.min_by_key(|it| precedence(&it.rule))?.clone();
            let strength = Strength::FindingInPreview;
            Some(Lead::inferred(strength, Verdict::PossibleLink, cause))
        };
        (silent.or_else(|| self.best(fits).map(possible))).or_else(guess)
    }
}

impl Lead {
    fn seen(strength: Strength, verdict: Verdict, failure: Failure) -> Self {
        Self {
            strength,
            verdict,
            failure: Some(failure),
            cause: None,
            pattern: None,
        }
    }

    fn showing(self, pattern: &'static Pattern) -> Self {
        let verdict = match pattern.is_certain {
            true => Verdict::Link,
            false => Verdict::PossibleLink,
        };
        Self {
            verdict,
            pattern: Some(pattern),
            ..self
        }
    }

    fn inferred(strength: Strength, verdict: Verdict, cause: Finding) -> Self {
        Self {
            strength,
            verdict,
            failure: None,
            cause: Some(cause),
            pattern: None,
        }
    }
}
