//! The changes between toolkits that can be foreseen from a binary.

use super::Detector::{self, File, Objects, Process};
use super::{Release, architectures, driver, linkage, templates};

pub(super) const OLDEST_RECORDED: Release = (12, 0);
pub const NEWEST_RECORDED: Release = (13, 5);

pub struct Change {
    pub id: &'static str,
    pub summary: &'static str,
    /// The first recorded release that has it. `None` if it depends on the driver or the GPU.
    pub release: Option<Release>,
    /// Later releases that do not have it.
    pub spared: &'static [Release],
    pub depends_on_the_gpu: bool,
    pub scenario: &'static str,
    pub fix: &'static str,
    pub(super) detectors: &'static [Detector],
}

impl Change {
    pub fn is_in(&self, release: Release) -> bool {
        self.release.is_some_and(|first| first <= release) && !self.spared.contains(&release)
    }

    pub(super) fn lies_between(&self, from: Release, to: Release) -> bool {
        self.release.is_none() || !self.is_in(from) && self.is_in(to)
    }
}

pub(super) const DEFAULT_ARCHITECTURE: Change = Change {
    id: "upgrade-default-architecture",
    summary: "nvcc's default architecture goes from sm_52 to sm_75.",
    release: Some((13, 0)),
    spared: &[],
    depends_on_the_gpu: false,
    scenario: "architectures/host-picks-path-that-default-arch-lacks",
    fix: "Name the architectures, from sm_75 up, in every compile and in the device link.",
    detectors: &[File(architectures::default_moves)],
};

pub(super) const TEMPLATE_IN_ANOTHER_FILE: Change = Change {
    id: "upgrade-template-in-another-file",
    summary: "A kernel template that is instantiated in another file than its launch no longer links.",
    release: Some((13, 0)),
    spared: &[],
    depends_on_the_gpu: false,
    scenario: "visibility/template-kernel-instantiated-elsewhere",
    fix: "Define the template in the file that launches it, or compile with -static-global-template-stub=false.",
    detectors: &[
        File(templates::within_a_file),
        Objects(templates::between_objects),
    ],
};

pub const CHANGES: &[Change] = &[
    Change {
        id: "upgrade-thrust-type-in-interface",
        summary: "Thrust's names come to include the architecture list, which a .cpp file lacks.",
        release: Some((12, 4)),
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "libraries/thrust-type-between-cu-and-cpp",
        fix: "Compile both sides as CUDA, with the same list of architectures, or pass plain pointers.",
        detectors: &[
            Process(linkage::thrust_in_process),
            Objects(linkage::thrust_in_objects),
        ],
    },
    Change {
        id: "upgrade-instruction-in-generic-ptx",
        summary: "ptxas checks the portable PTX that -arch=sm_90a adds, and refuses sm_90a instructions in it.",
        release: Some((12, 9)),
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "architectures/sm-90a-instruction-in-generic-ptx",
        fix: "Ask for the specific target alone, as with -gencode arch=compute_90a,code=sm_90a.",
        detectors: &[File(architectures::instruction_in_generic_ptx)],
    },
    Change {
        id: "upgrade-cub-in-lowered-link",
        summary: "CUB refuses to launch from a device link that records an older virtual architecture.",
        release: Some((12, 9)),
        spared: &[(13, 3), (13, 4)],
        depends_on_the_gpu: false,
        scenario: "device-link/virtual-architecture-lowered",
        fix: "Compile every object of a device link for the same virtual architectures.",
        detectors: &[File(architectures::cub_in_lowered_link)],
    },
    Change {
        id: "upgrade-dropped-architecture",
        summary: "nvcc no longer builds for Maxwell, Pascal or Volta.",
        release: Some((13, 0)),
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "toolchain/architecture-dropped-by-the-toolkit",
        fix: "Start the list of architectures at sm_75, and write sm_110 for sm_101. Older GPUs need a CUDA 12 build.",
        detectors: &[File(architectures::dropped)],
    },
    Change {
        id: "upgrade-dropped-gpu",
        summary: "Nothing that nvcc builds runs on the GPU any more.",
        release: Some((13, 0)),
        spared: &[],
        depends_on_the_gpu: true,
        scenario: "toolchain/architecture-dropped-by-the-toolkit",
        fix: "Stay with CUDA 12 for this GPU.",
        detectors: &[File(architectures::gpu_dropped)],
    },
    DEFAULT_ARCHITECTURE,
    TEMPLATE_IN_ANOTHER_FILE,
    Change {
        id: "upgrade-hidden-kernel",
        summary: "A shared library no longer exports its kernels and device variables.",
        release: Some((13, 0)),
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "visibility/kernel-launched-from-outside-its-library",
        fix: "Use it inside its library, and export a host function. Or link both sides to the shared runtime, and compile them with -device-entity-has-hidden-visibility=false, and for a template -static-global-template-stub=false.",
        detectors: &[Process(linkage::hidden)],
    },
    Change {
        id: "upgrade-needs-libstdcxx",
        summary: "Kernels' host stubs call the C++ runtime, which a C or Fortran link does not add.",
        release: Some((13, 0)),
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "host-link/cxx-runtime-left-out",
        fix: "Add -lstdc++ to the link.",
        detectors: &[File(linkage::cxx_runtime)],
    },
    Change {
        id: "upgrade-gpu-newer-than-toolkit",
        summary: "The new toolkit is still too old to build for the GPU.",
        release: None,
        spared: &[],
        depends_on_the_gpu: true,
        scenario: "toolchain/architecture-newer-than-the-toolkit",
        fix: "Upgrade to a toolkit that knows the GPU, or ship PTX for the driver to compile.",
        detectors: &[File(architectures::gpu_too_new)],
    },
    Change {
        id: "upgrade-runtime-newer-than-driver",
        summary: "The runtime will be of a later major version than the driver.",
        release: None,
        spared: &[],
        depends_on_the_gpu: false,
        scenario: "mixed-versions/runtime-newer-than-driver",
        fix: "Update the driver first, or stay with a toolkit of its major version.",
        detectors: &[File(driver::runtime)],
    },
    Change {
        id: "upgrade-ptx-newer-than-driver",
        summary: "Code that reaches the GPU only as PTX will be too new for the driver to compile.",
        release: None,
        spared: &[],
        depends_on_the_gpu: true,
        scenario: "architectures/ptx-newer-than-driver",
        fix: "Ship machine code for the GPU, or update the driver first.",
        detectors: &[File(driver::ptx)],
    },
    Change {
        id: "upgrade-device-link-left-to-driver",
        summary: "Objects that the device link left out will be too new for the driver to link.",
        release: None,
        spared: &[],
        depends_on_the_gpu: true,
        scenario: "architectures/device-link-for-another-architecture",
        fix: "Give the device link the same -arch or -gencode options as the compiles.",
        detectors: &[File(driver::device_link)],
    },
];
