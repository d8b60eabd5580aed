//! Values for unit tests.

use super::{Environment, Observation};

pub fn environment(toolkit: &str, driver: Option<&str>) -> Environment {
    Environment {
        toolkit: toolkit.parse().unwrap(),
        host: "gcc 12.4.0".parse().unwrap(),
        sm: 90,
        driver: driver.map(|driver| driver.parse().unwrap()),
        ..Environment::default()
    }
}

/// A word that is no result stands for an exit code of that name.
pub fn observation(results: &[&str]) -> Observation {
    let result = |word: &&str| word.parse().or_else(|_| format!("exit {word}").parse());
    Observation {
        results: results.iter().map(|word| result(word).unwrap()).collect(),
        facts: [].into(),
    }
}
