//! The answers to texts.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::model::{Finding, PitfallId, Severity};
use crate::store::Suite;

static EXAMPLES: LazyLock<Vec<Example>> = LazyLock::new(|| {
    let suite = Suite::at(base::support::testing::checkout());
    let read = |entry: &crate::store::Entry| {
        let recorded = ScenarioRows::load(&suite.snapshots, &entry.id).unwrap();
        let example = Example::new(entry.load().unwrap(), recorded, false);
        // A test executable has no built-in catalogue to compare with.
        Example {
            own: false,
            ..example
        }
    };
    suite.entries().unwrap().iter().map(read).collect()
});

fn ask(text: &str) -> Answer<'static> {
    answer(&EXAMPLES, &Query::new(text), None)
}

/// The kind of answer and its first cause, as `texts.txt` writes them.
fn summary(answer: &Answer<'_>) -> String {
    let kind = serde_json::to_value(answer.kind).unwrap();
    let first = answer.causes.first().map_or("", |it| it.name);
    format!("{} {first}", kind.as_str().unwrap())
        .trim()
        .to_owned()
}

/// A commoner cause may come first, but must not hide a scenario from its own error.
#[test]
fn each_scenario_is_found_by_its_id_and_by_the_errors_that_it_expects() {
    let (mut lost, mut asked) = (BTreeSet::new(), HashMap::new());
    for example in EXAMPLES.iter() {
        let id = &example.scenario.id;
        assert_eq!(summary(&ask(id)), format!("scenario {id}"));
        let telling = example.symptoms.iter().filter(|it| match it.form {
            Form::Result { code, .. } => code.is_some(),
            Form::Message { .. } => it.expected,
        });
        for symptom in telling {
            let text = &symptom.text;
            let matches = asked.entry(text).or_insert_with(|| ask(text).matches);
            assert!(matches.is_sorted_by(|a, b| a.score >= b.score));
            if matches.iter().all(|it| it.example.scenario.id != *id) {
                lost.insert(format!("{id}: {}", symptom.text));
            }
        }
    }
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
fn each_text_gets_its_answer_however_it_is_pasted() {
    let mut wrong = Vec::new();
    for case in include_str!("texts.txt").split("\n= ").skip(1) {
        let (want, text) = case.split_once('\n').unwrap();
        let untidy = format!(
            "\u{feff}\r\n{}",
            text.to_uppercase().replace('\n', "\r\n\r\n")
        );
        for text in [text, &untidy] {
            let got = summary(&ask(text));
            if got != want {
                wrong.push(format!("{got}, not {want}: {text}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_error_outranks_any_number_of_warnings_and_unknown_errors() {
    let noise = (0..2100).map(|at| {
        format!("f{at}.cu(1): warning #20044-D: x is treated as a static definition\nf{at}.py: error: no\n")
    });
    let log = String::from_iter(noise) + "ptxas fatal   : Unresolved extern function '_Z1fi'";
    assert_eq!(
        summary(&ask(&log)),
        "cause device-link/cross-file-call-without-rdc"
    );
}

#[test]
fn findings_decide_only_among_the_causes_of_the_text() {
    let decided = |text, severity, rule| {
        let findings = [Finding::new(rule, severity, Vec::new(), String::new())];
        let answer = answer(&EXAMPLES, &Query::new(text), Some(&findings));
        (summary(&answer), answer.other_findings.unwrap())
    };
    let text = "invalid device function";
    // Too rare to be listed without the files.
    let (rule, rare) = (
        PitfallId::MixedRuntimes,
        "runtime-copies/shared-in-library-static-in-program",
    );
    assert_eq!(
        decided(text, Severity::Error, rule),
        (format!("confirmed {rare}"), 0)
    );
    assert_eq!(
        decided(text, Severity::Warning, rule),
        (format!("undecided {rare}"), 0)
    );
    for text in [
        "CUDA error: out of memory",
        "cannot find -lcudart",
        "TypeError: no",
    ] {
        assert_eq!(
            decided(text, Severity::Error, rule),
            (summary(&ask(text)), 1)
        );
    }
}

#[test]
fn an_error_is_known_in_the_words_that_people_type() {
    for (text, want) in [
        ("invalid-device-symbol", Some("cudaErrorInvalidSymbol")),
        ("illegal address", Some("cudaErrorIllegalAddress")),
        ("invalid argument", Some("cudaErrorInvalidValue")),
        ("the device symbol is invalid", None),
    ] {
        let codes = Query::new(text).reading.codes;
        assert_eq!(codes.first().map(|it| it.name), want, "{text}");
    }
}

proptest! {
    #![proptest_config(base::support::testing::seeded())]

    #[test]
    fn any_text_is_read(text in "(\\PC{0,12}(\n|warning: |error: |undefined symbol: _Z|CUDA error 9)){0,4}") {
        let query = Query::new(&text);
        prop_assert!(query.reading.known.iter().all(|it| text.contains(&it.line)));
    }
}
