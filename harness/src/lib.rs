//! linkpit builds wrongly linked CUDA programs, runs them on a GPU, and records what each
//! toolchain and driver does with them.
//!
//! To get a `build::<id>` and a `run::<id>` trial for every YAML file under your `scenarios/`,
//! add a test target with `harness = false` whose file is:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     linkpit::test_main()
//! }
//! ```

pub use suite::test_main;
