//! `export`: the scripts do what the harness does, and the report says what was recorded.

use std::path::Path;

use serde_json::Value;

use crate::support::{CHECKOUT, Fixture, Ran, script_scenario, write};
use crate::track_support::ANYTHING;

fn sh(fixture: &Fixture, script: &str) -> Ran {
    Ran::of(fixture.command_of("sh").arg(script))
}

/// The symbols of an image, less the module ids, which nvcc derives from the source's path.
fn symbols(fixture: &Fixture, image: &Path) -> Vec<String> {
    let listing = Ran::of(fixture.command_of("nm").arg("-gP").arg(image)).exits(0);
    let id = regex::Regex::new(r"_[0-9a-f]{8}(_\d+\b)?|(_cu)_\w+").unwrap();
    let mut symbols: Vec<String> = (listing.stdout.lines())
        .filter(|line| !line.ends_with(':'))
        .map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" "))
        .map(|symbol| id.replace_all(&symbol, "").into_owned())
        .collect();
    symbols.sort();
    symbols
}

#[test]
fn the_script_builds_what_the_harness_builds() {
    let fixture = Fixture::real();
    fixture.scenario(
        "f/a",
        r#"
title: t
sources:
  k.cu: "__device__ int value = 42;"
  main.cpp: |
    #include <cuda_runtime.h>
    #include <linkpit.h>
    int main() { puts(WORDS); }
build:
  sub/k.o: { kind: object, inputs: [k.cu], rdc: true }
  libk.a: { kind: archive, inputs: [sub/k.o] }
  link.o: { kind: device-link, inputs: [sub/k.o] }
  app:
    kind: executable
    with: host
    inputs: [main.cpp, link.o, libk.a]
    cudart: shared
    flags: ["-DWORDS=\"it's $HOME; `sm_$(sm)`\"", "-Wl,-rpath,$ORIGIN"]
expect: success
"#,
    );
    let built = fixture.linkpit("build --keep --json").exits(0);
    let result = &built.json()["results"][0];
    fixture.linkpit("export f/a -o 'my export'").exits(0);
    let traced = Ran::of(fixture.command_of("sh").args(["-x", "my export/build.sh"])).exits(0);

    // The shell's trace leaves words unquoted or not as it likes, so quotes are left out of both.
    let bare = |line: &str| {
        let words = line.split(' ').filter(|word| !word.contains("/cccl"));
        Vec::from_iter(words).join(" ").replace(['\'', '\\'], "")
    };
    let trace: Vec<String> = traced.stderr.lines().map(|line| bare(&line[2..])).collect();
    let logs = result["build"]["commands"].as_array().unwrap().iter();
    let commands: Vec<String> = logs
        .map(|log| bare(log["command"].as_str().unwrap()))
        .collect();
    assert_eq!(trace[trace.len() - 4..], commands);

    let kept = Path::new(result["kept"].as_str().unwrap());
    for image in ["sub/k.o", "libk.a", "link.o", "app"] {
        let exported = fixture.path("my export/build").join(image);
        assert_eq!(
            symbols(&fixture, &exported),
            symbols(&fixture, &kept.join(image))
        );
    }
    let ran = sh(&fixture, "my export/run.sh").exits(0);
    assert_eq!(ran.stdout, "it's $HOME; `sm_90`\n");
}

#[test]
fn a_scenario_of_each_family_gives_sound_shell() {
    let fixture = Fixture::fake();
    let suite = format!("--suite '{CHECKOUT}'");
    let listed = fixture.linkpit(&format!("list {suite} --json")).exits(0);
    let listed = listed.json();
    let scenarios = listed["scenarios"].as_array().unwrap().iter();
    let mut ids = Vec::from_iter(scenarios.flat_map(|scenario| scenario["id"].as_str()));
    ids.dedup_by_key(|id| id.split('/').next());
    for id in ids {
        let line = format!("export {id} {suite} --arch 90 -o out/{id} --json");
        let exported = fixture.linkpit(&line).exits(0).json();
        let variants = exported["variants"].as_array().unwrap();
        for folder in variants
            .iter()
            .map(|it| &it["folder"])
            .flat_map(Value::as_str)
        {
            for script in ["build.sh", "run.sh"] {
                let script = Path::new(folder).join(script);
                Ran::of(fixture.command_of("sh").arg("-n").arg(script)).exits(0);
            }
        }
    }
}

#[test]
fn each_variant_runs_with_its_own_arguments_and_environment() {
    let fixture = Fixture::fake();
    let rest = "run: { args: ['a b', '$(sm)'], env: { X: '$Y *' } }\nexpect: success\n\
        variants: { other: { run: { args: [], library-path: [here] }, expect: success } }";
    let script = r#"echo "$#|$1|$2|$X|${LD_LIBRARY_PATH%%:*}""#;
    fixture.scenario("f/a", &script_scenario(script, rest));
    fixture.linkpit("export a --arch sm_80").exits(0);
    for (folder, printed) in [
        ("a", "2|a b|80|$Y *|.\n"),
        ("a/variants/other", "0|||$Y *|here\n"),
    ] {
        sh(&fixture, &format!("{folder}/build.sh")).exits(0);
        let ran = sh(&fixture, &format!("{folder}/run.sh")).exits(0);
        assert_eq!(ran.stdout, printed);
    }
}

#[test]
fn the_report_has_what_was_expected_and_got_and_where_it_changes() {
    let mut fixture = Fixture::fake_with_gpu();
    fixture.add_fake_toolkit("99.1.1");
    let script = "case $LD_LIBRARY_PATH in *99.1.1*) echo '``` gone'; exit 3;; esac";
    let rest = "why: <b>__x__</b>\nexpect: [{ when: { toolkit: '>=99.1' }, outcome: exit }, { outcome: success }]";
    fixture.scenario("f/a", &script_scenario(script, rest));
    fixture.linkpit("run --toolkit all").exits(0);
    fixture.linkpit("accept").exits(0);
    fixture.linkpit("export f/a").exits(0);
    let report = fixture.read("a/report.md");
    for text in [
        r"\<b\>\_\_x\_\_\</b\>",
        "`exit` with `toolkit >=99.1`; otherwise `success`",
        "| exit 3 | 99.1.1 | driver 900.10.01, ",
        "````text\n``` gone\n````",
        "From toolkit 99.0.1 to toolkit 99.1.1",
        "success becomes exit 3",
    ] {
        assert!(report.contains(text), "no {text} in {report}");
    }
}

#[test]
fn builds_that_were_never_run_are_not_said_to_end_alike() {
    let mut fixture = Fixture::fake();
    fixture.add_fake_toolkit("99.1.1");
    fixture.scenario("f/a", &script_scenario("true", "expect: success"));
    fixture.linkpit("build --toolkit all").exits(0);
    fixture.linkpit("accept").exits(0);
    fixture.linkpit("export f/a").exits(0);
    let report = fixture.read("a/report.md");
    for text in ["| built, not run | 99.0.1, 99.1.1 |", "No run is recorded"] {
        assert!(report.contains(text), "no {text} in {report}");
    }
}

#[test]
fn nothing_is_overwritten_and_nothing_is_guessed() {
    let fixture = Fixture::fake();
    for id in ["f/a", "f/b"] {
        fixture.scenario(id, &script_scenario("true", "expect: success"));
    }
    fixture.linkpit("export f/").exits(2).says("f/a\nf/b");
    fixture.write("a/notes", "mine");
    fixture.linkpit("export f/a").exits(2).says("in the way");
    assert_eq!(fixture.read("a/notes"), "mine");
}

#[test]
fn a_build_that_has_come_to_fail_hides_its_earlier_run() {
    let fixture = Fixture::fake_with_gpu();
    let broken = fixture.aside("broken");
    let script = format!(
        "#compile:if [ -e {} ]; then echo 'error: no' >&2; exit 1; fi",
        broken.display()
    );
    fixture.scenario("f/a", &script_scenario(&script, ANYTHING));
    fixture.linkpit("run --no-cache").exits(0);
    fixture.linkpit("accept").exits(0);
    write(&broken, "");
    fixture.linkpit("run --no-cache").exits(1);
    fixture.linkpit("accept").exits(0);
    fixture.linkpit("export f/a").exits(0);
    let report = fixture.read("a/report.md");
    assert!(report.contains("| compile-error at app |"), "{report}");
    assert!(!report.contains("| success |"), "{report}");
}

#[test]
fn the_script_names_the_libraries_where_its_nvcc_misses_them() {
    let fixture = Fixture::fake();
    let echo = r#"#compile:tr '\0' ' ' < /proc/$$/cmdline >&2"#;
    fixture.scenario("f/a", &script_scenario(echo, "expect: success"));
    fixture.linkpit("export f/a").exits(0);
    let toolkit = fixture.aside("toolkit-99.0.1").canonicalize().unwrap();
    let added = format!(" -L. -L{}/lib -Xlinker", toolkit.display());
    for (profile, paths) in [("", " -L. -Xlinker"), ("lib$(_TARGET_SIZE_)", &added)] {
        write(&toolkit.join("bin/nvcc.profile"), profile);
        fixture.linkpit("build --dry-run").exits(0).says(paths);
        sh(&fixture, "a/build.sh").exits(0).says(paths);
    }
}

#[test]
fn the_script_stays_in_its_own_folder_whatever_cdpath_says() {
    let mut fixture = Fixture::fake();
    fixture.scenario("f/a", &script_scenario("true", "expect: success"));
    fixture.linkpit("export f/a").exits(0);
    fixture.write("projects/a/build/mine", "mine");
    fixture.set("CDPATH", fixture.path("projects"));
    sh(&fixture, "a/build.sh").exits(0);
    assert_eq!(fixture.read("projects/a/build/mine"), "mine");
}

#[test]
fn the_home_folder_is_hidden_however_it_is_named() {
    let mut fixture = Fixture::fake_with_gpu();
    let home = fixture.aside("").canonicalize().unwrap();
    std::os::unix::fs::symlink(&home, fixture.aside("link")).unwrap();
    let script = format!("echo {}/secret", home.display());
    fixture.scenario("f/a", &script_scenario(&script, "expect: success"));
    fixture.linkpit("run").exits(0);
    for (out, named) in [("slash", home.join("")), ("linked", home.join("link"))] {
        fixture.set("HOME", named);
        fixture
            .linkpit(&format!("export f/a --toolkit 99.0 -o {out}"))
            .exits(0);
        assert!(
            fixture
                .read(&format!("{out}/report.md"))
                .contains("~/secret")
        );
        let build = fixture.read(&format!("{out}/build.sh"));
        assert!(build.contains(r#""${HOME-}"/toolkit-99.0.1"#), "{build}");
    }
}

#[test]
fn no_file_has_a_path_of_this_machine_and_one_that_the_scenario_has_is_named() {
    let fixture = Fixture::fake();
    let script = "#compile:echo \"$(readlink -f \"$1\"): error: no\" >&2; exit 1";
    fixture.scenario("f/a", &script_scenario(script, "expect: compile-error"));
    fixture.linkpit("run").exits(0);
    fixture.linkpit("export f/a").exits(0);
    let machine = fixture.aside("").display().to_string();
    for name in ["build.sh", "run.sh", "interesting.sh", "report.md"] {
        let text = fixture.read(&format!("a/{name}"));
        assert!(!text.contains(&machine), "{text}");
    }
    sh(&fixture, "a/build.sh").says("error: no");

    let own = fixture
        .aside("toolkit-99.0.1/include")
        .display()
        .to_string();
    let yaml = script_scenario("true", "expect: success")
        .replace("inputs", &format!("flags: -I{own} -I/usr/include, inputs"));
    fixture.scenario("f/b", &yaml);
    let exported = fixture.linkpit("export f/b --json").exits(0).json();
    assert_eq!(exported["outside"], serde_json::json!([own]));
}

#[test]
fn the_script_has_the_lane_that_was_run_or_that_the_scenario_requires() {
    let fixture = Fixture::fake();
    fixture.scenario("f/a", &script_scenario("true", "expect: success"));
    fixture.linkpit("run --opt-level 2").exits(0);
    fixture.linkpit("export f/a").exits(0);
    assert!(fixture.read("a/build.sh").contains(" -O2 "));

    let rest = "requires: { compiler: clang, linker: lld or mold }\nexpect: success";
    fixture.scenario("f/b", &script_scenario("true", rest));
    fixture.linkpit("export f/b").exits(0);
    let script = fixture.read("b/build.sh");
    let build = script.lines().last().unwrap();
    assert!(
        build.contains(" clang++ ") && build.contains("-fuse-ld=lld"),
        "{build}"
    );
}
