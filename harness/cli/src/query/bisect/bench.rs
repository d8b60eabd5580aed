//! Measures a variant with one toolkit on this machine, installing the toolkit if need be.

use std::collections::BTreeMap;

use crate::query::Cell;
use base::support::{Error, Result, Version, join, process};
use suite::model::Stage;
use suite::pipeline::{Session, Stages};
use suite::scenario::{Scenario, Variant};
use suite::toolchain::{Extra, InstallRequest, Toolchain};

#[derive(Debug, thiserror::Error)]
#[error("it is not installed, and linkpit is offline")]
struct NotInstalled;

pub struct Bench {
    pub session: Session,
    /// Each toolkit that has been asked for, once its canary has passed, or why it cannot be used.
    toolchains: BTreeMap<Version, Result<Toolchain, String>>,
}

/// A failure is a reason to step round a toolkit. Only Ctrl-C ends the search.
fn or_reason<T>(result: Result<T>) -> Result<Result<T, String>> {
    process::check_interrupt()?;
    Ok(result.map_err(|error| error.to_string()))
}

impl Bench {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            toolchains: BTreeMap::new(),
        }
    }

    fn prepare(&mut self, version: &Version, variant: &Variant) -> Result<Toolchain> {
        let machine = &mut self.session.machine;
        let inventory = &mut machine.builder.inventory;
        if inventory.find(version).is_none() && !inventory.installer.offline {
            let requires = &variant.requires;
            let names = requires.libraries.iter().chain(&requires.programs);
            inventory
                .toolkits
                .push(inventory.installer.toolkit(&InstallRequest {
                    version: version.clone(),
                    origin: None,
                    extras: names.filter_map(|name| Extra::providing(name)).collect(),
                })?);
        }
        let toolkit = inventory.find(version).cloned();
        let toolkit = toolkit.ok_or_else(|| Error::machine(NotInstalled))?;
        let toolchain = inventory.toolchain(toolkit, machine.options.host_compiler.as_deref())?;
        let in_lane = inventory
            .in_lanes(&toolchain, &machine.options.lanes)?
            .pop();
        let toolchain = in_lane.unwrap_or(toolchain);
        machine.canary(&toolchain).passed()?;
        Ok(toolchain)
    }

    /// The inner error says why this toolkit gives no result.
    pub fn measure(
        &mut self,
        scenario: &Scenario,
        variant: &Variant,
        version: &Version,
    ) -> Result<Result<Cell, String>> {
        let toolchain = match self.toolchains.get(version) {
            Some(known) => known.clone(),
            None => or_reason(self.prepare(version, variant))?,
        };
        self.toolchains.insert(version.clone(), toolchain.clone());
        let stages = Stages {
            last: Stage::Run,
            compared: &[],
        };
        let tested = toolchain.map(|it| self.session.test(scenario, variant, &it, stages));
        process::check_interrupt()?;
        Ok(tested.and_then(|tested| match tested {
            (Some(result), errors) if errors.is_empty() => {
                Cell::of(&result.measured).ok_or(result.verdict.reason.unwrap_or_default())
            }
            (_, errors) => Err(join(errors, "\n")),
        }))
    }
}
