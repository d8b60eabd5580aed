//! Nothing of the user's is lost: not to the cache, a rename, a wrong clock, a merge or an export.

use std::fs;

use serde_json::json;

use crate::support::{Fixture, Ran, script_scenario, write};

/// With the scenario `a`, whose program exits with what `aside("code")` says, accepted as `exit 1`.
fn accepted() -> Fixture {
    let fixture = Fixture::fake_with_gpu();
    let script = format!("exit $(cat {})", fixture.aside("code").display());
    fixture.scenario(
        "a",
        &script_scenario(
            &script,
            "expect: exit\nvariants: { v: { run: { args: x }, expect: exit } }",
        ),
    );
    write(&fixture.aside("code"), "1");
    fixture.linkpit("run --json old.json").exits(0);
    fixture.linkpit("accept").exits(0);
    fixture
}

#[test]
fn a_users_folders_in_the_cache_or_the_install_folder_stay() {
    let mut fixture = accepted();
    let own = [
        "cache/work/thesis/lock",
        "cache/work/notes.txt",
        "cache/sources/mine.cu",
        "cache/steps/one/entry",
        "cache/kept/paper@1.0/draft",
        "cache/catalogue/2024/list",
        "installed/cuda-13.0/bin/nvcc",
    ];
    let own = own.map(|name| fixture.aside(name));
    own.iter().for_each(|path| write(path, "mine"));
    fixture.scenario("fails", &script_scenario("exit 1", "expect: success"));
    let kept = fixture
        .linkpit("run fails --json --cache-size 1")
        .exits(1)
        .each("kept");
    fixture.linkpit("cache clean").exits(0).says(" 0 steps");
    fixture.use_fake_package_manager();
    fixture.linkpit("toolkit install 13.0").exits(0);
    assert!(own.iter().all(|path| path.is_file()));
    assert!(!fs::exists(kept[0].as_str().unwrap()).unwrap());
    assert_eq!(
        fs::read_dir(fixture.aside("cache/sources"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn no_output_replaces_an_input_or_a_file_of_another_kind() {
    let fixture = accepted();
    fixture.write("package.json", r#"{ "name": "mine" }"#);
    fixture.write(
        "pytest.xml",
        r#"<?xml version="1.0"?><testsuites name="pytest tests"/>"#,
    );
    fixture.write("codeql.sarif", r#"{ "$schema": "x/sarif.json", "runs": [{ "tool": { "driver": { "name": "CodeQL" } } }] }"#);
    fixture.write("README.md", "## Mine");
    fixture.write("base.json", r#"{ "format": 1, "findings": [] }"#);
    for (flag, name) in [
        ("accept --json", "old.json"),
        ("diff old.json old.json --json", "old.json"),
        ("build --dry-run --json", "old.json"),
        ("run --junit", "scenarios/a.yaml"),
        ("build --bundle", "scenarios/a.yaml"),
        ("report --output", "scenarios/a.yaml"),
        ("report old.json --output", "old.json"),
        ("run --json", "package.json"),
        ("run --json", "base.json"),
        ("diff snapshots old.json --markdown", "README.md"),
        ("list --json", "base.json"),
        ("trace --json base.json --", "base.json"),
        ("explore old.json --json", "old.json"),
        ("run --junit", "pytest.xml"),
        ("check x --sarif", "codeql.sarif"),
        ("run --json new --junit", "new"),
    ] {
        let before = fs::read(fixture.path(name)).ok();
        fixture
            .linkpit(&format!("{flag} {name}"))
            .exits(2)
            .says("would overwrite");
        assert_eq!(fs::read(fixture.path(name)).ok(), before, "{flag}");
    }
    for line in [
        "run --json old.json --junit j",
        "build --bundle b",
        "report -o h",
        "diff snapshots old.json --markdown m --json d",
    ] {
        fixture.linkpit(line).exits(0);
        fixture.linkpit(line).exits(0);
    }
}

#[test]
fn a_renamed_scenario_or_variant_keeps_its_snapshot() {
    let fixture = accepted();
    let old = fixture.read("snapshots/run/a.snap");
    fixture.scenario(
        "f/b",
        &fixture.read("scenarios/a.yaml").replace("{ v:", "{ w:"),
    );
    fs::remove_file(fixture.path("scenarios/a.yaml")).unwrap();
    write(&fixture.aside("code"), "2");
    let ran = fixture
        .linkpit("run --json")
        .exits(1)
        .says("snapshot of `a`");
    assert_eq!(ran.each("status"), ["failed"; 2]);

    fixture.scenario("broken", "title: [");
    fixture.linkpit("accept --prune").exits(2);
    assert_eq!(fixture.read("snapshots/run/a.snap"), old);
    fs::remove_file(fixture.path("scenarios/broken.yaml")).unwrap();
    fixture.linkpit("accept --prune").exits(0);
    assert_eq!(
        fixture.read("snapshots/run/f/b.snap"),
        old.replace("\nv ", "\nw ")
    );
    assert!(!fixture.path("snapshots/run/a.snap").exists());

    fixture.scenario(
        "f/b",
        &fixture.read("scenarios/f/b.yaml").replace("{ w:", "{ v:"),
    );
    fixture.linkpit("accept --prune").exits(0);
    assert_eq!(fixture.read("snapshots/run/f/b.snap"), old);
}

#[test]
fn a_result_from_a_wrong_clock_is_taken_once_and_outranks_nothing() {
    let fixture = accepted();
    let run = |code: &str| {
        write(&fixture.aside("code"), code);
        fixture.linkpit("run --json").json()
    };
    let mut future = run("2");
    future["started"] = json!("2246-01-01T00:00:00Z");
    fixture.write(
        ".linkpit/runs/2246-01-01T00-00-00.000000Z-1.json",
        &future.to_string(),
    );
    fixture.write("future.json", &future.to_string());
    fixture
        .linkpit("accept future.json")
        .exits(0)
        .says("in the future");
    assert!(fixture.read("snapshots/run/a.snap").contains("exit 2"));
    run("3");
    for line in ["accept", "accept future.json", "accept .linkpit/runs"] {
        fixture.linkpit(line).exits(0);
        assert!(
            fixture.read("snapshots/run/a.snap").contains("exit 3"),
            "{line}"
        );
    }
    fixture
        .linkpit("diff snapshots .linkpit/runs --exit-code")
        .exits(0);
}

#[test]
#[ignore = "needs git: install it with your package manager"]
fn branches_that_accept_different_toolkits_merge_and_those_that_disagree_conflict() {
    let mut fixture = accepted();
    fixture.set("GIT_CONFIG_GLOBAL", "/dev/null");
    fixture.add_fake_toolkit("99.1.1");
    fixture.add_fake_toolkit("99.2.1");
    let git = |line: &str| {
        let mut git = fixture.command_of("git");
        Ran::of(
            git.args(["-c", "user.name=t", "-c", "user.email=t@example.org"])
                .args(line.split(' ')),
        )
    };
    for line in ["init -b main", "add snapshots", "commit -m start"] {
        git(line).exits(0);
    }
    let config = fixture.read(".git/config");
    fixture.linkpit("run --toolkit 99.1").exits(0);
    fixture.linkpit("accept").exits(0).says("changed");
    assert_eq!(fixture.read(".git/config"), config);
    git("restore snapshots").exits(0);
    fixture.linkpit("merge --install").exits(0);
    for (branch, toolkit, code) in [
        ("other", "99.1", "2"),
        ("one", "99.1", "1"),
        ("two", "99.2", "1"),
    ] {
        git(&format!("switch -c {branch} main")).exits(0);
        write(&fixture.aside("code"), code);
        fixture
            .linkpit(&format!("run --toolkit {toolkit}"))
            .exits(0);
        fixture.linkpit("accept").exits(0);
        git("commit -am accept").exits(0);
    }
    git("merge one -m merge").exits(0);
    fixture
        .linkpit("diff 99.1 99.2 --exit-code")
        .exits(0)
        .says("No change in 2 variants");
    git("merge other -m merge")
        .exits(1)
        .says("different results for base on toolkit 99.1.1");
    assert!(fixture.read("snapshots/run/a.snap").contains("<<<<<<<"));
    fixture.linkpit("validate").exits(2).says("merge conflict");
}

#[test]
fn a_conflict_on_lines_far_apart_is_still_one() {
    let fixture = accepted();
    let snapshot = |first: &str, second: &str| {
        let row = |result, on| {
            format!(
                "  - result: {result}\n    on:\n      driver 580.1, sm_90, gcc 12.4.0: [{on}]\n"
            )
        };
        let rows = row("success", first) + &row("exit 1", second);
        format!("---\nsource: x\n---\nformat: 1\nbase 0:\n{rows}")
    };
    let ours = snapshot("12.4, 13.5", "13.0");
    fixture.write("base", &snapshot("12.4", "13.0"));
    fixture.write("ours", &ours);
    fixture.write("theirs", &snapshot("12.4", "13.0, 13.5"));
    fixture.linkpit("merge base ours mistyped").exits(2);
    assert_eq!(fixture.read("ours"), ours);
    fixture.linkpit("merge base ours theirs").exits(1);
    assert!(fixture.read("ours").contains("<<<<<<< ours"));

    // What a merge as text makes of them, here for a scenario that is gone.
    fixture.write(
        "snapshots/run/gone.snap",
        &snapshot("12.4, 13.5", "13.0, 13.5"),
    );
    fixture.linkpit("validate").exits(2).says("two results");
}

#[test]
fn a_run_that_met_errors_goes_beside_the_earlier_output() {
    let fixture = accepted();
    let line = "run --json old.json --junit j.xml";
    fixture.linkpit(line).exits(0);
    let earlier = ["old.json", "j.xml"].map(|name| fixture.read(name));
    fixture.scenario("broken", "title: [");
    fixture.linkpit(line).exits(2).says("old.json.unfinished");
    assert_eq!(
        ["old.json", "j.xml"].map(|name| fixture.read(name)),
        earlier
    );
    assert!(fixture.read("old.json.unfinished").contains("broken.yaml"));
    fixture.linkpit("run --json new.json").exits(2);
    assert!(fixture.read("new.json").contains("broken.yaml"));
}

#[test]
fn reduce_removes_only_the_sources_that_it_wrote() {
    let fixture = Fixture::fake();
    fixture.write("data.bin", "\0");
    let rest = "build: { app: { kind: command, command: [sh, -c, 'cat data.bin; echo error: no >&2; false'] } }\nrun: null\nexpect: compile-error";
    fixture.write(
        "big.yaml",
        &format!("title: t\nsources: {{ data.bin: {{ file: data.bin }} }}\n{rest}"),
    );
    fixture.write("small.sources/notes.txt", "mine");
    fixture.write("small.sources/data.bin", "\0");
    for _ in 0..2 {
        fixture.linkpit("reduce big.yaml -o small.yaml").exits(0);
        let left = fs::read_dir(fixture.path("small.sources"))
            .unwrap()
            .flatten();
        assert_eq!(left.filter(|it| it.path().is_file()).count(), 2);
        assert_eq!(fixture.read("small.sources/notes.txt"), "mine");
    }
}

#[test]
fn what_an_ignore_file_names_is_built_with_and_never_handed_over() {
    let fixture = Fixture::fake();
    for (name, text) in [
        (".gitignore", ".env\n"),
        ("p/.env", "TOKEN=s3cret"),
        ("p/.ignore", "*.log"),
        ("p/a.log", "s3cret"),
        ("p/a.cu", "#compile: cat p/.env"),
    ] {
        fixture.write(name, text);
    }
    fixture.scenario("a", "title: t\nsources: { p: { file: ../p } }\nbuild: { app: { kind: executable, inputs: p/a.cu } }\nexpect: success");
    fixture.linkpit("build").exits(0);
    fixture
        .linkpit("export a -o out")
        .exits(0)
        .says("took      p/a.cu")
        .says("left out  p/.env");
    let exported = |name| fixture.path("out/src/p").join(name).exists();
    assert_eq!(
        ["a.cu", ".env", "a.log"].map(exported),
        [true, false, false]
    );
    assert!(
        !fixture
            .linkpit("report -o -")
            .exits(0)
            .stdout
            .contains("s3cret")
    );
}
