//! Measures a variant with one toolkit on this machine, installing the toolkit if need be.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use crate::query::Cell;
use base::support::{Error, Result, Version, process};
use suite::frontend::Settings;
use suite::model::Stage;
use suite::pipeline::{Session, Stages};
use suite::scenario::{Scenario, Variant};
use suite::toolchain::{Extra, InstallRequest, Toolchain, ToolkitName};

#[derive(Debug, thiserror::Error)]
#[error("it is not installed, and linkpit is offline")]
struct NotInstalled;

pub struct ToolkitBench {
    pub session: Session,
    /// Each toolkit that has been asked for, once its canary has passed, or why it cannot be used.
    toolchains: BTreeMap<Version, Result<Toolchain, String>>,
}

impl ToolkitBench {
    pub fn open(settings: &Settings) -> Result<Self> {
        let session = settings.open_session(Stage::Run)?;
        session.machine.require_gpu()?;
        Ok(Self {
            session,
            toolchains: BTreeMap::new(),
        })
    }

    fn prepare(&mut self, version: &Version, variant: &Variant) -> Result<Toolchain> {
        let machine = &mut self.session.machine;
        let inventory = &mut machine.builder.inventory;
        if inventory.find(version).is_none() && !inventory.installer.offline {
            let names = chain(&variant.requires.libraries, &variant.requires.programs);
            let toolkit = inventory.installer.toolkit(&InstallRequest {
                name: ToolkitName::Version(version.clone()),
                origin: None,
                extras: names.filter_map(|name| Extra::providing(name)).collect(),
            })?;
            inventory.toolkits.push(toolkit);
        }
        let toolkit = inventory.find(version).cloned();
        let toolkit = toolkit.ok_or_else(|| Error::machine(NotInstalled))?;
        let toolchain = inventory.toolchain(toolkit, machine.options.host_compiler.as_deref())?;
        let mut in_lanes = inventory.in_lanes(&toolchain, &machine.options.lanes)?;
        let toolchain = in_lanes.pop().unwrap_or(toolchain);
        machine.canary(&toolchain).passed()?;
        Ok(toolchain)
    }

    /// The inner error says why this toolkit gives no result. That is a reason to step round it, and
    /// only Ctrl-C ends the search.
    pub fn measure(
        &mut self,
        scenario: &Scenario,
        variant: &Variant,
        version: &Version,
    ) -> Result<Result<Cell, String>> {
        let toolchain = match self.toolchains.get(version) {
            Some(known) => known.clone(),
            None => self.prepare(version, variant).map_err(|it| it.to_string()),
        };
        process::check_interrupt()?;
        self.toolchains.insert(version.clone(), toolchain.clone());
        let (last, compared) = (Stage::Run, &[]);
        let stages = Stages { last, compared };
        let tested = toolchain.map(|it| self.session.test(scenario, variant, &it, stages));
        process::check_interrupt()?;
        Ok(tested.and_then(|tested| match tested {
            (Some(result), errors) if errors.is_empty() => {
                Cell::of(&result.measured).ok_or(result.verdict.reason.unwrap_or_default())
            }
            (_, errors) => Err(errors.iter().join("\n")),
        }))
    }
}
