//! `export`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::{JsonFlag, UsageError};
use crate::author::export::{self, Export};
use base::support::{Result, Styled};
use suite::frontend::{Exit, Settings};
use suite::model::{Axis, Measurement};
use suite::pipeline::{self, Builder};
use suite::scenario::{Scenario, Variant};
use suite::store::results::saved;
use suite::store::{ResultFile, ScenarioRows, Suite};
use suite::toolchain::{BuildTarget, KnownToolkits, Toolkit};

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
    #[arg(
        long = "host-compiler",
        env = "LINKPIT_HOST_COMPILER",
        value_name = "PROGRAM"
    )]
    cxx: Option<PathBuf>,
    #[command(flatten)]
    json: JsonFlag,
}

pub fn main(Settings { places, arch, .. }: &Settings, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let scenario = only_scenario(&suite, &args.scenario)?;
    let mut inventory = KnownToolkits::new(places.installer()?);
    let sm = match *arch {
        Some(sm) => sm,
        None => pipeline::open_gpu(&inventory.installer, &places.open_cache(true)?, None)?
            .map_or(pipeline::DEFAULT_SM, |gpu| gpu.sm),
    };
    // The scripts can be written with no toolkit, so none is installed unasked.
    let (host, target) = (args.cxx.as_deref(), BuildTarget::of(sm, None));
    let toolchain = match (
        args.toolkit.as_slice(),
        fitting_toolkit(&inventory, &scenario),
    ) {
        ([], Some(toolkit)) => Some(inventory.toolchain(toolkit.clone(), host)?),
        ([], None) => None,
        (named, _) => inventory.select(named, host, &target)?.pop(),
    };
    let name = scenario.id.rsplit('/').next().unwrap_or(&scenario.id);
    let folder = args.output.clone().unwrap_or_else(|| name.into());
    let export = Export {
        scenario: &scenario,
        recorded: &ScenarioRows::load(&suite.snapshots, &scenario.id)?,
        latest: &latest(&suite, &scenario),
        builder: &Builder::new(inventory, sm),
        toolchain: toolchain.as_ref(),
        named: [args.toolkit.is_some(), host.is_some()],
        cache: &places.cache_root()?,
    };
    export.write(&folder)?;

    let report = folder.join(export::REPORT).display().to_string();
    let variants = scenario.variants.iter().map(|variant| {
        let folder = folder.join(export.folder_of(variant));
        json!({ "name": variant.name, "folder": folder.display().to_string() })
    });
    let sources = scenario.variants.iter().flat_map(|it| &it.sources.0);
    let [taken, ignored] = [false, true].map(|ignored| {
        let named = sources.clone().filter(|(_, it)| it.ignored == ignored);
        BTreeSet::from_iter(named.map(|(name, _)| name))
    });
    let mut text = Styled::new();
    for name in &taken {
        text.field("took      ", name);
    }
    for name in &ignored {
        text.field("left out  ", format!("{name}, which an ignore file names"));
    }
    let foreign = export.foreign_paths();
    for path in &foreign {
        text.field(
            "names     ",
            format!("{path}, which is of this machine and was not copied"),
        );
    }
    text.line(format!("exported {}; the report is {report}", scenario.id));
    let fields = json!({
        "scenario": scenario.id, "report": report, "variants": Vec::from_iter(variants),
        "sources": taken, "ignored": ignored, "outside": foreign,
    });
    args.json.show(&text, fields)?;
    Ok(Exit::Success)
}

/// The default toolkit, or another if the scenario rules that out.
fn fitting_toolkit<'a>(inventory: &'a KnownToolkits, scenario: &Scenario) -> Option<&'a Toolkit> {
    let base = scenario.variants.first()?;
    let range = base.requires.when.range(Axis::Toolkit);
    let mut toolkits = inventory.by_preference().into_iter();
    toolkits.find(|toolkit| range.is_none_or(|range| range.contains(&toolkit.version)))
}

pub fn only_scenario(suite: &Suite, target: &str) -> Result<Scenario> {
    match &suite.named(&[target.to_owned()])?[..] {
        [entry] => Ok(entry.load()?),
        several => {
            let ids = several.iter().map(|entry| &entry.id).join("\n");
            Err(UsageError::Several(target.to_owned(), ids).into())
        }
    }
}

pub fn variant_of<'a>(scenario: &'a Scenario, name: &str) -> Result<&'a Variant> {
    let names = || scenario.variants.iter().map(|it| &it.name).join(", ");
    let found = scenario.variant(name);
    found.ok_or_else(|| UsageError::NotAVariant(name.to_owned(), names()).into())
}

/// One measurement for each different result of the base variant, in the last run that tried it as it is.
fn latest(suite: &Suite, scenario: &Scenario) -> Vec<Measurement> {
    let base = scenario.variants.first().map(|it| it.subject());
    let is_base = |it: &Measurement| {
        it.scenario == scenario.id && it.build.is_some() && Some(it.subject()) == base
    };
    let paths = saved::own(&suite.runs).into_iter().rev().take(MOST_RUNS);
    let mut runs = paths.filter_map(|path| ResultFile::read(&path).ok());
    let run = runs.find(|run| run.measurements().any(is_base));
    let results = run.iter().flat_map(ResultFile::measurements).cloned();
    let seen = |it: &Measurement| it.last_phase().map(|it| it.observation().results);
    results.filter(is_base).unique_by(seen).collect()
}
