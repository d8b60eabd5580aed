//! Compares the reader with `cuobjdump`. `frontend/tests.rs` finds the toolkits to do it with.

use std::collections::BTreeSet;
use std::process::Command;

use super::*;
use base::support::Version;

const SOURCE: &str = r#"
__device__ int counter;
template <class T> __global__ void scale(T *p) { *p *= counter; }
extern "C" __global__ void plain() { counter = 1; }
namespace { __global__ void anonymous() { counter = 2; } }
void launch(int *p) { scale<<<1, 1>>>(p); plain<<<1, 1>>>(); anonymous<<<1, 1>>>(); }
"#;

/// A fatbin entry: its target, its version, and its kernels.
type Listed = (String, (u32, u32), BTreeSet<String>);

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn theirs(cuobjdump: &Path, file: &Path) -> Vec<Listed> {
    let text = output(
        Command::new(cuobjdump)
            .args(["-all", "-symbols", "-ptx"])
            .arg(file),
    );
    let entry = |block: &str| {
        let field = |name| {
            block
                .lines()
                .find_map(|line| line.trim_start().strip_prefix(name))
                .unwrap()
        };
        let prefix = if block.starts_with("ptx") {
            "compute_"
        } else {
            "sm_"
        };
        let (major, minor) = field("code version = ")
            .trim_matches(['[', ']'])
            .split_once(',')
            .unwrap();
        let marks_a_kernel = |word| matches!(word, "STO_ENTRY" | "ENTRY" | ".entry");
        let lines = block
            .lines()
            .filter(|line| line.split_whitespace().any(marks_a_kernel));
        let kernels = lines.map(|line| {
            line.split_whitespace()
                .last()
                .unwrap()
                .trim_end_matches(['(', ')'])
                .to_owned()
        });
        (
            format!("{prefix}{}", field("arch = sm_")),
            (major.parse().unwrap(), minor.parse().unwrap()),
            kernels.collect(),
        )
    };
    // A concatenated entry's targets follow it, each as an entry of its own.
    let blocks = text.split("Fatbin ").skip(1);
    let blocks = blocks.filter(|block| !block.starts_with("concatenated"));
    blocks.map(entry).collect()
}

fn ours(file: &Path) -> Vec<Listed> {
    let images = match read(file).unwrap() {
        Contents::Image(image) => vec![*image],
        Contents::Archive(members) => members.into_iter().map(|(_, image)| image).collect(),
        _ => panic!("{} was not recognised", file.display()),
    };
    let entries = images
        .iter()
        .flat_map(|image| &image.modules)
        .flat_map(|module| &module.entries);
    let listed = |entry: &Entry| {
        let kernels = DeviceCode::read(entry)
            .unwrap()
            .kernels()
            .map(|kernel| kernel.name.clone())
            .collect();
        (entry.target(), entry.version, kernels)
    };
    entries.map(listed).collect()
}

pub fn compare(compiler: &Path, host: &Path, lib: &Path, cuobjdump: &Path, version: &Version) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("kernels.cu"), SOURCE).unwrap();
    let nvcc = |arguments: &str| {
        let mut command = Command::new(compiler);
        command
            .current_dir(folder)
            .arg("-ccbin")
            .arg(host)
            .arg("-L")
            .arg(lib);
        output(
            command
                .args(["-Xcompiler", "-fPIC"])
                .args(arguments.split(' ')),
        );
    };
    nvcc(
        "-shared kernels.cu -gencode arch=compute_80,code=[sm_86,compute_80] -gencode arch=compute_90a,code=sm_90a -o whole.so",
    );
    nvcc("-dc kernels.cu -arch=sm_90 -Xfatbin -compress-all -o relocatable.o");
    nvcc("-lib relocatable.o -o relocatable.a");
    nvcc("-shared relocatable.o -arch=sm_90 -o linked.so");
    let mut names = vec!["whole.so", "relocatable.o", "relocatable.a", "linked.so"];
    if *version >= Version::new(&[13, 4]) {
        nvcc(
            "-dc kernels.cu -concat -lineinfo -gencode arch=compute_80,code=[sm_80,compute_80] -arch=sm_90 -o concatenated.o",
        );
        names.push("concatenated.o");
    }
    for name in names {
        let (mut ours, mut theirs) = (
            ours(&folder.join(name)),
            theirs(cuobjdump, &folder.join(name)),
        );
        ours.sort();
        theirs.sort();
        assert!(
            theirs.iter().any(|(_, _, kernels)| kernels.len() == 3),
            "{name}: {theirs:?}"
        );
        assert_eq!(ours, theirs, "{name} from {}", compiler.display());
    }
}
