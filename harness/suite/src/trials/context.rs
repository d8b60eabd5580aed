//! What the trials of one process share, and the work of one trial.

use itertools::iproduct;
use libtest_mimic::{Completion, Failed};

use super::record::assert_snapshot;
use crate::model::{Stage, Status, VariantResult};
use crate::pipeline::{Session, Stages};
use crate::render::results::{self, Rerun};
use crate::scenario::{Scenario, Variant};
use crate::toolchain::Toolchain;
use base::support::{Result, printable};

pub struct TrialContext {
    pub session: Session,
    toolchains: Vec<Toolchain>,
    rerun: Rerun,
}

/// The variants that get as far as `stage`.
pub fn variants_in(scenario: &Scenario, stage: Stage) -> impl Iterator<Item = &Variant> {
    let variants = scenario.variants.iter();
    variants.filter(move |variant| stage == Stage::Build || variant.run.is_some())
}

impl TrialContext {
    pub fn new(mut session: Session, rerun: Rerun) -> Result<Self> {
        Ok(Self {
            toolchains: session.machine.toolchains()?,
            session,
            rerun,
        })
    }

    /// Why no variant can get through `stage` on this machine, unless that is to be a failure.
    pub fn cannot(&self, scenario: &Scenario, stage: Stage) -> Option<String> {
        let machine = &self.session.machine;
        if let (Stage::Run, Err(absent)) = (stage, &machine.runner) {
            return machine.require_gpu().is_ok().then(|| absent.to_string());
        }
        let runner = machine.runner.iter().find(|_| stage == Stage::Run);
        let mut first = None;
        for (variant, toolchain) in iproduct!(variants_in(scenario, stage), &self.toolchains) {
            let (needs, expect, run) = (&variant.requires, &variant.expect, variant.run.as_ref());
            let to_run =
                || runner?.unmet(&scenario.id, run?, needs, expect, &toolchain.toolkit.root);
            let to_build = machine.builder.tools(variant, toolchain).err();
            first.get_or_insert(to_build.or_else(to_run)?);
        }
        first.filter(|_| !self.session.options.strictness.skips)
    }

    pub fn try_scenario(&self, scenario: &Scenario, stage: Stage) -> Result<Completion, Failed> {
        if let (Stage::Run, Err(absent)) = (stage, &self.session.machine.runner) {
            return Err(format!("a GPU is required, and there is {absent}").into());
        }
        let (mut results, mut failures) = (Vec::new(), Vec::new());
        let (last, compared) = (stage, &[stage]);
        for toolchain in &self.toolchains {
            for variant in variants_in(scenario, stage) {
                let stages = Stages { last, compared };
                let (result, errors) = self.session.test(scenario, variant, toolchain, stages);
                results.extend(result);
                failures.extend(errors.iter().map(|it| format!("{}: {it}", variant.name)));
            }
        }
        let store = &self.session.suite.snapshots;
        let rewritten = assert_snapshot(store, stage, &scenario.id, &results);
        let mended = |result: &VariantResult| {
            let recorded = result.measured.rows().any(|(reached, ..)| reached == stage);
            rewritten == Ok(true) && !result.verdict.unexpected && recorded
        };
        let with = |status| results.iter().filter(move |it| it.verdict.status == status);
        let failed = with(Status::Failed).filter(|it| !mended(it));
        failures.extend(failed.map(|it| results::failure(it, &results, &self.rerun).to_string()));
        failures.extend(rewritten.err().filter(|_| failures.is_empty()));
        if !failures.is_empty() {
            return Err(printable(&failures.join("\n\n")).into());
        }
        if with(Status::Skipped).count() < results.len() {
            return Ok(Completion::Completed);
        }
        let reason = results.first().and_then(|it| it.verdict.reason.as_deref());
        Ok(Completion::ignored_with(reason.unwrap_or("")))
    }
}
