//! Answers a pasted error with its cause, and with the scenarios that show it. Starts no process.
//!
//! The cause is the diagnosis crate's to rank. `score` compares the text with every scenario, so that
//! it also finds those that no pitfall names, such as the user's own.

mod answer;
mod query;
mod score;
mod symptom;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeSet;

pub use answer::{Answer, AnswerKind, Cause, answer};
pub use query::{Query, signs_of};

use crate::scenario::Scenario;
use crate::store::{ScenarioRows, built_in};
use symptom::{Form, Symptom};

/// A scenario, ready to be compared with a text.
pub struct Example {
    pub scenario: Scenario,
    pub recorded: ScenarioRows,
    /// Whether it is from the built-in catalogue, while the suite in use is another.
    pub foreign: bool,
    /// Whether it is the user's own, which no pitfall names.
    pub own: bool,
    symptoms: Vec<Symptom>,
    prose: BTreeSet<String>,
}

impl Example {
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
            .flat_map(|symptom| match &symptom.form {
                Form::Result { call: terms, .. } | Form::Message { terms, .. } => terms,
            });
        let others = BTreeSet::from_iter(of_symptoms.filter(|term| !self.prose.contains(*term)));
        self.prose.iter().chain(others)
    }
}

/// What a text and an example have in common, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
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
    pub example: &'a Example,
    pub score: f64,
    /// The symptom that matched best. `None` where only the prose did.
    pub symptom: Option<&'a str>,
    /// The worth of what its prose shares with the text, besides the error.
    described: f64,
    likeness: Likeness,
}

impl Match<'_> {
    /// Whether more matched than its prose, or a result that much can cause.
    pub fn is_specific(&self) -> bool {
        self.likeness > Likeness::Alike
    }
}
