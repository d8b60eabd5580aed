//! `scenarios/` and `snapshots/` are built into the command. rustc notices a change to a file that it
//! has included, but only a build script can have cargo notice a new one.

fn main() {
    for folder in ["scenarios", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
