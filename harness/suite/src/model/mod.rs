//! The plain data of a test, beside that which all the crates share.

mod measurement;
#[cfg(test)]
pub mod testing;
mod verdict;

pub use base::model::*;
pub use diagnosis::{Finding, PitfallId, Severity};
pub use measurement::{CommandLog, FiredRules, Measurement, StageResult, Stop};
pub use verdict::{Status, VariantResult, Verdict};
