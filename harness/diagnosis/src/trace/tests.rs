//! How evidence is weighed, and that no log makes the reader panic.

use proptest::prelude::*;

use super::diagnosis::Command;
use super::failure::Case;
use super::log::tests::{any_records, log_of};
use super::run::{Cupti, Run};
use super::*;
use crate::{Finding, Severity};
use base::support::process::Ending;

use Severity::{Error, Warning};

fn finding(severity: Severity, rule: &str, file: &str) -> Finding {
    Finding::new(
        rule.parse().unwrap(),
        severity,
        vec![file.to_owned()],
        String::new(),
    )
}

fn call(function: &str, status: i64, caller: &str) -> Call {
    let code = base::model::ErrorCode::numbered("cudaError", status);
    Call {
        function: function.to_owned(),
        error: code.unwrap().name.to_owned(),
        caller: Some(caller.to_owned()),
        status,
        ..Call::default()
    }
}

/// The verdict and the best finding's rule, with `?` if that is not shown, for a watched program with a GPU.
fn judged(ending: Ending, calls: &[Call], findings: &[Finding]) -> Option<(Verdict, String)> {
    let run = Run {
        driver: Some("libcuda.so.1".into()),
        cupti: Cupti::Watching {
            path: String::new(),
        },
        calls: calls.to_vec(),
        ..Run::default()
    };
    let case = Case {
        run: &run,
        gpu_trouble: None,
        preview: false,
        idle: &Default::default(),
        findings,
        ending,
    };
    let lead = case.lead()?;
    let doubt = if lead.ranking.causes().next().is_some() {
        ""
    } else {
        "?"
    };
    let best = lead
        .ranking
        .findings()
        .next()
        .map(|it| format!("{}{doubt}", it.rule));
    Some((lead.verdict, best.unwrap_or_default()))
}

const FAILED: Ending = Ending::Exit(1);
const INSTALLED: &str = "/env/site-packages/torch/libtorch.so";

#[test]
fn the_cause_is_the_finding_that_fits_the_call_and_its_library() {
    let findings = [
        finding(Error, "no-image-for-gpu", "unused.so"),
        finding(Error, "merged-kernel-stub", "a.so"),
        finding(Warning, "launch-before-registration", "a.so"),
        finding(Error, "kernel-without-code", "b.so"),
        finding(Error, "constant-outside-its-section", "b.so"),
    ];
    for (caller, status, verdict, rule) in [
        ("a.so", 98, Verdict::Link, "launch-before-registration"),
        ("b.so", 98, Verdict::Link, "kernel-without-code"),
        ("c.so", 209, Verdict::Link, "no-image-for-gpu"),
        ("b.so", 1, Verdict::Link, "constant-outside-its-section"),
        ("c.so", 1, Verdict::Unknown, ""),
        ("a.so", 700, Verdict::Unknown, ""),
        ("a.so", 710, Verdict::NotLink, ""),
        ("c.so", 9, Verdict::NotLink, ""),
    ] {
        let calls = [call("cudaLaunchKernel", status, caller)];
        assert_eq!(
            judged(FAILED, &calls, &findings),
            Some((verdict, rule.to_owned()))
        );
    }
}

#[test]
fn a_success_is_blamed_only_for_lost_work_or_a_certain_silent_mistake() {
    let harmless = [
        finding(Error, "no-image-for-gpu", "a.so"),
        finding(Warning, "merged-kernel-stub", "a.so"),
        finding(Warning, "variable-per-file", "a.so"),
    ];
    let probes = [
        Call {
            went_on: true,
            ..call("cudaFuncGetAttributes", 209, "a.so")
        },
        call("cudaLaunchKernel", 701, "/lib/libcudnn_ops.so.9"),
    ];
    assert_eq!(judged(Ending::Exit(0), &probes, &harmless), None);
    let silent = [finding(Error, "merged-kernel-stub", "a.so")];
    let wanted = Some((Verdict::Link, "merged-kernel-stub".to_owned()));
    assert_eq!(judged(Ending::Exit(0), &probes, &silent), wanted);
}

#[test]
fn with_no_failing_call_only_a_mistake_that_gives_none_fits() {
    let mut findings = vec![
        finding(Error, "kernel-without-code", "a.so"),
        finding(Warning, "undefined-symbol", "a.so"),
        finding(Warning, "split-singleton", INSTALLED),
    ];
    assert_eq!(judged(FAILED, &[], &findings), None);
    findings.push(finding(Warning, "variable-per-file", "a.so"));
    let wanted = Some((Verdict::Unknown, "variable-per-file?".to_owned()));
    assert_eq!(judged(FAILED, &[], &findings), wanted);
    assert_eq!(judged(Ending::Signal(libc::SIGINT), &[], &findings), None);
}

#[test]
fn an_abort_may_be_a_failed_check_of_a_result_and_a_bad_access_is_not() {
    let mut findings = [finding(Warning, "variable-per-file", "a.so")];
    findings[0].is_borne_out = true;
    let shown = Some((Verdict::Link, "variable-per-file".to_owned()));
    assert_eq!(judged(Ending::Signal(libc::SIGABRT), &[], &findings), shown);
    assert_eq!(judged(Ending::Signal(libc::SIGSEGV), &[], &findings), None);
}

#[test]
fn a_rule_in_preview_is_a_lead_only_in_the_users_own_files_and_after_a_failure() {
    let rules = ["call-after-shutdown", "unbounded-stack", "split-singleton"];
    let judged = |ending, status: Option<i64>, file| {
        let calls = Vec::from_iter(status.map(|it| call("cudaFree", it, file)));
        judged(ending, &calls, &rules.map(|it| finding(Warning, it, file)))
    };
    let wanted = |verdict, rule: &str| Some((verdict, rule.to_owned()));
    assert_eq!(
        judged(FAILED, Some(4), "a.so"),
        wanted(Verdict::Link, rules[0])
    );
    assert_eq!(
        judged(FAILED, Some(700), "a.so"),
        wanted(Verdict::Unknown, "unbounded-stack?")
    );
    assert_eq!(
        judged(FAILED, None, "a.so"),
        wanted(Verdict::Unknown, "split-singleton?")
    );
    assert_eq!(judged(Ending::Exit(0), None, "a.so"), None);

    assert_eq!(judged(FAILED, Some(4), INSTALLED), None);
    assert_eq!(
        judged(FAILED, Some(700), INSTALLED),
        wanted(Verdict::Unknown, "")
    );
    assert_eq!(judged(FAILED, None, INSTALLED), None);
}

#[test]
fn a_refused_launch_counts_unless_the_program_read_its_error_and_went_on() {
    let findings = [finding(Warning, "error-in-another-runtime", "a.so")];
    let launch = Call {
        went_on: true,
        ..call("cudaLaunchKernel", 1, "a.so")
    };
    let calls = [launch, call("cudaGetLastError", 1, "app")];
    assert_eq!(judged(Ending::Exit(0), &calls, &findings), None);
    let wanted = Some((Verdict::Unknown, "error-in-another-runtime?".to_owned()));
    assert_eq!(judged(Ending::Exit(0), &calls[..1], &findings), wanted);
}

#[test]
fn a_mistake_that_the_run_reached_is_the_cause_unless_another_failure_ended_it() {
    let findings = [Finding {
        is_borne_out: true,
        ..finding(Warning, "variable-per-file", "a.so")
    }];
    let wanted = Some((Verdict::Link, "variable-per-file".to_owned()));
    assert_eq!(judged(FAILED, &[], &findings), wanted);
    assert_eq!(
        judged(FAILED, &[call("cudaMemcpy", 700, "app")], &findings),
        wanted
    );
    let full = [call("cudaMalloc", 2, "app")];
    assert_eq!(
        judged(FAILED, &full, &findings),
        Some((Verdict::NotLink, String::new()))
    );
    assert_eq!(judged(Ending::Exit(0), &[], &findings), None);
}

#[test]
fn uses_are_whole_only_if_calls_were_watched_and_none_is_missing() {
    use log::Kind::{Cupti, Open, Ready, Used};
    let uses = |state, function: &str| {
        let log = log_of(&[
            (Open, 1, vec![1, 0x1000, 0x1000, 0x2000], "app".to_owned()),
            (
                Open,
                1,
                vec![2, 0x2000, 0x2000, 0x3000],
                "libcuda.so.1".to_owned(),
            ),
            (Ready, 1, Vec::new(), String::new()),
            (Cupti, 1, vec![state], String::new()),
            (
                Used,
                1,
                vec![0, 0, 0, 2, 0, 0x1040, 0, 0x2001, 0x1011],
                function.to_owned(),
            ),
        ]);
        Run::read(1, &[], &log.records()).observation.uses
    };
    let seen = uses(0, "cudaMemcpyToSymbol_v3020");
    let in_app = |address| crate::check::ran::Place { file: 0, address };
    assert!(seen.is_whole && seen.all[0].function == "cudaMemcpyToSymbol");
    assert_eq!(
        (seen.all[0].subject, &*seen.all[0].stack),
        (Some(in_app(0x40)), &[in_app(0x10)][..])
    );
    assert!(!uses(0, "").is_whole && !uses(3, "cudaFree").is_whole);
}

proptest! {
    #![proptest_config(base::support::testing::seeded())]

    #[test]
    fn any_log_gives_a_diagnosis_that_never_calls_a_failure_healthy(records in any_records(), code in 0..2) {
        let command = Command { tools: Vec::new(), compiles: Vec::new(), arguments: Vec::new(), program: None, pid: 1, ending: Ending::Exit(code), unwatched: None };
        let options = Options { sm: Some(90), ..Options::default() };
        let diagnosis = Diagnosis::of(&log_of(&records), command, &options);
        prop_assert!(code == 0 || diagnosis.to_json()["verdict"] != "healthy");
    }
}
