//! The plain data that the layers above pass around.

mod axis;
mod environment;
mod fact;
mod observation;
mod outcome;
mod program;
#[cfg(any(test, feature = "testing"))]
#[allow(clippy::unwrap_used, clippy::panic, reason = "it fails as a test does")]
pub mod testing;

pub use axis::{Axis, AxisScope, Environment, what_differs};
pub use environment::KnownEnvironment;
pub use fact::{Fact, FactKind};
pub use observation::{Observation, Observed, Stage, Subject, Summary};
pub use outcome::{ErrorCode, Outcome};
pub use program::{Compiler, Host, Linker, Pinned};
