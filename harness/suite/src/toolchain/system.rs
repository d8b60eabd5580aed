//! Toolkits that are not laid out as NVIDIA's installer does it.
//!
//! A distribution's libraries lie beside the C library and the driver. With that folder on their path, programs
//! would ignore `--driver`, and a bundle would pack both. So it is replaced by a folder of links.

use std::path::Path;

use super::Toolkit;
use super::links::folder_of;
use base::support::{Result, files, pattern};

pattern!(
    CUDA_LIBRARY = r"^(stubs$|lib(cu(dart|dadevrt|libos|blas|fft|file|filt|rand|solver|sparse|pti|dnn|tensor)|npp|nv(rtc|JitLink|fatbin|jpeg|vm|blas|ToolsExt|ptxcompiler)|nccl))"
);

/// `links` is where such folders are kept.
pub fn set_apart(mut toolkit: Toolkit, links: &Path) -> Result<Toolkit> {
    let is_shared = files::name_of(&toolkit.lib).ends_with("-linux-gnu")
        || ["libc.so.6", "libcuda.so.1"]
            .iter()
            .any(|it| toolkit.lib.join(it).exists());
    if !is_shared {
        return Ok(toolkit);
    }
    let mut libraries = files::entries(&toolkit.lib);
    libraries.retain(|path| CUDA_LIBRARY.is_match(files::name_of(path)));
    let named = libraries.iter().map(|it| (files::name_of(it), it.clone()));
    toolkit.lib = folder_of(links, &Vec::from_iter(named))?;
    Ok(toolkit)
}

/// Gives the toolkit a `home`, where conda or a wheel has left it none.
pub fn give_home(mut toolkit: Toolkit, links: &Path) -> Result<Toolkit> {
    let root = &toolkit.root;
    // Debian's is spread over /usr, where clang and build systems know to look.
    if let Some(include) = toolkit.include.first()
        && !root.join("lib64").exists()
        && root.join("nvvm").is_dir()
    {
        let parts = [
            ("bin", toolkit.bin()),
            ("nvvm", root.join("nvvm")),
            ("include", include.clone()),
            ("lib64", toolkit.lib.clone()),
        ];
        toolkit.home = folder_of(links, &parts)?;
    }
    Ok(toolkit)
}
