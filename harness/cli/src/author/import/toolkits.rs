//! Finds the toolkits that a build used, and gives their files placeholders, however they were reached.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base::command_line::BuildTool;
use itertools::Itertools;

use super::call::{ToolCall, tidy};
use base::support::{files, pattern};
use suite::scenario::Sources;
use suite::toolchain::{KnownToolkits, Toolkit};

const MOST_LINKS: usize = 40;

// What is CUDA's for certain, even in a folder with much else.
pattern!(
    CUDAS = r"^(lib(cudart|cudadevrt|culibos|cublas|cufft|cufile|cupti|curand|cusolver|cusparse[._]|npp|nvrtc|nvJitLink|nvToolsExt|nvblas|nvfatbin|nvjpeg|nvptxcompiler|nvvm).*|cuda(_runtime(_api)?)?\.h)$"
);
// What is worth following, among the thousands of links that a folder may have.
pattern!(PERHAPS_CUDAS = r"^(lib)?(cu|nv|npp)");
pattern!(VERSIONED = r"^(.+\.so)(\.\d+)+$");

/// The one under test first.
#[derive(Default)]
pub struct UsedToolkits(pub Vec<Toolkit>);

pub fn root_of(call: &ToolCall<'_>) -> Option<PathBuf> {
    let nvcc = Some(&call.invocation.program).filter(|_| call.tool == BuildTool::Nvcc)?;
    // Debian's nvcc is a script that starts this one.
    match nvcc.starts_with("/usr/lib/nvidia-cuda-toolkit") {
        true => Some("/usr".into()),
        false => Some(nvcc.parent()?.parent()?.to_owned()),
    }
}

/// The toolkit that has `file`, which is a library or a header with its links followed.
fn root_above(file: &Path) -> Option<PathBuf> {
    let mut above = file.ancestors().skip(2).take(3);
    let nvcc = above.find_map(|it| it.join("bin/nvcc").canonicalize().ok())?;
    Some(nvcc.parent()?.parent()?.to_owned())
}

fn has(toolkit: &Toolkit, file: &Path) -> bool {
    file.starts_with(&toolkit.lib) || toolkit.include.iter().any(|it| file.starts_with(it))
}

impl UsedToolkits {
    pub fn used_by(
        calls: &[&ToolCall<'_>],
        run: Option<&ToolCall<'_>>,
        inventory: &KnownToolkits,
    ) -> Self {
        let at = |root: PathBuf| {
            let known = inventory.toolkits.iter().find(|it| it.root == root);
            known.cloned().or_else(|| Toolkit::at(&root).ok())
        };
        // That of the last link counts as the one under test.
        let roots = calls.iter().rev().filter_map(|it| root_of(it));
        let mut all = roots.unique().filter_map(at).collect_vec();
        let readers = calls.iter().copied().rev().chain(run);
        let read = readers.flat_map(|it| &it.read).map(|it| &it.real);
        let read = read.unique().collect_vec();
        let cudas = || read.iter().filter(|it| CUDAS.is_match(files::name_of(it)));
        if all.is_empty() {
            all.extend(cudas().find_map(|it| at(root_above(it)?).filter(|own| has(own, it))));
        }
        for known in &inventory.toolkits {
            let is_used = match all.is_empty() {
                true => read.iter().any(|it| has(known, it)),
                false => cudas().any(|it| has(known, it) && !all.iter().any(|own| has(own, it))),
            };
            // A placeholder knows another toolkit only by its release.
            let mut releases = all.iter().map(|it| it.version.release());
            if is_used && !releases.contains(&known.version.release()) {
                all.push(known.clone());
            }
        }
        Self(all)
    }

    /// `path` has the links in its folders followed.
    pub fn placeholder(&self, path: &Path) -> Option<String> {
        self.0.iter().enumerate().find_map(|(at, toolkit)| {
            let (lib, top) = match at {
                0 => ("$(lib)".to_owned(), "$(toolkit)".to_owned()),
                // Another toolkit has a placeholder only for its libraries' folder.
                _ => {
                    let lib = format!("$(lib:{})", toolkit.version.release());
                    let below = toolkit.lib.iter().skip(toolkit.root.iter().count());
                    (lib.clone(), lib + &"/..".repeat(below.count()))
                }
            };
            let mut folders = Vec::new();
            let is_cudas = CUDAS.is_match(files::name_of(path));
            if is_cudas || !files::name_of(&toolkit.lib).ends_with("-linux-gnu") {
                folders.push((toolkit.lib.clone(), lib.clone()));
            }
            let headers = toolkit.include.first().filter(|it| *it != "/usr/include");
            folders.extend(headers.map(|it| (it.clone(), format!("{lib}/../include"))));
            // A conda environment or /usr has much besides the toolkit.
            let root = &toolkit.root;
            let is_alone = !root.join("conda-meta").exists() && root != Path::new("/usr");
            if is_alone || toolkit.managed.is_some() {
                folders.extend(["lib", "lib64"].map(|it| (root.join(it), lib.clone())));
                folders.push((root.clone(), top));
            } else if path.starts_with(root.join("nvvm")) || path.starts_with(root.join("targets"))
            {
                folders.push((root.clone(), top));
            }
            folders.iter().find_map(|(folder, name)| {
                let name = Path::new(name).join(path.strip_prefix(folder).ok()?);
                Some(name.to_str()?.trim_end_matches('/').to_owned())
            })
        })
    }

    /// The file of a toolkit that `path` is or leads to. A library has no version in its name if
    /// it is there without one too, since another toolkit has another.
    pub fn file_behind(&self, path: &Path) -> Option<PathBuf> {
        let follow = |link: &PathBuf| {
            let target = tidy(&link.parent()?.join(link.read_link().ok()?));
            let folder = target.parent()?.canonicalize().ok()?;
            Some(folder.join(target.file_name()?))
        };
        let mut chain = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
        let file = chain.find(|it| self.placeholder(it).is_some())?;
        let plain = VERSIONED.captures(files::name_of(&file));
        let plain = plain.map(|it| file.with_file_name(&it[1]));
        let real = file.canonicalize().ok();
        let is_same = |it: &PathBuf| real.is_some() && it.canonicalize().ok() == real;
        Some(plain.filter(is_same).unwrap_or(file))
    }

    /// The placeholder of the toolkit's folder whose files `folder` offers among others, as conda's
    /// `lib` does with links.
    pub fn folder_behind(&self, folder: &Path) -> Option<String> {
        let mut entries = files::entries(folder);
        entries.retain(|it| PERHAPS_CUDAS.is_match(files::name_of(it)) && it.is_file());
        let placeholder = |file: &PathBuf| {
            let name = self.placeholder(&self.file_behind(file)?)?;
            Some(name.rsplit_once('/')?.0.to_owned())
        };
        entries.iter().filter_map(placeholder).min()
    }

    /// The sources that would bring a part of this toolkit into a run with another, and that no
    /// placeholder can mend: copies of its libraries, and texts with the path of a file that was read.
    pub fn tied<'s>(&self, sources: &'s Sources, calls: &[&ToolCall<'_>]) -> Vec<&'s str> {
        let Some(toolkit) = self.0.first() else {
            return Vec::new();
        };
        let read = calls.iter().flat_map(|it| &it.read);
        let read =
            read.filter(|it| has(toolkit, &it.real) && CUDAS.is_match(files::name_of(&it.real)));
        let paths = BTreeSet::from_iter(read.filter_map(|it| it.path.to_str()));
        let tied = sources.iter().filter(|(name, source)| {
            let name = files::name_of(name.as_ref());
            let is_copy =
                || std::fs::read(toolkit.lib.join(name)).is_ok_and(|it| it == *source.bytes);
            let names_one = |text: &str| paths.iter().any(|it| text.contains(it));
            CUDAS.is_match(name) && is_copy() || str::from_utf8(&source.bytes).is_ok_and(names_one)
        });
        tied.map(|(name, _)| name.as_str()).collect()
    }
}
