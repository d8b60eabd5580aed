//! The table under `known/` against the catalogue, and the answers to texts.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use proptest::prelude::*;

use super::cause::{self, CAUSES};
use super::log::fold;
use super::wording::{FILES, WORDINGS};
use super::*;
use crate::model::{ErrorCode, Finding, RULE_IDS, Severity};
use crate::store::Suite;
use crate::support::yaml;

static PITFALLS: LazyLock<Vec<Pitfall>> = LazyLock::new(|| {
    let suite = Suite::at(crate::support::testing::checkout());
    let read = |entry: &crate::store::Entry| {
        let recorded = ScenarioRows::load(&suite.snapshots, &entry.id).unwrap();
        let pitfall = Pitfall::new(entry.load().unwrap(), recorded, false);
        // A test executable has no built-in catalogue to compare with.
        Pitfall {
            own: false,
            ..pitfall
        }
    };
    suite.entries().unwrap().iter().map(read).collect()
});

fn ask(text: &str) -> Answer<'static> {
    answer(&PITFALLS, &Query::new(text))
}

/// The kind of answer and its first cause, as `texts.txt` writes them.
fn summary(answer: &Answer<'_>) -> String {
    let kind = serde_json::to_value(answer.kind).unwrap();
    let first = answer.causes.first().map_or("", |it| it.name);
    format!("{} {first}", kind.as_str().unwrap())
        .trim()
        .to_owned()
}

fn has_only(entry: &yaml::Node, keys: &[&str]) -> bool {
    let mut found = entry.as_map().unwrap().iter();
    found.all(|(key, it)| {
        keys.contains(&&**key) && it.node.items().iter().all(|it| it.as_text().is_some())
    })
}

#[test]
fn nothing_in_the_table_is_misspelt() {
    let keys = [
        "says", "codes", "beside", "cause", "causes", "weak", "warns",
    ];
    for (_, file) in FILES {
        for entry in yaml::parse(file).unwrap().items() {
            assert!(has_only(entry, &keys), "{}", &file[entry.span.clone()]);
            assert_ne!(table::texts(entry, "causes").len(), 1);
            assert!(table::texts(entry, "cause").len() <= 1);
            for code in table::texts(entry, "codes") {
                assert!(ErrorCode::named(&code).is_some(), "{code}");
            }
        }
    }
    for (name, entry) in yaml::parse(cause::FILE).unwrap().as_map().unwrap() {
        assert!(
            has_only(&entry.node, &["title", "when", "fix", "rules", "link"]),
            "{name}"
        );
    }
    for phrase in WORDINGS
        .iter()
        .flat_map(|it| it.says.iter().chain(&it.beside))
    {
        let text = &phrase.text;
        assert!(
            phrase.regex().is_some() && phrase.longest_plain_part().len() > 2,
            "{text}"
        );
        assert_eq!(
            text.matches('<').count(),
            text.matches('>').count(),
            "{text}"
        );
        assert_eq!(fold(text), text.replace("\\S", "\\s"));
    }
}

#[test]
fn each_cause_is_a_scenario_or_says_what_to_do_and_a_list_tells_them_apart() {
    let mut used = BTreeSet::new();
    for wording in WORDINGS.iter() {
        assert!((1..=5).contains(&wording.causes.len()));
        for name in &wording.causes {
            let cause = CAUSES.get(name);
            let is_whole = match name.contains('/') {
                true => PITFALLS.iter().any(|it| it.scenario.id == *name),
                false => cause.is_some_and(|it| it.title.is_some() && it.fix.is_some()),
            };
            assert!(is_whole, "{name}");
            let is_told_apart = cause.is_some_and(|it| it.when.is_some());
            assert!(wording.causes.len() == 1 || is_told_apart, "{name}");
            used.insert(name);
        }
    }
    for (name, cause) in CAUSES.iter() {
        assert!(used.contains(name), "{name}");
        assert!(
            cause.rules.iter().all(|it| RULE_IDS.contains(&it.as_str())),
            "{name}"
        );
    }
}

/// The table may put a commoner cause first, but must not hide a scenario from its own error.
#[test]
fn each_scenario_is_found_by_its_id_and_by_the_errors_that_it_expects() {
    let (mut lost, mut asked) = (BTreeSet::new(), HashMap::new());
    for pitfall in PITFALLS.iter() {
        let id = &pitfall.scenario.id;
        assert_eq!(summary(&ask(id)), format!("scenario {id}"));
        let telling = pitfall.symptoms.iter().filter(|it| match it.sign {
            Sign::Result { code, .. } => code.is_some(),
            Sign::Message { .. } => it.expected,
        });
        for symptom in telling {
            let text = &symptom.text;
            let matches = asked.entry(text).or_insert_with(|| ask(text).matches);
            assert!(matches.is_sorted_by(|a, b| a.score >= b.score));
            if matches.iter().all(|it| it.pitfall.scenario.id != *id) {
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
    let decided = |text, severity, rule: &str, scenario: &str| {
        let finding = Finding {
            sm: Vec::new(),
            severity,
            rule: rule.to_owned(),
            scenario: scenario.to_owned(),
            files: Vec::new(),
            symbols: Vec::new(),
            message: String::new(),
            fix: String::new(),
        };
        let mut answer = ask(text);
        answer.decide(&[finding], &PITFALLS);
        (summary(&answer), answer.other_findings.unwrap())
    };
    let text = "invalid device function";
    // Too rare to be listed without the files.
    let (rule, rare) = (
        "mixed-runtimes",
        "runtime-copies/shared-in-library-static-in-program",
    );
    assert_eq!(
        decided(text, Severity::Error, rule, rare),
        (format!("confirmed {rare}"), 0)
    );
    assert_eq!(
        decided(text, Severity::Warning, rule, rare),
        (format!("undecided {rare}"), 0)
    );
    for text in [
        "CUDA error: out of memory",
        "cannot find -lcudart",
        "TypeError: no",
    ] {
        assert_eq!(
            decided(text, Severity::Error, rule, rare),
            (summary(&ask(text)), 1)
        );
    }
}

proptest! {
    #![proptest_config(crate::support::testing::seeded())]

    #[test]
    fn any_text_is_read(text in "(\\PC{0,12}(\n|warning: |error: |undefined symbol: _Z|CUDA error 9)){0,4}") {
        let query = Query::new(&text);
        prop_assert!(query.hits.iter().all(|hit| text.contains(&hit.line)));
    }
}
