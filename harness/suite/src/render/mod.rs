//! Results in words and as JUnit XML. Starts no process.

mod hint;
pub mod junit;
pub mod results;
