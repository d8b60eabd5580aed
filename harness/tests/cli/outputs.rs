//! Where `--json` and its kin write, and what they leave alone.

use std::os::unix::fs::symlink;

use crate::support::{Fixture, Ran, script_scenario};

fn with_a_scenario() -> Fixture {
    let fixture = Fixture::fake();
    fixture.scenario("a", &script_scenario("true", "expect: success"));
    fixture
}

#[test]
fn an_input_that_follows_the_flag_is_not_overwritten() {
    let fixture = with_a_scenario();
    for (name, text) in [("mine.yaml", "{ title: t }"), ("app", "\u{7f}ELF")] {
        fixture.write(name, text);
        for flag in [
            "validate --json",
            "run --json",
            "check x --json",
            "diff 1 2 --markdown",
        ] {
            let ran = fixture.linkpit(&format!("{flag} {name}")).exits(2);
            ran.says("would overwrite");
            assert_eq!(fixture.read(name), text);
        }
    }
}

#[test]
fn earlier_output_is_replaced_whatever_its_name() {
    let fixture = with_a_scenario();
    for (name, text) in [
        ("empty", ""),
        ("out", "{}"),
        ("list.JSON", r#"{ "format": 1 }"#),
    ] {
        fixture.write(name, text);
        fixture.linkpit(&format!("list --json {name}")).exits(0);
        assert!(fixture.read(name).contains("\"scenarios\""));
    }
}

#[test]
fn a_link_is_written_through() {
    let fixture = with_a_scenario();
    fixture.write("real.json", "{}");
    fixture.shell("chmod 600 real.json; ln real.json earlier");
    symlink("real.json", fixture.path("link.json")).unwrap();
    fixture.linkpit("list --json link.json").exits(0);
    assert!(fixture.path("link.json").is_symlink());
    assert!(fixture.read("real.json").contains("\"scenarios\""));
    // It was replaced, and not written into.
    assert_eq!(fixture.read("earlier"), "{}");
    fixture.shell("test $(stat -c %a real.json) = 600");
}

#[test]
fn a_log_that_standard_output_is_added_to_keeps_its_start() {
    let fixture = with_a_scenario();
    fixture.write("log", "earlier\n");
    let log = std::fs::File::options()
        .append(true)
        .open(fixture.path("log"));
    Ran::of(
        fixture
            .command("list --json /dev/stdout")
            .stdout(log.unwrap()),
    )
    .exits(0);
    assert!(fixture.read("log").starts_with("earlier\n"));
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let fixture = with_a_scenario();
    for line in ["list", "list --json", "report -o -"] {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(
            Ran::of(fixture.command(line).stdout(writer))
                .exits(0)
                .stderr,
            ""
        );
    }
}
