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

/// The folder with the catalogue and the manual.
pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
