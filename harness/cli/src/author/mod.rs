//! Makes scenarios, and hands them over.

pub mod explore;
pub mod export;
pub mod import;
pub mod reduce;
mod save;
pub mod starter;
