//! `explore --programs`, with the real toolkit and no GPU.

use serde_json::json;

use crate::support::Fixture;

#[test]
fn each_program_builds_in_every_way_and_none_passes_without_a_gpu() {
    let fixture = Fixture::real();
    let ran = fixture
        .linkpit("explore --programs 0..3 --bundle a.lpb --json")
        .exits(0);
    assert_eq!(
        ran.each("variant")[..5],
        ["debug", "dlto", "nvjitlink", "rdc", "whole"]
    );
    for (way, status) in std::iter::zip(ran.each("variant"), ran.each("status")) {
        assert!(
            status == "not-run" || way == "nvjitlink" && status == "skipped",
            "{way} {status}"
        );
    }
    let said = "3 programs: 0 with a finding, 0 passed in every way, 3 not run";
    ran.says(said);
    fixture.linkpit("explore a.lpb").exits(0).says(said);
    fixture.linkpit("explore --programs 1 --seeds 1").exits(2);
}

/// CUDA 13.0's nvlink has the bug, and this seed happens to have two equal tables.
#[test]
fn the_bug_of_equal_constant_tables_is_found_reduced_and_saved() {
    let fixture = Fixture::real();
    let ran = fixture
        .linkpit("explore --programs 658 --toolkit 13.0 --save found.yaml")
        .exits(0);
    ran.says("a variable lies outside .nv.constant3 (1 program)")
        .says("reduced   658: static __constant__ variable, removal of unused code");
    assert_eq!(
        fixture
            .read("found.yaml")
            .matches("static __constant__")
            .count(),
        2
    );
    fixture.linkpit("validate found.yaml").exits(0);
    fixture
        .linkpit("export found.yaml --output report")
        .exits(0);
}

/// The fake driver fails the module that was built with `-G`, among others in one process.
#[test]
fn a_failure_is_put_down_to_its_own_module_however_often_the_loader_starts() {
    let mut fixture = Fixture::real();
    let driver = fixture.add_fake_driver_with("900.10.01", &["-DFAILING_TEXT=\".debug_info\""]);
    fixture.set("LD_LIBRARY_PATH", driver);
    fixture.set("CUDA_VISIBLE_DEVICES", "0");
    let sanitizer = "\"$@\"\necho '========= ERROR SUMMARY: 0 errors'";
    fixture.program(&fixture.path("bin/compute-sanitizer"), sanitizer);
    let path = std::env::var("PATH").unwrap();
    fixture.set("PATH", format!("{}:{path}", fixture.path("bin").display()));
    (fixture.linkpit("explore --programs 0 --bundle a.lpb")).exits(0);
    for options in ["", "--sanitize", "--repeat 2"] {
        let ran = fixture.linkpit(&format!("explore a.lpb --json {options}"));
        let ran = ran.exits(0);
        let results = std::iter::zip(ran.each("variant"), ran.each("status"));
        let reasons = ran.each("reason");
        let ran = Vec::from_iter(results.filter(|it| it.1 != "skipped"));
        assert!(ran.len() >= 4, "{ran:?}");
        for (way, status) in ran {
            let want = if way == "debug" { "failed" } else { "passed" };
            assert_eq!(status, want, "{way} {options}: {reasons:?}");
        }
    }
}

/// A result file as a hunt on a GPU leaves it, to test the report alone.
#[test]
fn findings_are_grouped_by_the_check_that_failed() {
    let fixture = Fixture::fake();
    let result = |seed: u32, way: &str, check: u32| {
        let outcome = if check == 0 {
            "success"
        } else {
            "wrong-result"
        };
        let said = format!("linkpit: wrong failed_check: got {check}, want 0");
        json!({
            "scenario": format!("programs/{seed}"), "variant": way, "toolkit": "1.0", "arch": "sm_90",
            "status": "passed", "fingerprint": "", "environment": { "toolkit": "1.0", "sm": 90, "host": "gcc 12.1.0" },
            "run": { "observed": [{ "outcome": outcome, "diagnostic": said }], "facts": [], "commands": [] },
        })
    };
    let mut results = vec![
        result(1, "rdc", 2),
        result(2, "debug", 2),
        result(2, "rdc", 10),
        result(3, "rdc", 0),
    ];
    results.extend(["whole", "rdc", "debug", "dlto", "nvjitlink"].map(|way| result(4, way, 0)));
    let file = json!({ "format": 1, "linkpit": "", "started": "2026-01-01T00:00:00Z", "seconds": 0, "results": results });
    fixture.write("old.json", &file.to_string());
    (fixture.linkpit("explore old.json").exits(0))
        .says("a constant has another value (2 programs)\n  1.0       debug, rdc\n  seeds     1, 2")
        .says("static shared memory is overwritten (1 program)")
        .says("4 programs: 2 with a finding, 1 passed in every way, 1 not run in every way");
}
