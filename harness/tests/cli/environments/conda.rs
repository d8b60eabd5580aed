//! conda's environments, and what pip and their users do to them.

use super::*;

const MODULE: &str = "lib/python3.11/site-packages/ext/_C.so";
const SUPPORT: &str = "../../libbase.so.1";

fn record(fixture: &Fixture, name: &str, depends: &[&str], files: &[&str]) {
    let record = serde_json::json!({ "name": name, "version": "1", "build": "0", "depends": depends, "files": files });
    fixture.write(&format!("env/conda-meta/{name}.json"), &record.to_string());
}

/// `ext`, whose module needs a library that is not named after its package, `support`.
fn with_conda() -> Fixture {
    let fixture = with_environment();
    fixture.shell("rm env/pyvenv.cfg");
    library(&fixture, SUPPORT, &["base_old", "base_new"], &[], "");
    let rest = format!("{SUPPORT} -Wl,-rpath,'$ORIGIN/../../..'");
    library(&fixture, "ext/_C.so", &["PyInit__C"], &["base_new"], &rest);
    record(&fixture, "support", &[], &["lib/libbase.so.1"]);
    record(&fixture, "ext", &["support"], &[MODULE]);
    assert_eq!(findings(&fixture, "env"), [""; 0]);
    fixture
}

#[test]
fn a_library_that_went_with_its_package_is_blamed_on_that_package() {
    let fixture = with_conda();
    fixture.shell("rm env/lib/libbase.so.1 env/conda-meta/support.json");
    assert!(!opens(&fixture, &["ext/_C.so"]));
    let cure = "error unmet-requirement in support: conda install --prefix env support";
    assert_eq!(findings(&fixture, "env"), [cure]);
}

#[test]
fn a_library_that_is_now_a_link_to_an_older_one_is_installed_again() {
    let fixture = with_conda();
    library(&fixture, SUPPORT, &["base_old"], &[], "");
    fixture.shell(
        "mv env/lib/libbase.so.1 libbase.so.1.0 && ln -s ../../libbase.so.1.0 env/lib/libbase.so.1",
    );
    assert!(!opens(&fixture, &["ext/_C.so"]));
    let cure = "error damaged-package in support: conda install --prefix env --force-reinstall support=1=0";
    assert_eq!(findings(&fixture, "env"), [cure]);
}

#[test]
fn what_pip_put_over_a_package_of_conda_is_removed_again() {
    let fixture = with_conda();
    library(&fixture, "gone/libcudart.so.11.0", &["cudaFree"], &[], "");
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &[],
        "gone/libcudart.so.11.0",
    );
    fixture.shell(&format!("rm -r {SITE}/gone"));
    install(&fixture, "ext-cuda11x 0.5", &[], &["ext/_C.so"]);
    let cure =
        "pip uninstall --yes ext-cuda11x && conda install --prefix env --force-reinstall ext=1=0";
    assert_eq!(
        findings(&fixture, "env"),
        [format!("error file-in-two-packages in ext-cuda11x: {cure}")]
    );
}

#[test]
fn a_wheel_gets_what_the_rpath_of_python_names_before_the_library_path() {
    let mut fixture = with_conda();
    library(
        &fixture,
        "wheel/_C.so",
        &["PyInit__C"],
        &["base_new"],
        SUPPORT,
    );
    install(&fixture, "wheel 1", &[], &["wheel/_C.so"]);
    library(
        &fixture,
        "../../../../old/libbase.so.1",
        &["base_old"],
        &[],
        "",
    );
    fixture.set("LD_LIBRARY_PATH", fixture.path("old"));
    let to_lib = "-Wl,--disable-new-dtags,-rpath,'$ORIGIN/../../..'";
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &["base_new"],
        &format!("{SUPPORT} {to_lib}"),
    );
    for (tags, loads) in [("disable", true), ("enable", false)] {
        fixture.shell(&format!(
            "mkdir -p env/bin && cc open.c -o env/bin/python -ldl -Wl,--{tags}-new-dtags,-rpath,'$ORIGIN/../lib'"
        ));
        let mut python = fixture.command_of(fixture.path("env/bin/python"));
        assert_eq!(
            Ran::of(python.arg(format!("{SITE}/wheel/_C.so"))).code == 0,
            loads
        );
        let found = findings(&fixture, "env");
        assert_eq!(found.is_empty(), loads, "{found:?}");
    }
}

#[test]
fn an_older_file_that_no_package_lists_is_blamed_on_the_package_that_is_gone() {
    let fixture = with_conda();
    library(&fixture, SUPPORT, &["base_old"], &[], "");
    fixture.shell("rm env/conda-meta/support.json");
    let cure = "error unmet-requirement in support: conda install --prefix env support";
    assert_eq!(findings(&fixture, "env"), [cure]);
}

#[test]
fn a_link_into_a_package_that_is_gone_is_blamed_on_that_package() {
    let fixture = with_conda();
    record(&fixture, "support", &["openbase"], &["lib/libbase.so.1"]);
    fixture.shell("ln -sf libopenbase.so env/lib/libbase.so.1");
    let cure = "error unmet-requirement in openbase: conda install --prefix env openbase";
    assert_eq!(findings(&fixture, "env"), [cure]);
}
