//! Results in words and as JUnit XML. Starts no process.

pub mod junit;
pub mod results;
