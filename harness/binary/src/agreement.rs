//! Compares the reader with `cuobjdump`. `frontend/tests.rs` finds the toolkits to do it with.

use std::collections::BTreeSet;
use std::process::Command;

use itertools::Itertools;

use super::*;
use base::support::Version;
use base::support::testing::output_of;

const SOURCE: &str = r#"
__device__ int counter;
template <class T> __global__ void scale(T *p) { *p *= counter; }
extern "C" __global__ void plain() { counter = 1; }
namespace { __global__ void anonymous() { counter = 2; } }
void launch(int *p) { scale<<<1, 1>>>(p); plain<<<1, 1>>>(); anonymous<<<1, 1>>>(); }
"#;

/// A fatbin entry: its target, its version, and its kernels.
type Listed = (String, (u32, u32), BTreeSet<String>);

fn theirs(cuobjdump: &Path, file: &Path) -> Vec<Listed> {
    let switches = ["-all", "-symbols", "-ptx"];
    let text = output_of(Command::new(cuobjdump).args(switches).arg(file));
    let entry = |block: &str| {
        let lines = || block.lines().map(str::trim_start);
        let field = |name| lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let is_ptx = block.starts_with("ptx");
        let prefix = if is_ptx { "compute_" } else { "sm_" };
        let version = field("code version = ").trim_matches(['[', ']']).split(',');
        let version = version.map(|it| it.parse().unwrap()).collect_tuple();
        let marks_a_kernel = |word| matches!(word, "STO_ENTRY" | "ENTRY" | ".entry");
        let lines = lines().filter(|line| line.split_whitespace().any(marks_a_kernel));
        let kernels = lines.filter_map(|line| line.split_whitespace().last());
        let kernels = kernels.map(|it| it.trim_end_matches(['(', ')']).to_owned());
        let target = format!("{prefix}{}", field("arch = sm_"));
        (target, version.unwrap(), kernels.collect())
    };
    // A concatenated entry's targets follow it, each as an entry of its own.
    let blocks = text.split("Fatbin ").skip(1);
    let blocks = blocks.filter(|block| !block.starts_with("concatenated"));
    blocks.map(entry).sorted().collect()
}

fn ours(file: &Path) -> Vec<Listed> {
    let images = match read(file).unwrap() {
        Contents::Image(image) => vec![*image],
        Contents::Archive(members) => members.into_iter().map(|(_, image)| image).collect(),
        _ => panic!("{} was not recognised", file.display()),
    };
    let listed = |entry: &Entry| {
        let code = DeviceCode::read(entry).unwrap();
        let kernels = code.kernels().map(|kernel| kernel.name.clone());
        (entry.target(), entry.version, kernels.collect())
    };
    let entries = images.iter().flat_map(Image::entries);
    entries.map(listed).sorted().collect()
}

pub fn compare(compiler: &Path, host: &Path, lib: &Path, cuobjdump: &Path, version: &Version) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("kernels.cu"), SOURCE).unwrap();
    let nvcc = |arguments: &str| {
        let mut command = Command::new(compiler);
        command.arg("-ccbin").arg(host).arg("-L").arg(lib);
        command.current_dir(folder).args(["-Xcompiler", "-fPIC"]);
        output_of(command.args(arguments.split(' ')));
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
        let file = folder.join(name);
        let (ours, theirs) = (ours(&file), theirs(cuobjdump, &file));
        assert!(
            theirs.iter().any(|it| it.2.len() == 3),
            "{name}: {theirs:?}"
        );
        assert_eq!(ours, theirs, "{name} from {}", compiler.display());
    }
}
