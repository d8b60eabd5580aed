//! One installed CUDA toolkit, in a system, conda or wheel layout.

use std::path::{Path, PathBuf};

use super::{Origin, ToolchainError};
use base::support::process::Command;
use base::support::{Error, IoContext, Result, Version, pattern};

pattern!(NVCC_VERSION = r"release [\d.]+, V([\d.]+)");

#[derive(Clone, Debug)]
pub struct Toolkit {
    /// nvcc's own, such as 13.0.88.
    pub version: Version,
    pub root: PathBuf,
    /// The folder with `bin`, `include`, `lib64` and `nvvm`, as clang and `CUDA_HOME` need it.
    pub home: PathBuf,
    pub nvcc: PathBuf,
    pub include: Vec<PathBuf>,
    pub lib: PathBuf,
    /// Where linkpit got it from, if linkpit installed it.
    pub managed: Option<Origin>,
}

/// The name of this processor's folder under `targets/`.
fn target() -> &'static str {
    if cfg!(target_arch = "aarch64") {
        "targets/sbsa-linux"
    } else {
        "targets/x86_64-linux"
    }
}

/// The folder that contains the runtime, in a toolkit at `root`.
pub fn lib_folder(root: &Path) -> Option<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders =
        [&format!("{}/lib", target()), "lib64", "lib", &multiarch].map(|name| root.join(name));
    folders
        .into_iter()
        .find(|folder| folder.join("libcudart_static.a").exists())
}

impl Toolkit {
    /// `root` is the folder that contains `bin/nvcc`.
    pub fn at(root: &Path) -> Result<Self> {
        let root = root.canonicalize().doing("find", root)?;
        let lacks = |what| Error::machine(ToolchainError::Incomplete(root.clone(), what));
        let nvcc = root.join("bin/nvcc");
        let banner = Command::new(&nvcc).ask(&["--version"])?.output();
        let version = NVCC_VERSION
            .captures(&banner)
            .and_then(|found| found[1].parse().ok());
        let mut headers = [root.join(target()).join("include"), root.join("include")].into_iter();
        let headers = headers.find(|folder| folder.join("cuda_runtime.h").exists());
        let headers = headers.ok_or_else(|| lacks("cuda_runtime.h"))?;
        // From 13.0, Thrust and CUB are in a folder of their own, which nvcc adds by itself.
        let cccl = [headers.join("cccl"), root.join("cccl/include")]
            .into_iter()
            .filter(|path| path.is_dir());
        Ok(Self {
            version: version.ok_or_else(|| lacks("an nvcc that tells its version"))?,
            include: [headers].into_iter().chain(cccl).collect(),
            lib: lib_folder(&root).ok_or_else(|| lacks("libcudart_static.a"))?,
            managed: None,
            home: root.clone(),
            nvcc,
            root,
        })
    }

    /// The architectures that its nvcc builds for, if it says.
    pub fn architectures(&self) -> Option<Vec<u32>> {
        let listed = Command::new(&self.nvcc).ask(&["--list-gpu-code"]).ok()?;
        let lines = listed.stdout.lines();
        let numbers = lines.filter_map(|it| it.strip_prefix("sm_")?.parse().ok());
        Some(Vec::from_iter(numbers)).filter(|all| !all.is_empty())
    }

    /// The g++ that a distribution gives its nvcc, since its usual one may be too new.
    pub fn own_host_compiler(&self) -> Option<PathBuf> {
        Some(self.root.join("lib/nvidia-cuda-toolkit/bin/g++")).filter(|path| path.is_file())
    }

    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn stubs(&self) -> PathBuf {
        self.lib.join("stubs")
    }

    /// Whether nvcc looks for the runtime in a `lib64` that is not there, as in the wheels of 13.0.
    pub fn nvcc_misses_lib(&self) -> bool {
        let profile = std::fs::read_to_string(self.bin().join("nvcc.profile")).unwrap_or_default();
        profile.contains("lib$(_TARGET_SIZE_)")
            && self.lib == self.root.join("lib")
            && !self.root.join("lib64").exists()
    }

    /// Whether `-l<name>` finds something in this toolkit.
    pub fn has_library(&self, name: &str) -> bool {
        let files = ["so", "a"].map(|end| format!("lib{name}.{end}"));
        let has = |folder: &Path| files.iter().any(|it| folder.join(it).exists());
        // The stubs of the other libraries link, but leave nothing to run with.
        has(&self.lib) || name == "cuda" && has(&self.stubs())
    }
}
