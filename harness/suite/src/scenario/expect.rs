//! The `expect` value: what the author says will happen.

use std::collections::BTreeMap;
use std::fmt;

use base::support::nearest;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::reader::Reader;
use super::when::{self, When};
use crate::model::{Outcome, PitfallId};

use base::support::yaml::Node;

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
        f.write_str(&self.words.join(" or "))?;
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
    let clauses = Vec::from_iter(items.iter().map(|item| read_clause(reader, item, runs)));
    let always_applies = |item: &Node| item.as_map().is_some_and(|map| !map.contains_key("when"));
    if let Some(item) = items.iter().skip_while(|it| !always_applies(it)).nth(1) {
        let message = "this clause is never reached: the one before it has no `when`";
        reader.report(&item.span, message);
    }
    clauses.into_iter().collect()
}

fn read_clause(reader: &mut Reader<'_>, node: &Node, runs: bool) -> Option<Clause> {
    if node.as_map().is_none() {
        let message = "among clauses, write this one as `outcome: ...`";
        return reader.fail(&node.span, message);
    }
    let fields = reader.fields(node, CLAUSE_KEYS)?;
    let when = reader.optional(&fields, "when", when::read);
    let [message, at] = ["message", "at"].map(|key| reader.optional(&fields, key, Reader::trimmed));
    let finds = reader.optional(&fields, "finds", |own, it| own.each(it, read_rule));
    let outcome = reader.required(&fields, "outcome")?;
    Some(Clause {
        when: when.unwrap_or_default(),
        message,
        at,
        finds,
        ..read_outcomes(reader, outcome, runs)?
    })
}

pub fn read_exemptions(reader: &mut Reader<'_>, node: &Node) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for (key, entry) in reader.map(node).into_iter().flatten() {
        if &**key != "upgrade-to" {
            reader.checked(&entry.key_span, key.parse::<PitfallId>());
        }
        let why = reader.text(&entry.node);
        all.extend(why.map(|why| (key.to_lowercase(), why)));
    }
    all
}

fn read_rule(reader: &mut Reader<'_>, node: &Node) -> Option<PitfallId> {
    let name = reader.trimmed(node)?.to_lowercase();
    let rule = PitfallId::find(&name, PitfallId::rules()).ok();
    let help = || {
        let names = || PitfallId::rules().map(PitfallId::name);
        match nearest(&name, names()).filter(|it| strsim::osa_distance(it, &name) <= 2) {
            Some(near) => format!("did you mean `{near}`?"),
            None => suggest(&name, names(), "the rules are listed in docs/rules.md"),
        }
    };
    if rule.is_none() {
        let help = reader.has_room_for_help().then(help);
        reader.add(&node.span, format!("`check` has no rule `{name}`"), help);
    }
    rule
}

/// The few `names` that have most words in common with `word`, or else `otherwise`.
fn suggest<'a>(word: &str, names: impl Iterator<Item = &'a str>, otherwise: &str) -> String {
    let parts = word.split(['-', '_', ' ']).take(8);
    let shared = |name: &&str| {
        let own = name.split('-').filter(|own| own.len() > 2);
        parts
            .clone()
            .filter(|it| own.clone().any(|own| it.starts_with(own)))
            .count()
    };
    let best = names.max_set_by_key(shared);
    match best.len() <= 4 && best.iter().all(|it| shared(it) > 0) {
        true => format!("did you mean `{}`?", best.join("` or `")),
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
                    let reason = match runs {
                        true => "needs `run: null`",
                        false => "cannot happen with `run: null`",
                    };
                    reader.report(&item.span, format!("`{word}` {reason}"));
                }
                clause.outcomes.extend(outcomes);
                clause.words.push(word);
            }
            Err(unknown) => {
                let word = word.trim().to_lowercase();
                let plain = Outcome::plain_names;
                let all = format!(
                    "write a CUDA error's name, or one of {}",
                    plain().join(", ")
                );
                let is_part = plain().any(|it| it.contains(&word));
                let help = match &unknown.near {
                    Some(near) if !is_part => format!("did you mean `{near}`?"),
                    _ => suggest(&word, plain(), &all),
                };
                reader.advise(&item.span, unknown.to_string(), help);
            }
        }
    }
    Some(clause)
}
