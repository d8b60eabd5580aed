//! `explain PITFALL` and `list --rules`.

use serde_json::json;

use super::{JsonFlag, say_verbatim};
use crate::render::rule::{PitfallPage, manual};
use base::support::Result;
use suite::frontend::{Exit, Places};
use suite::model::PitfallId;
use suite::scenario::Scenario;

pub fn show(places: &Places, pitfall: PitfallId, output: &JsonFlag) -> Result<Exit> {
    let scenarios = built_in(places, |id| pitfall.scenarios.contains(&id))?;
    let page = PitfallPage::new(pitfall, &scenarios);
    output.show(&page.markdown(1), page.to_json())?;
    Ok(Exit::Success)
}

pub fn show_all(places: &Places, output: &JsonFlag) -> Result<Exit> {
    let scenarios = built_in(places, |_| true)?;
    let pages = Vec::from_iter(PitfallId::all().map(|it| PitfallPage::new(it, &scenarios)));
    let (rules, others): (Vec<_>, Vec<_>) = pages.iter().partition(|it| it.pitfall.is_rule());
    let json =
        |pages: Vec<&PitfallPage<'_>>| Vec::from_iter(pages.into_iter().map(PitfallPage::to_json));
    let fields = json!({ "rules": json(rules), "other-pitfalls": json(others) });
    if !output.takes_stdout() {
        say_verbatim(manual(&pages));
    }
    output.write(fields)?;
    Ok(Exit::Success)
}

/// The user's suite may have a scenario of the same id, which need not show the rule.
fn built_in(places: &Places, wanted: impl Fn(&str) -> bool) -> Result<Vec<Scenario>> {
    let Some(suite) = places.built_in_suite()? else {
        return Ok(Vec::new());
    };
    let entries = suite.entries()?.into_iter().filter(|it| wanted(&it.id));
    entries.map(|entry| Ok(entry.load()?)).collect()
}
