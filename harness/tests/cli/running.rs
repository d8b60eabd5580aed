//! How `run` handles results, snapshots and a GPU that is absent or sick. The toolkit and the
//! driver are fakes, so nothing here says anything about CUDA.

use serde_json::Value;

use crate::support::{Fixture, script_scenario, write};

const RIGHT: &str = "echo 'linkpit: right x' >&2";
const FAULT: &str = "echo 'linkpit: error cudaError 715 at sync' >&2; exit 1";
const SNAPSHOT: &str = "snapshots/run/f/a.snap";

fn with(script: &str, rest: &str) -> Fixture {
    let fixture = Fixture::fake_with_gpu();
    fixture.scenario("f/a", &script_scenario(script, rest));
    fixture
}

fn recorded() -> Fixture {
    let fixture = with(FAULT, "expect: device-fault");
    fixture.linkpit("run").exits(0).says("no snapshot yet");
    fixture.linkpit("accept").exits(0);
    fixture
}

#[test]
fn json_has_the_promised_fields() {
    let json = with(FAULT, "expect: illegal-instruction")
        .linkpit("run --json -")
        .exits(0)
        .json();
    assert_eq!(json["format"], 1);
    for (field, value) in [
        ("scenario", "f/a"),
        ("variant", "base"),
        ("toolkit", "99.0.1"),
        ("driver", "900.10.01"),
        ("arch", "sm_90"),
        ("status", "passed"),
        ("outcome", "cudaErrorIllegalInstruction"),
    ] {
        assert_eq!(json["results"][0][field], value);
    }
}

#[test]
fn a_failure_says_what_happened_and_what_to_do() {
    let fixture = with(FAULT, "expect: success");
    let ran = fixture.linkpit("run").exits(1);
    let ran = ran
        .says("expected: success")
        .says("got:      cudaErrorIllegalInstruction at sync");
    let ran = ran
        .says("output:   linkpit: error")
        .says("rerun:    linkpit run f/a --toolkit 99.0.1")
        .says("linkpit accept");
    let kept = ran
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("  files:    "))
        .unwrap();
    assert!(std::path::Path::new(kept).join("app").is_file());
}

#[test]
fn a_result_that_breaks_its_claim_is_never_accepted() {
    let fixture = with(FAULT, "expect: success");
    fixture.linkpit("run").exits(1);
    fixture.linkpit("accept").exits(1).says("expected success");
    assert!(!fixture.path(SNAPSHOT).exists());
}

#[test]
fn a_result_of_an_edited_variant_is_never_accepted() {
    let fixture = with(RIGHT, "expect: success");
    fixture.linkpit("run").exits(0);
    fixture.scenario("f/a", &script_scenario("true", "expect: success"));
    fixture.linkpit("accept").exits(1).says("edited since");
}

#[test]
fn a_recorded_environment_must_repeat_its_result() {
    let fixture = recorded();
    fixture.linkpit("run --strict").exits(0);
    let original = fixture.read(SNAPSHOT);
    fixture.write(
        SNAPSHOT,
        &original.replace("IllegalInstruction", "InvalidPc"),
    );
    fixture
        .linkpit("run")
        .exits(1)
        .says("was cudaErrorInvalidPc at sync, is cudaErrorIllegalInstruction");
    fixture.linkpit("accept").exits(0);
    assert_eq!(fixture.read(SNAPSHOT), original);
}

#[test]
fn another_driver_is_compared_with_the_nearest_and_recorded_beside_it() {
    let fixture = recorded();
    let run = format!(
        "run --driver {}",
        fixture.add_fake_driver("900.20.02").display()
    );
    fixture.write(
        SNAPSHOT,
        &fixture
            .read(SNAPSHOT)
            .replace("IllegalInstruction", "InvalidPc"),
    );
    fixture
        .linkpit(&run)
        .exits(0)
        .says("differs from the nearest snapshot");
    fixture.linkpit(&format!("{run} --strict")).exits(1);
    fixture.linkpit("accept").exits(0);
    let snapshot = fixture.read(SNAPSHOT);
    assert!(
        snapshot.contains("driver 900.10.01") && snapshot.contains("driver 900.20.02"),
        "{snapshot}"
    );
}

#[test]
fn the_command_that_reruns_a_failure_has_the_flags_that_may_have_caused_it() {
    let ran = with(FAULT, "expect: success").linkpit("run --repeat 2 --no-skips");
    ran.exits(1).says("--repeat 2 --no-skips");
}

#[test]
fn an_edit_makes_rows_stale_and_pruning_removes_them() {
    let fixture = recorded();
    fixture.scenario("f/a", &script_scenario(RIGHT, "expect: success"));
    fixture.linkpit("run").exits(0).says("stale");
    fixture.linkpit("run --strict").exits(1);
    fixture.linkpit("accept --prune").exits(0);
    assert!(!fixture.path(SNAPSHOT).exists());
}

#[test]
fn a_snapshot_saved_on_windows_still_holds() {
    let fixture = recorded();
    fixture.write(
        SNAPSHOT,
        &format!("\u{feff}{}", fixture.read(SNAPSHOT).replace('\n', "\r\n")),
    );
    fixture.linkpit("run --strict").exits(0);
}

#[test]
fn a_fix_must_show_a_right_value() {
    let fixture = with(
        "echo 42",
        "expect: success\nvariants:
  silent: { fix: f, expect: success }
  checked: { fix: f, run: { stdout: 42 }, expect: success }",
    );
    assert_eq!(
        fixture.linkpit("run --json").exits(1).each("status"),
        ["passed", "passed", "failed"]
    );
}

#[test]
fn repeats_are_collected_into_a_set() {
    let fixture = with(
        "mkdir once 2>/dev/null",
        "run: { repeat: 3 }\nexpect: [success, exit]",
    );
    fixture.linkpit("run").exits(0);
    fixture.linkpit("accept").exits(0);
    assert!(fixture.read(SNAPSHOT).contains("result: [exit 1, success]"));
    fixture.scenario(
        "f/a",
        &script_scenario(
            "mkdir once 2>/dev/null",
            "run: { repeat: 3 }\nexpect: success",
        ),
    );
    assert_eq!(
        fixture.linkpit("run --json").exits(1).each("outcome"),
        ["exit"]
    );
}

#[test]
fn a_hang_is_a_timeout_and_is_not_repeated() {
    let fixture = Fixture::fake_with_gpu();
    let script = format!("echo >>{}; sleep 600", fixture.aside("starts").display());
    fixture.scenario(
        "a",
        &script_scenario(&script, "run: { timeout: 2, repeat: 5 }\nexpect: timeout"),
    );
    fixture.linkpit("run").exits(0);
    assert_eq!(
        std::fs::read_to_string(fixture.aside("starts")).unwrap(),
        "\n"
    );
}

#[test]
fn without_a_gpu_nothing_that_needs_one_passes() {
    let fixture = Fixture::fake();
    fixture.scenario("a", &script_scenario(RIGHT, "expect: success"));
    let ran = fixture.linkpit("run --json").exits(0);
    assert_eq!(ran.each("status"), ["not-run"]);
    assert_eq!(
        [ran.each("outcome"), ran.each("driver")],
        [[Value::Null], [Value::Null]]
    );
    fixture.linkpit("run --require-gpu").exits(3).says("no GPU");
}

#[test]
fn a_gpu_that_turns_sick_gives_no_more_outcomes() {
    let fixture = Fixture::fake_with_gpu();
    let script = format!("touch {}; {FAULT}", fixture.aside("sick").display());
    fixture.scenario("a", &script_scenario(&script, "expect: device-fault"));
    fixture.scenario("b", &script_scenario(RIGHT, "expect: success"));
    let ran = fixture
        .linkpit("run --jobs 1 --json")
        .exits(3)
        .says("health check");
    assert_eq!(ran.each("status"), ["not-run", "not-run"]);
}

#[test]
fn no_run_counts_unless_the_canary_passes() {
    let fixture = with(FAULT, "expect: device-fault");
    write(&fixture.aside("toolkit-99.0.1/canary"), FAULT);
    let ran = fixture
        .linkpit("run --json")
        .exits(3)
        .says("a correct program from toolkit 99.0.1 fails");
    assert_eq!(ran.each("status"), ["not-run"]);
    fixture.linkpit("doctor").exits(3).says("the canary failed");
}

#[test]
fn running_out_of_memory_is_the_machines_fault_unless_expected() {
    let script = "echo 'linkpit: error cudaError 2 at cudaMalloc(&p, 4)' >&2; exit 1";
    assert_eq!(
        with(script, "expect: success")
            .linkpit("run --json")
            .exits(3)
            .each("status"),
        ["not-run"]
    );
    with(script, "expect: cudaErrorMemoryAllocation")
        .linkpit("run")
        .exits(0);
}

#[test]
fn unmet_requirements_skip_with_the_reason() {
    for (requires, reason) in [
        ("toolkit: '<13'", "needs toolkit <13"),
        ("driver: '>=901'", "needs driver >=901"),
        ("sm: '>=100'", "needs sm >=100"),
        (
            "libraries: [nvrtc]",
            "linkpit toolkit install 99.0 --with nvrtc",
        ),
        (
            "programs: [no-such-program]",
            "needs the program no-such-program",
        ),
    ] {
        let fixture = with(
            RIGHT,
            &format!("requires: {{ {requires} }}\nexpect: success"),
        );
        fixture
            .linkpit("run")
            .exits(3)
            .says(reason)
            .says("everything was skipped");
        fixture.linkpit("run --no-skips").exits(1);
    }
}

#[test]
fn a_program_gets_its_own_settings_and_not_the_users() {
    let run = "run:
  args: ['a b', $(sm)]
  env: { MINE: x, CUDA_DEVICE_MAX_CONNECTIONS: 4 }
  stdout: ['a b|90|x||4']
expect: success";
    let mut fixture = with(
        r#"echo "$1|$2|$MINE|$CUDA_MODULE_LOADING|$CUDA_DEVICE_MAX_CONNECTIONS""#,
        run,
    );
    fixture.set("CUDA_MODULE_LOADING", "EAGER");
    assert_eq!(
        fixture.linkpit("run --fast-start --json").exits(0).json()["fast-start"],
        true
    );
}

#[test]
fn one_bad_scenario_hides_no_other_result() {
    let fixture = with(RIGHT, "expect: success");
    fixture.scenario("f/bad", &script_scenario(RIGHT, "expect: sucess"));
    fixture
        .linkpit("run")
        .exits(2)
        .says("bad.yaml:4:9")
        .says("did you mean `success`?")
        .says("passed   f/a");
    fixture.linkpit("list").exits(2).says("f/a");
}

#[test]
fn scenarios_are_chosen_by_filter_file_and_folder() {
    let fixture = with(RIGHT, "expect: success");
    fixture.write(
        "scenarios/g/b.YML",
        &script_scenario(RIGHT, "expect: success"),
    );
    fixture.scenario(
        "g/costly",
        &script_scenario(RIGHT, "opt-in: true\nexpect: success"),
    );
    fixture.write("own.yaml", &script_scenario(RIGHT, "expect: success"));
    for (targets, ids) in [
        ("", &["f/a", "g/b"][..]),
        ("G/", &["g/b"]),
        ("g/costly", &["g/costly"]),
        ("scenarios/f own.yaml", &["f/a", "own"]),
        ("--exclude f/", &["g/b"]),
    ] {
        assert_eq!(
            fixture
                .linkpit(&format!("run {targets} --json"))
                .exits(0)
                .each("scenario"),
            ids
        );
    }
    fixture
        .linkpit("run nothing")
        .exits(2)
        .says("no scenario matches");
    fixture.linkpit("run absent.yaml").exits(2);
}

#[test]
fn a_linked_folder_is_part_of_the_suite_and_a_stray_link_does_no_harm() {
    let fixture = with(RIGHT, "expect: success");
    fixture.write("theirs/b.yaml", &script_scenario(RIGHT, "expect: success"));
    for (link, target) in [
        ("g", "../theirs"),
        ("f/up", ".."),
        ("f/gone", "nowhere"),
        ("f/.#a.yaml", "an editor's lock"),
    ] {
        std::os::unix::fs::symlink(target, fixture.path("scenarios").join(link)).unwrap();
    }
    let ran = fixture.linkpit("run --json").exits(0);
    assert_eq!(ran.each("scenario"), ["f/a", "g/b"]);
}

#[test]
fn the_family_that_has_hung_a_gpu_is_skipped_under_another_driver() {
    let fixture = Fixture::fake_with_gpu();
    let scenario = script_scenario("true", "expect: success");
    fixture.scenario("function-pointers/a", &scenario);
    fixture.scenario("other/a", &scenario);
    let driver = format!("--driver {}", fixture.add_fake_driver("910.1.01").display());
    let statuses = |flags: &str| {
        fixture
            .linkpit(&format!("run {flags} --json"))
            .exits(0)
            .each("status")
    };
    assert_eq!(statuses(""), ["passed"; 2]);
    assert_eq!(statuses(&driver), ["skipped", "passed"]);
    assert_eq!(statuses(&format!("{driver} --allow-faults")), ["passed"; 2]);
}

#[test]
fn offline_reaches_cargo_and_pip_and_what_they_cannot_fetch_is_skipped() {
    let mut fixture = Fixture::fake();
    let step = |command: &str| {
        format!(
            "build: {{ out: {{ kind: command, command: {command} }} }}\nrun: null\nexpect: built"
        )
    };
    let manifest = r#"'package = { name = "a", edition = "2021" }

        dependencies = { no-such-crate = "1" }'"#;
    let sources = format!("sources: {{ src/main.rs: '', Cargo.toml: {manifest} }}");
    fixture.scenario(
        "cargo",
        &format!("title: t\n{sources}\n{}", step("cargo build")),
    );
    fixture.scenario(
        "pip",
        &format!(
            "title: t\n{}",
            step("[sh, -c, 'test $PIP_NO_INDEX = 1 && touch out']")
        ),
    );
    fixture.set("CARGO_HOME", fixture.aside("cargo"));
    let ran = fixture.linkpit("build --json").exits(0);
    assert_eq!(ran.each("status"), ["skipped", "passed"]);
    ran.says("needs a download");
}

#[test]
fn a_python_module_that_is_missing_is_named() {
    let fixture = Fixture::fake();
    fixture.scenario(
        "a",
        &script_scenario(
            "true",
            "requires: { python: no_such_module }\nexpect: success",
        ),
    );
    fixture
        .linkpit("build")
        .exits(3)
        .says("needs the Python module no_such_module");
}

#[test]
fn the_hint_under_a_failure_says_how_far_its_cause_is_known() {
    let fixture = Fixture::fake_with_gpu();
    for (error, hint) in [
        (
            "no kernel image is available for execution on the device",
            "cause:    No machine code",
        ),
        ("invalid device function", "may be:   "),
    ] {
        let script = format!("echo '{error}'; exit 1");
        fixture.scenario("a", &script_scenario(&script, "expect: success"));
        fixture.linkpit("run").exits(1).says(hint);
    }
}
