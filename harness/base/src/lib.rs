//! What every other part of linkpit stands on: files, processes, text, the GPU, and plain data.

pub mod command_line;
pub mod cxx;
pub mod gpu;
pub mod model;
pub mod support;
