use include_dir::{Dir, include_dir};

// Here and not in the library, so that other crates' tests are not built with them.
static SCENARIOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static SNAPSHOTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/snapshots");

fn main() -> std::process::ExitCode {
    cli::main(&SCENARIOS, &SNAPSHOTS)
}
