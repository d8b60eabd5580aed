//! `--compiler`, `--linker` and `--opt-level`, and what steps are told of the toolchain.

use serde_json::json;

use crate::support::{Fixture, script_scenario};
use crate::track_support::{ANYTHING, RIGHT, by_place, column, with_toolkits};

/// Fails to compile with `-O2`, from toolkit 99.`first` on.
fn breaks_when_optimised(first: u32) -> String {
    let arguments = "$(tr '\\0' ' ' </proc/$$/cmdline)";
    let arm = format!("*toolkit-99.[{first}-9]*-O2*) exit 1;;");
    let script = format!("#compile:case {arguments} in {arm} esac\n{RIGHT}");
    script_scenario(&script, ANYTHING)
}

#[test]
fn a_list_makes_lanes_with_rows_of_their_own() {
    let fixture = Fixture::fake_with_gpu();
    fixture.scenario("f/a", &breaks_when_optimised(0));
    let ran = fixture.linkpit("run --opt-level 2,1,2 --json -").exits(0);
    assert_eq!(ran.each("outcome"), ["compile-error", "success"]);
    fixture.linkpit("accept").exits(0);
    assert!(fixture.read("snapshots/run/f/a.snap").contains(", -O1: "));
    fixture.linkpit("run --opt-level 1,2 --strict").exits(0);
    fixture.linkpit("run").exits(0);
    fixture.linkpit("accept").exits(0);
    let diff = fixture.linkpit("diff O0 o2 --json").exits(0).json();
    assert_eq!(column(&diff["changes"], "kind"), ["broke"]);
    fixture.linkpit("diff O0 O1 --exit-code").exits(0);
    fixture
        .linkpit("diff O0 mold")
        .exits(2)
        .says("nothing is recorded for mold");
}

#[test]
fn diff_finds_level_0_where_it_was_chosen_and_the_cache_forgets_a_lanes_kept_files() {
    let fixture = Fixture::fake_with_gpu();
    fixture.scenario("f/a", &breaks_when_optimised(0));
    let ran = fixture.linkpit("run --opt-level 0,2 --keep --json -");
    let kept = ran.exits(0).each("kept");
    let diff = fixture.linkpit("diff O0 O2 --json").exits(0).json();
    assert_eq!(column(&diff["changes"], "kind"), ["broke"]);

    let is_there = || std::path::Path::new(kept[0].as_str().unwrap()).exists();
    assert!(is_there());
    fixture.linkpit("cache clean").exits(0);
    assert!(!is_there());
}

#[test]
fn when_and_requires_see_the_lane_and_a_step_may_pin_its_own() {
    let fixture = Fixture::fake_with_gpu();
    let exact = "expect: [{ when: { opt-level: '>=2' }, outcome: compile-error }, { when: { compiler: nvcc, linker: bfd }, outcome: success }]";
    let yaml = breaks_when_optimised(0).replace(ANYTHING, exact);
    fixture.scenario("f/a", &yaml);
    fixture.linkpit("run --opt-level 0,2").exits(0);
    fixture.scenario("f/a", &format!("{yaml}\nrequires: {{ compiler: clang }}"));
    fixture.linkpit("run").exits(3).says("needs compiler clang");
    let pinned =
        breaks_when_optimised(0).replace("kind: executable", "kind: executable, opt-level: 1");
    fixture.scenario("f/a", &pinned);
    let ran = fixture.linkpit("run --opt-level 2 --json -").exits(0);
    assert_eq!(ran.each("outcome"), ["success"]);
}

#[test]
fn bisect_searches_each_lane_and_keeps_their_rows_apart() {
    let fixture = with_toolkits(3);
    fixture.scenario("f/a", &breaks_when_optimised(2));
    fixture.linkpit("run --toolkit all").exits(0);
    fixture.linkpit("accept").exits(0);
    let search = "bisect f/a --from 99.0 --to 99.3 --repeat 1 --opt-level 1,2 --json";
    let found = &fixture.linkpit(search).exits(0).json()["bisections"];
    assert_eq!(column(found, "lane"), ["O1", "O2"]);
    assert_eq!(column(found, "first"), [json!(null), json!("99.2.1")]);
}

#[test]
fn a_bundle_carries_its_lanes_and_the_flags_choose_among_them() {
    let fixture = Fixture::fake_with_gpu();
    fixture.scenario("f/a", &breaks_when_optimised(0));
    fixture
        .linkpit("build --opt-level 1,3 --bundle b.lpb")
        .exits(0);
    let ran = fixture.linkpit("run b.lpb --json -").exits(0);
    assert_eq!(ran.each("outcome"), ["success", "success"]);
    let ran = fixture.linkpit("run b.lpb --opt-level 3 --json -").exits(0);
    assert_eq!(column(&json!(ran.each("environment")), "opt-level"), [3]);
}

#[test]
fn diff_by_version_shows_a_break_that_is_not_accepted() {
    let fixture = with_toolkits(1);
    let yaml = by_place("*toolkit-99.1*) exit 3;;").replace(ANYTHING, "expect: success");
    fixture.scenario("f/a", &yaml);
    fixture.linkpit("run --toolkit all").exits(1);
    let ran = fixture.linkpit("diff 99.0 99.1 --exit-code").exits(1);
    ran.says("not yet accepted").says("f/a");
    assert!(!fixture.path("snapshots/run/f/a.snap").exists());
}

#[test]
fn a_commands_children_find_the_toolkit_and_the_steps_variables() {
    let fixture = Fixture::fake();
    let script = r#"nvcc --version && [ "$CUDACXX" = "$KIT/bin/nvcc" ] && [ -z "$LIBRARY_PATH" ] && touch out"#;
    let step = json!({ "kind": "command", "command": ["sh", "-c", script], "env": { "KIT": "$(toolkit)" } });
    fixture.scenario(
        "f/a",
        &format!("title: t\nbuild: {{ out: {step} }}\nrun: null\nexpect: built"),
    );
    fixture.linkpit("build").exits(0);
}

#[test]
fn a_tool_that_cannot_be_had_is_named() {
    let fixture = Fixture::fake();
    fixture.scenario("f/a", &script_scenario(RIGHT, ANYTHING));
    fixture
        .linkpit("build --linker link.exe")
        .exits(2)
        .says("bfd, gold, lld or mold");
    fixture
        .linkpit("build --compiler g++")
        .exits(2)
        .says("clang-VERSION");
    fixture
        .linkpit("build --offline --compiler clang-99")
        .exits(3)
        .says("toolkit install clang-99");
}
