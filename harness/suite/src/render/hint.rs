//! The cause of an unexpected result, as `explain --check` would give it.

use diagnosis::Standing;

use crate::explain::{self, AnswerKind, Cause, Example, Query};
use crate::model::{Measurement, PitfallId, VariantResult};
use base::support::{Styled, one_line, shell_line};

/// The scenario's fixes that were run beside `failed`, and worked. Each has its sentence.
fn cures<'a>(
    examples: &'a [Example],
    failed: &Measurement,
    others: &'a [VariantResult],
) -> Vec<(&'a Measurement, &'a String)> {
    let own = examples.iter().find(|it| it.scenario.id == failed.scenario);
    let cure = |other: &'a Measurement| {
        let fix = own?.scenario.variant(&other.variant)?.fix.as_ref()?;
        let mut seen = other.run.as_ref()?.observed.iter();
        let is_beside =
            other.scenario == failed.scenario && other.environment == failed.environment;
        (is_beside && seen.all(|it| it.outcome.is_good())).then_some((other, fix))
    };
    others.iter().filter_map(|it| cure(&it.measured)).collect()
}

/// A label, which says how sure it is, and its text.
pub fn hint(
    examples: &[Example],
    failed: &Measurement,
    others: &[VariantResult],
) -> Option<(&'static str, Styled)> {
    let mut observed = failed.last_phase()?.observed.iter();
    let bad = observed.find(|it| !it.outcome.is_good())?;
    let cures = cures(examples, failed, others);
    let cure_of = |rule: PitfallId| {
        let mut all = cures.iter();
        all.find(|(fixed, _)| fixed.findings.iter().all(|it| it.rule != rule))
    };
    let mut query = Query::new(&format!("{}\n{}", bad.outcome, bad.diagnostic));
    let (evidence, found) = (&mut query.reading.evidence, &failed.findings);
    evidence.signs.extend(explain::signs_of(&bad.outcome));
    evidence.cured = Vec::from_iter(found.iter().map(|it| it.rule));
    evidence.cured.retain(|it| cure_of(*it).is_some());

    let answer = explain::answer(examples, &query, Some(found));
    let mut causes = answer
        .causes
        .iter()
        .filter(|_| answer.kind != AnswerKind::Unknown);
    // To point at the scenario that failed would say nothing.
    let is_itself = |it: &Cause<'_>| it.name == failed.scenario;
    let cause = causes.find(|it| it.pitfall.is_some() || !is_itself(it))?;
    let page = cause.pitfall.filter(|_| is_itself(cause));
    let command = shell_line([
        "linkpit",
        "explain",
        page.map_or(cause.name, |it| it.name()),
    ]);
    let mut text = Styled::new();
    text.paragraph(one_line(cause.title)).line(command).whole();
    let cure = cause.findings.first().and_then(|it| cure_of(it.rule));
    if let (Standing::Proved, Some((fixed, fix))) = (cause.standing, cure) {
        let (variant, fix) = (&fixed.variant, one_line(fix));
        text.paragraph(format!("The variant `{variant}` fixes it: {fix}"));
    }
    let is_unrelated = cause.standing == Standing::Unrelated;
    Some((if is_unrelated { "may be" } else { "cause" }, text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Finding, Observed, Outcome, Severity, StageResult};
    use crate::scenario::testing::scenario;

    fn ran(variant: &str, outcome: Outcome, found: &[PitfallId]) -> VariantResult {
        let finding =
            |rule: &PitfallId| Finding::new(*rule, Severity::Warning, vec![], String::new());
        let mut result = VariantResult::default();
        let it = &mut result.measured;
        (it.scenario, it.variant) = ("family/name".to_owned(), variant.to_owned());
        it.findings = found.iter().map(finding).collect();
        it.run = Some(StageResult {
            observed: vec![Observed::new(outcome)],
            ..StageResult::default()
        });
        result
    }

    #[test]
    fn a_guess_is_the_cause_only_once_a_fix_without_it_has_worked() {
        let yaml = "title: t\nsources: { a.cu: '' }\nbuild: { app: { kind: executable, inputs: a.cu } }\n\
            expect: success\nvariants: { rdc: { fix: Add -rdc., expect: success } }";
        let examples = [Example::new(scenario(yaml), Default::default(), false)];
        let guess = [PitfallId::VariablePerFile];
        let failed = ran("base", Outcome::WrongResult, &guess).measured;
        let said = |fixed| {
            let (label, text) = hint(&examples, &failed, &[fixed]).unwrap();
            (
                label,
                text.to_string().contains("`rdc` fixes it: Add -rdc."),
            )
        };
        assert_eq!(said(ran("rdc", Outcome::Success, &[])), ("cause", true));
        assert_eq!(
            said(ran("rdc", Outcome::Success, &guess)),
            ("may be", false)
        );
        assert_eq!(
            said(ran("rdc", Outcome::WrongResult, &[])),
            ("may be", false)
        );
    }
}
