//! `bisect`: with fake toolkits, and once with real ones.

use serde_json::{Value, json};

use crate::support::{CHECKOUT, Fixture, script_scenario, write};
use crate::track_support::{ANYTHING, RIGHT, by_place, column, when_compiled, with_toolkits};

const FROM_THREE: &str = "*toolkit-99.[3-9]*) exit 3;;";

fn bisect(fixture: &Fixture, arguments: &str, code: i32) -> Value {
    let ran = fixture.linkpit(&format!("bisect {arguments} --json"));
    ran.exits(code).json()["bisections"][0].clone()
}

fn with_source(found: &Value, source: &str) -> Vec<Value> {
    let points = found["toolkits"].as_array().unwrap().iter();
    let points = points.filter(|point| point["source"] == source);
    points.map(|point| point["toolkit"].clone()).collect()
}

#[test]
fn it_measures_few_toolkits_and_then_needs_none() {
    let mut fixture = with_toolkits(7);
    fixture.scenario("f/a", &by_place(FROM_THREE));
    let search = "f/a --from 99.0 --to 99.7 --repeat 2";
    let found = bisect(&fixture, search, 0);
    assert_eq!(found["first"], "99.3.1");
    assert_eq!(with_source(&found, "measured").len(), 5);
    let back = bisect(&fixture, "f/a --from 99.7 --to 99.0 --repeat 1", 0);
    assert_eq!(back["first"], "99.2.1");

    fixture.linkpit("run --toolkit all").exits(0);
    fixture.linkpit("accept").exits(0);
    fixture.set("LINKPIT_TOOLKIT_PATH", "");
    assert_eq!(bisect(&fixture, search, 0)["first"], "99.3.1");
    let exact = "expect: [{ when: { toolkit: <99.3 }, outcome: success }, { outcome: exit }]";
    fixture.scenario("f/a", &by_place(FROM_THREE).replace(ANYTHING, exact));
    let ran = fixture.linkpit(&format!("bisect {search}")).exits(0);
    assert_eq!(ran.says("first changes at 99.3.1").stderr, "");
}

#[test]
fn rows_of_an_edited_variant_are_not_used() {
    let fixture = with_toolkits(3);
    fixture.scenario("f/a", &by_place(FROM_THREE));
    fixture.linkpit("run --toolkit all").exits(0);
    fixture.linkpit("accept").exits(0);
    fixture.scenario("f/a", &by_place("*toolkit-99.[1-9]*) exit 3;;"));
    let found = bisect(&fixture, "f/a --from 99.0 --to 99.3 --repeat 1", 0);
    assert_eq!(found["first"], "99.1.1");
}

#[test]
fn it_steps_round_a_toolkit_that_does_not_work_and_says_so() {
    let fixture = with_toolkits(4);
    write(&fixture.aside("toolkit-99.3.1/canary"), "exit 1");
    fixture.scenario("f/a", &by_place(FROM_THREE));
    fixture
        .linkpit("bisect f/a --from 99.0 --to 99.4 --repeat 1")
        .exits(0)
        .says("after 99.2.1, at one of 99.3.1, 99.4.1")
        .says("skipped    99.3.1: a correct program");
    let absent = bisect(&fixture, "f/a --from 12.0 --to 12.1", 3);
    assert_eq!(absent["verdict"], "undecided");
    for (arguments, message) in [
        ("--from 99.0 --to 99.9", "no toolkit 99.9"),
        ("--from 99.0 --to 99.0.1", "both 99.0.1"),
        ("--from 99.0 --to 99.1 --variant x", "a variant `x`"),
    ] {
        let line = format!("bisect f/a {arguments}");
        fixture.linkpit(&line).exits(2).says(message);
    }
}

#[test]
fn it_installs_what_it_lacks_and_steps_round_what_will_not_install() {
    let mut fixture = Fixture::fake();
    fixture.use_fake_package_manager();
    fixture.add_fake_toolkit("12.8.93");
    fixture.set("FAKE_ENDING", "[ $3 != cuda-version=12.9 ]");
    let script = "#compile:case $0 in *cuda-13.0*) echo 'error: no' >&2; exit 1;; esac";
    fixture.scenario("f/a", &script_scenario(script, ANYTHING));
    let found = bisect(&fixture, "f/a --from 12.8 --to 13.0", 0);
    assert_eq!(found["suspects"], json!(["12.9.86", "13.0.88"]));
    let reason = found["toolkits"][1]["reason"].as_str().unwrap();
    assert!(reason.contains("cannot install"), "{reason}");
}

#[test]
fn chance_is_not_blamed_on_a_toolkit_even_when_the_record_suggests_it() {
    let mut fixture = with_toolkits(1);
    let coin = fixture.aside("coin").display().to_string();
    let script = format!("mkdir {coin} 2>/dev/null || {{ rmdir {coin}; exit 1; }}");
    fixture.scenario("f/a", &script_scenario(&script, ANYTHING));
    fixture.linkpit("run --toolkit all -j1").exits(0);
    fixture.linkpit("accept").exits(0);
    let search = "f/a --from 99.0 --to 99.1";
    let found = bisect(&fixture, &format!("{search} --repeat 2"), 0);
    assert_eq!(found["first"], Value::Null);
    assert_eq!(found["after"], Value::Null);

    fixture.set("LD_LIBRARY_PATH", "");
    let ran = fixture.linkpit(&format!("bisect {search}"));
    ran.says("this may be chance");
}

#[test]
fn a_result_that_turns_erratic_has_no_culprit() {
    let fixture = with_toolkits(1);
    let arms = "*toolkit-99.1*) mkdir once 2>/dev/null || exit 1;;";
    fixture.scenario("f/a", &by_place(arms));
    let found = bisect(&fixture, "f/a --from 99.0 --to 99.1 --repeat 2", 1);
    assert_eq!(found["verdict"], "varies");
}

#[test]
fn without_a_gpu_a_users_own_file_is_searched_as_far_as_its_build() {
    let mut fixture = with_toolkits(3);
    fixture.set("LD_LIBRARY_PATH", "");
    let own =
        |script: &str| fixture.write("mine.yaml", &script_scenario(script, "expect: success"));
    let search = "mine.yaml --from 99.0 --to 99.3";
    own(&when_compiled("99.[2-9]", "echo 'error: no' >&2; exit 1"));
    assert_eq!(bisect(&fixture, search, 0)["first"], "99.2.1");
    own(&when_compiled(
        "99.[1-9]",
        "echo 'app.cu: warning: odd' >&2",
    ));
    assert_eq!(
        bisect(&fixture, &format!("{search} --facts"), 0)["first"],
        "99.1.1"
    );
    own(RIGHT);
    let ran = fixture.linkpit(&format!("bisect {search}")).exits(3);
    ran.says("were not run");
}

/// Uses whichever toolkits between the two are installed, and downloads no other.
#[test]
#[ignore = "needs CUDA 12.4, or a conda client to install it"]
fn real_toolkits_place_a_link_error_at_13_0_from_empty_snapshots() {
    let fixture = Fixture::real();
    fixture.linkpit("toolkit install 12.4 13.0").exits(0);
    let file = "scenarios/visibility/template-kernel-instantiated-elsewhere.yaml";
    let yaml = std::fs::read_to_string(format!("{CHECKOUT}/{file}")).unwrap();
    fixture.write(file, &yaml);
    let search = "elsewhere --variant base --from 12.4 --to 13.0 --offline";
    let found = bisect(&fixture, search, 0);
    assert_eq!(found["before"]["results"], json!(["built"]));
    assert_eq!(found["after"]["results"], json!(["host-link-error at app"]));
    assert_eq!(found["after"]["environment"]["toolkit"], "13.0.88");
    assert!(!column(&found["toolkits"], "source").contains(&json!("recorded")));
}

#[test]
fn it_goes_down_to_an_update_that_only_the_package_sources_name() {
    let mut fixture = Fixture::fake();
    fixture.use_fake_package_manager();
    fixture.set("FAKE_CONDA", "99.0.1 99.1.5 99.1.7 99.1.9 99.2.1");
    let script =
        "#compile:case $0 in *cuda-99.1.[79]* | *cuda-99.2*) echo 'error: no' >&2; exit 1;; esac";
    fixture.scenario("f/a", &script_scenario(script, ANYTHING));
    assert_eq!(
        bisect(&fixture, "f/a --from 99.0 --to latest", 0)["first"],
        "99.1.7"
    );
}
