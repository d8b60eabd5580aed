//! Finds the cause of a CUDA link failure, from its text, its files or its processes.

pub mod check;
mod finding;
pub mod trace;

pub use finding::{Finding, Severity};

use base::{gpu, support};

mod model {
    pub use crate::{Finding, Severity};
    pub use base::model::*;
}

use binary;
