//! What the page says of a scenario when it is opened.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::known::Known;
use super::matrix::Line;
use super::paste::Pieces;
use super::{diff, graph, recipe, timeline};
use crate::author::export::borrows_header;
use crate::query::Cell;
use crate::query::history::History;
use base::support::{abridge, is_web_address, shell_line};
use suite::model::ErrorCode;
use suite::scenario::{Expectation, Variant};

const MOST_OUTPUT_LINES: usize = 40;
const MOST_OUTPUT_CHARS: usize = 8000;

/// What a tool or a program printed, in the newest of the given runs that had this result.
#[derive(Serialize)]
struct Printed {
    result: String,
    on: String,
    objection: Option<String>,
    command: String,
    output: String,
}

#[derive(Serialize)]
struct Section<'a> {
    name: &'a str,
    fix: &'a Option<String>,
    /// Left out where it is the base's.
    graph: Option<graph::Graph>,
    commands: Vec<String>,
    /// The pieces of a script that builds it, if the page has all its sources.
    script: Option<Vec<usize>>,
    diff: Vec<diff::DiffLine>,
    messages: BTreeSet<String>,
    timeline: timeline::Timeline,
    printed: Vec<Printed>,
}

#[derive(Serialize)]
pub struct Article<'a> {
    id: &'a str,
    /// The id as an argument in a shell.
    argument: String,
    anchor: String,
    title: &'a str,
    why: &'a Option<String>,
    /// Each with whether it is a web address, and so safe to link to.
    references: Vec<(&'a str, bool)>,
    sources: Vec<(&'a str, String)>,
    uses_header: bool,
    variants: Vec<Section<'a>>,
}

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

fn printed(known: &Known<'_>, variant: &Variant) -> Vec<Printed> {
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
    let printed = newest.into_iter();
    let printed = printed.map(|((text, broke), (result, log))| Printed {
        result: text,
        on: result.environment.to_string(),
        objection: broke.then(|| expectation.expected(result.known())),
        command: log.command.clone(),
        output: cut(&log.output),
    });
    printed.collect()
}

/// The words that a user who made this mistake would see, and so would search for.
fn messages(known: &Known<'_>, variant: &Variant) -> BTreeSet<String> {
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

impl<'a> Article<'a> {
    /// `lines` has one for each variant.
    pub fn new(
        known: &'a Known<'_>,
        lines: &[Line<'_>],
        history: &History,
        pieces: &mut Pieces,
    ) -> Self {
        let scenario = &known.scenario;
        let base = &scenario.variants[0];
        let base_graph = graph::of(base);
        let past = history.scenarios.get(&scenario.id);
        let section = |(variant, line): (&'a Variant, _)| Section {
            name: &variant.name,
            fix: &variant.fix,
            graph: graph::of(variant)
                .filter(|own| variant.name == base.name || Some(own) != base_graph.as_ref()),
            commands: recipe::shell_commands(variant),
            script: pieces.script(&scenario.id, variant),
            diff: diff::between(base, variant),
            messages: messages(known, variant),
            timeline: timeline::of(line, past.and_then(|past| past.get(&variant.subject()))),
            printed: printed(known, variant),
        };
        let references = scenario.references.iter();
        let references = references.map(|link| (&**link, is_web_address(link)));
        Self {
            id: &scenario.id,
            argument: shell_line([&scenario.id]),
            anchor: anchor(&scenario.id),
            title: &scenario.title,
            why: &scenario.why,
            references: references.collect(),
            sources: recipe::sources(base).collect(),
            uses_header: scenario.variants.iter().any(borrows_header),
            variants: scenario.variants.iter().zip(lines).map(section).collect(),
        }
    }
}
