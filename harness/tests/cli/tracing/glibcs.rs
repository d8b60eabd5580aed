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

fn version(fixture: &Fixture) -> String {
    let source = "#include <gnu/libc-version.h>\nint main() { puts(gnu_get_libc_version()); }";
    build(fixture, "version", source, "");
    fixture.shell("./version").stdout.trim().to_owned()
}

pub fn is_before_2_35(fixture: &Fixture) -> bool {
    version(fixture).as_str() < "2.35"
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
fn an_old_glibc_is_said_to_be_old() {
    let fixture = Fixture::real();
    println!("glibc {}", version(&fixture));
    let traced = trace(&fixture, "-- sh -c './version; exit 1'").is(1, "unknown");
    assert_eq!(
        traced.ran.stderr.contains("before glibc 2.35"),
        is_before_2_35(&fixture)
    );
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
