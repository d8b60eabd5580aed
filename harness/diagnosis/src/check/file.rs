//! One binary, with what the rules ask of it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::CheckError;
use super::target::release_of;
use binary::{
    DeviceCode, DeviceSymbol, HostCode, Image, ImageKind, Layouts, Module, Outline, Role, Runtime,
    Symbol, is_runtime_library, without_module_id,
};

pub struct File {
    pub path: PathBuf,
    /// Its name in the archive at `path`.
    pub member: Option<String>,
    pub image: Image,
    pub runtime: Runtime,
    /// The host names of its kernels, whether or not a device link kept them.
    pub kernels: BTreeSet<String>,
    /// It is one of NVIDIA's libraries, or a member of one.
    pub is_nvidias: bool,
    soname: String,
    runtime_major: OnceLock<Option<u32>>,
    host_code: OnceLock<Option<HostCode>>,
    outline: OnceLock<Option<Outline>>,
    layouts: OnceLock<Option<Layouts>>,
}

impl File {
    /// Reads the device code now, so that no rule meets a damaged module, unless it [`is_sealed`].
    pub fn new(
        path: &Path,
        member: Option<String>,
        image: Image,
        is_nvidias: bool,
    ) -> Result<Arc<Self>, CheckError> {
        let open = image
            .modules
            .iter()
            .filter(|_| !is_sealed(&image, is_nvidias));
        for module in open.clone() {
            module.code().map_err(|cause| cause.at(path))?;
        }
        let kernels = open.flat_map(Module::kernel_names);
        let kernels = kernels.map(|it| without_module_id(it).to_owned()).collect();
        let runtime = image.runtime();
        image.release();
        Ok(Arc::new(Self {
            soname: image.soname(path).to_owned(),
            runtime_major: OnceLock::new(),
            path: path.to_owned(),
            member,
            image,
            runtime,
            kernels,
            is_nvidias,
            host_code: OnceLock::new(),
            outline: OnceLock::new(),
            layouts: OnceLock::new(),
        }))
    }

    /// The name that other files ask for it by.
    pub fn soname(&self) -> &str {
        &self.soname
    }

    /// Its path, and its name in the archive there.
    pub fn place(&self) -> String {
        match &self.member {
            Some(member) => format!("{}({member})", self.path.display()),
            None => self.path.display().to_string(),
        }
    }

    /// Whether it is libcudart.
    pub fn is_runtime(&self) -> bool {
        is_runtime_library(self.soname()) && self.image.kind == ImageKind::Shared
    }

    /// Whether it calls the runtime or contains device code.
    pub fn uses_cuda(&self) -> bool {
        !self.is_runtime() && (self.runtime != Runtime::None || !self.image.modules.is_empty())
    }

    /// The modules that can be read, with what they have.
    pub fn code(&self) -> impl Iterator<Item = (&Module, &DeviceCode)> {
        let modules = self.image.modules.iter().filter(|_| !self.is_sealed());
        modules.filter_map(|module| Some((module, module.code().ok()??)))
    }

    /// The same, for the modules that the driver is given.
    pub fn final_code(&self) -> impl Iterator<Item = &DeviceCode> {
        self.code()
            .filter(|(module, _)| module.role != Role::Relocatable)
            .map(|(_, code)| code)
    }

    pub fn code_of(&self, role: Role) -> impl Iterator<Item = &DeviceCode> {
        self.modules(role).filter_map(|module| module.code().ok()?)
    }

    pub fn final_kernels(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.final_code().flat_map(DeviceCode::kernels)
    }

    pub fn final_variables(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.final_code().flat_map(DeviceCode::variables)
    }

    pub fn variables_of(&self, role: Role) -> impl Iterator<Item = &DeviceSymbol> {
        self.code_of(role).flat_map(DeviceCode::variables)
    }

    /// As the device code has them, with their module ids.
    pub fn kernel_names(&self, role: Role) -> impl Iterator<Item = &str> {
        self.modules(role).flat_map(Module::kernel_names)
    }

    pub fn modules(&self, role: Role) -> impl Iterator<Item = &Module> {
        self.image.modules_of(role).filter(|_| !self.is_sealed())
    }

    pub fn is_sealed(&self) -> bool {
        is_sealed(&self.image, self.is_nvidias)
    }

    /// The kernel that a host function is the stub of. That of a `static` kernel has an `L` in its name,
    /// which the kernel's lacks.
    pub fn kernel_of_stub(&self, stub: &str) -> Option<&str> {
        let marks = stub.match_indices('L').take(4);
        let unmarked = marks.map(|(at, _)| format!("{}{}", &stub[..at], &stub[at + 1..]));
        let mut names = std::iter::once(Cow::from(stub)).chain(unmarked.map_into());
        names.find_map(|it| Some(self.kernels.get(&*it)?.as_str()))
    }

    /// Its kernels that other files can see.
    pub fn exported_kernels(&self) -> impl Iterator<Item = &Symbol> {
        self.kernels
            .iter()
            .filter_map(|name| self.image.export(name))
    }

    /// The driver's names end in a revision, such as `_v2`.
    pub fn imports_starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a String> {
        let names = self.image.imports().map(|symbol| &symbol.name);
        names.filter(move |name| name.starts_with(prefix))
    }

    pub fn imports_any(&self, prefixes: &[&str]) -> bool {
        prefixes
            .iter()
            .any(|it| self.imports_starting(it).next().is_some())
    }

    /// The major versions of the toolkits that compiled its device code.
    pub fn toolkit_majors(&self) -> BTreeSet<u32> {
        let releases = self.image.modules.iter().filter_map(release_of);
        releases.map(|(major, _)| major).collect()
    }

    pub fn predates_cuda_13(&self) -> bool {
        matches!(self.toolkit_majors().last(), Some(..13))
    }

    /// The major version of the runtime that it is, or that it contains.
    pub fn runtime_major(&self) -> Option<u32> {
        let find = || runtime_major(&self.image, self.soname());
        *self.runtime_major.get_or_init(find)
    }

    /// The same, or that of the one that it is linked to.
    pub fn needed_major(&self) -> Option<u32> {
        let linked = || major_in_soname(self.image.needs(is_runtime_library)?);
        self.runtime_major().or_else(linked)
    }

    /// `None` where the host code cannot be followed, which makes the rules that need it miss.
    pub fn host_code(&self) -> Option<&HostCode> {
        self.host_code
            .get_or_init(|| self.image.host_code().ok().flatten())
            .as_ref()
    }

    /// The host code with its outline, which takes as long again to read.
    pub fn outline(&self) -> Option<(&HostCode, &Outline)> {
        let code = self.host_code()?;
        Some((code, self.outline.get_or_init(|| code.outline()).as_ref()?))
    }

    /// `None` without debug information.
    pub fn layouts(&self) -> Option<&Layouts> {
        self.layouts.get_or_init(|| self.image.layouts()).as_ref()
    }

    /// The host code of a file that uses CUDA and still has its symbol table.
    pub fn named_code(&self) -> Option<&HostCode> {
        (self.uses_cuda() && self.image.has_local_symbols && !self.is_sealed())
            .then(|| self.host_code())?
    }

    /// Whether it calls a function whose name `wanted` accepts. `None` if that cannot be
    /// told, as when the runtime is inside and its symbols are stripped.
    pub fn calls(&self, wanted: impl Fn(&str) -> bool) -> Option<bool> {
        if self.image.imports().any(|symbol| wanted(&symbol.name)) {
            return Some(true);
        }
        if !self.image.embeds_runtime() {
            return Some(false);
        }
        let code = self.named_code()?;
        // The runtime calls some of its own functions.
        let own = ["__cudaLaunch", "libcudart_static_", "__cudart"];
        let inside = |name: &str| own.iter().any(|it| name.starts_with(it));
        // In per-thread mode CUDA 12's headers define the plain name as a call to the other.
        let forwards = |&(item, name): &(usize, &str)| {
            code.uses_by(item)
                .any(|used| code.name(used.of).strip_suffix("_ptsz") == Some(name))
        };
        let found = code.find(wanted).filter(|found| !forwards(found));
        let mut uses = found.flat_map(|(item, _)| code.uses_of(item));
        Some(uses.any(|used| used.by.is_none_or(|by| !inside(code.name(by)))))
    }
}

/// Whether it is one of NVIDIA's shared libraries. No other file can reach their device code, which is
/// most of an environment's, so it is read only as far as it takes to say which GPUs run it.
pub fn is_sealed(image: &Image, is_nvidias: bool) -> bool {
    is_nvidias && image.kind == ImageKind::Shared
}

pub fn runtime_major(image: &Image, soname: &str) -> Option<u32> {
    if is_runtime_library(soname) && image.kind == ImageKind::Shared {
        return major_in_soname(soname);
    }
    // A runtime spells out its functions' names, and each major version has its own set.
    let marks: [(&[u8], u32); 2] = [
        (b"cudaGetDeviceProperties_v2\0", 12),
        (b"cudaLogsCurrent\0", 13),
    ];
    let mut marks = marks.into_iter().filter(|_| image.embeds_runtime());
    marks.find_map(|(mark, major)| image.has_constant(mark).then_some(major))
}

/// The 12 of `libcudart.so.12`.
pub fn major_in_soname(soname: &str) -> Option<u32> {
    let (_, version) = soname.split_once(".so.")?;
    version.split('.').next()?.parse().ok()
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.path.file_name().unwrap_or_default().display();
        match &self.member {
            Some(member) => write!(f, "{name}({member})"),
            None => write!(f, "{name}"),
        }
    }
}
