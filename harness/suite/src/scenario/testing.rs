//! Scenarios for unit tests.

use std::path::Path;

use super::Scenario;

pub fn scenario(yaml: &str) -> Scenario {
    Scenario::parse("family/name", Path::new("name.yaml"), yaml).unwrap_or_else(|e| panic!("{e}"))
}
