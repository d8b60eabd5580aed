//! `list`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{JsonFlag, complain, say_verbatim};
use base::support::{Result, Styled, on_all_cores};
use suite::frontend::{Exit, Places};
use suite::scenario::{Scenario, Variant};
use suite::store::{ScenarioFilter, Shard};

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    /// Leave out the scenarios whose id contains this; may be repeated
    #[arg(long, value_delimiter = ',', value_name = "FILTER")]
    exclude: Vec<String>,
    /// Take only the Ith of N stable parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Print a Markdown index of the scenarios by symptom
    #[arg(long, conflicts_with = "json")]
    by_symptom: bool,
    /// Print the page of every pitfall, with the rules of `check`, as Markdown
    #[arg(long, conflicts_with_all = ["by_symptom", "targets"])]
    rules: bool,
    #[command(flatten)]
    output: JsonFlag,
}

pub fn main(places: &Places, args: Args) -> Result<Exit> {
    if args.rules {
        return super::rule_page::show_all(places, &args.output);
    }
    let entries = places.suite()?.select(&ScenarioFilter {
        targets: args.targets,
        exclude: args.exclude,
        shard: args.shard,
    })?;
    let loaded = on_all_cores(&entries, |it| it.load().map_err(|it| it.to_string()));
    let readable = loaded
        .iter()
        .zip(&entries)
        .filter_map(|(it, entry)| Some((it.as_ref().ok()?, entry.named)));
    let described = readable.map(describe).collect_vec();
    let (scenarios, errors): (Vec<_>, Vec<_>) = loaded.into_iter().partition_result();
    let fields = json!({ "scenarios": described, "errors": errors });
    match args.by_symptom {
        true => say_verbatim(crate::render::symptoms::index(&scenarios)),
        false => args.output.show(&table(&scenarios), fields)?,
    }
    errors.iter().for_each(complain);
    Ok(Exit::BadInput.when(!errors.is_empty()))
}

fn table(scenarios: &[Scenario]) -> Styled {
    let widths = scenarios.iter().map(|it| it.id.chars().count());
    let (width, mut text) = (widths.max().unwrap_or(0), Styled::new());
    for scenario in scenarios {
        let mark = if scenario.opt_in { " (opt-in)" } else { "" };
        let title = scenario.title.replace('\n', " ") + mark;
        text.field(format!("{:width$}  ", scenario.id), title);
    }
    text
}

fn describe((scenario, is_named): (&Scenario, bool)) -> Value {
    let variant = |variant: &Variant| {
        let expect: Vec<String> = variant.expect.iter().map(ToString::to_string).collect();
        json!({ "name": variant.name, "fix": variant.fix, "fingerprint": variant.fingerprint, "expect": expect })
    };
    json!({
        "id": scenario.id,
        "file": scenario.path.display().to_string(),
        "title": scenario.title,
        "why": scenario.why,
        "references": scenario.references,
        "opt-in": scenario.opt_in,
        "left-out": scenario.opt_in && !is_named,
        "variants": scenario.variants.iter().map(variant).collect_vec(),
    })
}
