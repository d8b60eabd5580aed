//! Finding, choosing and installing toolkits.

use serde_json::{Value, json};

use crate::support::{Fixture, script_scenario, write};
use crate::track_support::{by_place, column, with_toolkits};

fn with_three_toolkits() -> Fixture {
    let mut fixture = Fixture::fake();
    fixture.add_fake_toolkit("99.1.5");
    fixture.add_fake_toolkit("99.10.2");
    fixture.scenario("a", &script_scenario("true", "expect: success"));
    fixture
}

/// A machine with no toolkit, whose micromamba ends with `script`.
fn with_package_manager(script: &str) -> Fixture {
    let mut fixture = Fixture::fake();
    fixture.use_fake_package_manager();
    fixture.set("FAKE_ENDING", script);
    fixture.scenario("a", &script_scenario("true", "expect: success"));
    fixture
}

#[test]
fn of_two_copies_of_one_version_the_one_left_out_is_named() {
    let fixture = with_three_toolkits();
    write(&fixture.aside("toolkit-99.1.5/version"), "99.0.1");
    let [first, second] = ["toolkit-99.0.1", "toolkit-99.1.5"].map(|name| fixture.aside(name));
    let (first, second) = (first.display(), second.display());
    let ran = fixture.linkpit(&format!("build --toolkit {first} --toolkit {second}"));
    ran.exits(0).says(&format!("{second} is left out"));
}

#[test]
fn toolkits_are_chosen_by_version_path_or_all() {
    let fixture = with_three_toolkits();
    let path = format!(
        "--toolkit {}",
        fixture.aside("toolkit-99.1.5/bin/nvcc").display()
    );
    for (options, used) in [
        ("", &["99.0.1"][..]),
        ("--toolkit 99.10", &["99.10.2"]),
        ("--toolkit 99.1 --toolkit 99.0", &["99.0.1", "99.1.5"]),
        (&path, &["99.1.5"]),
        ("--toolkit ALL", &["99.0.1", "99.1.5", "99.10.2"]),
    ] {
        assert_eq!(
            fixture
                .linkpit(&format!("build {options} --json"))
                .exits(0)
                .each("toolkit"),
            used
        );
    }
    fixture.linkpit("build --toolkit /nowhere").exits(2);
    fixture
        .linkpit("build --toolkit 12.4")
        .exits(3)
        .says("offline");
    fixture
        .linkpit("build --host-compiler no-such-g++")
        .exits(3)
        .says("no-such-g++");
    assert_eq!(
        fixture.linkpit("toolkit list --json").exits(0).json()["toolkits"][2]["version"],
        "99.10.2"
    );
}

#[test]
fn a_step_can_use_another_toolkit_and_the_record_says_so() {
    let fixture = with_three_toolkits();
    let scenario = |version| {
        script_scenario("true", "expect: success")
            .replace("kind:", &format!("toolkit: {version}, kind:"))
    };
    fixture.scenario("a", &scenario("99.10"));
    let ran = fixture
        .linkpit("build --json")
        .exits(0)
        .says("toolkit-99.10.2/bin/nvcc");
    assert_eq!(ran.each("environment")[0]["second-toolkits"][0], "99.10.2");
    fixture.scenario("a", &scenario("12.4"));
    fixture
        .linkpit("build")
        .exits(3)
        .says("linkpit toolkit install 12.4");
}

#[test]
fn a_toolchain_that_builds_nothing_proves_no_compile_error() {
    let fixture = Fixture::fake();
    fixture.scenario(
        "a",
        &script_scenario("#compile:exit 1", "expect: compile-error"),
    );
    fixture.linkpit("build").exits(0);
    write(
        &fixture.aside("toolkit-99.0.1/bin/nvcc"),
        "#!/bin/sh\necho release 99.0, V99.0.1; test \"$1\" = --version",
    );
    fixture
        .linkpit("build")
        .exits(3)
        .says("cannot build a correct program")
        .says("0 passed");
}

#[test]
fn the_default_is_installed_once_and_never_when_offline() {
    let fixture = with_package_manager("");
    fixture.linkpit("run --offline").exits(3).says("offline");
    fixture.linkpit("doctor").exits(3).says("none was found");
    fixture
        .linkpit("run")
        .exits(0)
        .says("no CUDA toolkit was found")
        .says("installing cuda-13.0")
        .says("(13.0.88)");
    assert!(
        !fixture
            .linkpit("run --offline")
            .exits(0)
            .stderr
            .contains("installing")
    );
}

#[test]
fn a_half_finished_install_is_never_used() {
    for ending in ["echo the solver gave up; exit 1", "kill -KILL $PPID"] {
        let fixture = with_package_manager(ending);
        assert_ne!(fixture.linkpit("toolkit install 13.0").code, 0);
        fixture
            .linkpit("run --offline")
            .exits(3)
            .says("no CUDA toolkit was found");
    }
}

#[test]
fn libculibos_comes_from_its_wheel_where_conda_has_only_static_cufft() {
    for (lacking, expected) in [
        (
            "cuda-culibos-static",
            Some("cuda-toolkit[culibos]==13.0.2\n"),
        ),
        ("libcufft-static", None),
    ] {
        let fixture = with_package_manager(&format!("case $* in *{lacking}*) exit 1;; esac"));
        let ran = fixture
            .linkpit("toolkit install 13.0 --with cufft")
            .exits(0);
        assert_eq!(
            ran.stderr.contains("without static cuFFT"),
            expected.is_none()
        );
        let root = ran.stdout.trim().split_once(" is at ").unwrap().1;
        let library = std::fs::read_to_string(format!("{root}/lib/libculibos.a"));
        assert_eq!(library.ok().as_deref(), expected);
    }
}

#[test]
fn an_unknown_release_is_bad_input() {
    with_package_manager("")
        .linkpit("toolkit install 11.8")
        .exits(2)
        .says("not served by conda or pip; there are 13.0.88");
    with_package_manager("")
        .linkpit("toolkit install 12.4 --from pip")
        .exits(2)
        .says("not served by pip");
}

#[test]
fn nvcc_is_shown_the_libraries_only_where_its_own_profile_misses_them() {
    let fixture = with_three_toolkits();
    let root = fixture.aside("toolkit-99.0.1");
    let shown = || {
        let commands = fixture.linkpit("build --dry-run").exits(0).stdout;
        commands.contains(&format!("-L{}/lib ", root.display()))
    };
    assert!(!shown());
    write(
        &root.join("bin/nvcc.profile"),
        "-L$(TOP)/lib$(_TARGET_SIZE_)",
    );
    assert!(shown());
    std::os::unix::fs::symlink("lib", root.join("lib64")).unwrap();
    assert!(!shown());
}

/// Where the sources serve these releases, of which the first alone is pinned.
fn with_updates() -> Fixture {
    let mut fixture = with_package_manager("");
    fixture.set("FAKE_CONDA", "13.0.88 13.0.90 99.6.9 99.6.10");
    fixture
}

#[test]
fn any_served_version_is_installed_beside_the_pinned_one() {
    let mut fixture = with_updates();
    for (name, version) in [
        ("13.0.90", "13.0.90"),
        ("latest", "99.6.10"),
        ("99.6.9", "99.6.9"),
        ("99.6", "99.6.10"),
    ] {
        let ran = fixture.linkpit(&format!("build --toolkit {name} --json"));
        assert_eq!(ran.exits(0).each("toolkit"), [version]);
    }
    fixture
        .linkpit("toolkit install 13.0")
        .exits(0)
        .says("13.0.88 is at");
    for options in ["", "--toolkit 13.0"] {
        assert_eq!(
            fixture
                .linkpit(&format!("build {options} --json"))
                .each("toolkit"),
            ["13.0.88"]
        );
    }
    let listed = fixture
        .linkpit("toolkit list --available --json")
        .exits(0)
        .json();
    assert_eq!(listed["available"][3]["names"], json!(["99.6", "latest"]));
    assert_eq!(
        column(&listed["available"], "pinned"),
        [true, false, false, false]
    );

    // What is installed is not known to be the latest.
    fixture
        .linkpit("build --toolkit latest --offline")
        .exits(3)
        .says("offline");
    fixture.set("FAKE_SEARCH_CODE", "1");
    for line in ["build --toolkit latest", "toolkit list --available"] {
        fixture.linkpit(line).exits(3).says("cannot ask conda");
    }
    fixture.linkpit("toolkit install 99.6.9").exits(0);
}

#[test]
fn a_result_has_the_packages_with_which_to_repeat_it() {
    let mut fixture = with_updates();
    fixture
        .linkpit("toolkit install 99.6.9 --with nvjitlink")
        .exits(0);
    fixture
        .linkpit("build --toolkit 99.6.9 --bundle a.lpb")
        .exits(0);
    fixture.set("LINKPIT_INSTALL_DIR", fixture.aside("elsewhere"));
    fixture
        .linkpit("run a.lpb --toolkit latest --json a.json")
        .exits(0);
    let mut results: Value = serde_json::from_str(&fixture.read("a.json")).unwrap();
    let packages = &mut results["toolkits"]["99.6.9"]["packages"];
    assert!(
        packages
            .as_array()
            .unwrap()
            .contains(&json!("cuda-cudart-dev=99.6.9=0"))
    );

    fixture.set("FAKE_CONDA", "");
    fixture
        .linkpit("toolkit install --as-in a.json")
        .exits(0)
        .says("99.6.9 is at");
    assert_eq!(
        fixture.linkpit("toolkit list --json").json()["toolkits"][0]["packages"],
        *packages
    );
    packages[0] = json!("--channel=other");
    fixture.write("b.json", &results.to_string());
    fixture
        .linkpit("toolkit install --as-in b.json")
        .exits(2)
        .says("is not a package");
}

#[test]
fn a_toolkit_with_no_snapshots_is_summed_up_against_the_nearest() {
    let fixture = with_toolkits(2);
    fixture.scenario("f/breaks", &by_place("*toolkit-99.2*) exit 3;;"));
    fixture.scenario("f/heals", &by_place("*toolkit-99.[01]*) exit 3;;"));
    fixture.scenario("f/stays", &by_place(""));
    let first = fixture.linkpit("run --toolkit 99.0,99.1").exits(0);
    assert!(!first.stdout.contains("has no snapshots"));
    fixture.linkpit("accept").exits(0);
    (fixture.linkpit("run --toolkit 99.1,99.2").exits(0))
        .says("toolkit 99.1.1 → toolkit 99.2.1, which has no snapshots\n2 changed, of 3")
        .says("Broke (1)\n  f/breaks")
        .says("Cured (1)\n  f/heals");
    fixture.linkpit("accept").exits(0);
    assert!(
        !fixture
            .linkpit("run --toolkit 99.2")
            .stdout
            .contains("has no snapshots")
    );
}

#[test]
#[ignore = "needs pip, and downloads a toolkit"]
fn a_real_release_that_is_not_pinned_is_installed_and_builds() {
    let mut fixture = Fixture::real();
    fixture.set("LINKPIT_INSTALL_DIR", fixture.aside("toolkits"));
    fixture.set("LINKPIT_TOOLKIT_PATH", "");
    // With no conda client, no second host compiler is installed.
    let path = std::env::var_os("PATH").unwrap();
    let mut folders = Vec::from_iter(std::env::split_paths(&path));
    let bin = fixture.aside("bin");
    std::fs::create_dir(&bin).unwrap();
    for program in folders
        .drain(..)
        .flat_map(|it| it.read_dir())
        .flatten()
        .flatten()
    {
        if !["micromamba", "mamba", "conda"].contains(&program.file_name().to_str().unwrap_or("")) {
            std::os::unix::fs::symlink(program.path(), bin.join(program.file_name())).ok();
        }
    }
    for (name, value) in [
        ("PATH", bin),
        ("MAMBA_EXE", "".into()),
        ("CONDA_EXE", "".into()),
    ] {
        fixture.set(name, value);
    }
    let listed = fixture
        .linkpit("toolkit list --available --json")
        .exits(0)
        .json();
    let all = listed["available"].as_array().unwrap();
    let version = all.iter().rfind(|it| it["pinned"] == false).unwrap()["version"]
        .as_str()
        .unwrap();
    fixture.scenario("a", "title: t\nsources: { a.cu: '__global__ void k() {} int main() { k<<<1, 1>>>(); }' }\nbuild: { app: { kind: executable, inputs: a.cu, rdc: true } }\nrun: null\nexpect: built");
    let ran = fixture
        .linkpit(&format!("build --toolkit {version} --json"))
        .exits(0);
    assert_eq!(
        (ran.each("toolkit"), ran.each("status")),
        (vec![json!(version)], vec![json!("passed")])
    );
    let packages = ran.json()["toolkits"][version]["packages"].to_string();
    assert!(
        packages.contains(&format!("nvidia-nvvm=={version}")),
        "{packages}"
    );
}
