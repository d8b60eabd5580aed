//! Checks processes that really ran, from what their loader was seen to do.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use super::process::{is_cuda_library, is_driver};
use super::ran::{Idle, Uses};
use super::{CheckReport, CheckRequest, Files, Inputs, apply, check_file, check_process, loader};
use crate::Finding;
use crate::pitfall::{Detector, PitfallId};
use base::support::{on_all_cores, pattern};

pattern!(
    INSTALLED = r"/(site|dist)-packages/|^(/usr(/local)?)?/lib(64)?/|^/(usr/local|opt)/(cuda|nvidia/)|/linkpit-calls\.so$"
);

/// What one process loaded. Libraries are named by their position in `libraries`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObservedProcess {
    pub libraries: Vec<Library>,
    /// The program with what it links, then each `dlopen` that brought a new file.
    pub loads: Vec<Load>,
    /// The global scope at the end.
    pub global: Arc<[usize]>,
    /// A name that `dlopen` did not find, with the library that gave it.
    pub unfound: Option<(usize, String)>,
    /// The cubins and fatbins that it gave the driver by name.
    pub device_code: Vec<PathBuf>,
    /// The folder that it started in, and its `LD_LIBRARY_PATH`.
    pub folder: PathBuf,
    pub library_path: Vec<PathBuf>,
    pub uses: Uses,
    pub failure: Option<Circumstances>,
}

/// What else is known of a process that failed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Circumstances {
    /// By a bad access, and not by `abort`.
    pub has_crashed: bool,
    /// The words of the command's arguments.
    pub words: Vec<String>,
    /// The programs, libraries, archives and objects that its build has left beside it.
    pub neighbours: Vec<PathBuf>,
    pub macro_clashes: Vec<MacroClash>,
}

/// A macro that changes a type, and that differs between a function's source and its caller's.
#[derive(Clone, Debug, PartialEq)]
pub struct MacroClash {
    pub name: String,
    pub function: String,
    pub changed_type: String,
    /// False if the one layout only has more members at its end.
    pub moves_members: bool,
    /// The source that defines the function and the one that calls it, each with the macro's value.
    pub sides: [(PathBuf, Option<String>); 2],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Library {
    pub path: PathBuf,
    pub asked_by: Option<usize>,
    /// Its file has been changed or removed since.
    pub is_gone: bool,
    /// `dlclose` removed it.
    pub is_closed: bool,
    /// Symbols that it was seen to get from another library.
    pub bound: HashMap<String, usize>,
    /// Its symbols that `dlsym` was seen to give.
    pub looked_up: HashSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    /// Those that it mapped, first the one that was asked for.
    pub libraries: Vec<usize>,
    /// The file that the search for each name came to.
    pub found: Vec<(String, PathBuf)>,
    /// The global scope at the time.
    pub global: Arc<[usize]>,
    /// `RTLD_DEEPBIND`: its own libraries come before the global scope.
    pub is_deep: bool,
    pub has_failed: bool,
    /// The dependency for want of which it failed, with the library that needs it.
    pub missing: Option<(usize, String)>,
}

pub struct ProcessFindings {
    /// Errors first.
    pub findings: Vec<Finding>,
    pub idle: Idle,
    /// Why some of its files were left out.
    pub unread: Vec<String>,
}

/// Whether the file came with a Python or conda package, a toolkit, the system, or `trace` itself.
pub fn is_installed(path: &Path) -> bool {
    INSTALLED.is_match(&path.to_string_lossy())
        || (path.ancestors().skip(1)).any(|it| it.join("conda-meta").is_dir())
}

/// Every rule's findings for each process. A file that several of them load is read once.
pub fn check_observed(
    observations: &[&ObservedProcess],
    request: &CheckRequest,
) -> Vec<ProcessFindings> {
    let files = Files::for_gpu(request.target.sm);
    // No other build stands in for a file that was really loaded.
    let (inputs, rules) = (Inputs::default(), request.rules());
    let check = |observation: &&ObservedProcess| {
        let mut unread = Vec::new();
        let mut process = loader::replay(observation, &files, &mut unread);
        let mut found = check_process(&mut process, &request.target, &rules);
        if observation.failure.is_some() {
            let all = Vec::from_iter(PitfallId::all());
            found.extend(apply(&all, &request.target, |it| match it {
                Detector::Run(check) => check(&process, &request.target),
                _ => Vec::new(),
            }));
        }
        let loaded = process.members.iter().map(|member| &member.file);
        let loaded = Vec::from_iter(loaded.chain(&process.device_code));
        found.extend(on_all_cores(loaded, |it| check_file(it, &inputs, request, &rules)).concat());
        // What was seen to happen takes the place of the warning that it might.
        let (seen, mut found): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| it.is_borne_out);
        found.retain(|it| {
            let mut same = seen.iter().filter(|seen| seen.rule == it.rule);
            !same.any(|seen| it.symbols.iter().all(|it| seen.symbols.contains(it)))
        });
        found.extend(seen);
        let mut report = CheckReport::default();
        report.set_findings(found);
        ProcessFindings {
            idle: Idle::among(&report.findings, &process),
            findings: report.findings,
            unread,
        }
    };
    observations.iter().map(check).collect()
}
