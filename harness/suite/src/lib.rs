//! linkpit's test harness: scenarios, toolchains, building and running, snapshots and trials.

pub mod explain;
pub mod frontend;
pub mod model;
pub mod pipeline;
pub mod render;
pub mod scenario;
pub mod store;
pub mod toolchain;
mod trials;

use std::process::ExitCode;

use base::{gpu, support};

/// Runs `main`, unless linkpit has started this process to talk to the driver or to watch a build.
pub fn unless_serving(main: fn() -> ExitCode) -> ExitCode {
    support::process::watch::serve_if_asked();
    match gpu::serve_if_asked() {
        true => ExitCode::SUCCESS,
        false => main(),
    }
}

/// The whole `main` of a test executable. It takes libtest's arguments and `LINKPIT_*` variables.
///
/// Call it first: the executable starts itself again to talk to the driver, and to watch builds.
pub fn test_main() -> ExitCode {
    unless_serving(trials::main)
}
