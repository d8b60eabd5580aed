//! Scenarios as tests of CTest and of pytest.

use std::path::Path;

use crate::support::{CHECKOUT, Fixture, Ran, script_scenario};
use crate::track_support::{RIGHT, junit};

/// With a variant that passes, one that fails and one that is skipped, and an opt-in scenario.
fn with_scenarios(mut fixture: Fixture) -> Fixture {
    fixture.add_fake_toolkit("99.1.1");
    let rest = "expect: success\nvariants:
  wrong: { expect: exit }
  later: { requires: { toolkit: '>=100' }, expect: success }";
    fixture.scenario("it's $x/a", &script_scenario(RIGHT, rest));
    fixture.scenario(
        "costly",
        &script_scenario(RIGHT, "opt-in: true\nexpect: success"),
    );
    let own = Path::new(env!("CARGO_BIN_EXE_linkpit")).parent().unwrap();
    fixture.set(
        "PATH",
        format!("{}:{}", own.display(), std::env::var("PATH").unwrap()),
    );
    fixture
}

/// Each test in `junit.xml`, and what became of it.
fn endings(fixture: &Fixture) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for element in junit(fixture, "junit.xml") {
        match element["tag"].as_str().unwrap() {
            "testcase" if element["status"] == "disabled" => {
                all.push(format!("{} disabled", element["name"].as_str().unwrap()))
            }
            "testcase" => all.push(element["name"].as_str().unwrap().to_owned()),
            tag @ ("failure" | "skipped" | "error") => {
                *all.last_mut().unwrap() += &format!(" {tag}")
            }
            _ => {}
        }
    }
    all.sort();
    all
}

fn configure(fixture: &Fixture, languages: &str, calls: &str) {
    fixture.write("Linkpit.cmake", &fixture.linkpit("cmake").exits(0).stdout);
    let start =
        format!("cmake_minimum_required(VERSION 3.19)\nproject(p {languages})\nenable_testing()");
    fixture.write(
        "CMakeLists.txt",
        &format!("{start}\ninclude(Linkpit.cmake)\n{calls}\n"),
    );
    fixture.shell("cmake -S . -B build");
}

fn ctest(fixture: &Fixture) -> Ran {
    let mut command = fixture.command_of("ctest");
    command.args([
        "--test-dir",
        "build",
        "-j2",
        "--output-on-failure",
        "--output-junit",
    ]);
    Ran::of(command.arg(fixture.path("junit.xml")))
}

#[test]
#[ignore = "needs CMake"]
fn ctest_has_each_variant_on_each_toolkit_and_they_are_accepted_as_one_run() {
    let fixture = with_scenarios(Fixture::fake_with_gpu());
    configure(
        &fixture,
        "NONE",
        "linkpit_discover_tests(TOOLKITS 99.0 99.1)",
    );
    ctest(&fixture).exits(8).says("expected");
    let each = [
        "costly::base@T disabled",
        "it's $x/a::base@T",
        "it's $x/a::later@T skipped",
        "it's $x/a::wrong@T failure",
    ];
    let each = each
        .iter()
        .flat_map(|it| ["99.0", "99.1"].map(|toolkit| it.replace('T', toolkit)));
    assert_eq!(endings(&fixture), Vec::from_iter(each));
    fixture.linkpit("accept");
    assert!(
        fixture
            .read("snapshots/run/it's $x/a.snap")
            .contains("[99.0.1, 99.1.1]")
    );
}

#[test]
#[ignore = "needs CMake"]
fn in_ctest_no_gpu_is_a_skip_and_a_file_that_cannot_be_read_fails() {
    let mut fixture = with_scenarios(Fixture::fake());
    configure(
        &fixture,
        "NONE",
        "linkpit_discover_tests(costly TEST_PREFIX p.)\nlinkpit_discover_tests(scenarios/new)",
    );
    fixture.scenario("new/bad", "titel: t");
    ctest(&fixture).exits(8).says("did you mean `title`?");
    assert_eq!(
        endings(&fixture),
        ["linkpit-list failure", "p.costly::base skipped"]
    );
    fixture.set("LINKPIT_REQUIRE_GPU", "1");
    ctest(&fixture).exits(8);
    assert_eq!(endings(&fixture)[1], "p.costly::base failure");
}

#[test]
#[ignore = "needs CMake and make"]
fn a_target_is_checked_as_a_test_or_after_its_link() {
    let fixture = with_scenarios(Fixture::fake());
    fixture.write("good.cpp", "int good() { return 1; }");
    let needs = "extern \"C\" void __cudaRegisterLinkedBinary_1_a_cu(); void f() { __cudaRegisterLinkedBinary_1_a_cu(); }";
    fixture.write("bad.cpp", needs);
    let targets = "add_library(good SHARED good.cpp)\nadd_library(bad SHARED bad.cpp)";
    configure(
        &fixture,
        "CXX",
        &format!("{targets}\nlinkpit_check(good bad EXTRA_ARGS --deny-warnings)"),
    );
    fixture.shell("cmake --build build");
    ctest(&fixture).exits(8).says("missing-device-link");
    assert_eq!(
        endings(&fixture),
        ["linkpit-check::bad failure", "linkpit-check::good"]
    );
    configure(
        &fixture,
        "CXX",
        &format!("{targets}\nlinkpit_check(bad POST_BUILD EXTRA_ARGS --deny-warnings)"),
    );
    fixture
        .shell("touch bad.cpp; ! cmake --build build")
        .says("missing-device-link");
}

fn pytest(fixture: &Fixture, arguments: &[&str]) -> Ran {
    let mut command = fixture.command_of("pytest");
    command.env(
        "PYTHONPATH",
        Path::new(CHECKOUT).join("harness/runners/python"),
    );
    command
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    Ran::of(
        command
            .args(["-p", "linkpit.pytest_plugin", "-rs", "--junitxml=junit.xml"])
            .args(arguments),
    )
}

#[test]
#[ignore = "needs pytest"]
fn pytest_collects_the_scenarios_and_no_other_tools_files() {
    let fixture = with_scenarios(Fixture::fake_with_gpu());
    fixture.scenario("load-test", "users: 3\nbuild: fast");
    pytest(&fixture, &["--linkpit-toolkit=99.1"])
        .exits(1)
        .says("needs toolkit >=100")
        .says("expected");
    assert_eq!(
        endings(&fixture),
        [
            "base[99.1]",
            "base[99.1] skipped",
            "later[99.1] skipped",
            "wrong[99.1] failure"
        ]
    );
    pytest(&fixture, &["scenarios/costly.yaml"])
        .exits(0)
        .says("1 passed");
    fixture.scenario("bad", "\u{feff}title: t\r\nbuild: {}\r\nexpcet: exit\r\n");
    pytest(&fixture, &[])
        .exits(2)
        .says("did you mean `expect`?");
}

#[test]
#[ignore = "needs pytest"]
fn in_pytest_no_gpu_is_a_skip_unless_one_is_required() {
    let fixture = with_scenarios(Fixture::fake());
    pytest(&fixture, &["scenarios/costly.yaml"])
        .exits(0)
        .says("1 skipped");
    pytest(
        &fixture,
        &["scenarios/costly.yaml", "--linkpit-args=--require-gpu"],
    )
    .exits(1)
    .says("1 failed");
}
