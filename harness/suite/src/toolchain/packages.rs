//! The packages that linkpit installs, and the update that each known release is pinned to.

use serde::{Deserialize, Serialize};

use base::support::Version;

pub const DEFAULT_RELEASE: [u32; 2] = [13, 0];

/// One compiler that every nvcc from 12.0 to 13.5 accepts, with a glibc old enough for most machines.
pub const HOST_COMPILER: [&str; 2] = ["gxx_impl_linux-64=12.4.0", "sysroot_linux-64=2.28"];
pub const HOST_COMPILER_PATH: &str = "bin/x86_64-conda-linux-gnu-g++";

/// The clang that is installed unless another is named.
pub const CLANG: [u32; 3] = [22, 1, 0];
/// Its device link needs the programs of the last two.
pub const CLANG_PACKAGES: [&str; 3] = ["clangxx", "clang-tools", "llvm-tools"];
/// Each linker that can be installed, with its package and its path there. Later binutils have no gold.
pub const LINKERS: [(&str, &str, &str); 3] = [
    (
        "gold",
        "binutils_impl_linux-64=2.43",
        "bin/x86_64-conda-linux-gnu-ld.gold",
    ),
    ("lld", "lld=22.1.6", "bin/ld.lld"),
    ("mold", "mold=2.40.4", "bin/mold"),
];
/// The link-time stub of the driver, for the wheels, which have none.
pub const STUB_FOR_WHEELS: &str = "cuda-driver-dev_linux-64=13.2.51";

pub const CONDA_NVCC: &str = "cuda-nvcc-impl";
/// The wheels before 13.0 have other names, and no nvcc.
pub const WHEEL_NVCC: &str = "nvidia-cuda-nvcc";
pub const WHEEL_OF_ALL: &str = "cuda-toolkit";
/// What that wheel calls the parts that every toolkit has.
pub const WHEEL_PARTS: [&str; 5] = ["nvcc", "nvvm", "crt", "cudart", "cccl"];

/// These are worth having with cuFFT, but not every release or channel has them.
pub const STATIC_CUFFT: &str = "libcufft-static";
pub const CULIBOS: &str = "cuda-culibos-static";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// conda-forge, through micromamba, mamba or conda
    Conda,
    /// NVIDIA's wheels
    Pip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extra {
    Cufft,
    Nvrtc,
    Nvjitlink,
    Cuobjdump,
    Sanitizer,
}

impl Origin {
    pub const ALL: [Self; 2] = [Self::Conda, Self::Pip];

    pub fn name(self) -> &'static str {
        match self {
            Self::Conda => "conda",
            Self::Pip => "pip",
        }
    }
}

impl Extra {
    pub const ALL: [Self; 5] = [
        Self::Cufft,
        Self::Nvrtc,
        Self::Nvjitlink,
        Self::Cuobjdump,
        Self::Sanitizer,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cufft => "cufft",
            Self::Nvrtc => "nvrtc",
            Self::Nvjitlink => "nvjitlink",
            Self::Cuobjdump => "cuobjdump",
            Self::Sanitizer => "sanitizer",
        }
    }

    /// The extra that brings a library (as `-l` names it) or a program.
    pub fn providing(name: &str) -> Option<Self> {
        match name {
            "cufft" | "cufft_static" | "culibos" => Some(Self::Cufft),
            "nvrtc" => Some(Self::Nvrtc),
            "nvJitLink" => Some(Self::Nvjitlink),
            "cuobjdump" => Some(Self::Cuobjdump),
            "compute-sanitizer" => Some(Self::Sanitizer),
            _ => None,
        }
    }

    pub(super) fn wheel(self) -> &'static str {
        match self {
            Self::Cufft => "nvidia-cufft",
            Self::Nvrtc => "nvidia-cuda-nvrtc",
            Self::Nvjitlink => "nvidia-nvjitlink",
            Self::Cuobjdump => "nvidia-cuda-cuobjdump",
            Self::Sanitizer => "nvidia-cuda-sanitizer-api",
        }
    }

    pub(super) fn conda_package(self) -> &'static str {
        match self {
            Self::Cufft => "libcufft-dev",
            Self::Nvrtc => "cuda-nvrtc-dev",
            Self::Nvjitlink => "libnvjitlink-dev",
            Self::Cuobjdump => "cuda-cuobjdump",
            Self::Sanitizer => "cuda-sanitizer-api",
        }
    }
}

pub struct PinnedRelease {
    /// nvcc's version.
    nvcc: [u32; 3],
    /// The runtime's version on conda-forge, where the release is there.
    pub(super) conda_runtime: Option<&'static str>,
    /// The version of the `cuda-toolkit` wheel, which pins all the others, where it has nvcc.
    pub(super) wheel: Option<&'static str>,
}

const fn release(
    nvcc: [u32; 3],
    conda_runtime: Option<&'static str>,
    wheel: Option<&'static str>,
) -> PinnedRelease {
    PinnedRelease {
        nvcc,
        conda_runtime,
        wheel,
    }
}

/// Pinned, so that every machine measures the rows that the snapshots have.
static RELEASES: [PinnedRelease; 13] = [
    release([12, 0, 76], Some("12.0.107"), None),
    release([12, 1, 105], Some("12.1.105"), None),
    release([12, 2, 140], Some("12.2.140"), None),
    release([12, 4, 131], Some("12.4.127"), None),
    release([12, 6, 85], Some("12.6.77"), None),
    release([12, 8, 93], Some("12.8.90"), None),
    release([12, 9, 86], Some("12.9.79"), None),
    release([13, 0, 88], Some("13.0.96"), Some("13.0.2")),
    release([13, 1, 115], Some("13.1.80"), Some("13.1.1")),
    release([13, 2, 51], Some("13.2.51"), Some("13.2.0")),
    release([13, 3, 73], None, Some("13.3.1")),
    release([13, 4, 92], None, Some("13.4.2")),
    release([13, 5, 37], None, Some("13.5.0")),
];

/// From the oldest up.
pub fn releases() -> &'static [PinnedRelease] {
    &RELEASES
}

pub(super) fn pinned(nvcc: &Version) -> Option<&'static PinnedRelease> {
    RELEASES.iter().find(|it| it.version() == *nvcc)
}

pub fn is_pinned(nvcc: &Version) -> bool {
    pinned(nvcc).is_some()
}

impl PinnedRelease {
    pub fn version(&self) -> Version {
        Version::new(&self.nvcc)
    }

    /// Whether its nvcc builds for a GPU. An installed toolkit is asked instead.
    pub fn builds_for(&self, sm: u32) -> bool {
        let first = match sm {
            88 | 110 => [13, 0],
            103 | 121 => [12, 9],
            100.. => [12, 8],
            _ => [12, 0],
        };
        let [major, minor, _] = self.nvcc;
        [major, minor] >= first && sm >= if major < 13 { 50 } else { 75 }
    }

    pub fn is_on(&self, origin: Origin) -> bool {
        match origin {
            Origin::Conda => self.conda_runtime.is_some(),
            Origin::Pip => self.wheel.is_some(),
        }
    }
}
