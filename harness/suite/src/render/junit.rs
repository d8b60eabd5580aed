//! Results as JUnit XML, for CI systems to show.

use std::collections::BTreeMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::model::{Status, VariantResult};
use crate::render::results::{self, Rerun};
use crate::store::OutputFile;
use crate::store::ResultFile;
use base::support::{Result, join, printable};

pub enum CaseStatus {
    Passed,
    Failed(String),
    Skipped(String),
    /// Something other than a result went wrong.
    Error(String),
}

pub struct Case {
    pub class: String,
    pub name: String,
    pub seconds: f64,
    pub status: CaseStatus,
    pub output: String,
}

/// quick-junit would drop control characters, and keeps the two others that XML cannot contain.
fn text(text: &str) -> String {
    let text = printable(text).replace('\u{fffe}', "\\u{fffe}");
    text.replace('\u{ffff}', "\\u{ffff}").replace('\t', "    ")
}

/// A case for each variant and toolkit.
pub fn cases(file: &ResultFile, rerun: &Rerun) -> Vec<Case> {
    let case = |result: &VariantResult| {
        let reason = result.verdict.reason.clone().unwrap_or_default();
        let phases = result.measured.build.iter().chain(&result.measured.run);
        let logs = phases.flat_map(|phase| &phase.commands);
        Case {
            class: result.measured.scenario.clone(),
            name: format!(
                "{} ({})",
                result.measured.variant,
                result.measured.environment.lane()
            ),
            seconds: logs.filter(|log| !log.cached).map(|log| log.seconds).sum(),
            status: match result.verdict.status {
                Status::Passed => CaseStatus::Passed,
                Status::Failed => CaseStatus::Failed(format!(
                    "{reason}\n\n{}",
                    results::failure(result, &file.results, rerun)
                )),
                Status::Skipped => CaseStatus::Skipped(reason),
                Status::NotRun => CaseStatus::Skipped(format!("not run: {reason}")),
            },
            output: join(
                [results::line(result)]
                    .into_iter()
                    .chain(results::notes(result)),
                "\n",
            ),
        }
    };
    file.results.iter().map(case).collect()
}

fn test_case(case: &Case) -> TestCase {
    let (mut status, why) = match &case.status {
        CaseStatus::Passed => (TestCaseStatus::success(), None),
        CaseStatus::Skipped(why) => (TestCaseStatus::skipped(), Some(why)),
        CaseStatus::Failed(why) => (
            TestCaseStatus::non_success(NonSuccessKind::Failure),
            Some(why),
        ),
        CaseStatus::Error(why) => (
            TestCaseStatus::non_success(NonSuccessKind::Error),
            Some(why),
        ),
    };
    if let Some(why) = why {
        status.set_message(text(why.lines().next().unwrap_or("")));
        status.set_description(text(why));
    }
    let mut test = TestCase::new(text(&case.name), status);
    test.set_classname(text(&case.class));
    test.time = Duration::try_from_secs_f64(case.seconds).ok();
    if !case.output.is_empty() {
        test.set_system_out(text(&case.output));
    }
    test
}

/// Writes `cases`, and one more for each of the run's errors, so that a broken run is never green.
pub fn write(output: &OutputFile, file: &ResultFile, cases: Vec<Case>) -> Result<()> {
    let errors = file.errors.iter().enumerate().map(|(index, error)| Case {
        class: "linkpit".to_owned(),
        name: format!("error {}", index + 1),
        seconds: 0.0,
        status: CaseStatus::Error(error.clone()),
        output: String::new(),
    });
    let mut suites: BTreeMap<String, TestSuite> = BTreeMap::new();
    for case in cases.into_iter().chain(errors) {
        let suite = suites.entry(case.class.clone()).or_insert_with(|| {
            let mut suite = TestSuite::new(text(&case.class));
            for (name, value) in [("gpu", &file.gpu), ("shard", &file.shard)] {
                suite.add_properties(value.iter().map(|value| (name.to_owned(), text(value))));
            }
            suite
        });
        suite.add_test_case(test_case(&case));
    }
    let mut report = Report::new("linkpit");
    report.timestamp = file.started.to_string().parse().ok();
    report.time = Duration::try_from_secs_f64(file.seconds).ok();
    report.add_test_suites(suites.into_values());
    let output = output.if_finished(file.errors.is_empty())?;
    output.write(|to| report.serialize(to).map_err(std::io::Error::other))
}
