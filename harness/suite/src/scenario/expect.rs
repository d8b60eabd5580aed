//! The `expect` value: what the author says will happen.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::reader::Reader;
use super::when::{self, When};
use crate::model::{Outcome, PitfallId};
use base::support::yaml::Node;
use base::support::{join, nearest};

pub const CLAUSE_KEYS: &[&str] = &["outcome", "when", "message", "at", "finds"];
/// Clauses, of which the first that applies wins.
pub type Expect = Vec<Clause>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clause {
    pub when: When,
    /// The outcomes as the author wrote them.
    pub words: Vec<String>,
    /// Any of these will do.
    pub outcomes: Vec<Outcome>,
    pub message: Option<String>,
    pub at: Option<String>,
    /// Rules of `check` that must fire.
    pub finds: Vec<PitfallId>,
}

impl From<Outcome> for Clause {
    fn from(outcome: Outcome) -> Self {
        Self {
            words: vec![outcome.to_string()],
            outcomes: vec![outcome],
            ..Self::default()
        }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.words, " or "))?;
        if let Some(at) = &self.at {
            write!(f, " at {at}")?;
        }
        if let Some(message) = &self.message {
            write!(f, " saying \"{message}\"")?;
        }
        Ok(())
    }
}

/// `runs` is false for a variant with `run: null`.
pub fn read(reader: &mut Reader<'_>, node: &Node, runs: bool) -> Option<Expect> {
    let items = node.items();
    if items.iter().all(|item| item.as_map().is_none()) {
        return read_outcomes(reader, node, runs).map(|clause| vec![clause]);
    }
    let clauses: Vec<Option<Clause>> = items
        .iter()
        .map(|item| read_clause(reader, item, runs))
        .collect();
    let conditional = |item: &Node| item.as_map().is_some_and(|map| map.contains_key("when"));
    if let Some(pair) = items
        .windows(2)
        .find(|pair| pair[0].as_map().is_some() && !conditional(&pair[0]))
    {
        reader.report(
            &pair[1].span,
            "this clause is never reached: the one before it has no `when`",
        );
    }
    clauses.into_iter().collect()
}

fn read_clause(reader: &mut Reader<'_>, node: &Node, runs: bool) -> Option<Clause> {
    if node.as_map().is_none() {
        return reader.fail(
            &node.span,
            "among clauses, write this one as `outcome: ...`",
        );
    }
    let fields = reader.fields(node, CLAUSE_KEYS)?;
    let when = reader
        .optional(&fields, "when", when::read)
        .unwrap_or_default();
    let [message, at] = ["message", "at"].map(|key| {
        reader
            .optional(&fields, key, Reader::text)
            .map(|text| text.trim().to_owned())
    });
    let finds = reader.or_empty(&fields, "finds", read_finds);
    let outcome = reader.required(&fields, "outcome")?;
    Some(Clause {
        when,
        message,
        at,
        finds,
        ..read_outcomes(reader, outcome, runs)?
    })
}

pub fn read_exemptions(reader: &mut Reader<'_>, node: &Node) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for (key, entry) in reader.map(node).into_iter().flatten() {
        if let (Err(error), false) = (key.parse::<PitfallId>(), &**key == "upgrade-to") {
            reader.report_with(&entry.key_span, error.to_string(), None);
        }
        all.extend(
            reader
                .text(&entry.node)
                .map(|why| (key.to_lowercase(), why)),
        );
    }
    all
}

fn read_finds(reader: &mut Reader<'_>, node: &Node) -> Vec<PitfallId> {
    let read = |item: &Node| {
        let name = reader.text(item)?.trim().to_lowercase();
        let rule = PitfallId::find(&name, PitfallId::rules()).ok();
        if rule.is_none() {
            let names = || PitfallId::rules().map(PitfallId::name);
            let is_slip = |near: &&str| strsim::osa_distance(near, &name) <= 2;
            let help =
                reader
                    .has_room_for_help()
                    .then(|| match nearest(&name, names()).filter(is_slip) {
                        Some(near) => format!("did you mean `{near}`?"),
                        None => suggest(&name, names(), "the rules are listed in docs/rules.md"),
                    });
            reader.report_with(&item.span, format!("`check` has no rule `{name}`"), help);
        }
        rule
    };
    node.items().iter().filter_map(read).collect()
}

/// The few `names` that have most words in common with `word`, or else `otherwise`.
fn suggest<'a>(word: &str, names: impl Iterator<Item = &'a str>, otherwise: &str) -> String {
    let word = word.to_lowercase();
    let parts = Vec::from_iter(
        word.split(['-', '_', ' '])
            .take(8)
            .filter(|it| it.len() > 2),
    );
    let shared = |name: &str| {
        parts
            .iter()
            .filter(|it| {
                name.split('-')
                    .any(|own| it.starts_with(own) && own.len() > 2)
            })
            .count()
    };
    let mut scored = Vec::from_iter(names.map(|name| (shared(name), name)));
    let best = scored.iter().map(|(score, _)| *score).max().unwrap_or(0);
    scored.retain(|(score, _)| *score == best);
    match best > 0 && scored.len() <= 4 {
        true => format!(
            "did you mean `{}`?",
            join(scored.iter().map(|(_, it)| it), "` or `")
        ),
        false => otherwise.to_owned(),
    }
}

fn read_outcomes(reader: &mut Reader<'_>, node: &Node, runs: bool) -> Option<Clause> {
    if node.items().is_empty() {
        return reader.fail(&node.span, "no outcome is named");
    }
    let mut clause = Clause::default();
    for item in node.items() {
        let Some(word) = reader.text(item) else {
            continue;
        };
        if !reader.has_room_for_help() {
            return None;
        }
        match Outcome::all_meant_by(word.trim()) {
            Ok(outcomes) => {
                let possible = |outcome: &Outcome| {
                    outcome.is_build_failure() || (*outcome == Outcome::Built) != runs
                };
                if !outcomes.iter().all(possible) {
                    let reason = if runs {
                        "needs `run: null`"
                    } else {
                        "cannot happen with `run: null`"
                    };
                    reader.report(&item.span, format!("`{word}` {reason}"));
                }
                clause.outcomes.extend(outcomes);
                clause.words.push(word);
            }
            Err(unknown) => {
                let plain = || Outcome::plain_names();
                let all = format!(
                    "write a CUDA error's name, or one of {}",
                    join(plain(), ", ")
                );
                let is_part = plain().any(|it| it.contains(&word.trim().to_lowercase()));
                let help = match &unknown.near {
                    Some(near) if !is_part => format!("did you mean `{near}`?"),
                    _ => suggest(word.trim(), plain(), &all),
                };
                reader.report_with(&item.span, unknown.to_string(), Some(help));
            }
        }
    }
    Some(clause)
}
