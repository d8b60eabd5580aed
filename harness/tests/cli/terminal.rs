//! Colour, wrapping and `--help`.

use crate::shipping::add_unlinked;
use crate::support::{Fixture, Ran, script_scenario};

const COMMANDS: [&str; 6] = [
    "check a.so",
    "explain 'invalid device symbol'",
    "diff --catalogue 12.4 13.0",
    "list",
    "validate",
    "doctor",
];

fn fixture() -> Fixture {
    let mut fixture = Fixture::fake();
    fixture.set("TERM", "xterm");
    add_unlinked(&fixture, "a.so");
    fixture.scenario("family/one", &script_scenario("true", "expect: success"));
    fixture
}

/// What the command shows in a terminal of 72 columns, which util-linux's `script` provides.
fn in_terminal(fixture: &Fixture, variables: &str, line: &str) -> String {
    let line = format!("stty cols 72 rows 24; {variables} \"$LINKPIT\" {line}");
    let mut script = fixture.command_of("script");
    script.env("LINKPIT", env!("CARGO_BIN_EXE_linkpit"));
    script.env("SHELL", "/bin/sh").env_remove("NO_COLOR");
    Ran::of(script.args(["--quiet", "--command", &line, "/dev/null"])).stdout
}

#[test]
#[ignore = "needs script: install util-linux, or bsdutils on Debian"]
fn a_terminal_gets_colour_unless_no_color_is_set_and_a_pipe_gets_none() {
    let fixture = fixture();
    for line in COMMANDS {
        assert!(in_terminal(&fixture, "", line).contains("\x1b["), "{line}");
        let plain = in_terminal(&fixture, "NO_COLOR=1", line);
        assert!(!plain.contains('\x1b'), "{line}");
        let piped = fixture.linkpit(line).stdout;
        assert!(!piped.is_empty() && !piped.contains('\x1b'), "{line}");
    }
}

#[test]
#[ignore = "needs script: install util-linux, or bsdutils on Debian"]
fn a_terminal_gets_the_same_words_wrapped_to_its_width() {
    let fixture = fixture();
    for line in ["check a.so", "explain missing-device-link"] {
        let (shown, piped) = (
            in_terminal(&fixture, "NO_COLOR=1", line),
            fixture.linkpit(line).stdout,
        );
        assert!(
            shown.split_whitespace().eq(piped.split_whitespace()),
            "{shown}"
        );
        assert!(shown.lines().count() > piped.lines().count(), "{shown}");
    }
    let shown = in_terminal(&fixture, "NO_COLOR=1", "check a.so");
    assert!(shown.lines().all(|it| it.chars().count() <= 72), "{shown}");
}

#[test]
fn what_a_program_reads_is_never_coloured() {
    let mut fixture = fixture();
    fixture.set("CLICOLOR_FORCE", "1");
    fixture.linkpit("check a.so").says("\x1b[");
    for line in [
        "check a.so --json",
        "check a.so --sarif -",
        "check a.so --output-format github",
        "list --by-symptom",
        "list --rules",
        "diff --catalogue 12.4 13.0 --markdown",
        "build --dry-run",
        "schema",
    ] {
        let text = fixture.linkpit(line).stdout;
        assert!(!text.is_empty() && !text.contains('\x1b'), "{line}");
    }
}

#[test]
fn a_files_name_starts_no_line_and_no_workflow_command() {
    let fixture = fixture();
    let name = "a\n::error::x\nforged ##[error]";
    add_unlinked(&fixture, &format!("out/{name}.so"));
    add_unlinked(&fixture, "::error::y.so");
    fixture.write(&format!("out/{name}-empty.so"), "");
    fixture.write(&format!("out/{name}.zip"), "no zip");
    fixture.write(&format!("out/{name}.json"), "no results");
    let ptx = ".version 8.4\n.target sm_90\n.visible .entry k()\n{\nret;\n}\n";
    fixture.write(&format!("out/{name}.ptx"), ptx);
    fixture.scenario(name, "title: [");
    let mut lines = Vec::from(
        [
            "validate",
            "list",
            "build",
            "accept out",
            "inspect out ::error::y.so",
        ]
        .map(String::from),
    );
    lines.extend(
        ["full", "concise", "github"]
            .map(|it| format!("check out ::error::y.so --output-format {it}")),
    );
    lines.extend([
        "explain 'undefined symbol' --check out".to_owned(),
        format!("check a.so --sm '{name}'"),
        format!("report -o 'new/{name}.html'"),
        format!("trace -- './{name}'"),
    ]);
    for line in lines {
        let ran = fixture.linkpit(&line);
        let text = ran.stdout + &ran.stderr;
        assert!(text.contains("forged"), "{line}: {text}");
        let is_own = |it: &&str| it.starts_with("::error title=linkpit");
        for shown in text.lines().filter(|it| !is_own(it)).map(str::trim_start) {
            let is_forged = shown.starts_with("::") || shown.starts_with("forged");
            assert!(!is_forged && !shown.contains("##["), "{line}: {text}");
        }
    }
}

#[test]
fn help_groups_the_commands_and_shows_only_the_flags_that_one_uses() {
    let fixture = fixture();
    let ran = fixture.linkpit("--help").exits(0);
    ran.says("Diagnose your own program:\n  trace ")
        .says("$ linkpit import my-bug -- make");
    let help = |command| {
        fixture
            .linkpit(&format!("{command} --help"))
            .exits(0)
            .stdout
    };
    assert!(help("run").contains("--install-dir"));
    assert!(!help("check").contains("--install-dir"));
    assert!(help("check").contains("$ linkpit check dist/"));
}

#[test]
fn a_command_refuses_a_setting_that_it_has_no_use_for_and_ignores_its_variable() {
    let mut fixture = fixture();
    for (line, flag) in [
        ("check a.so --install-dir x", "--install-dir"),
        ("--offline check a.so", "--offline"),
        (
            "bisect one --from 12.4 --to 13.0 --toolkit 12.4",
            "--toolkit",
        ),
        ("reduce one -o small.yaml --no-cache", "--no-cache"),
        ("explore --seeds 1 --strict", "--strict"),
    ] {
        fixture.linkpit(line).exits(2).says(flag);
    }
    fixture.set("LINKPIT_CACHE_SIZE", "no size");
    fixture.linkpit("build").exits(2).says("no size");
    fixture.linkpit("doctor").exits(0);
    fixture.set("LINKPIT_JOBS", "many");
    fixture.set("LINKPIT_INSTALL_DIR", "");
    fixture.linkpit("list").exits(0);
    fixture.set("LINKPIT_SUITE", "");
    fixture.linkpit("check a.so").exits(1);
}

#[test]
fn a_place_may_be_named_before_the_command_and_outranks_its_variable() {
    let fixture = fixture();
    for line in [
        "--cache other cache info",
        "cache --cache other info",
        "cache info --cache other",
    ] {
        fixture.linkpit(line).exits(0).says("/other: 0 steps");
    }
    fixture.linkpit("--catalogue list").says("device-link/");
}

#[test]
fn no_output_for_a_program_starts_a_workflow_command() {
    let (fixture, name) = (fixture(), "a ##[error]b ##vso[task.complete]");
    add_unlinked(&fixture, &format!("out/{name}.so"));
    fixture.scenario(name, &script_scenario("true", "expect: success"));
    fixture
        .linkpit(&format!("build --json '{name}.json'"))
        .exits(0);
    for line in [
        "check out --json",
        "check out --sarif -",
        "list --json",
        "build --json",
        "build --junit -",
        "report --output -",
        &format!("diff snapshots '{name}.json' --markdown"),
    ] {
        let text = fixture.linkpit(line).stdout;
        assert!(text.contains("task.complete"), "{line}: {text}");
        assert!(!text.contains("##[") && !text.contains("##vso["), "{line}");
    }
    let found = fixture.linkpit("check out --json").json();
    assert_eq!(found["findings"][0]["files"][0], format!("out/{name}.so"));
}
