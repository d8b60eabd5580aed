//! What the unit tests share.

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(0x11_4b_17),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}

/// The folder with the catalogue and the manual.
pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
