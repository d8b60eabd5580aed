//! One invocation: it measures and judges a suite's variants, and keeps the results.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use super::bundle::Packer;
use super::{BuiltVariant, Machine, Strictness, Unusable, findings, judge};
use crate::model::{Stage, Status, VariantResult, Verdict};
use crate::scenario::{Scenario, Variant};
use crate::store::results::{journal::Journal, saved};
use crate::store::{OutputFile, Renames, ResultFile, Shard, Suite};
use crate::toolchain::Toolchain;
use base::support::error::BadFile;
use base::support::{Error, Result, files, locked, notice};

pub struct SessionOptions {
    pub strictness: Strictness,
    /// Whether to keep the files of every variant, and not only of failures.
    pub keep: bool,
    pub cache_size: u64,
}

/// How far a variant is taken, and which of its stages are compared with the snapshots.
#[derive(Clone, Copy)]
pub struct Stages<'a> {
    pub last: Stage,
    pub compared: &'a [Stage],
}

/// One variant's result, unless it could not be built, and the errors met on the way.
pub type Tested = (Option<VariantResult>, Vec<Error>);

pub struct SavedRun {
    pub file: ResultFile,
    pub errors: Vec<Error>,
    /// The file that has the results.
    pub saved: Option<PathBuf>,
}

pub struct Session {
    pub machine: Machine,
    pub suite: Suite,
    pub options: SessionOptions,
    /// Where each build also goes.
    pub packer: Option<Mutex<Packer>>,
    file: Mutex<(ResultFile, Vec<Error>)>,
    journal: Mutex<Option<Journal>>,
    renames: Renames,
}

impl Session {
    pub fn new(machine: Machine, suite: Suite, options: SessionOptions) -> Self {
        let mut file = ResultFile::start();
        if let Ok(runner) = &machine.runner {
            (file.gpu, file.fast_start) =
                (Some(runner.gpu.name.clone()), runner.options.fast_start);
        }
        Self {
            journal: Mutex::default(),
            renames: Renames::new(&suite),
            machine,
            suite,
            options,
            packer: None,
            file: Mutex::new((file, Vec::new())),
        }
    }

    pub fn set_shard(&self, shard: Option<Shard>) {
        locked(&self.file).0.shard = shard.map(|shard| shard.to_string());
    }

    /// None is installed for a shard that has no scenario.
    pub fn toolchains_for(&mut self, scenarios: &[Scenario]) -> Result<Vec<Toolchain>> {
        match scenarios {
            [] => Ok(Vec::new()),
            _ => self.machine.toolchains(),
        }
    }

    /// Measures and judges one variant with one toolchain.
    pub fn test(
        &self,
        scenario: &Scenario,
        variant: &Variant,
        toolchain: &Toolchain,
        stages: Stages<'_>,
    ) -> Tested {
        let (id, machine) = (&scenario.id, &self.machine);
        let case = machine.measure(id, variant, toolchain, stages.last);
        let case = case.and_then(|case| match &self.packer {
            Some(packer) => locked(packer).add(&case, variant).map(|()| case),
            None => Ok(case),
        });
        let lane = machine.builder.toolchain_environment(toolchain).lane();
        let name = format!("{id} {} ({lane})", variant.name);
        self.conclude(&name, case, Some(scenario), stages.compared)
    }

    /// Judges what was measured, and adds that to the run. A bundle's case has no `scenario`.
    pub fn conclude(
        &self,
        name: &str,
        case: Result<BuiltVariant>,
        scenario: Option<&Scenario>,
        compared: &[Stage],
    ) -> Tested {
        let mut errors = Vec::new();
        let case = case.map_err(|error| errors.push(error)).ok();
        let result = case.map(|mut case| {
            errors.extend(case.trouble.take());
            let mut verdict = self.judge(&case, scenario, compared, &mut errors);
            if verdict.status == Status::Failed && case.measured.run.is_some() {
                findings::after_failure(&mut case);
            }
            let kept = self.keep(&mut case, &mut verdict);
            let outside = scenario.filter(|it| !self.suite.contains(&it.path));
            let file = outside.map(|it| it.path.display().to_string());
            VariantResult {
                measured: case.measured,
                verdict,
                file,
                kept,
            }
        });
        errors.iter().for_each(|it| self.report(Some(name), it));
        result.iter().for_each(|result| self.add(result));
        (result, errors)
    }

    fn add(&self, result: &VariantResult) {
        let (file, mut journal) = (&mut locked(&self.file).0, locked(&self.journal));
        if file.results.is_empty() {
            // Where this cannot be written the run cannot be saved either, which is said then.
            *journal = Journal::start(&self.suite.runs, file).ok();
        }
        journal.iter_mut().for_each(|journal| journal.add(result));
        file.results.push(result.clone());
    }

    /// A snapshot that cannot be read fails the variant, and is added to `errors`.
    fn judge(
        &self,
        case: &BuiltVariant,
        scenario: Option<&Scenario>,
        compared: &[Stage],
        errors: &mut Vec<Error>,
    ) -> Verdict {
        let (measured, store) = (&case.measured, &self.suite.snapshots);
        let stages = measured.rows().map(|(stage, ..)| stage);
        let stages = stages.filter(|it| compared.contains(it));
        let mut former = BTreeSet::new();
        let load = |stage| {
            let mut snapshot = store.load(stage, &measured.scenario)?;
            let (renames, subject) = (&self.renames, measured.subject());
            former.extend(renames.adopt(&mut snapshot, stage, &subject, scenario));
            Ok((stage, snapshot))
        };
        let snapshots: Result<Vec<_>> = stages.map(load).collect();
        let readable = snapshots.as_deref().unwrap_or_default();
        let strictness = self.options.strictness;
        let mut verdict = judge(measured, &case.expectation, readable, strictness);
        let note = |name| {
            format!("it is compared with the snapshot of `{name}`, which `accept` moves to it")
        };
        verdict.notes.extend(former.iter().map(note));
        if let Err(error) = snapshots {
            verdict.fail(error.to_string());
            errors.push(error);
        }
        verdict
    }

    fn keep(&self, case: &mut BuiltVariant, verdict: &mut Verdict) -> Option<PathBuf> {
        let wanted = verdict.status == Status::Failed || self.options.keep;
        let (sandbox, measured) = (case.sandbox.take().filter(|_| wanted)?, &case.measured);
        let name = format!("{}@{}", measured.variant, measured.environment.lane());
        let kept = self.machine.cache.kept_folder();
        let folder = kept.join(&measured.scenario).join(name);
        let Err(error) = sandbox.keep(&folder) else {
            return Some(folder);
        };
        let note = format!("its files could not be kept: {error}");
        verdict.notes.push(note);
        None
    }

    pub fn has_errors(&self) -> bool {
        !locked(&self.file).1.is_empty()
    }

    /// Notes something that kept a scenario or a toolchain from having a result.
    pub fn report(&self, about: Option<&str>, error: &Error) {
        // These are the same for every variant that they stop.
        let general = error.cause::<Unusable>().is_some()
            || error.cause::<BadFile>().is_some()
            || matches!(error, Error::Interrupted);
        let message = about
            .filter(|_| !general)
            .map_or_else(|| error.to_string(), |about| format!("{about}: {error}"));
        let (file, errors) = &mut *locked(&self.file);
        if !file.errors.contains(&message) {
            file.errors.push(message);
            errors.push(error.clone());
        }
    }

    /// Saves the run, to `json` too.
    pub fn finish(&self, json: Option<&OutputFile>) -> SavedRun {
        if let Err(error) = self.machine.cache.trim(self.options.cache_size) {
            self.report(None, &error);
        }
        let (mut file, mut errors) =
            std::mem::replace(&mut *locked(&self.file), (ResultFile::start(), Vec::new()));
        file.toolkits = self.machine.installed();
        file.finish();
        let saved = (!file.results.is_empty()).then(|| saved::add(&self.suite.runs, &file));
        // A read-only checkout can still be tested.
        let tell = |error: &Error| notice(&format!("the run was not saved: {error}"));
        let saved = saved.and_then(|saved| saved.inspect_err(tell).ok());
        if let Some(journal) = locked(&self.journal).take().filter(|_| saved.is_some()) {
            journal.remove();
        }
        let write = |json: &OutputFile| {
            let json = json.if_finished(errors.is_empty())?;
            json.write_json(&file).map(|()| json.path().to_owned())
        };
        let written = json.map(write).transpose().unwrap_or_else(|error| {
            file.errors.push(error.to_string());
            errors.push(error);
            None
        });
        let saved = written.filter(|path| !files::is_stream(path)).or(saved);
        SavedRun {
            file,
            errors,
            saved,
        }
    }
}
