//! What is NVIDIA's, and so not the user's to change.

use super::File;
use crate::support::pattern;

// The toolkit's libraries and those that NVIDIA ships beside it, with their parts and plugins.
pattern!(
    LIBRARY = r"(?x)^(
        lib(
            cublas(Lt|Mp)? | cudadevrt | cudart | cudnn | cudss | cufft(w|Mp)? | cufile | cupti | curand
            | cusolver(Mg|Mp)? | cusparse(Lt)? | cutensor(Mg|Mp|net)? | custatevec | cudensitymat
            | nccl | npp[a-z]+ | nvblas | nvcomp | nvfatbin | nvinfer | nvJitLink | nvjpeg(2k)?
            | nvperf | nvptxcompiler | nvrtc | nvshmem | nvtiff | nvvm
        )[-_.]
        | nvshmem_(bootstrap|transport)_
    )"
);

// The namespace may be inside one of the user's, as with `THRUST_CUB_WRAPPED_NAMESPACE`.
pattern!(HEADER_LIBRARY = r"^(\w+::)?(cub|thrust|nvtx3)::|^cuda::");

pub fn is_nvidias(file: &File) -> bool {
    LIBRARY.is_match(file.soname())
}

/// Whether the demangled symbol is from CUB, Thrust, libcu++ or NVTX.
pub fn is_from_nvidias_headers(name: &str) -> bool {
    HEADER_LIBRARY.is_match(name)
}
