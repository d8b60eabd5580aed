//! Takes a variant from its sources to a verdict.
//!
//! [`Machine::measure`] builds and runs it, [`judge`] compares that with `expect` and the snapshots,
//! and a [`Session`] does both for a suite and keeps the results.

pub mod build;
mod builder;
pub mod bundle;
pub mod classify;
mod findings;
mod judge;
mod machine;
pub mod plan;
mod requirements;
mod run;
mod session;

pub use builder::{Builder, DEFAULT_SM};
pub use findings::for_program;
pub use judge::{Strictness, judge};
pub use machine::{BuiltVariant, Machine, MachineOptions, open_gpu};
pub use run::{RunOptions, Unusable, blames_program, may_hang_under_another_driver};
pub use session::{SavedRun, Session, SessionOptions, Stages};
