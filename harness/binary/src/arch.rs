//! GPU architectures, and which GPUs run code built for them.
//!
//! The programming guide says only that Tegra is outside binary compatibility. The pairs here are
//! those that nvlink and ptxas accept, from 12.4 to 13.5.

use std::fmt;

/// A target such as `90`, `90a` or `100f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub number: u32,
    pub reach: ArchSuffix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArchSuffix {
    Portable,
    /// The `f` suffix: later GPUs of the same major version.
    Family,
    /// The `a` suffix: this GPU alone.
    Exact,
}

/// The Tegra GPUs that share machine code with no other GPU.
const TEGRA_APART: [u32; 3] = [53, 62, 72];
/// Those for which that ended with CUDA 13.2.
const TEGRA_UNIFIED: [u32; 2] = [87, 88];

/// CUDA 13.0 renamed Thor from sm_101 to sm_110. It was never of sm_100's family.
fn renamed(sm: u32) -> u32 {
    if sm == 101 { 110 } else { sm }
}

impl Arch {
    /// Whether it is a target of this very GPU, under either of its names.
    pub fn is_for(self, sm: u32) -> bool {
        renamed(self.number) == renamed(sm)
    }

    /// Machine code runs on later minor versions, and never across a major one. This is the answer
    /// of the newest CUDA; see `needs_unified_tegra`.
    pub fn runs_on(self, sm: u32) -> bool {
        let (own, gpu) = (renamed(self.number), renamed(sm));
        let shared = self.reach != ArchSuffix::Exact
            && !TEGRA_APART.contains(&own)
            && !TEGRA_APART.contains(&gpu);
        own == gpu || (shared && own / 10 == gpu / 10 && own < gpu)
    }

    /// Whether its machine code, if it runs on the GPU, does so only since CUDA 13.2.
    pub fn needs_unified_tegra(self, sm: u32) -> bool {
        self.number != sm && (TEGRA_UNIFIED.contains(&self.number) || TEGRA_UNIFIED.contains(&sm))
    }

    /// Whether the driver can compile PTX of this target for the GPU.
    pub fn compiles_for(self, sm: u32) -> bool {
        self.runs_on(sm) || (self.reach == ArchSuffix::Portable && self.number <= sm)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.reach {
            ArchSuffix::Portable => "",
            ArchSuffix::Family => "f",
            ArchSuffix::Exact => "a",
        };
        write!(f, "{}{suffix}", self.number)
    }
}
