//! What the trials of one process share, and the work of one trial.

use libtest_mimic::{Completion, Failed};

use super::record::assert_snapshot;
use crate::model::{Stage, Status, VariantResult};
use crate::pipeline::{Session, Stages};
use crate::render::results::{self, Rerun};
use crate::scenario::{Scenario, Variant};
use crate::toolchain::Toolchain;
use base::support::{Result, printable};

pub struct Context {
    pub session: Session,
    toolchains: Vec<Toolchain>,
    rerun: Rerun,
}

/// The variants that get as far as `stage`.
pub fn variants_in(scenario: &Scenario, stage: Stage) -> impl Iterator<Item = &Variant> {
    let variants = scenario.variants.iter();
    variants.filter(move |variant| stage == Stage::Build || variant.run.is_some())
}

impl Context {
    pub fn new(mut session: Session, rerun: Rerun) -> Result<Self> {
        Ok(Self {
            toolchains: session.machine.toolchains()?,
            session,
            rerun,
        })
    }

    /// Why no variant can get through `stage` on this machine, unless that is to be a failure.
    pub fn cannot(&self, scenario: &Scenario, stage: Stage) -> Option<String> {
        if let (Stage::Run, Err(absent)) = (stage, &self.session.machine.runner) {
            return self
                .session
                .machine
                .require_gpu()
                .is_ok()
                .then(|| absent.to_string());
        }
        let mut first = None;
        for variant in variants_in(scenario, stage) {
            for toolchain in &self.toolchains {
                first.get_or_insert(self.unmet(&scenario.id, variant, toolchain, stage)?);
            }
        }
        first.filter(|_| !self.session.options.strictness.skips)
    }

    fn unmet(
        &self,
        id: &str,
        variant: &Variant,
        toolchain: &Toolchain,
        stage: Stage,
    ) -> Option<String> {
        let to_build = self.session.machine.builder.tools(variant, toolchain).err();
        to_build.or_else(
            || match (stage, &self.session.machine.runner, &variant.run) {
                (Stage::Run, Ok(runner), Some(run)) => runner.unmet(
                    id,
                    run,
                    &variant.requires,
                    &variant.expect,
                    &toolchain.toolkit.root,
                ),
                _ => None,
            },
        )
    }

    /// Each variant's result with each toolchain, and the errors that any of them met.
    fn try_variants(&self, scenario: &Scenario, stage: Stage) -> (Vec<VariantResult>, Vec<String>) {
        let (mut results, mut errors) = (Vec::new(), Vec::new());
        let stages = Stages {
            last: stage,
            compared: &[stage],
        };
        for toolchain in &self.toolchains {
            for variant in variants_in(scenario, stage) {
                let (result, met) = self.session.test(scenario, variant, toolchain, stages);
                results.extend(result);
                errors.extend(
                    met.iter()
                        .map(|it| printable(&format!("{}: {it}", variant.name))),
                );
            }
        }
        (results, errors)
    }

    pub fn try_scenario(&self, scenario: &Scenario, stage: Stage) -> Result<Completion, Failed> {
        if let (Stage::Run, Err(absent)) = (stage, &self.session.machine.runner) {
            return Err(format!("a GPU is required, and there is {absent}").into());
        }
        let (results, mut failures) = self.try_variants(scenario, stage);
        let store = &self.session.suite.snapshots;
        let rewritten = assert_snapshot(store, stage, &scenario.id, &results);
        let mended = |result: &VariantResult| {
            let recorded = result.measured.rows().any(|(reached, ..)| reached == stage);
            rewritten == Ok(true) && !result.verdict.unexpected && recorded
        };
        let failed = results
            .iter()
            .filter(|result| result.verdict.status == Status::Failed && !mended(result));
        failures.extend(failed.map(|result| results::failure(result, &results, &self.rerun)));
        failures.extend(rewritten.err().filter(|_| failures.is_empty()));
        if !failures.is_empty() {
            return Err(failures.join("\n\n").into());
        }
        if results
            .iter()
            .any(|it| it.verdict.status != Status::Skipped)
        {
            return Ok(Completion::Completed);
        }
        let reason = results.first().and_then(|it| it.verdict.reason.as_deref());
        Ok(Completion::ignored_with(reason.unwrap_or("")))
    }
}
