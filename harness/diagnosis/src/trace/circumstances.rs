//! Gathers what lies around a process that failed: a mistake of the link often shows only in what it left out.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::diagnosis::{Command, Note};
use super::failure::is_a_bad_access;
use super::macros;
use crate::check::observed::{
    Circumstances, MacroClash, ObservedProcess, is_cuda_library, is_installed,
};
use crate::follow::compiles;
use crate::follow::project::Project;
use base::support::{files, pattern};
use binary::{Contents, ImageKind};

/// Their device code is decompressed, which past this takes longer than all the rest.
const MOST_BYTES: u64 = 512 << 20;

/// A larger file is taken for a module only by its name's ending.
const MOST_UNNAMED_BYTES: u64 = 16 << 20;

// The system's programs, and the driver wherever it is mounted.
pattern!(NOT_BUILT = r"^(/usr(/local)?)?/(s?bin|libexec)/|/lib(cuda\.so|nvidia-)[^/]*$");
pattern!(LINKED = r"\.(a|so(\.[\d.]+)?)$");
pattern!(DEVICE_CODE = r"\.(cubin|fatbin|ptx)$");

/// The files around each folder, which many processes share.
#[derive(Default)]
pub struct Surroundings {
    projects: HashMap<PathBuf, Project>,
    /// For the folders of a process's own files.
    clashes: HashMap<Vec<PathBuf>, Vec<MacroClash>>,
}

fn is_program(path: &Path) -> bool {
    let mode = path.metadata().map_or(0, |it| it.permissions().mode());
    mode & 0o111 != 0 && binary::may_be_binary(path)
}

impl Surroundings {
    /// The notes say what was not read.
    pub fn add_to(&mut self, process: &mut ObservedProcess, command: &Command) -> Vec<Note> {
        let loaded = process.libraries.iter().map(|it| &*it.path);
        let own = loaded.filter(|it| !is_installed(it) && !is_cuda_library(files::name_of(it)));
        let own = own
            .filter(|it| !NOT_BUILT.is_match(&it.to_string_lossy()))
            .collect_vec();
        let folders = own
            .iter()
            .filter_map(|it| it.parent())
            .unique()
            .collect_vec();
        for &folder in &folders {
            let project = || Project::around(folder, &[]);
            self.projects
                .entry(folder.to_owned())
                .or_insert_with(project);
        }
        let all = folders.iter().flat_map(|it| self.projects[*it].files());
        let all = all
            .filter(|it| !is_installed(it) && !own.contains(&Path::new(it)))
            .unique()
            .collect_vec();

        let words = command
            .arguments
            .iter()
            .flat_map(|it| it.split(['/', '=', ',', ' ']));
        let words = words.map(str::to_owned).collect_vec();
        // The driver is not told the name of a file that the program reads for it.
        let is_named = |name: &str| {
            let has_it = |file: &&Path| matches!(binary::read(file), Ok(Contents::Image(it)) if it.has_constant(name.as_bytes()));
            words.iter().any(|it| it == name) || own.iter().any(has_it)
        };
        let is_module = |path: &Path| {
            let is_small = path
                .metadata()
                .is_ok_and(|it| it.len() < MOST_UNNAMED_BYTES);
            is_small
                && matches!(binary::read(path), Ok(Contents::Image(it)) if it.kind == ImageKind::DeviceCode)
        };
        let is_read = |path: &Path| {
            let name = files::name_of(path);
            (DEVICE_CODE.is_match(name) || is_module(path)) && is_named(name)
        };
        let takes_images = process.uses.all.iter().any(|it| {
            it.has_failed
                && ["Module", "Library", "Link"]
                    .iter()
                    .any(|part| it.function.contains(part))
        });
        let read = all.iter().filter(|it| takes_images && is_read(it));
        let read = read.map(|it| it.to_path_buf()).collect_vec();
        if process.device_code.is_empty() {
            process.device_code = read;
        }

        let is_linked = |it: &&PathBuf| LINKED.is_match(files::name_of(it)) || is_program(it);
        let bytes = |paths: &[PathBuf]| -> u64 {
            paths
                .iter()
                .flat_map(|it| it.metadata())
                .map(|it| it.len())
                .sum()
        };
        let (mut neighbours, mut objects): (Vec<_>, Vec<_>) =
            all.into_iter().cloned().partition(|it| is_linked(&it));
        objects.retain(|it| it.extension().is_some_and(|it| it == "o"));
        let is_too_much = bytes(&neighbours) > MOST_BYTES;
        // These only add to what a stripped program shows.
        if bytes(&neighbours) + bytes(&objects) <= MOST_BYTES {
            neighbours.extend(objects);
        }
        neighbours.retain(|_| !is_too_much);
        let key = Vec::from_iter(folders.iter().map(|it| it.to_path_buf()));
        let mut unread = Vec::new();
        let clashes = self.clashes.entry(key).or_insert_with(|| {
            let mut described = Vec::new();
            let all = folders.iter().flat_map(|it| self.projects[*it].files());
            for path in all.unique() {
                match compiles::described_in(path) {
                    Ok(found) => described.extend(found),
                    Err(error) => unread.push(format!("{}: {error}", path.display())),
                }
            }
            macros::clashes(command.compiles.iter().chain(&described))
        });
        process.failure = Some(Circumstances {
            macro_clashes: clashes.clone(),
            has_crashed: is_a_bad_access(command.ending),
            words,
            neighbours,
        });
        unread.extend(is_too_much.then(|| {
            format!(
                "the archives and libraries beside the program, which take over {} MiB",
                MOST_BYTES >> 20
            )
        }));
        unread.into_iter().map(Note::Unread).collect()
    }
}
