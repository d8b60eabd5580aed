//! Which package has a library, as far as their names tell.

use base::support::pattern;

// What a package's name has besides that of its library.
pattern!(NOISE = r"^(nvidia|cuda|cu(da)?[0-9]+x?|libs|gpu|cpu|python|dev|static)$");
pattern!(
    CUDA_PACKAGE = r"^(nvidia-|cuda-|cudnn|nccl|cu(blas|sparse|solver|fft|rand|tensor|dss)|lib(cu(blas|sparse|solver|fft|rand|dnn|tensor|file|dss)|npp|nv(jit|jpeg|shmem)))|-cu(da)?[0-9]+x?(-|$)"
);
pattern!(FOR_MAJOR = r"-cu(?:da)?([0-9]{2})x?(?:-|$)");

/// The libraries whose package has another name, by how theirs starts.
#[rustfmt::skip]
const FAMILIES: [(&str, &str); 12] = [
    ("cudart", "runtime"), ("cublas", "cublas"), ("nvblas", "cublas"), ("cufftw", "cufft"), ("cusolvermg", "cusolver"),
    ("npp", "npp"), ("nvtoolsext", "nvtx"), ("nvperf", "cupti"), ("nvinfer", "tensorrt"), ("nvonnxparser", "tensorrt"),
    ("c10", "torch"), ("cutensormg", "cutensor"),
];

fn family(word: &str) -> String {
    let word = word.strip_prefix("lib").unwrap_or(word).to_lowercase();
    let word = word.replace("pytorch", "torch");
    let known = FAMILIES.iter().find(|it| word.starts_with(it.0));
    known.map_or(word, |it| it.1.to_owned())
}

/// The `cublas` of `libcublasLt.so.12`, and the `torch` of `libc10_cuda.so`.
pub fn family_of_library(name: &str) -> String {
    family(name.split(['.', '-', '_']).next().unwrap_or(name))
}

/// Whether a package of this name is the one to have the library.
pub fn provides(package: &str, library: &str) -> bool {
    // Until CUDA 12, conda had the toolkit's libraries in one package.
    if package == "cudatoolkit" {
        return major_of_library(library).is_some_and(|it| it < 12);
    }
    let mut words = package.split(['-', '_']).filter(|it| !NOISE.is_match(it));
    words.next().map(family) == Some(family_of_library(library)) && words.next().is_none()
}

/// The same, and for the library's major version of CUDA.
pub fn is_named_for(package: &str, library: &str) -> bool {
    let majors = major_of_package(package).zip(major_of_library(library));
    provides(package, library) && majors.is_none_or(|(own, its)| own == its)
}

/// Whether its name says that it is a part of CUDA, or a build for it.
pub fn is_cuda_package(name: &str) -> bool {
    CUDA_PACKAGE.is_match(name)
}

/// What the builds of one library for several releases of CUDA have in common.
pub fn without_digits(path: &str) -> String {
    path.replace(|c: char| c.is_ascii_digit(), "")
}

/// The release of an extension that goes with this version of its framework, if they are numbered alike.
/// torchaudio's newest release requires no torch, so an installer would take that for any.
pub fn released_with(extension: &str, framework: &str, version: &str) -> Option<String> {
    let public = version.split('+').next()?;
    ((extension, framework) == ("torchaudio", "torch")).then(|| format!("{extension}<={public}"))
}

/// The 12 of `nvidia-nccl-cu12`.
pub fn major_of_package(name: &str) -> Option<u32> {
    FOR_MAJOR.captures(name)?[1].parse().ok()
}

/// The major version of CUDA that a library's name belongs to, if only one has that name.
pub fn major_of_library(name: &str) -> Option<u32> {
    let own = crate::check::file::major_in_soname(name)?;
    match &*family_of_library(name) {
        "runtime" | "cublas" | "nvrtc" | "nvjitlink" | "cupti" | "npp" | "nvjpeg" | "nvfatbin" => {
            Some(own)
        }
        "cufft" => own.checked_add(1),
        "cusolver" => (own > 11).then(|| own.saturating_add(1)),
        _ => None,
    }
}

/// NVIDIA's wheel that has the library for a major version of CUDA, and the library's folder in it.
pub fn wheel_of(library: &str, major: u32) -> (String, String) {
    let own = family_of_library(library);
    let is_core = matches!(&*own, "runtime" | "nvrtc" | "cupti");
    let part = if is_core { format!("cuda-{own}") } else { own };
    // From CUDA 13 the toolkit's wheels have no suffix, and share a folder.
    if major >= 13 && !matches!(&*part, "cudnn" | "nccl" | "cusparselt") {
        let extra = part.replace("cuda-runtime", "cudart").replace("cuda-", "");
        return (
            format!("cuda-toolkit[{extra}]=={major}.*"),
            format!("nvidia/cu{major}/lib"),
        );
    }
    let mut name = format!("nvidia-{part}-cu{major}");
    if let Some(own) = crate::check::file::major_in_soname(library).filter(|_| part == "cudnn") {
        name += &format!("=={own}.*");
    }
    (name, format!("nvidia/{}/lib", part.replace('-', "_")))
}

/// The same for conda-forge.
pub fn conda_package_of(library: &str, major: u32) -> String {
    match &*family_of_library(library) {
        own @ ("cudnn" | "nccl" | "cusparselt") => own.to_owned(),
        _ if major < 12 => "cudatoolkit".to_owned(),
        "runtime" => "cuda-cudart".to_owned(),
        own @ ("nvrtc" | "cupti" | "nvtx") => format!("cuda-{own}"),
        own => format!("lib{own}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_provides_the_libraries_of_its_name_and_no_others() {
        for (package, own, other) in [
            (
                "nvidia-cuda-runtime-cu12",
                "libcudart.so.12",
                "libcuda.so.1",
            ),
            ("cuda-cudart", "libcudart.so.13", "libcudnn.so.9"),
            ("cudatoolkit", "libcudart.so.11.0", "libcublas.so.12"),
            (
                "nvidia-cusparselt-cu13",
                "libcusparseLt.so.0",
                "libcusparse.so.12",
            ),
            ("libcublas", "libcublasLt.so.12", "libcusolver.so.11"),
            ("pytorch-gpu", "libc10_cuda.so", "libtorchaudio.so"),
            ("libcudf-cu12", "libcudf.so", "libcuml.so"),
        ] {
            assert!(
                provides(package, own) && !provides(package, other),
                "{package}"
            );
        }
        assert!(!provides("torch-geometric", "libtorch.so"));
    }
}
