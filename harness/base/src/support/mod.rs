//! Files, processes, text and versions.

pub mod error;
pub mod files;
mod glob;
pub mod markdown;
mod pool;
pub mod process;
mod styled;
pub mod terminal;
#[cfg(any(test, feature = "testing"))]
#[allow(clippy::unwrap_used, clippy::panic, reason = "it fails as a test does")]
pub mod testing;
mod text;
pub mod version;
pub mod yaml;

pub use error::{Error, IoContext, Result};
pub use glob::Glob;
pub use pool::{free_large_blocks_at_once, in_parallel, locked, on_all_cores, use_cores};
pub use regex::Regex;
pub use styled::{Role, Styled};
pub use terminal::{complain, notice, tell};
pub use text::*;
pub use version::{Range, Version};
