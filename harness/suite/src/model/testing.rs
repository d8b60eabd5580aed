//! What the unit tests share.

pub use base::model::testing::*;

use super::{Environment, Measurement, Status, VariantResult, Verdict};

pub fn result(environment: Environment) -> VariantResult {
    VariantResult {
        measured: Measurement {
            environment,
            ..Measurement::default()
        },
        verdict: Verdict {
            status: Status::Passed,
            outcome: None,
            expected: None,
            reason: None,
            unexpected: false,
            notes: Vec::new(),
        },
        file: None,
        kept: None,
    }
}
