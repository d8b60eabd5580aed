//! An extension is judged as its package loads it.

use super::*;

/// An older NCCL on `LD_LIBRARY_PATH`.
fn add_shadow(fixture: &mut Fixture) {
    library(fixture, "old/libnccl.so.2", &["ncclGroupEnd"], &[], "-s");
    fixture.shell(&format!("mv {SITE}/old cuda-12.1"));
    fixture.set("LD_LIBRARY_PATH", fixture.path("cuda-12.1"));
}

#[test]
fn the_entry_that_hides_a_wheels_library_is_named_and_the_command_cures_it() {
    let mut fixture = with_framework();
    let flags = format!("{NCCL} {TO_NCCL},--enable-new-dtags");
    library(
        &fixture,
        "fw/libfw.so",
        &["_ZN2fw3newEv"],
        &["ncclGroupSimulateEnd"],
        &flags,
    );
    add_shadow(&mut fixture);
    assert!(!opens(&fixture, &["fw/_C.so"]));
    let json = fixture.linkpit("check env --json").exits(1).json();
    let [only] = &json["findings"].as_array().unwrap()[..] else {
        panic!("{json}")
    };
    assert!(
        only["message"]
            .as_str()
            .unwrap()
            .contains("cuda-12.1, which hides libnccl.so.2 of nvidia-nccl-cu12")
    );
    fixture.shell(&format!(
        "{}; ./open {SITE}/fw/_C.so",
        only["command"].as_str().unwrap()
    ));

    for (code, code_of_check) in [
        ("ctypes.CDLL(here + 'libnccl.so.2')", 0),
        ("try: pass\nexcept OSError:\n  CDLL('libnccl.so.2')", 1),
    ] {
        fixture.write(&format!("{SITE}/fw/__init__.py"), code);
        install(
            &fixture,
            "fw 2.0",
            &["nvidia-nccl-cu12"],
            &["fw/libfw.so", "fw/_C.so", "fw/__init__.py"],
        );
        fixture
            .linkpit("check env --deny-warnings")
            .exits(code_of_check);
    }
}

#[test]
fn a_framework_is_loaded_before_its_extension_and_decides_which_copy_both_get() {
    let mut fixture = with_framework();
    let flags = format!("{NCCL} {TO_NCCL},--disable-new-dtags");
    library(
        &fixture,
        "fw/libfw.so",
        &["_ZN2fw3newEv"],
        &["ncclGroupSimulateEnd"],
        &flags,
    );
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &["ncclGroupEnd"],
        &format!("{NCCL} fw/libfw.so"),
    );
    install(&fixture, "ext 1", &[], &["ext/_C.so"]);
    add_shadow(&mut fixture);
    assert!(opens(&fixture, &["fw/_C.so", "ext/_C.so"]) && !opens(&fixture, &["ext/_C.so"]));
    for path in ["env".to_owned(), format!("{SITE}/ext")] {
        assert_eq!(findings(&fixture, &path), [""; 0]);
    }
}

#[test]
fn what_is_opened_on_demand_is_no_error_and_a_spare_build_is_no_finding() {
    let fixture = with_framework();
    for name in ["libcusolver.so.11", "libcublas.so.11"] {
        library(&fixture, &format!("gone/{name}"), &["f"], &[], "");
    }
    library(
        &fixture,
        "fw/libfw_linalg.so",
        &["g"],
        &[],
        "gone/libcusolver.so.11",
    );
    library(
        &fixture,
        "bits/libbits_cuda118.so",
        &["g"],
        &[],
        "gone/libcublas.so.11",
    );
    library(&fixture, "bits/libbits_cuda128.so", &["g"], &[], NCCL);
    fixture.shell(&format!("rm -r {SITE}/gone"));
    install(
        &fixture,
        "fw 2.0",
        &["nvidia-cusolver-cu12"],
        &["fw/libfw.so", "fw/_C.so", "fw/libfw_linalg.so"],
    );
    install(
        &fixture,
        "bits 1",
        &["fw"],
        &["bits/libbits_cuda118.so", "bits/libbits_cuda128.so"],
    );
    let only =
        "warning unmet-requirement in nvidia-cusolver-cu12: pip install nvidia-cusolver-cu12";
    assert_eq!(findings(&fixture, "env"), [only]);
}

#[test]
fn a_required_library_that_nothing_leads_to_is_out_of_reach() {
    let fixture = with_framework();
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &["ncclGroupEnd"],
        NCCL,
    );
    let install_with = |code: &str, requires: &str| {
        fixture.write(&format!("{SITE}/ext/util.py"), code);
        install(
            &fixture,
            "ext 1",
            &[requires],
            &["ext/_C.so", "ext/util.py"],
        );
        findings(&fixture, "env")
    };
    let found = install_with("import ctypes", "nvidia-nccl-cu12");
    assert!(!opens(&fixture, &["ext/_C.so"]));
    assert!(
        found.len() == 1 && found[0].starts_with("error library-not-found in ext: export"),
        "{found:?}"
    );
    let json = fixture.linkpit("check env --json").json();
    let command = json["findings"][0]["command"].as_str().unwrap();
    fixture.shell(&format!("{command}; ./open {SITE}/ext/_C.so"));

    for (code, requires) in [
        (
            "for it in glob('nvidia/*/lib/*'): CDLL(it)",
            "nvidia-nccl-cu12",
        ),
        ("import torch", "nvidia-nccl-cu12"),
        ("", "fw"),
    ] {
        assert_eq!(install_with(code, requires), [""; 0], "{code}");
    }
}

#[test]
fn a_string_table_may_end_past_its_segment_as_patchelf_leaves_it() {
    let fixture = with_environment();
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &[],
        "-nostdlib -Wl,-z,separate-code",
    );
    install(&fixture, "ext 1", &[], &["ext/_C.so"]);
    let path = fixture.path(&format!("{SITE}/ext/_C.so"));
    let mut bytes = std::fs::read(&path).unwrap();
    // The first segment ends with that table, and these are its sizes in the file and in memory.
    for at in [96, 104] {
        let size = u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
        bytes[at..at + 8].copy_from_slice(&(size - 8).to_le_bytes());
    }
    std::fs::write(&path, bytes).unwrap();
    assert!(opens(&fixture, &["ext/_C.so"]));
    fixture.linkpit("check env").exits(0);
}

#[test]
fn a_library_that_alone_has_a_modules_symbol_is_needed_for_the_import() {
    for (calls, severity) in [(&["step"][..], "error"), (&[], "warning")] {
        let fixture = with_environment();
        library(&fixture, NCCL, &["ncclGroupEnd"], &[], "");
        library(
            &fixture,
            "sim/libgpu.so",
            &["step"],
            &["ncclGroupEnd"],
            &format!("{NCCL} {TO_NCCL}"),
        );
        library(&fixture, "sim/_C.so", &["PyInit__C"], calls, "");
        install(
            &fixture,
            "sim 1",
            &["nvidia-nccl-cu12"],
            &["sim/libgpu.so", "sim/_C.so"],
        );
        fixture.shell(&format!("rm {SITE}/{NCCL}"));
        let found = findings(&fixture, "env");
        assert!(
            found[0].starts_with(&format!("{severity} unmet-requirement")),
            "{found:?}"
        );
    }
}

#[test]
fn a_wheel_that_is_gone_is_one_finding_for_all_that_used_it() {
    let fixture = with_framework();
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &["ncclGroupEnd"],
        NCCL,
    );
    install(&fixture, "ext 1", &[], &["ext/_C.so"]);
    fixture.shell(&format!("rm -r {SITE}/nvidia*"));
    let cure = "error unmet-requirement in nvidia-nccl-cu12: pip install nvidia-nccl-cu12==2.27";
    assert_eq!(findings(&fixture, "env"), [cure]);
}

#[test]
fn an_extension_for_a_newer_framework_gets_the_least_that_it_admits() {
    let fixture = with_framework();
    library(
        &fixture,
        "ext/_C.so",
        &["PyInit__C"],
        &["_ZN2fw5newerEv"],
        "fw/libfw.so",
    );
    install(&fixture, "ext 1", &["fw>=2.5"], &["ext/_C.so"]);
    assert_eq!(
        findings(&fixture, "env"),
        ["error unmet-requirement in fw: pip install fw==2.5"]
    );
}

#[test]
fn a_library_for_a_package_that_was_written_over_stops_no_import() {
    let fixture = with_environment();
    library(
        &fixture,
        "gone/libcurand.so.10",
        &["curandGenerate"],
        &[],
        "",
    );
    library(
        &fixture,
        "solver/libsolver.so",
        &["solve"],
        &[],
        "gone/libcurand.so.10",
    );
    install(&fixture, "solver-cu12 1", &[], &["solver/libsolver.so"]);
    fixture.shell(&format!("rm -r {SITE}/gone"));
    for (package, requires, defines) in [
        ("sim-gpu 1", &["solver-cu12"][..], &["PyInit__C", "gpu"][..]),
        ("sim 1", &[], &["PyInit__C"]),
    ] {
        library(&fixture, "sim/_C.so", defines, &[], "");
        install(&fixture, package, requires, &["sim/_C.so"]);
        let found = findings(&fixture, "env");
        assert!(
            !found.is_empty() && found.iter().all(|it| it.starts_with("warning")),
            "{found:?}"
        );
    }
}
