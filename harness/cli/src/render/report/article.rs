//! What the page says of a scenario when it is opened.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::known::ScenarioRecord;
use super::matrix::VariantLine;
use super::paste::ScriptPieces;
use super::{diff, graph, recipe, timeline};
use crate::author::export::borrows_header;
use crate::query::Cell;
use crate::query::history::History;
use base::support::{abridge, is_web_address, shell_line};
use suite::model::ErrorCode;
use suite::pipeline::plan::NamedLane;
use suite::scenario::{Expectation, Variant};

const MOST_OUTPUT_LINES: usize = 40;
const MOST_OUTPUT_CHARS: usize = 8000;

pub fn cut(text: &str) -> String {
    let text = abridge(text, MOST_OUTPUT_LINES);
    match text.char_indices().nth(MOST_OUTPUT_CHARS) {
        Some((end, _)) => format!("{} [cut]", &text[..end]),
        None => text,
    }
}

/// The id of a scenario's part of the page. No two are alike, and none is one of the page's own.
fn anchor(id: &str) -> String {
    let spell = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '/' => c.to_string(),
        _ => format!("_{:x}_", u32::from(c)),
    };
    format!("/{}", id.chars().map(spell).collect::<String>())
}

/// What a tool or a program printed, in the newest of the given runs that had each result.
fn printed(known: &ScenarioRecord<'_>, variant: &Variant) -> Value {
    let (expectation, mut newest) = (Expectation::of(variant), BTreeMap::new());
    for result in known.results_of(variant) {
        let log = result.last_phase().and_then(|phase| phase.commands.last());
        let broke = expectation.unexpected(result).is_some();
        if let Some((cell, log)) = Cell::of(result).zip(log)
            && (broke || !cell.is_good())
        {
            newest.insert((cell.to_string(), broke), (result, log));
        }
    }
    let printed = newest.into_iter().map(|((text, broke), (result, log))| {
        json!({
            "result": text,
            "on": result.environment.to_string(),
            "objection": broke.then(|| expectation.expected(result.known())),
            "command": log.command,
            "output": cut(&log.output),
        })
    });
    printed.collect()
}

/// The words that a user who made this mistake would see, and so would search for.
fn messages(known: &ScenarioRecord<'_>, variant: &Variant) -> BTreeSet<String> {
    let rows = known.latest.rows(variant);
    let results = rows.iter().flat_map(|(_, seen)| &seen.results);
    let codes = results.filter_map(|result| result.outcome.code());
    let spell = |code: &'static ErrorCode| {
        let messages = code.messages.iter();
        messages.map(move |message| format!("{}: {message}", code.name))
    };
    let mut messages: BTreeSet<String> = codes.flat_map(spell).collect();
    let diagnostics = known.latest.diagnostics(variant);
    messages.extend(diagnostics.iter().map(ToString::to_string));
    for expected in variant.expect.iter().flat_map(|clause| &clause.message) {
        if !messages.iter().any(|seen| seen.contains(expected)) {
            messages.insert(expected.clone());
        }
    }
    messages
}

/// By the name of each lane in which the variant has a result, its commands there.
pub fn commands_by_lane(line: &VariantLine<'_>, pieces: &mut ScriptPieces) -> Value {
    let measured = line.slots.iter().filter(|it| it.cell.is_some());
    let lanes = chain(
        [recipe::own_lane(line.variant)],
        measured.map(|it| NamedLane::of(it.on)),
    );
    let entry = |lane: NamedLane| json!([lane.to_string(), pieces.commands(line.variant, lane)]);
    lanes.unique().map(entry).collect()
}

/// What `article.html` is filled from. `lines` has one for each variant.
pub fn of(
    known: &ScenarioRecord<'_>,
    lines: &[VariantLine<'_>],
    history: &History,
    pieces: &mut ScriptPieces,
) -> Value {
    let (scenario, base) = (&known.scenario, &known.scenario.variants[0]);
    let (base_graph, past) = (graph::of(base), history.scenarios.get(&scenario.id));
    let section = |(variant, line): (&Variant, _)| {
        let is_own = |graph: &_| variant.name == base.name || Some(graph) != base_graph.as_ref();
        json!({
            "name": variant.name,
            "fix": variant.fix,
            "graph": graph::of(variant).filter(is_own),
            "commands": recipe::shell_commands(variant, recipe::own_lane(variant)),
        "lane": recipe::own_lane(variant).to_string(),
            "script": pieces.script(&scenario.id, variant),
            "diff": diff::between(base, variant),
            "messages": messages(known, variant),
            "timeline": timeline::of(line, past.and_then(|past| past.get(&variant.subject()))),
            "printed": printed(known, variant),
        })
    };
    // Only a web address is safe to link to.
    let references = scenario
        .references
        .iter()
        .map(|it| (it, is_web_address(it)));
    json!({
        "id": scenario.id,
        "argument": shell_line([&scenario.id]),
        "anchor": anchor(&scenario.id),
        "title": scenario.title,
        "why": scenario.why,
        "references": references.collect_vec(),
        "sources": recipe::sources(base).collect_vec(),
        "uses_header": scenario.variants.iter().any(borrows_header),
        "variants": scenario.variants.iter().zip(lines).map(section).collect_vec(),
    })
}
