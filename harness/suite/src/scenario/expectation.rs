//! Compares what happened with `expect`.

use serde::{Deserialize, Serialize};

use super::when::Applies;
use super::{Clause, Expect, Variant};
use crate::model::{KnownEnvironment, Measurement, Observed, Outcome, PitfallId, Severity};
use base::support::join;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expectation {
    pub expect: Expect,
    /// A fix must not only succeed, but show that its result is right.
    pub is_fix: bool,
}

impl Expectation {
    pub fn of(variant: &Variant) -> Self {
        Self {
            expect: variant.expect.clone(),
            is_fix: variant.fix.is_some(),
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = &String> {
        self.expect.iter().flat_map(|clause| &clause.message)
    }

    /// The clause that applies or, while the driver is unknown, each that could.
    pub fn clauses(&self, known: KnownEnvironment<'_>) -> Vec<&Clause> {
        let mut clauses = Vec::new();
        for clause in &self.expect {
            match clause.when.applies(known) {
                Applies::No => {}
                Applies::Perhaps => clauses.push(clause),
                Applies::Yes => return [clauses, vec![clause]].concat(),
            }
        }
        clauses
    }

    pub fn expected(&self, known: KnownEnvironment<'_>) -> String {
        match &self.clauses(known)[..] {
            [] => "nothing".to_owned(),
            clauses => join(clauses, ", or "),
        }
    }

    /// The first result of the last phase that is not the expected one, with why.
    pub fn unexpected<'a>(&self, measured: &'a Measurement) -> Option<(&'a Observed, String)> {
        let mut observed = measured.last_phase()?.observed.iter();
        observed.find_map(|it| Some((it, self.broken_by(it, measured.known())?)))
    }

    /// How what `check` found disagrees with `finds`, or with an expected success.
    pub fn unexpected_findings(&self, measured: &Measurement) -> Option<String> {
        let environment = &measured.environment.for_build();
        measured.checks.iter().find_map(|checked| {
            let driver_cuda = checked.driver_cuda.as_ref();
            let clauses = self.clauses(KnownEnvironment {
                environment,
                driver_cuda,
            });
            let why = objection_to_rules(&clauses, &checked.rules)?;
            let driver = driver_cuda.map(|it| format!("with a driver for CUDA {it}, "));
            Some(driver.unwrap_or_default() + &why)
        })
    }

    fn broken_by(&self, observed: &Observed, known: KnownEnvironment<'_>) -> Option<String> {
        let clauses = self.clauses(known);
        let mut objections = clauses.iter().map(|it| objection(it, observed));
        if objections.clone().all(|it| it.is_some()) {
            let unmet = || format!("no clause of `expect` applies to {}", known.environment);
            return Some(objections.next().flatten().unwrap_or_else(unmet));
        }
        let unproved = self.is_fix && observed.outcome == Outcome::Success && !observed.proved;
        unproved.then(|| "a fix must reach an LP_EXPECT or match `run.stdout`".to_owned())
    }
}

/// Whether the output has `message`, which for a link may be in another linker's words.
pub fn says(observed: &Observed, message: &str) -> bool {
    match observed.outcome {
        Outcome::HostLinkError => diagnosis::error_text::linker_says(&observed.diagnostic, message),
        _ => observed.diagnostic.contains(message),
    }
}

fn objection(clause: &Clause, observed: &Observed) -> Option<String> {
    let outcome = &observed.outcome;
    if !clause.outcomes.contains(outcome) {
        // A program that has yet to run may still come to any outcome but a build failure.
        let pending =
            *outcome == Outcome::Built && !clause.outcomes.iter().all(Outcome::is_build_failure);
        return (!pending).then(|| "the outcome is not the expected one".to_owned());
    }
    let at = observed.at.as_deref().unwrap_or("");
    let is_at = |wanted: &str| at == wanted || !outcome.is_build_failure() && at.contains(wanted);
    if let Some(wanted) = clause.at.as_ref().filter(|wanted| !is_at(wanted)) {
        return Some(format!("it failed at `{at}`, not at `{wanted}`"));
    }
    let missing = clause.message.as_ref().filter(|it| !says(observed, it));
    missing.map(|message| format!("the output does not say \"{message}\""))
}

/// Only what every clause that could apply says counts.
fn objection_to_rules(clauses: &[&Clause], fired: &[(PitfallId, Severity)]) -> Option<String> {
    let expected = |rule: &PitfallId| clauses.iter().all(|clause| clause.finds.contains(rule));
    let silent = |rule: &&PitfallId| expected(rule) && fired.iter().all(|(own, _)| own != *rule);
    if let Some(rule) = clauses.first()?.finds.iter().find(silent) {
        return Some(format!("`check` does not find {rule}"));
    }
    let succeeds = clauses.iter().all(|it| it.outcomes == [Outcome::Success]);
    let mut errors = fired.iter().filter(|it| it.1 == Severity::Error);
    let (rule, _) = errors.find(|(rule, _)| succeeds && !expected(rule))?;
    Some(format!(
        "it is expected to succeed, but `check` reports the error {rule}; if that is meant, name the rule in `finds`"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::environment;
    use crate::model::{Environment, FiredRules};
    use crate::scenario::testing::scenario;

    fn expectation(expect: &str) -> Expectation {
        let yaml = format!("title: t\nbuild: {{ app: {{ kind: archive }} }}\nexpect: {expect}");
        Expectation::of(&scenario(&yaml).variants[0])
    }

    fn passes(expectation: &Expectation, observed: &Observed) -> bool {
        passes_on(expectation, observed, environment("13.0", None))
    }

    fn passes_on(expectation: &Expectation, observed: &Observed, on: Environment) -> bool {
        let known = KnownEnvironment {
            environment: &on,
            driver_cuda: None,
        };
        expectation.broken_by(observed, known).is_none()
    }

    fn saw(outcome: &str) -> Observed {
        Observed::new(outcome.parse().unwrap())
    }

    #[test]
    fn the_first_clause_that_applies_wins() {
        let expectation = expectation(
            "[{ when: { toolkit: <13 }, outcome: exit }, { when: { toolkit: <14, host: gcc }, outcome: signal }]",
        );
        let passes = |outcome, toolkit| {
            passes_on(
                &expectation,
                &saw(outcome),
                environment(toolkit, Some("580")),
            )
        };
        assert!(passes("exit", "12.9") && !passes("signal", "12.9"));
        assert!(passes("signal", "13.0") && !passes("signal", "14.0"));
    }

    #[test]
    fn without_a_driver_a_build_passes_if_any_possible_clause_allows_it() {
        let either = expectation(
            "[{ when: { driver: <590 }, outcome: compile-error }, { outcome: success }]",
        );
        assert!(passes(&either, &saw("built")));
        assert!(passes(&either, &saw("compile-error")));
        assert!(!passes(&either, &saw("host-link-error")));
        assert!(!passes(&expectation("compile-error"), &saw("built")));
    }

    #[test]
    fn at_and_message_narrow_an_outcome() {
        let expectation = expectation("{ outcome: host-link-error, at: app, message: undefined }");
        let failure = |at: &str, diagnostic: &str| Observed {
            at: Some(at.to_owned()),
            diagnostic: diagnostic.to_owned(),
            ..saw("host-link-error")
        };
        assert!(passes(&expectation, &failure("app", "an undefined x")));
        assert!(!passes(&expectation, &failure("app.o", "an undefined x")));
        assert!(!passes(
            &expectation,
            &failure("app", "multiple definition")
        ));
    }

    #[test]
    fn a_fix_must_prove_its_result() {
        let fix = Expectation {
            is_fix: true,
            ..expectation("success")
        };
        assert!(!passes(&fix, &saw("success")));
        let proved = Observed {
            proved: true,
            ..saw("success")
        };
        assert!(passes(&fix, &proved));
    }

    fn objects(expect: &str, fired: &[(&str, Severity)]) -> bool {
        let rules = fired.iter().map(|it| (it.0.parse().unwrap(), it.1));
        let measured = Measurement {
            environment: environment("13.0", None),
            checks: vec![FiredRules {
                driver_cuda: None,
                rules: rules.collect(),
            }],
            ..Measurement::default()
        };
        expectation(expect).unexpected_findings(&measured).is_some()
    }

    #[test]
    fn a_named_rule_must_fire() {
        let expect = "{ outcome: exit, finds: stub-driver }";
        assert!(objects(expect, &[("older-library", Severity::Error)]));
        assert!(!objects(expect, &[("stub-driver", Severity::Warning)]));
    }

    #[test]
    fn a_success_allows_warnings_and_only_the_errors_that_it_names() {
        assert!(!objects("success", &[("stub-driver", Severity::Warning)]));
        assert!(objects("success", &[("stub-driver", Severity::Error)]));
        assert!(!objects(
            "{ outcome: success, finds: stub-driver }",
            &[("stub-driver", Severity::Error)]
        ));
    }

    #[test]
    fn nothing_is_expected_while_the_clause_is_in_doubt() {
        let expect =
            "[{ when: { driver: <590 }, outcome: exit, finds: stub-driver }, { outcome: success }]";
        assert!(!objects(expect, &[("older-library", Severity::Error)]));
    }
}
