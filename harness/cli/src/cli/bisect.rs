//! `bisect`.

use serde_json::json;

use super::output::Output;
use crate::cli::error::Usage;
use crate::query::bisect::{Bisection, Bisector, Conclusion, Question, REPEATS};
use base::support::join;
use base::support::{Error, Result, Version, notice, process};
use suite::frontend::{self, BuildSettings, Exit, Places, RunSettings};
use suite::scenario::Scenario;
use suite::store::{ScenarioRows, Suite, SuiteError};
use suite::toolchain::{KnownToolkits, Lanes};

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them
    #[arg(required = true, value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    /// The toolkit whose result is the starting point
    #[arg(long, value_name = "VERSION")]
    from: Version,
    /// The toolkit to search up to, or down to
    #[arg(long, value_name = "VERSION")]
    to: Version,
    /// Search only this variant; may be repeated [default: all]
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    /// Count a link fact that differs as a change
    #[arg(long)]
    facts: bool,
    /// Measure even what the snapshots have
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    building: BuildSettings,
    #[command(flatten)]
    running: RunSettings,
}

fn scenarios(suite: &Suite, args: &Args) -> Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    for entry in suite.named(&args.targets)? {
        let mut scenario = entry.load()?;
        let wanted = |name: &String| args.variants.is_empty() || args.variants.contains(name);
        scenario.variants.retain(|variant| wanted(&variant.name));
        if entry.named || !scenario.opt_in {
            scenarios.push(scenario);
        }
    }
    if scenarios.is_empty() {
        return Err(Error::input(SuiteError::OnlyOptIn));
    }
    let is_absent = |name: &&String| scenarios.iter().all(|one| one.variant(name).is_none());
    match args.variants.iter().find(is_absent) {
        Some(name) => Err(Usage::NoVariant(name.clone()).into()),
        None => Ok(scenarios),
    }
}

pub fn main(places: &Places, mut args: Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let suite = places.suite()?;
    let scenarios = scenarios(&suite, &args)?;
    args.running.repeat.get_or_insert(REPEATS);
    let (mut bisections, mut texts, mut found) = (Vec::new(), Vec::new(), Vec::new());
    let searched = args
        .building
        .lanes()
        .each()
        .into_iter()
        .try_for_each(|lane| {
            let (first, name) = (bisections.len(), lane.to_string());
            let searched = search(places, &args, lane, (&suite, &scenarios), &mut bisections);
            for bisection in &bisections[first..] {
                let heading = (!name.is_empty()).then(|| format!("With {name}:"));
                texts.push(join(heading.into_iter().chain(bisection.lines()), "\n"));
                let mut fields = bisection.json();
                fields["lane"] = json!(name);
                found.push(fields);
            }
            searched
        });
    if !bisections.is_empty() {
        args.output
            .show([texts.join("\n\n")], json!({ "bisections": found }))?;
    }
    searched.map(|()| exit(&bisections))
}

/// Bisects every variant in one lane. What was found before an error stays in `bisections`.
fn search(
    places: &Places,
    args: &Args,
    lane: Lanes,
    (suite, scenarios): (&Suite, &[Scenario]),
    bisections: &mut Vec<Bisection>,
) -> Result<()> {
    let building = args.building.in_lanes(lane.clone());
    let question = Question {
        from: args.from.clone(),
        to: args.to.clone(),
        facts: args.facts,
        fresh: args.fresh || building.host_compiler.is_some(),
        arch: building.arch,
        driver: args.running.driver.clone(),
        lane,
    };
    let open = || frontend::open_session(places, &building, Some(&args.running));
    let installed = KnownToolkits::new(places.installer()?).toolkits.into_iter();
    let mut bisector = Bisector::new(question, installed.map(|it| it.version).collect(), &open);
    let searched = scenarios.iter().try_for_each(|scenario| {
        let recorded = ScenarioRows::load(&suite.snapshots, &scenario.id)?;
        for variant in &scenario.variants {
            bisections.push(bisector.bisect(scenario, variant, &recorded, |toolkit| {
                notice(&format!(
                    "trying {} {} with {toolkit}",
                    scenario.id, variant.name
                ));
            })?);
        }
        Ok::<_, Error>(())
    });
    bisector.finish();
    searched
}

/// One change answers the question, whatever the scenario's other variants do.
fn exit(bisections: &[Bisection]) -> Exit {
    let of = |bisection: &Bisection| match bisection.conclusion {
        Conclusion::Varies { .. } => Exit::BadResult,
        _ if bisection.is_undecided() => Exit::Unusable,
        _ => Exit::Success,
    };
    match bisections.iter().any(|it| it.change().is_some()) {
        true => Exit::Success,
        false => bisections.iter().map(of).fold(Exit::Success, Exit::max),
    }
}
