//! The report: one HTML page that needs nothing beside it. Starts no process.
//!
//! The templates in `page/` write each scenario's article. The matrix depends on the environments
//! that the reader chooses, so the page's script draws it from data.

mod absence;
mod article;
mod columns;
mod defines;
mod diff;
mod given;
mod graph;
mod known;
mod matrix;
mod paste;
pub(super) mod recipe;
mod timeline;
mod views;

use std::path::PathBuf;

use itertools::{Itertools, chain};
use minijinja::value::Serde;
use minijinja::{UndefinedBehavior, Value};

use crate::query::history::{History, date};
use base::support::{Error, Result, count, printable};
use columns::Columns;
use given::GivenRuns;
use known::ScenarioRecord;
use matrix::VariantLine;
use paste::ScriptPieces;
use suite::pipeline::build::{HEADER, HEADER_NAME};
use suite::store::{Entry, Suite, shards};

#[derive(Debug, thiserror::Error)]
#[error("the report could not be drawn: {0:#}")]
struct NotDrawn(minijinja::Error);

const TEMPLATES: [(&str, &str); 2] = [
    ("page.html", include_str!("page/page.html")),
    ("article.html", include_str!("page/article.html")),
];

const STYLE: [&str; 3] = [
    include_str!("page/page.css"),
    include_str!("page/matrix.css"),
    include_str!("page/article.css"),
];

/// Joined into one module, in which each uses only what comes before it.
const SCRIPT: [&str; 8] = [
    include_str!("page/data.js"),
    include_str!("page/address.js"),
    include_str!("page/changes.js"),
    include_str!("page/search.js"),
    include_str!("page/matrix.js"),
    include_str!("page/controls.js"),
    include_str!("page/article.js"),
    include_str!("page/main.js"),
];

pub struct HtmlReport {
    pub html: String,
    /// Whether no shard is missing or unfinished.
    pub is_whole: bool,
    /// What the page lacks, as it says at its top.
    pub warnings: Vec<String>,
    /// Scenarios, snapshots and saved runs that could not be read.
    pub errors: Vec<Error>,
}

/// The templates are filled from `page`, and the script reads `data`.
fn render(page: serde_json::Value, data: &serde_json::Value) -> Result<String, minijinja::Error> {
    let mut engine = minijinja::Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    // Every value passes here, so no template can forget either kind of escaping.
    engine.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            minijinja::escape_formatter(out, state, &Value::from(printable(text)))
        }
        _ => minijinja::escape_formatter(out, state, value),
    });
    for (name, text) in TEMPLATES {
        engine.add_template(name, text)?;
    }
    engine.add_global("style", Value::from_safe_string(STYLE.concat()));
    engine.add_global("script", Value::from_safe_string(SCRIPT.concat()));
    // With no `<` in it, no text can end the element that contains it.
    let data = data.to_string().replace('<', "\\u003c");
    engine.add_global("data", Value::from_safe_string(data));
    engine.get_template("page.html")?.render(Serde(page))
}

/// The page for `entries`, from their snapshots with the result files at `paths` laid over them.
pub fn report(suite: &Suite, entries: &[Entry], paths: &[PathBuf]) -> Result<HtmlReport> {
    let mut history = History::of(suite);
    let given = GivenRuns::read(paths, &mut history)?;
    let loaded = entries
        .iter()
        .map(|entry| ScenarioRecord::load(suite, entry, &given));
    let (known, unread): (Vec<_>, _) = loaded.partition_result();
    let errors = [std::mem::take(&mut history.errors), unread].concat();

    let mut warnings = shards::gaps(&given.extents);
    let is_whole = warnings.is_empty();
    let shown: usize = known.iter().map(|one| one.results.len()).sum();
    let left_out = given.len() - shown;
    if left_out > 0 {
        warnings.push(format!(
            "left out: {} of scenarios that were edited since, or are not in this report",
            count(left_out, "result")
        ));
    }
    let met = given.errors.iter().map(|why| article::cut(why));
    warnings.extend(met.map(|why| format!("a run met an error: {why}")));

    let columns = Columns::of(known.iter().flat_map(|one| one.latest.environments()));
    let (mut articles, mut rows, mut pieces) = (Vec::new(), Vec::new(), ScriptPieces::default());
    let mut commands = Vec::new();
    for one in &known {
        let variants = one.scenario.variants.iter();
        let lines =
            Vec::from_iter(variants.map(|variant| VariantLine::new(one, variant, &columns)));
        articles.push(article::of(one, &lines, &history, &mut pieces));
        rows.push(Vec::from_iter(lines.iter().map(VariantLine::row)));
        let by_lane = |line| article::commands_by_lane(line, &mut pieces);
        commands.push(lines.iter().map(by_lane).collect_vec());
    }
    let given_on = known.iter().flat_map(|one| &one.results);
    let data = serde_json::json!({
        "platforms": columns.platforms(),
        "replaceable": columns.replaceable_parts(),
        "columns": columns.0.iter().map(|it| columns.heading(it)).collect_vec(),
        "views": views::of(&columns, &rows.iter().flatten().collect_vec(), given_on.map(|result| &result.environment)),
        "rows": rows,
        "commands": commands,
        "pieces": pieces,
    });

    let notices = chain(warnings.clone(), errors.iter().map(Error::to_string));
    let environments = count(columns.0.len(), "environment");
    let mut page = serde_json::json!({
        "version": env!("CARGO_PKG_VERSION"),
        "notices": notices.collect_vec(),
        "summary": format!("{} in {environments}", count(articles.len(), "scenario")),
        "newest": given.started.map(date),
        "gpus": given.gpus,
        "is_empty": columns.0.is_empty(),
        "header": { "name": HEADER_NAME, "text": HEADER },
    });
    // Moved, since `json!` would copy what is most of the page.
    page["scenarios"] = articles.into();
    let html = render(page, &data).map_err(|error| Error::machine(NotDrawn(error)))?;
    Ok(HtmlReport {
        html,
        is_whole,
        warnings,
        errors,
    })
}
