//! What building and running a variant showed, before anything is made of it.

use serde::{Deserialize, Serialize};

use super::{
    Environment, Fact, Finding, KnownEnvironment, Observation, Observed, PitfallId, Severity,
    Stage, Subject,
};
use base::support::process::{Ending, Finished};
use base::support::{Version, shell_line};

/// One command, and what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandLog {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// As a shell would take it, in the variant's folder.
    pub command: String,
    pub ending: Ending,
    pub output: String,
    /// Of the run that made it, where it came from the cache.
    pub seconds: f64,
    #[serde(default)]
    pub cached: bool,
}

impl CommandLog {
    pub fn new(step: Option<&str>, argv: &[String], finished: &Finished) -> Self {
        Self {
            step: step.map(str::to_owned),
            command: shell_line(argv),
            ending: finished.ending,
            output: finished.output(),
            seconds: finished.seconds,
            cached: false,
        }
    }
}

/// What building, or running, one variant came to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StageResult {
    /// One for a build; for a run, each different result of its repeats.
    pub observed: Vec<Observed>,
    /// Link facts and normalised diagnostics.
    pub facts: Vec<Fact>,
    pub commands: Vec<CommandLog>,
}

impl StageResult {
    /// The part that a snapshot keeps.
    pub fn observation(&self) -> Observation {
        Observation {
            results: self.observed.iter().map(Observed::summary).collect(),
            facts: self.facts.iter().cloned().collect(),
        }
    }
}

/// Why a variant got no further.
#[derive(Clone, Debug)]
pub enum Stop {
    /// A requirement is unmet.
    Skipped(String),
    /// It built, and its program was not run.
    NotRun(String),
}

/// The rules that `check` fires on a variant's files, with a driver for one CUDA version or none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct FiredRules {
    pub driver_cuda: Option<Version>,
    pub rules: Vec<(PitfallId, Severity)>,
}

impl FiredRules {
    pub fn new(driver_cuda: Option<Version>, findings: &[Finding]) -> Self {
        let rules = findings.iter().map(|it| (it.rule, it.severity));
        Self {
            driver_cuda,
            rules: rules.collect(),
        }
    }
}

/// One variant in one environment.
#[derive(Clone, Debug, Default)]
pub struct Measurement {
    pub scenario: String,
    pub variant: String,
    pub fingerprint: String,
    pub environment: Environment,
    pub driver_cuda: Option<Version>,
    pub build: Option<StageResult>,
    pub run: Option<StageResult>,
    pub stop: Option<Stop>,
    /// The error that compute-sanitizer saw.
    pub sanitizer: Option<String>,
    /// What could not be measured, and was not required.
    pub notes: Vec<String>,
    /// What `check` says of its files, to show with a failure.
    pub findings: Vec<Finding>,
    /// What `finds` is compared with.
    pub checks: Vec<FiredRules>,
}

impl Measurement {
    pub fn name(&self) -> String {
        let lane = self.environment.lane();
        format!("{} {} ({lane})", self.scenario, self.variant)
    }

    pub fn subject(&self) -> Subject {
        Subject::new(&self.variant, &self.fingerprint)
    }

    pub fn known(&self) -> KnownEnvironment<'_> {
        KnownEnvironment {
            environment: &self.environment,
            driver_cuda: self.driver_cuda.as_ref(),
        }
    }

    /// The last phase that was reached.
    pub fn last_phase(&self) -> Option<&StageResult> {
        self.run.as_ref().or(self.build.as_ref())
    }

    /// The snapshot rows that it stands for.
    pub fn rows(&self) -> impl Iterator<Item = (Stage, Environment, Observation)> {
        let on = &self.environment;
        let phases = [
            (Stage::Build, on.for_build(), &self.build),
            (Stage::Run, on.clone(), &self.run),
        ];
        let reached = phases.into_iter();
        reached.filter_map(|(stage, on, phase)| Some((stage, on, phase.as_ref()?.observation())))
    }
}
