//! `export`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use suite::toolchain::BuildTarget;

use serde_json::json;

use super::output::Output;
use crate::author::export::{self, Export};
use crate::cli::error::Usage;
use base::support::Result;
use suite::frontend::{Exit, Places, parse_sm};
use suite::model::{Axis, Measurement};
use suite::pipeline::{self, Builder};
use suite::scenario::Scenario;
use suite::store::results::saved;
use suite::store::{ResultFile, ScenarioRows, Suite};
use suite::toolchain::{KnownToolkits, Toolkit};

/// How far back to look for a run of the scenario.
const MOST_RUNS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's id, a part of it that no other has, or its file
    #[arg(value_name = "ID|FILE")]
    scenario: String,
    /// The folder to write, which must be absent or empty [default: the id's last part]
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// The version or path of the toolkit that the scripts use unless CUDA_HOME is set
    #[arg(long)]
    toolkit: Option<String>,
    /// The g++ or clang++ that the scripts use unless CXX is set
    #[arg(long, env = "LINKPIT_HOST_COMPILER", value_name = "PROGRAM")]
    host_compiler: Option<PathBuf>,
    /// What `native` stands for, such as sm_80 [default: the GPU's, else sm_90]
    #[arg(long, env = "LINKPIT_ARCH", value_parser = parse_sm, value_name = "SM")]
    arch: Option<u32>,
    #[command(flatten)]
    json: Output,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let scenario = only_scenario(&suite, &args.scenario)?;
    let mut inventory = KnownToolkits::new(places.installer()?);
    let sm = match args.arch {
        Some(sm) => sm,
        None => pipeline::open_gpu(&inventory.installer, &places.open_cache(true)?, None)?
            .map_or(pipeline::DEFAULT_SM, |gpu| gpu.sm),
    };
    // The scripts can be written with no toolkit, so none is installed unasked.
    let host = args.host_compiler.as_deref();
    let toolchain = match (&args.toolkit, fitting_toolkit(&inventory, &scenario)) {
        (Some(_), _) => inventory
            .select(args.toolkit.as_slice(), host, &BuildTarget::of(sm, None))?
            .pop(),
        (None, Some(toolkit)) => Some(inventory.toolchain(toolkit.clone(), host)?),
        (None, None) => None,
    };
    let name = scenario.id.rsplit('/').next().unwrap_or(&scenario.id);
    let folder = args.output.clone().unwrap_or_else(|| name.into());
    let export = Export {
        scenario: &scenario,
        recorded: &ScenarioRows::load(&suite.snapshots, &scenario.id)?,
        latest: &latest(&suite, &scenario),
        builder: &Builder::new(inventory, sm),
        toolchain: toolchain.as_ref(),
    };
    export.write(&folder)?;

    let report = folder.join(export::REPORT).display().to_string();
    let variants = scenario.variants.iter().map(|variant| {
        let folder = folder.join(export::folder_of(variant));
        json!({ "name": variant.name, "folder": folder.display().to_string() })
    });
    let sources = scenario.variants.iter().flat_map(|it| &it.sources.0);
    let [taken, ignored] = [false, true].map(|ignored| {
        let named = sources
            .clone()
            .filter(|(_, source)| source.ignored == ignored);
        BTreeSet::from_iter(named.map(|(name, _)| name))
    });
    let lines = taken.iter().map(|name| format!("took      {name}"));
    let lines = lines.chain(
        ignored
            .iter()
            .map(|name| format!("left out  {name}, which an ignore file names")),
    );
    let fields = json!({
        "scenario": scenario.id, "report": report, "variants": Vec::from_iter(variants),
        "sources": taken, "ignored": ignored,
    });
    args.json.show(
        lines.chain([format!("exported {}; the report is {report}", scenario.id)]),
        fields,
    )?;
    Ok(Exit::Success)
}

/// The default toolkit, or another if the scenario rules that out.
fn fitting_toolkit<'a>(inventory: &'a KnownToolkits, scenario: &Scenario) -> Option<&'a Toolkit> {
    let range = scenario
        .variants
        .first()?
        .requires
        .when
        .range(Axis::Toolkit);
    let mut toolkits = inventory.by_preference().into_iter();
    toolkits.find(|toolkit| range.is_none_or(|range| range.contains(&toolkit.version)))
}

pub fn only_scenario(suite: &Suite, target: &str) -> Result<Scenario> {
    match &suite.named(&[target.to_owned()])?[..] {
        [entry] => Ok(entry.load()?),
        several => {
            let ids = several.iter().map(|entry| entry.id.clone());
            Err(Usage::Several(target.to_owned(), ids.collect()).into())
        }
    }
}

/// One measurement for each different result of the base variant, in the last run that tried it as it is.
fn latest(suite: &Suite, scenario: &Scenario) -> Vec<Measurement> {
    let is_base = |result: &Measurement| {
        let base = scenario.variants.first();
        result.scenario == scenario.id
            && result.build.is_some()
            && base
                .is_some_and(|it| it.name == result.variant && it.fingerprint == result.fingerprint)
    };
    let paths = saved::own(&suite.runs);
    let runs = paths.iter().rev().take(MOST_RUNS);
    let mut results = runs
        .filter_map(|path| ResultFile::read(path).ok())
        .map(|run| Vec::from_iter(run.measurements().filter(|it| is_base(it)).cloned()))
        .find(|results| !results.is_empty())
        .unwrap_or_default();
    let mut seen = BTreeSet::new();
    results.retain(|result| seen.insert(result.last_phase().map(|it| it.observation().results)));
    results
}
