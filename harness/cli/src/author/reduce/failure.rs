//! The failure that a reduction must keep, and whether a measurement shows that one and no other.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::direct;
use super::nodes::ASSERTION;
use base::support::pattern;
use binary::demangle;
use diagnosis::error_text::{complaints, stable_start};
use suite::model::{Finding, Measurement, Observed, Outcome, PitfallId, Severity, Summary};
use suite::scenario::{Clause, says};

// The name that a linker or the loader lacks, without its namespace.
pattern!(
    UNDEFINED = r"(?i)^(?:undefined (?:reference to|symbol:)|unresolved extern function) [`']?(?:[\w:<>, *&]*?[ :])?(\w+)(?:[(<'\[]|$)"
);

pattern!(QUOTED = r#"[`'"]([^`'"]+)"#);
pattern!(NAMESPACE = r"\w+::");

pub struct KeptFailure {
    pub observed: Observed,
    /// The other results of its repeats.
    pub others: BTreeSet<Summary>,
    /// What the tool must still say.
    pub message: Option<String>,
    /// All that it said. Anything else is a second mistake.
    complaints: IndexSet<String>,
    /// What `--finds` named.
    pub sought: Option<Finding>,
    /// The errors that `check` found, of which one must stay.
    errors: BTreeSet<PitfallId>,
}

fn has_complaints(outcome: &Outcome) -> bool {
    outcome.is_build_failure() || *outcome == Outcome::LoadError
}

fn is_found_in(measured: &Measurement, sought: &Finding) -> bool {
    let symbols = |it: &Finding| {
        let names = it.symbols.iter().map(|it| demangle(stable_start(it)));
        BTreeSet::from_iter(names.map(|it| NAMESPACE.replace_all(&it, "").into_owned()))
    };
    measured.findings.iter().any(|it| {
        (sought.rule, sought.severity) == (it.rule, it.severity)
            && (sought.symbols.is_empty() || !symbols(sought).is_disjoint(&symbols(it)))
    })
}

impl KeptFailure {
    /// `None` if nothing failed and nothing is `sought`. The scenario's `expected` clauses choose
    /// among several results, and among several messages.
    pub fn of(
        measured: &Measurement,
        expected: &[&Clause],
        sought: Option<Finding>,
    ) -> Option<Self> {
        let all = &measured.last_phase()?.observed;
        let is_bad = |it: &&Observed| sought.is_some() || !it.outcome.is_good();
        let outcomes = || expected.iter().flat_map(|it| &it.outcomes);
        let bad = all.iter().filter(is_bad);
        let observed = bad.find_or_first(|it| outcomes().contains(&it.outcome))?;
        let mut complaints = complaints(&observed.diagnostic);
        complaints.retain(|_| has_complaints(&observed.outcome));
        let mut messages = expected.iter().filter_map(|it| it.message.clone());
        let findings = measured.findings.iter();
        let errors = findings.filter(|it| it.severity == Severity::Error && sought.is_none());
        let others = all.iter().map(Observed::summary);
        let message = messages.find(|it| says(observed, it));
        Some(Self {
            others: others.filter(|it| *it != observed.summary()).collect(),
            message: message.or(complaints.first().cloned()),
            errors: errors.map(|it| it.rule).collect(),
            observed: observed.clone(),
            complaints,
            sought,
        })
    }

    /// The name of what was not found. With its definition cut, a link would fail in the same words.
    pub fn undefined_name(&self) -> Option<String> {
        let message = self.message.as_deref()?;
        let complaint = self
            .complaints
            .iter()
            .find_or_first(|it| it.contains(message))?;
        let symbol = UNDEFINED.captures(complaint)?.get(1)?.as_str();
        let spelled = format!("undefined symbol: {}", demangle(symbol));
        Some(UNDEFINED.captures(&spelled)?[1].to_owned())
    }

    /// What its error or its finding names, demangled.
    pub fn symbols(&self) -> Vec<String> {
        let quoted = self.message.iter().flat_map(|it| QUOTED.captures_iter(it));
        let sought = self
            .sought
            .iter()
            .flat_map(|it| it.symbols.iter().map(|it| demangle(it)));
        quoted.map(|it| demangle(&it[1])).chain(sought).collect()
    }

    /// The bare names of those.
    pub fn names(&self) -> Vec<String> {
        let names = self
            .symbols()
            .into_iter()
            .filter_map(|it| direct::bare_name(&it));
        let assertion = self
            .message
            .iter()
            .filter(|it| it.contains(ASSERTION))
            .map(|_| ASSERTION.to_owned());
        chain!(names, self.undefined_name(), assertion)
            .unique()
            .collect()
    }

    /// `step` is what the failing step is now called.
    fn is(&self, observed: &Observed, step: Option<&str>) -> bool {
        let own = &self.observed;
        let is_same_place = match own.outcome {
            Outcome::WrongResult => own.at == observed.at && own.ending == observed.ending,
            _ if own.outcome.is_build_failure() => observed.at.as_deref() == step,
            _ => own.summary() == observed.summary(),
        };
        own.outcome == observed.outcome
            && is_same_place
            && self.message.iter().all(|it| says(observed, it))
            && (!has_complaints(&own.outcome)
                || complaints(&observed.diagnostic).is_subset(&self.complaints))
    }

    pub fn is_shown_by(&self, measured: &Measurement, step: Option<&str>) -> bool {
        let all = measured.last_phase().map_or(&[][..], |it| &it.observed);
        let (same, rest): (Vec<_>, Vec<_>) = all.iter().partition(|it| self.is(it, step));
        let mut rules = measured.findings.iter().map(|it| &it.rule);
        !same.is_empty()
            && rest.iter().all(|it| self.others.contains(&it.summary()))
            && (self.errors.is_empty() || rules.any(|it| self.errors.contains(it)))
            && self.sought.iter().all(|it| is_found_in(measured, it))
    }

    /// Whether a fix, or a good toolkit, is rid of it. A wrong result is cured only by a right one.
    pub fn is_cured_in(&self, measured: &Measurement, runs: bool) -> bool {
        let good = Outcome::good(runs);
        let is_good = |it: &Observed| {
            it.outcome == good && (it.proved || self.observed.outcome != Outcome::WrongResult)
        };
        let mut rules = measured.findings.iter().map(|it| &it.rule);
        let phase = measured.last_phase();
        phase.is_some_and(|it| it.observed.iter().all(is_good))
            && !rules.any(|rule| self.sought.iter().any(|it| it.rule == *rule))
    }

    pub fn describe(&self, step: Option<&str>) -> String {
        match &self.sought {
            Some(it) => format!("{}, where `check` finds {}", self.clause(step), it.rule),
            None => self.clause(step).to_string(),
        }
    }

    /// What expects it.
    pub fn clause(&self, step: Option<&str>) -> Clause {
        let mut clause = Clause::from(self.observed.outcome.clone());
        clause.finds.extend(self.sought.iter().map(|it| it.rule));
        for Summary { outcome, .. } in &self.others {
            if !clause.outcomes.contains(outcome) {
                clause.words.push(outcome.to_string());
                clause.outcomes.push(outcome.clone());
            }
        }
        if self.others.is_empty() {
            clause.at = step.map(str::to_owned).or(self.observed.summary().at);
            clause.message = self.message.clone();
        }
        clause
    }
}
