//! Reads an outcome from what a tool or a program printed. Starts no process.

mod build;
#[cfg(test)]
mod captured;
mod normalise;
mod printed;
mod run;

pub use build::{build_failure, build_signs, lacks_download, may_not_recur};
pub use normalise::diagnostics;
pub use run::{classify_run, is_load_error, run_signs, swallowed_error};
