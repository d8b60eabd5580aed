//! How much a text has in common with each example. This needs no table, so it finds anyone's scenarios.
//!
//! An example scores for its best result, for its best message, and a little for what its prose
//! shares with the text. A term counts for more the fewer examples have it.

use std::collections::{BTreeSet, HashMap};

use super::symptom::{Form, Symptom};
use super::{Example, Likeness, Match, Query, words};

/// What a named CUDA error is worth, in the unit of a term that one example alone has.
const CODE: f64 = 6.0;
/// What a signal, a hang, a wrong result or a tool's refusal is worth: much causes those.
const PLAIN_RESULT: f64 = 1.0;
/// The runtime's error for the driver's, or the reverse.
const OTHER_API: f64 = 0.9;
/// A wild call gives now one device fault and now another.
const OTHER_FAULT: f64 = 0.6;
/// An error that only the prose quotes, as one from a driver that nobody has recorded.
const QUOTED: f64 = 0.5;
/// Another error of a library that the text names.
const SAME_LIBRARY: f64 = 0.3;
const PROSE: f64 = 0.25;
/// The share of its worth that a symptom keeps however unlikely it is, and if it was never seen.
const UNLIKELY: f64 = 0.9;
const ONLY_EXPECTED: f64 = 0.85;
/// How much of a message the text must have, or of the text's words the prose.
const LEAST_OF_MESSAGE: f64 = 0.3;
const LEAST_OF_TEXT: f64 = 0.5;
/// A word that no example has is often a name from the user's own program.
const UNKNOWN_WORD: f64 = 0.6;
/// Matches with less than this share of the best score are left out.
const LEAST_OF_BEST: f64 = 0.25;
/// How much of a message, and how much worth, make it the same message.
const SAME_MESSAGE: f64 = 0.85;
const LEAST_OF_SAME: f64 = 3.0;

struct Scorer<'a> {
    query: &'a Query,
    /// How many examples have each term.
    counts: HashMap<&'a str, usize>,
    examples: usize,
}

/// Best first.
pub fn score<'a>(examples: &'a [Example], query: &Query) -> Vec<Match<'a>> {
    let mut counts = HashMap::new();
    for term in examples.iter().flat_map(Example::terms) {
        *counts.entry(term.as_str()).or_default() += 1;
    }
    let scorer = Scorer {
        query,
        counts,
        examples: examples.len(),
    };
    let singles = query.terms.iter().filter(|term| !words::is_pair(term));
    let asked: f64 = singles.map(|term| scorer.rarity(term)).sum();
    let mut matches: Vec<Match<'a>> = examples
        .iter()
        .filter_map(|it| scorer.example(it, asked))
        .collect();
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    let best = matches.first().map_or(0.0, |best| best.score);
    matches.retain(|it| it.is_specific() || it.score >= best * LEAST_OF_BEST);
    matches
}

impl Scorer<'_> {
    /// 1 for a term that one example has, and near 0 for one that all have.
    fn rarity(&self, term: &str) -> f64 {
        let Some(&count) = self.counts.get(term) else {
            return UNKNOWN_WORD;
        };
        let all = self.examples as f64 + 1.0;
        (all / count as f64).ln() / all.ln()
    }

    fn shared<'t>(&self, terms: &'t BTreeSet<String>) -> impl Iterator<Item = &'t String> {
        terms.iter().filter(|term| self.query.terms.contains(*term))
    }

    fn total<'t>(&self, terms: impl IntoIterator<Item = &'t String>) -> f64 {
        terms.into_iter().map(|term| self.rarity(term)).sum()
    }

    /// The worth of the shared terms that do not merely spell an error, which has been counted.
    fn besides_the_error(&self, terms: &BTreeSet<String>) -> f64 {
        let spells = |term: &String| self.query.spellings.iter().any(|it| it.contains(term));
        self.total(self.shared(terms).filter(|term| !spells(term)))
    }

    fn symptom(&self, symptom: &Symptom, own: bool) -> Option<(f64, Likeness)> {
        let (score, likeness) = match &symptom.form {
            Form::Result {
                code: Some(code),
                call,
            } => {
                let named = &self.query.reading.codes;
                let share = if named.iter().any(|named| named.name == code.name) {
                    1.0
                } else if named.iter().any(|named| named.is_like(code)) {
                    OTHER_API
                } else if code.is_device_fault() && named.iter().any(|it| it.is_device_fault()) {
                    OTHER_FAULT
                } else if code.library() != "cuda" && self.query.libraries.contains(&code.library())
                {
                    SAME_LIBRARY
                } else {
                    return None;
                };
                let likeness = match share > SAME_LIBRARY {
                    true => Likeness::SameError,
                    false => Likeness::Alike,
                };
                (CODE * share + self.besides_the_error(call), likeness)
            }
            Form::Result { code: None, .. } => {
                let said = self
                    .query
                    .results
                    .iter()
                    .any(|it| symptom.text.starts_with(it));
                said.then_some((PLAIN_RESULT, Likeness::Alike))?
            }
            Form::Message { terms, fixed } => {
                let share = |of| self.total(self.shared(of)) / self.total(of);
                // `max` passes over the share of nothing, which is not a number.
                let best = share(terms).max(share(fixed));
                let in_order = terms.len() == 1 || self.shared(terms).any(|it| words::is_pair(it));
                let worth = self.total(self.shared(terms)) * (best + share(terms)) / 2.0;
                // Snapshots also have what follows any failure, such as "final link failed".
                let is_whole_text =
                    terms.len() > 1 && self.shared(terms).count() == self.query.terms.len();
                let tells = (own || symptom.expected) && (worth >= LEAST_OF_SAME || is_whole_text);
                let likeness = match tells && best >= SAME_MESSAGE {
                    true => Likeness::SameMessage,
                    false => Likeness::Alike,
                };
                (in_order && best >= LEAST_OF_MESSAGE).then_some((worth, likeness))?
            }
        };
        let kept = |chance: f64| UNLIKELY + (1.0 - UNLIKELY) * chance;
        Some((score * symptom.chance.map_or(ONLY_EXPECTED, kept), likeness))
    }

    /// `asked` is the worth of all the single words in the text.
    fn example<'p>(&self, example: &'p Example, asked: f64) -> Option<Match<'p>> {
        let mut likeness = Likeness::Words;
        let mut scores: Vec<(f64, &Symptom)> = Vec::new();
        for symptom in &example.symptoms {
            if let Some((score, shown)) = self.symptom(symptom, example.own) {
                scores.push((score, symptom));
                likeness = likeness.max(shown);
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best = |wanted: bool| {
            let is_message = |it: &Symptom| matches!(it.form, Form::Message { .. });
            scores.iter().find(|(_, it)| is_message(it) == wanted)
        };
        let (message, result) = (best(true), best(false));
        let known = example.terms();
        let known = known.filter(|term| !words::is_pair(term) && self.query.terms.contains(*term));
        let mut spellings = self.query.spellings.iter();
        let quoted = spellings.any(|it| it.len() > 1 && it.is_subset(&example.prose));
        if scores.is_empty() && !quoted && self.total(known) <= asked * LEAST_OF_TEXT {
            return None;
        }
        let symptoms: f64 = message.iter().chain(&result).map(|(score, _)| score).sum();
        // The message says more than the name of the tool that gave it.
        let shown = result.filter(|(score, _)| *score > PLAIN_RESULT);
        let prose = match shown {
            Some(_) => PROSE * self.besides_the_error(&example.prose),
            None if quoted => CODE * QUOTED + PROSE * self.besides_the_error(&example.prose),
            None => PROSE * self.total(self.shared(&example.prose)),
        };
        Some(Match {
            example,
            score: symptoms + prose,
            described: self.besides_the_error(&example.prose),
            likeness,
            symptom: shown.or(message).or(result).map(|(_, it)| it.text.as_str()),
        })
    }
}
