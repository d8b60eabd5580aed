//! The two shared objects that are put into the command, and the variables that put them there.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;

use super::{Error, Note, Options};
use base::support::{self, Result, files};

/// The sources in `native/` know both by these names.
const AUDIT: &str = "linkpit-audit.so";
pub const CALLS: &str = "linkpit-calls.so";

const MODULES: [(&str, &[u8]); 2] = [
    (AUDIT, include_bytes!(concat!(env!("OUT_DIR"), "/audit.so"))),
    (CALLS, include_bytes!(concat!(env!("OUT_DIR"), "/calls.so"))),
];

const INJECTION: &str = "CUDA_INJECTION64_PATH";

/// glibc passes over an auditor whose path is longer.
const LONGEST_PATH: usize = 254;

/// Writes them, and returns their folder. The cache is preferred, because a daemon that outlives
/// the command still has `LD_AUDIT`, and its loader would complain of a file that is gone.
pub fn install(cache: Option<&Path>, temporary: &Path) -> Result<PathBuf> {
    if MODULES.iter().any(|(_, bytes)| bytes.is_empty()) {
        return Err(support::Error::machine(Error::Processor));
    }
    let digest = files::digest(&MODULES.map(|(_, bytes)| bytes).concat());
    let cached = cache.map(|cache| cache.join("trace").join(&digest[..16]));
    let mut folders = cached.into_iter().chain([temporary.to_owned()]);
    let found = folders.find_map(|folder| write(std::path::absolute(folder).ok()?));
    found.ok_or_else(|| support::Error::machine(Error::NoFolder))
}

fn write(folder: PathBuf) -> Option<PathBuf> {
    let path = folder.join(AUDIT);
    let bytes = path.as_os_str().as_bytes();
    if bytes.len() > LONGEST_PATH || bytes.contains(&b':') || bytes.contains(&b'$') {
        return None;
    }
    files::create_folder(&folder).ok()?;
    for (name, bytes) in MODULES {
        let path = folder.join(name);
        if !std::fs::read(&path).is_ok_and(|there| there == bytes) {
            files::replace(&path, bytes).ok()?;
        }
    }
    let mount = rustix::fs::statvfs(&folder).ok()?;
    (!mount.f_flag.contains(StatVfsMountFlags::NOEXEC)).then_some(folder)
}

/// What to add to the environment, and why calls will not be watched if they will not.
pub fn variables(
    folder: &Path,
    log: &Path,
    options: &Options,
) -> (Vec<(&'static str, OsString)>, Option<Note>) {
    let mut auditors = OsString::from(folder.join(AUDIT));
    // The module of a `trace` that is running this one would write everything a second time.
    for other in listed("LD_AUDIT").filter(|other| !other.ends_with(AUDIT)) {
        auditors.extend([":".into(), other.into_os_string()]);
    }
    let mut variables = vec![("LD_AUDIT", auditors), ("LINKPIT_TRACE_LOG", log.into())];
    if options.loader_only {
        return (variables, Some(Note::LoaderOnly));
    }
    if listed(INJECTION).any(|other| !other.ends_with(CALLS)) {
        return (variables, Some(Note::OwnInjection));
    }
    variables.push((INJECTION, folder.join(CALLS).into()));
    variables.push(match &options.cupti {
        Some(file) => ("LINKPIT_TRACE_CUPTI", file.into()),
        None => {
            let folders = env::join_paths(toolkit_folders());
            ("LINKPIT_TRACE_CUPTI_PATH", folders.unwrap_or_default())
        }
    });
    (variables, None)
}

fn listed(variable: &str) -> impl Iterator<Item = PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    let paths = Vec::from_iter(env::split_paths(&list));
    paths.into_iter().filter(|it| !it.as_os_str().is_empty())
}

/// The folders with a CUPTI, for a program that has none near its own libraries.
fn toolkit_folders() -> Vec<PathBuf> {
    let above = |program| Some(which::which(program).ok()?.parent()?.parent()?.to_owned());
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"];
    let installed = files::entries(Path::new("/usr/local")).into_iter();
    let roots = (named.into_iter().flat_map(listed))
        .chain(["nvcc", "python3"].into_iter().filter_map(above))
        .chain(installed.filter(|root| files::name_of(root).starts_with("cuda")))
        .chain(["/opt/cuda".into()]);
    let mut folders = Vec::new();
    for root in roots {
        let pythons = files::entries(&root.join("lib")).into_iter();
        let pythons = pythons.filter(|it| files::name_of(it).starts_with("python3"));
        let wheels = pythons.flat_map(|python| {
            ["cu13", "cuda_cupti"].map(|it| python.join(format!("site-packages/nvidia/{it}/lib")))
        });
        let own = ["lib", "lib64", "extras/CUPTI/lib64"].map(|it| root.join(it));
        for folder in own.into_iter().chain(wheels) {
            let has = |major| folder.join(format!("libcupti.so.{major}")).is_file();
            if (has(13) || has(12)) && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    folders
}
