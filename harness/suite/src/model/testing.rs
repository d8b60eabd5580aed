//! What the unit tests share.

pub use base::model::testing::*;

use super::{Environment, VariantResult};

pub fn result(environment: Environment) -> VariantResult {
    let mut result = VariantResult::default();
    result.measured.environment = environment;
    result
}
