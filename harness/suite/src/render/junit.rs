//! Results as JUnit XML, for CI systems to show.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::chain;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::frontend::write_page;
use crate::model::{Status, VariantResult};
use crate::render::results::{self, Rerun};
use crate::store::{OutputFile, ResultFile};
use base::support::{Error, Result, printable};

/// quick-junit would drop control characters, and keeps the two others that XML cannot contain.
fn text(text: &str) -> String {
    let text = printable(text).replace('\u{fffe}', "\\u{fffe}");
    text.replace('\u{ffff}', "\\u{ffff}").replace('\t', "    ")
}

/// `why` is why it did not pass.
pub fn case(class: &str, name: &str, mut status: TestCaseStatus, why: &str) -> TestCase {
    if !matches!(status, TestCaseStatus::Success { .. }) {
        status.set_message(text(why.lines().next().unwrap_or("")));
        status.set_description(text(why));
    }
    let mut case = TestCase::new(text(name), status);
    case.set_classname(text(class)).set_time(Duration::ZERO);
    case
}

pub fn failed() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

/// A case for each variant and toolkit.
pub fn cases(file: &ResultFile, rerun: &Rerun) -> Vec<TestCase> {
    let of = |result: &VariantResult| {
        let (measured, verdict) = (&result.measured, &result.verdict);
        let reason = verdict.reason.clone().unwrap_or_default();
        let (status, why) = match verdict.status {
            Status::Passed => (TestCaseStatus::success(), reason),
            Status::Skipped => (TestCaseStatus::skipped(), reason),
            Status::NotRun => (TestCaseStatus::skipped(), format!("not run: {reason}")),
            Status::Failed => {
                let failure = results::failure(result, &file.results, rerun);
                (failed(), format!("{reason}\n\n{failure}"))
            }
        };
        let name = format!("{} ({})", measured.variant, measured.environment.lane());
        let mut case = case(&measured.scenario, &name, status, &why);
        let logs = chain(&measured.build, &measured.run).flat_map(|phase| &phase.commands);
        let seconds = logs.filter(|log| !log.cached).map(|log| log.seconds).sum();
        case.time = Duration::try_from_secs_f64(seconds).ok();
        let note = |it: &String| results::note(&measured.name(), it);
        let mut output = results::line(result);
        output.notes(verdict.notes.iter().map(note));
        case.set_system_out(text(&output.to_string()));
        case
    };
    file.results.iter().map(of).collect()
}

/// Writes `cases`, and one more for each of the run's errors, so that a broken run is never green.
pub fn write(output: &OutputFile, file: &ResultFile, cases: Vec<TestCase>) -> Result<()> {
    let errors = (1..).zip(&file.errors).map(|(number, error)| {
        let status = TestCaseStatus::non_success(NonSuccessKind::Error);
        case("linkpit", &format!("error {number}"), status, error)
    });
    let mut suites: BTreeMap<String, TestSuite> = BTreeMap::new();
    for case in chain(cases, errors) {
        let class = case.classname.as_deref().unwrap_or_default().to_owned();
        let suite = suites.entry(class).or_insert_with_key(|class| {
            let mut suite = TestSuite::new(class);
            for (name, value) in [("gpu", &file.gpu), ("shard", &file.shard)] {
                suite.add_properties(value.iter().map(|value| (name.to_owned(), text(value))));
            }
            suite
        });
        suite.add_test_case(case);
    }
    let mut report = Report::new("linkpit");
    report.timestamp = file.started.to_string().parse().ok();
    report.time = Duration::try_from_secs_f64(file.seconds).ok();
    report.add_test_suites(suites.into_values());
    let xml = report.to_string().map_err(Error::machine)?;
    write_page(&output.if_finished(file.errors.is_empty())?, xml.trim_end())
}
