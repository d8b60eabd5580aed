//! Lists the pitfalls, and builds the two modules that `trace` puts into a program.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PITFALLS: &str = "src/pitfalls";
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
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("pitfalls.rs"), list_pitfalls()?)?;
    build_modules(&out)
}

/// A module, a variant of `PitfallId` and a row of `RECORDS` for each file.
fn list_pitfalls() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PITFALLS}");
    let mut files = Vec::new();
    for entry in fs::read_dir(PITFALLS)? {
        let path = std::path::absolute(entry?.path())?;
        let name = path
            .file_name()
            .and_then(|it| it.to_str()?.strip_suffix(".rs"));
        // An editor may leave hidden files.
        let name = name.filter(|it| !it.starts_with('.'));
        files.extend(name.map(|it| (it.replace('_', "-"), it.to_owned(), path.clone())));
    }
    files.sort();
    let [mut modules, mut ids, mut records] = [const { String::new() }; 3];
    for (name, module, path) in &files {
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let id = String::from_iter(name.split('-').map(capital));
        modules += &format!("#[path = {path:?}] mod {module};\n");
        ids += &format!("{id},\n");
        records += &format!("(PitfallId::{id}, {name:?}, {module}::PITFALL),\n");
    }
    Ok(format!(
        "{modules}#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum PitfallId {{ {ids} }}
        static RECORDS: [(PitfallId, &str, Pitfall); {}] = [{records}];",
        files.len()
    ))
}

fn build_modules(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCES}");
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
