//! The classifier on real output. `captured.json` contains what compilers, and programs on an H200
//! with driver 580.178.04, printed for variants that met their `expect`. Only the name of the
//! cache folder has been changed.

use serde::Deserialize;

use super::*;
use crate::model::Outcome;
use base::support::process::{Ending, Finished, machine_trouble};

#[derive(Deserialize)]
struct Capture {
    from: String,
    stage: String,
    ending: Ending,
    output: String,
    outcome: Outcome,
    sanitizer: Option<String>,
}

fn captures() -> Vec<Capture> {
    serde_json::from_str(include_str!("captured.json")).unwrap()
}

#[test]
fn real_output_gives_its_outcome() {
    for capture in captures() {
        let (from, finished) = (
            capture.from,
            Finished::printing(capture.ending, "", &capture.output),
        );
        let observed = if capture.stage == "build" {
            assert_eq!(machine_trouble(&finished), None, "{from}");
            build_failure("step", &finished.stderr)
        } else {
            classify_run(&finished, &[])
        };
        assert_eq!(observed.outcome, capture.outcome, "{from}");
    }
}

#[test]
fn the_captures_cover_the_founding_reports() {
    let captures = captures();
    for wanted in [
        "cudaErrorIllegalInstruction",
        "cudaErrorInvalidSymbol",
        "cudaErrorInvalidDeviceFunction",
        "CUFFT_EXEC_FAILED",
        "wrong-result",
        "success",
    ] {
        assert!(
            captures.iter().any(|it| it.outcome.name() == wanted),
            "{wanted}"
        );
    }
}

#[test]
fn the_sanitizer_names_the_error_that_the_program_swallowed() {
    let report = captures().into_iter().find_map(|it| it.sanitizer).unwrap();
    let error = swallowed_error(&report).unwrap().unwrap();
    assert_eq!(error, "cudaErrorInvalidResourceHandle");
}
