//! `bisect`.

use serde_json::json;

use super::{JsonFlag, UsageError};
use crate::query::bisect::{Bisection, Bisector, Conclusion, Question, REPEATS};
use base::support::{Error, Result, Styled, process};
use suite::frontend::{Exit, Settings};
use suite::scenario::Scenario;
use suite::store::{ScenarioRows, Suite, SuiteError};

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them
    #[arg(required = true, value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    #[command(flatten)]
    question: Question,
    /// Search only this variant; may be repeated [default: all]
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    #[command(flatten)]
    output: JsonFlag,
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
        Some(name) => Err(UsageError::NoVariant(name.clone()).into()),
        None => Ok(scenarios),
    }
}

pub fn main(mut settings: Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let suite = settings.places.suite()?;
    let scenarios = scenarios(&suite, args)?;
    settings.repeat.get_or_insert(REPEATS);
    let (mut bisections, mut text, mut found) = (Vec::new(), Styled::new(), Vec::new());
    // What was found before an error is still shown.
    let searched = settings.lanes().each().into_iter().try_for_each(|lane| {
        let name = lane.to_string();
        let mut bisector = Bisector::new(settings.clone(), lane, &args.question)?;
        let searched = scenarios.iter().try_for_each(|scenario| {
            let recorded = ScenarioRows::load(&suite.snapshots, &scenario.id)?;
            for variant in &scenario.variants {
                let bisection = bisector.bisect(scenario, variant, &recorded)?;
                text.gap();
                if !name.is_empty() {
                    text.heading(format!("With {name}:"));
                }
                bisection.describe(&mut text);
                found.push(bisection.json(&name));
                bisections.push(bisection);
            }
            Ok::<_, Error>(())
        });
        bisector.finish();
        searched
    });
    if !bisections.is_empty() {
        args.output.show(&text, json!({ "bisections": found }))?;
    }
    searched.map(|()| exit(&bisections))
}

/// One change answers the question, whatever the scenario's other variants do.
fn exit(bisections: &[Bisection]) -> Exit {
    let of = |bisection: &Bisection| match bisection.conclusion {
        Conclusion::Varies { .. } => Exit::BadResult,
        _ => Exit::Unusable.when(bisection.is_undecided()),
    };
    let worst = bisections.iter().map(of).fold(Exit::Success, Exit::max);
    worst.when(bisections.iter().all(|it| it.change().is_none()))
}
