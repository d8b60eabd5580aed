//! Measures candidates, and finds out first what the failure is and what cures it.

use std::collections::HashMap;

use super::ReduceError;
use super::candidate::Candidate;
use super::cuts::is_defined;
use super::failure::KeptFailure;
use super::probe::{self, Reading};
use crate::author::trial::{expecting_anything, is_candidates_fault};
use base::support::process::Ending;
use base::support::{Error, Result, join, notice};
use suite::model::{Measurement, Observed, Outcome, PitfallId, Stage, Stop};
use suite::pipeline::Machine;
use suite::scenario::{Expectation, RunSpec, Variant};
use suite::toolchain::Toolchain;

/// How often the program is run at first, to learn whether its result varies, and then if it does.
const PROBES: u32 = 8;
const REPEATS: u32 = 20;

pub struct Bench<'a> {
    pub machine: &'a Machine,
    pub id: &'a str,
    pub toolchain: &'a Toolchain,
    pub good_toolchain: Option<&'a Toolchain>,
    /// The rule that must fire, in place of a run.
    pub finds: Option<PitfallId>,
}

/// All that a candidate must meet.
pub struct Terms {
    pub failure: KeptFailure,
    /// What is undefined in the link, and must stay defined in the sources.
    defined: Option<String>,
    runs: bool,
}

fn repeat(variant: &mut Variant, least: u32) {
    if let Some(run) = &mut variant.run {
        run.repeat = run.repeat.max(least);
    }
}

fn runs_in(measured: &Measurement) -> impl Iterator<Item = &Observed> {
    measured.run.iter().flat_map(|it| &it.observed)
}

impl Bench<'_> {
    fn measure(&self, variant: &Variant, toolchain: &Toolchain) -> Result<Measurement> {
        let variant = expecting_anything(variant, self.finds);
        let last = self.finds.map_or(Stage::Run, |_| Stage::Build);
        let case = self.machine.measure(self.id, &variant, toolchain, last)?;
        case.trouble.map_or(Ok(case.measured), Err)
    }

    /// Builds the first steps of one candidate on all cores, for when no other is being tried.
    pub fn warm(&self, candidate: &Candidate) {
        self.machine
            .warm(self.id, &candidate.failing, self.toolchain);
    }

    /// What the preprocessor does with each translation unit, in all that a candidate must build.
    pub fn readings(&self, candidate: &Candidate) -> Result<HashMap<String, Reading>> {
        let mut all = HashMap::new();
        for (variant, toolchain) in self.builds(candidate) {
            let probe = expecting_anything(&probe::probing(variant), None);
            self.machine.warm(self.id, &probe, toolchain);
            match self
                .machine
                .measure(self.id, &probe, toolchain, Stage::Build)
            {
                Ok(built) => built
                    .sandbox
                    .iter()
                    .for_each(|it| probe::read_folder(it.path(), &mut all)),
                Err(error) if is_candidates_fault(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    /// What the compilers say of a candidate that they refuse.
    pub fn compile_errors(&self, candidate: &Candidate) -> String {
        let build = |(variant, toolchain)| {
            self.machine
                .measure(
                    self.id,
                    &expecting_anything(variant, None),
                    toolchain,
                    Stage::Build,
                )
                .ok()?
                .measured
                .build
        };
        let mut builds = self.builds(candidate).filter_map(build);
        let refused = builds.find(|it| {
            it.observed
                .iter()
                .any(|it| it.outcome == Outcome::CompileError)
        });
        refused
            .and_then(|mut it| it.commands.pop())
            .map(|it| it.output)
            .unwrap_or_default()
    }

    /// The failing variant first, and then what must work.
    fn builds<'c>(
        &'c self,
        candidate: &'c Candidate,
    ) -> impl Iterator<Item = (&'c Variant, &'c Toolchain)> {
        let toolchains = [self.toolchain].into_iter().chain(self.good_toolchain);
        let failing = toolchains.map(|it| (&candidate.failing, it));
        failing.chain(candidate.fixed.iter().map(|it| (it, self.toolchain)))
    }

    /// Measures a variant as it was given, on all cores, and fails if that could not be done.
    fn measure_first(&self, variant: &Variant, toolchain: &Toolchain) -> Result<Measurement> {
        self.machine.warm(self.id, variant, toolchain);
        let mut probe = variant.clone();
        repeat(&mut probe, PROBES);
        let measured = self.measure(&probe, toolchain)?;
        let error = match measured.stop.clone() {
            Some(Stop::Skipped(why)) => ReduceError::Skipped(probe.name, why),
            Some(Stop::NotRun(why)) if self.finds.is_none() => ReduceError::NotRun(why),
            _ => return Ok(measured),
        };
        Err(Error::machine(error))
    }

    /// The failure of `variant`, which loses the run if that plays no part.
    fn find_failure(&self, variant: &mut Variant) -> Result<KeptFailure> {
        let mut measured = self.measure_first(variant, self.toolchain)?;
        let is_crash = |it: &Observed| {
            it.outcome == Outcome::WrongResult && matches!(it.ending, Some(Ending::Signal(_)))
        };
        if runs_in(&measured).any(is_crash) {
            // The lines are missing only because it died first.
            variant.run.iter_mut().for_each(|run| run.stdout.clear());
            measured = self.measure_first(variant, self.toolchain)?;
        }
        let find = |measured: &Measurement| {
            let mut findings = measured.findings.iter();
            findings.find(|it| Some(it.rule) == self.finds).cloned()
        };
        let mut sought = find(&measured);
        if let (Some(rule), None) = (self.finds, &sought) {
            return Err(ReduceError::NotFound(rule.to_string()).into());
        }
        if measured.run.is_none() {
            let only_built = Variant {
                run: None,
                ..variant.clone()
            };
            let found = find(&self.measure(&only_built, self.toolchain)?);
            // A rule about what the program loads needs the program.
            if found.is_some() || self.finds.is_none() {
                (*variant, sought) = (only_built, found);
            }
        }
        let expectation = Expectation::of(variant);
        let failure = KeptFailure::of(&measured, &expectation.clauses(measured.known()), sought);
        failure.ok_or_else(|| ReduceError::DoesNotFail(variant.name.clone()).into())
    }

    /// Where to start. The first of `fixes` that works is kept; it is an error if that is none, and
    /// one was `named`.
    pub fn start(
        &self,
        mut failing: Variant,
        fixes: Vec<Variant>,
        named: bool,
    ) -> Result<(Candidate, Terms)> {
        let failure = self.find_failure(&mut failing)?;
        let runs = failing.run.is_some() && self.finds.is_none();
        let varies = !failure.others.is_empty();
        let least = if varies { REPEATS } else { 1 };
        repeat(&mut failing, least);
        let cures = |variant: &Variant, toolchain, what: String| {
            let measured = self.measure_first(variant, toolchain)?;
            let got = join(measured.last_phase().map(|it| it.observation()), "");
            match failure.is_cured_in(&measured, runs) {
                true => Ok(()),
                false => Err(Error::from(ReduceError::NoCure(what, got))),
            }
        };
        if let Some(good) = self.good_toolchain {
            cures(&failing, good, format!("toolkit {}", good.toolkit.version))?;
        }
        let mut fixed = None;
        for mut fix in fixes {
            fix.run = failing.run.clone().map(|run| match fix.run.take() {
                Some(own) if own.stdout.is_empty() => RunSpec {
                    stdout: run.stdout,
                    ..own
                },
                own => own.unwrap_or(run),
            });
            repeat(&mut fix, least);
            match cures(&fix, self.toolchain, format!("`{}`", fix.name)) {
                Ok(()) => fixed = Some(fix),
                Err(error) if named || error.cause::<ReduceError>().is_none() => return Err(error),
                Err(error) => notice(&error.to_string()),
            }
            if fixed.is_some() {
                break;
            }
        }
        let Observed { outcome, at, .. } = &failure.observed;
        if *outcome == Outcome::WrongResult && fixed.is_none() && self.good_toolchain.is_none() {
            return Err(ReduceError::NeedsCure.into());
        }
        let at = at.clone().filter(|_| outcome.is_build_failure());
        let mut candidate = Candidate { failing, fixed, at };
        candidate.variants_mut().for_each(Variant::refresh);
        let defined = failure
            .undefined_name()
            .filter(|it| is_defined(&candidate, it));
        let terms = Terms {
            failure,
            defined,
            runs,
        };
        Ok((candidate, terms))
    }

    /// Whether `candidate` fails in the same way, and is cured as before. With `Some(true)`, its fix has
    /// proved its result too.
    pub fn keeps_failure(&self, candidate: &Candidate, terms: &Terms) -> Result<Option<bool>> {
        let measure = |variant, toolchain| match self.measure(variant, toolchain) {
            Err(error) if is_candidates_fault(&error) => Ok(Measurement::default()),
            measured => measured,
        };
        let (failure, at) = (&terms.failure, candidate.at.as_deref());
        if terms
            .defined
            .iter()
            .any(|name| !is_defined(candidate, name))
            || !failure.is_shown_by(&measure(&candidate.failing, self.toolchain)?, at)
        {
            return Ok(None);
        }
        let mut is_proved = true;
        for (variant, toolchain) in self.builds(candidate).skip(1) {
            let measured = measure(variant, toolchain)?;
            if !failure.is_cured_in(&measured, terms.runs) {
                return Ok(None);
            }
            is_proved = runs_in(&measured).all(|it| it.proved);
        }
        Ok(Some(is_proved))
    }
}
