//! Builds the two modules that `trace` puts into a program.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const SOURCES: &str = "src/trace/native";

/// They use no libc, so that they load under any. gcc, clang and `zig cc` all take these.
const FLAGS: [&str; 11] = [
    "-std=gnu11",
    "-O2",
    "-s",
    "-shared",
    "-fPIC",
    "-nostdlib",
    "-ffreestanding",
    "-fno-stack-protector",
    "-fno-sanitize=all",
    "-fno-lto",
    // `backtrace` starts in the module's own frames.
    "-fasynchronous-unwind-tables",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCES}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let processor = env::var("CARGO_CFG_TARGET_ARCH")?;
    if !["x86_64", "aarch64"].contains(&processor.as_str()) {
        fs::write(out.join("audit.so"), "")?;
        return Ok(fs::write(out.join("calls.so"), "")?);
    }
    let compiler = cc::Build::new().debug(false).try_get_compiler()?;
    for name in ["stub", "audit", "calls"] {
        let mut command = compiler.to_command();
        command.args(FLAGS).arg(format!("{SOURCES}/{name}.c"));
        match name {
            "stub" => command.arg("-Wl,-soname,libdl.so.2"),
            // It has an exit handler, so it must stay when the driver is closed.
            "calls" => command.arg(out.join("stub.so")).arg("-Wl,-z,nodelete"),
            _ => command.arg("-Wl,-z,defs"),
        };
        if processor == "aarch64" {
            // Those are calls into libgcc.
            command.arg("-mno-outline-atomics");
        }
        let file = out.join(format!("{name}.so"));
        if !command.arg("-o").arg(file).status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    Ok(())
}
