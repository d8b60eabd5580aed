//! `explain RULE` and `list --rules`.

use serde_json::json;

use super::output::Output;
use crate::check::upgrade::Change;
use crate::check::{Rule, rules};
use crate::frontend::{Exit, Places};
use crate::render::rule::{Page, manual};
use crate::scenario::Scenario;
use crate::support::Result;

/// The rule whose id is all of `text`.
pub fn named(text: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.name.eq_ignore_ascii_case(text.trim()))
}

pub fn show(places: &Places, rule: &Rule, output: &Output) -> Result<Exit> {
    let scenarios = built_in(places, |id| id == rule.scenario)?;
    let page = Page::new(rule, &scenarios);
    output.show([page.markdown(1)], page.to_json())?;
    Ok(Exit::Success)
}

pub fn show_change(change: &Change, output: &Output) -> Result<Exit> {
    let Change {
        id,
        summary,
        fix,
        scenario,
        ..
    } = change;
    let release = change
        .release
        .map(|(major, minor)| format!("{major}.{minor}"));
    let from = release.as_ref().map(|it| format!("From CUDA {it}: "));
    let page = [
        format!("# {id}"),
        format!("{}{summary}", from.unwrap_or_default()),
        "`check` looks for this under `--upgrade-to`.".to_owned(),
        format!("## Fix\n\n{fix}"),
        format!("For the failing lines: `linkpit explain {scenario}`"),
    ];
    let json = json!({ "rule": id, "summary": summary, "release": release, "fix": fix, "scenario": scenario });
    output.show([page.join("\n\n")], json)?;
    Ok(Exit::Success)
}

pub fn show_all(places: &Places, output: &Output) -> Result<Exit> {
    let scenarios = built_in(places, |id| rules().any(|rule| rule.scenario == id))?;
    let pages = Vec::from_iter(rules().map(|rule| Page::new(rule, &scenarios)));
    let all = Vec::from_iter(pages.iter().map(Page::to_json));
    output.show_verbatim(vec![manual(&pages)], json!({ "rules": all }))?;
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
