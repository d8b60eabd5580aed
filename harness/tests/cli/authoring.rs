//! `new`, `validate`, `completions`, and the hint under a failed run.

use std::path::Path;

use crate::support::{CHECKOUT, Fixture, Ran, script_scenario, write};

#[test]
fn the_example_builds_as_it_claims() {
    let fixture = Fixture::real();
    fixture.linkpit("new 'my family/é'").exits(0);
    let built = fixture.linkpit("build --json").exits(0);
    assert_eq!(built.each("scenario")[0], "my family/é");
    assert_eq!(built.each("status"), ["passed", "not-run"]);
}

#[test]
fn sources_in_the_suite_are_named_and_others_are_copied_in() {
    let fixture = Fixture::fake_with_gpu();
    let (outside, main) = (fixture.aside("report"), "# main(\r\necho hello\r\n");
    for folder in [fixture.path("src"), outside.clone()] {
        write(&folder.join("my main.cu"), main);
        write(&folder.join("include/a.h"), "  indented\n");
    }
    fixture.linkpit("new f/inside src").exits(0);
    let named = fixture.read("scenarios/f/inside.yaml");
    assert!(named.contains(r#"src: { file: "../../src" }"#), "{named}");

    let line = "new f/outside '../report/my main.cu' ../report/include/a.h";
    fixture.linkpit(line).exits(0);
    std::fs::remove_dir_all(outside).unwrap();
    let ran = fixture.linkpit("run --json").exits(0);
    assert_eq!(ran.each("outcome"), ["success", "success"]);
    let printed = &ran.each("run")[1]["commands"][0]["output"];
    assert_eq!(printed, "hello\n");
}

#[test]
fn a_cmake_project_becomes_one_step_and_its_program() {
    let fixture = Fixture::fake();
    fixture.write("CMakeLists.txt", "add_subdirectory(tools)");
    let tools =
        "# add_executable(old a.cu)\r\nproject(solver)\r\nADD_EXECUTABLE(${PROJECT_NAME} a.cu)";
    fixture.write("tools/CMakeLists.txt", tools);
    fixture.linkpit("new whole CMakeLists.txt").exits(0);
    let yaml = fixture.read("scenarios/whole.yaml");
    assert!(yaml.contains("kind: cmake, inputs: [my suite]"), "{yaml}");
    assert!(yaml.contains("program: out/tools/solver"), "{yaml}");
    fixture.linkpit("validate").exits(0);
}

#[test]
fn new_refuses_what_it_cannot_do_and_loses_nothing() {
    let fixture = Fixture::fake();
    fixture.write("scenarios/f/a.yml", "mine");
    fixture.write("a.h", "");
    for (line, says) in [
        ("f/a", "a.yml: is there already"),
        ("../a", "cannot be a scenario's id"),
        (".f/a", "never listed"),
        ("g/b absent.cu", "absent.cu: No such file"),
        ("g/b a.h", "nothing to build"),
    ] {
        fixture.linkpit(&format!("new {line}")).exits(2).says(says);
    }
    assert_eq!(fixture.read("scenarios/f/a.yml"), "mine");
    assert!(!fixture.path("scenarios/g").exists());
}

#[test]
fn validate_reports_every_problem_of_every_file_with_no_toolkit() {
    let mut fixture = Fixture::fake();
    fixture.set("LINKPIT_TOOLKIT_PATH", "");
    fixture.scenario("good", &script_scenario("true", "expect: Success"));
    fixture.scenario(
        "a",
        &script_scenario("true", "why: é\r\nexpect: sucess\nrun: { é: 1, arg: 2 }"),
    );
    fixture.scenario("b", "requires:\n  toolkit: >=12.8");
    let ran = fixture.linkpit("validate").exits(2);
    let ran = ran.says("did you mean `success`?").says("range in quotes");
    ran.says("3 scenarios, 4 problems in 2 files");
    let json = fixture.linkpit("validate --json").exits(2).json();
    let problem = &json["problems"][2];
    assert_eq!([&problem["line"], &problem["column"]], [6, 14]);
    assert_eq!(problem["help"], "did you mean `args`?");
    fixture.linkpit("validate good").exits(0);
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let fixture = Fixture::fake();
    let many =
        |count: usize, line: &dyn Fn(usize) -> String| String::from_iter((0..count).map(line));
    let doubling = many(40, &|n| format!("a{}: &a{0} [*a{n}, *a{n}]\n", n + 1));
    let steps = many(4097, &|n| format!("  s{n}: {{ kind: archive }}\n"));
    for (yaml, says) in [
        ("#".repeat((16 << 20) + 1), "larger than 16 MiB"),
        (
            format!("why: {}{}", "[".repeat(40), "]".repeat(40)),
            "nested more than 32",
        ),
        (format!("a0: &a0 x\n{doubling}"), "with aliases written out"),
        (format!("build:\n{steps}"), "more than 4096 steps"),
        (
            format!("variants:\n{}", many(65, &|n| format!("  v{n}:\n"))),
            "more than 64 variants",
        ),
        (
            "variants: { ..: { expect: exit } }".to_owned(),
            "starts with a letter",
        ),
    ] {
        fixture.scenario("a", &yaml);
        fixture.linkpit("validate").exits(2).says(says);
    }
}

#[test]
fn text_pasted_from_a_page_gets_its_cause_named() {
    let fixture = Fixture::fake();
    for (yaml, says) in [
        ("```yaml\ntitle: t\n```", "Markdown fence"),
        ("title:\u{a0}t\nwhy: w", "line 1 has a no-break space"),
        ("\n", "the file is empty"),
    ] {
        fixture.scenario("a", yaml);
        fixture.linkpit("validate").exits(2).says(says);
    }
}

#[test]
fn an_empty_exclusion_excludes_nothing() {
    let fixture = Fixture::fake();
    for id in ["kept", "other"] {
        fixture.scenario(id, &script_scenario("true", "expect: success"));
    }
    let listed = fixture.linkpit("list --exclude other,").exits(0);
    assert_eq!(listed.stdout, "kept  t\n");
}

#[test]
fn bash_completes_a_command() {
    let fixture = Fixture::fake();
    let script = fixture.linkpit("completions bash").exits(0).stdout;
    let ask =
        "COMP_WORDS=(linkpit val) COMP_CWORD=1; _linkpit linkpit val linkpit; echo $COMPREPLY";
    fixture.write("complete", &format!("{script}\n{ask}"));
    let ran = Ran::of(fixture.command_of("bash").arg("complete"));
    assert_eq!(ran.stdout, "validate\n");
}

#[test]
fn the_sanitizer_reports_what_a_program_swallowed() {
    let fixture = Fixture::fake_with_gpu();
    let rest = "run: { sanitize: true }\nexpect: { outcome: success, message: Program hit }";
    fixture.scenario("asks", &script_scenario("true", rest));
    fixture.scenario("plain", &script_scenario("true", "expect: success"));
    let report = "========= Program hit cudaErrorInvalidSymbol (error 13) due to x";
    let sanitizer = fixture.aside("toolkit-99.0.1/bin/compute-sanitizer");
    fixture.program(&sanitizer, &format!("echo '{report}'"));
    let saw = |line: &str| fixture.linkpit(line).exits(0).each("sanitizer");
    assert_eq!(
        saw("run --json"),
        ["cudaErrorInvalidSymbol".into(), serde_json::Value::Null]
    );
    assert_eq!(saw("run --sanitize --json"), ["cudaErrorInvalidSymbol"; 2]);
}

/// The other tests run that target in suites of their own, as another crate's would be.
#[test]
fn the_test_file_for_other_crates_is_the_one_that_is_tested_here() {
    let read = |file: &str| std::fs::read_to_string(Path::new(CHECKOUT).join(file)).unwrap();
    let target = read("harness/tests/scenarios.rs");
    assert!(read("docs/authoring.md").contains(&target[target.find("fn main").unwrap()..]));
}

#[test]
fn a_slip_of_the_hand_gets_its_cure() {
    let fixture = Fixture::fake();
    let good = "title: t\nsources:\n  main.cu: x\nbuild:\n  app: { kind: executable, inputs: [main.cu] }\nexpect: success\n";
    for (right, wrong, cure) in [
        (" x", " src/main.cu", "write `{ file: src/main.cu }`"),
        (
            " x",
            "\n    #include <cstdio>\n    int main() {}",
            "write `|` after",
        ),
        (" x", "\n    #include <cstdio>", "write `|` after"),
        (
            " x",
            "\n    int f();\n    #if 1\n    int main() { a: f(); }",
            "write `|` after",
        ),
        (
            " x",
            "\n    // Nothing\n    int main() {}",
            "write `|` after",
        ),
        (
            "executable,",
            "command, command: \"cd src && make\",",
            "[sh, -c, \"cd src && make\"]",
        ),
        (
            "success",
            "link-error",
            "`device-link-error` or `host-link-error`?",
        ),
        ("success", "it broke", "one of success, built"),
        (
            "success",
            "{ outcome: success, finds: no-device-link }",
            "missing-device-link",
        ),
        (
            "success",
            "{ outcome: success, finds: xyzzy }",
            "docs/rules.md",
        ),
        (
            "title: t",
            "title: nvlink: it fails",
            "title: \"nvlink: it fails\"",
        ),
        ("success", "success\nrun: { timeout: soon }", "10s"),
    ] {
        fixture.scenario("a", &good.replace(right, wrong));
        fixture.linkpit("validate").exits(2).says(cure);
    }
    for (right, fine, said) in [
        (" x", "\n    int f();\n    int main() {}", "write `|` after"),
        (
            " x",
            " |\n    #include <cstdio>\n    int main() {}",
            "no problems",
        ),
        (
            "executable,",
            "command, command: \"sh -c 'cd src && make'\",",
            "no problems",
        ),
        ("success", "success\nrun: { timeout: 10s }", "no problems"),
    ] {
        fixture.scenario("a", &good.replace(right, fine));
        fixture.linkpit("validate").exits(0).says(said);
    }
}

#[test]
fn a_failure_leads_with_its_reason_and_names_the_pitfall() {
    let fixture = Fixture::real();
    let yaml = |step: &str| {
        format!(
            "title: t\nsources: {{ a.cu: '__global__ void k() {{}} int main() {{ k<<<1, 1>>>(); }}' }}\nexpect: success\n\
             build: {{ a.o: {{ kind: object, inputs: a.cu, {step} }}, app: {{ kind: executable, inputs: a.o, with: host, cudart: static }} }}"
        )
    };
    fixture.scenario("a", &yaml("arch: other"));
    let ran = fixture.linkpit("run").exits(1);
    let ran = ran.says("FAILED a base\n  why:      it is expected to succeed, but `check` reports");
    assert!(
        !ran.stdout.contains("no GPU") && !ran.stdout.contains("built\n"),
        "{}",
        ran.stdout
    );
    fixture.scenario("a", &yaml("rdc: true"));
    let ran = fixture.linkpit("run").exits(1);
    ran.says("cause:    Relocatable code whose device link is nowhere");
    fixture.scenario("a", &yaml("flags: -arch=compute_10"));
    fixture
        .linkpit("run")
        .exits(1)
        .says("\n            linkpit explain ");
}
