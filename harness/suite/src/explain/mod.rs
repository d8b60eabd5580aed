//! Finds the cause of a pasted error. Starts no process.
//!
//! `log` reads the text. `wording` looks it up in the table under `known/`, which says what an
//! error usually means; `score` compares it with every scenario; `answer` weighs the two.

mod answer;
mod cause;
mod codes;
mod log;
mod query;
mod score;
mod symptom;
mod table;
#[cfg(test)]
mod tests;
mod wording;
mod words;

use std::collections::BTreeSet;

pub use answer::{Answer, Candidate, Kind, answer};
pub use query::Query;
pub use wording::Phase;

use crate::scenario::Scenario;
use crate::store::{ScenarioRows, built_in};
use symptom::{Sign, Symptom};

pub struct Pitfall {
    pub scenario: Scenario,
    pub recorded: ScenarioRows,
    /// Whether it is from the built-in catalogue, while the suite in use is another.
    pub foreign: bool,
    /// Whether it is the user's own, of which the table of wordings knows nothing.
    pub own: bool,
    symptoms: Vec<Symptom>,
    prose: BTreeSet<String>,
}

impl Pitfall {
    pub fn new(scenario: Scenario, recorded: ScenarioRows, foreign: bool) -> Self {
        let fixes = scenario.variants.iter().filter_map(|it| it.fix.as_ref());
        let prose = [&scenario.id, &scenario.title]
            .into_iter()
            .chain(&scenario.why)
            .chain(fixes);
        Self {
            prose: prose.flat_map(|text| words::terms(text)).collect(),
            symptoms: symptom::of(&scenario, &recorded),
            own: !built_in::has_scenario(&scenario.id),
            scenario,
            recorded,
            foreign,
        }
    }

    /// Each once.
    fn terms(&self) -> impl Iterator<Item = &String> {
        let of_symptoms = self
            .symptoms
            .iter()
            .flat_map(|symptom| match &symptom.sign {
                Sign::Result { call: terms, .. } | Sign::Message { terms, .. } => terms,
            });
        let others = BTreeSet::from_iter(of_symptoms.filter(|term| !self.prose.contains(*term)));
        self.prose.iter().chain(others)
    }
}

/// What a text and a pitfall have in common, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// Words of its prose.
    Words,
    /// A part of a message, or a result that much can cause.
    Alike,
    SameError,
    SameMessage,
    /// The answer names it.
    Named,
}

pub struct Match<'a> {
    pub pitfall: &'a Pitfall,
    pub score: f64,
    /// The symptom that matched best. `None` where only the prose did.
    pub symptom: Option<&'a str>,
    /// The worth of what its prose shares with the text, besides the error.
    described: f64,
    evidence: Evidence,
}

impl Match<'_> {
    /// Whether more matched than its prose, or a result that much can cause.
    pub fn is_specific(&self) -> bool {
        self.evidence > Evidence::Alike
    }
}

/// Likeliest first.
pub fn rank<'a>(pitfalls: &'a [Pitfall], query: &Query) -> Vec<Match<'a>> {
    answer(pitfalls, query).matches
}
