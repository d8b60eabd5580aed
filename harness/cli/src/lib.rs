//! The `linkpit` command: its arguments, what it prints, and the tools that make and compare scenarios.

mod author;
mod check_settings;
mod cli;
mod query;
mod render;
#[cfg(test)]
mod toolkit_tests;

use suite::store::built_in;

/// The whole `main` of the command, with its built-in catalogue.
pub fn main(scenarios: built_in::Folder, snapshots: built_in::Folder) -> std::process::ExitCode {
    built_in::register(scenarios, snapshots);
    suite::unless_serving(cli::main)
}
