//! The tests of the loader's half, once more with programs that are linked to another glibc.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use super::*;

/// Set for the tests that are started from here.
const SYSROOT: &str = "TRACED_SYSROOT";

pub fn flags() -> String {
    let Ok(root) = env::var(SYSROOT) else {
        return String::new();
    };
    let (libraries, start_files) = (format!("'{root}/lib64'"), format!("'{root}/usr/lib64'"));
    let loader = match env::consts::ARCH {
        "x86_64" => "ld-linux-x86-64.so.2",
        _ => "ld-linux-aarch64.so.1",
    };
    format!(
        "--sysroot='{root}' -B{start_files} -L{libraries} -Wl,-rpath,{libraries},--dynamic-linker,{libraries}/{loader}"
    )
}

/// Whether programs get a loader without glibc 2.35's auditing, which Red Hat has added to its 2.28.
pub fn has_old_loader(fixture: &Fixture) -> bool {
    let auditor =
        "int la_version(int offered) { if (offered < 2) write(1, \"old\", 3); _exit(0); }";
    build(fixture, "libversion.so", auditor, "");
    build(fixture, "empty", "int main() {}", "");
    fixture.shell("LD_AUDIT=./libversion.so ./empty").stdout == "old"
}

/// `variable` names a conda environment with that sysroot.
fn run_under(variable: &str, version: &str) {
    let prefix = env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
    let root = format!("{}-conda-linux-gnu/sysroot", env::consts::ARCH);
    let mut tests = Command::new(env::current_exe().unwrap());
    tests
        .env(SYSROOT, PathBuf::from(prefix).join(root))
        .args([
            "tracing::glibcs::",
            "tracing::loading::",
            "tracing::processes::",
            "tracing::tls::",
        ])
        // What nvcc builds is linked to this machine's glibc.
        .args(["--skip", "a_merged_kernel_stub", "--show-output"]);
    Ran::of(&mut tests)
        .exits(0)
        .says(&format!("\nglibc {version}\n"));
}

#[test]
fn an_old_loader_is_said_to_be_old() {
    let fixture = Fixture::real();
    let source = "#include <gnu/libc-version.h>\n\
        int main() { return printf(\"glibc %s\", gnu_get_libc_version()), 1; }";
    build(&fixture, "app", source, "");
    let Traced { ran, .. } = trace(&fixture, "-- ./app").is(1, "unknown");
    // For `run_under`.
    println!("{}", ran.stdout);
    assert_eq!(
        ran.stderr.contains("before glibc 2.35"),
        has_old_loader(&fixture)
    );
}

#[test]
#[ignore = "needs glibc 2.17: micromamba create -p \"$GLIBC_2_17\" -c conda-forge sysroot_linux-64=2.17"]
fn glibc_2_17() {
    run_under("GLIBC_2_17", "2.17");
}

#[test]
#[ignore = "needs glibc 2.28: micromamba create -p \"$GLIBC_2_28\" -c conda-forge sysroot_linux-64=2.28"]
fn glibc_2_28() {
    run_under("GLIBC_2_28", "2.28");
}

#[test]
#[ignore = "needs glibc 2.39: micromamba create -p \"$GLIBC_2_39\" -c conda-forge sysroot_linux-64=2.39"]
fn glibc_2_39() {
    run_under("GLIBC_2_39", "2.39");
}
