//! What is kept: a suite's scenarios and snapshots, result files, and accepting one into the other.

pub mod accept;
pub mod built_in;
#[cfg(test)]
mod catalogue_tests;
pub mod outputs;
mod renames;
pub mod results;
mod rows;
pub mod shards;
pub mod snapshot;
pub mod suite;

pub use outputs::{OutputFile, OutputKind, keep_apart};
pub use renames::Renames;
pub use results::ResultFile;
pub use rows::{Last, Row, ScenarioRows, spans};
pub use snapshot::{Snapshot, SnapshotStore};
pub use suite::{Entry, ScenarioFilter, Shard, Suite, SuiteError};
