//! Makes a variant of a recording.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::call::Call;
use super::files::Files;
use super::places::PathMap;
use super::program::Program;
use super::record::RunCommand;
use super::run;
use super::select::Selected;
use super::steps::Translator;
use crate::scenario::{FileName, Requires, Run, Variant};
use crate::support::{Result, files};
use crate::toolchain::{Inventory, Toolkit};

pub struct Drafter<'a> {
    calls: &'a [Call<'a>],
    selected: &'a Selected,
    run: Option<(&'a RunCommand<'a>, &'a Call<'a>)>,
    /// The one under test first.
    pub toolkits: Vec<Toolkit>,
    places: PathMap,
}

/// A variant that expects nothing yet.
pub struct Draft {
    pub variant: Variant,
    pub failed: Option<FileName>,
    pub prebuilt: BTreeSet<String>,
}

fn toolkit_root(call: &Call<'_>) -> Option<PathBuf> {
    let nvcc = Some(&call.invocation.program).filter(|_| call.program == Program::Nvcc)?;
    // Debian's nvcc is a script that starts this one.
    let is_debians = nvcc.starts_with("/usr/lib/nvidia-cuda-toolkit");
    Some(
        if is_debians {
            Path::new("/usr")
        } else {
            nvcc.parent()?.parent()?
        }
        .to_owned(),
    )
}

impl<'a> Drafter<'a> {
    pub fn new(
        calls: &'a [Call<'a>],
        selected: &'a Selected,
        run: Option<(&'a RunCommand<'a>, &'a Call<'a>)>,
        inventory: &Inventory,
        start: &Path,
    ) -> Self {
        let chosen = Vec::from_iter(selected.calls.iter().map(|at| &calls[*at]));
        // That of the last link counts as the one under test.
        let roots = indexmap::IndexSet::<PathBuf>::from_iter(
            chosen.iter().rev().filter_map(|it| toolkit_root(it)),
        );
        let known = |root: &PathBuf| {
            inventory
                .toolkits
                .iter()
                .find(|it| it.root == *root)
                .cloned()
        };
        let mut toolkits = Vec::from_iter(
            roots
                .iter()
                .filter_map(|it| known(it).or_else(|| Toolkit::at(it).ok())),
        );
        if toolkits.is_empty() {
            let read = || chosen.iter().flat_map(|it| &it.read);
            let is_used = |it: &&Toolkit| {
                read().any(|file| {
                    file.real.starts_with(&it.lib)
                        || it.include.iter().any(|it| file.real.starts_with(it))
                })
            };
            toolkits.extend(inventory.toolkits.iter().find(is_used).cloned());
        }
        Self {
            places: PathMap::new(start, toolkits.clone(), &chosen, run.map(|(_, call)| call)),
            calls,
            selected,
            run,
            toolkits,
        }
    }

    fn chosen(&self) -> impl Iterator<Item = (usize, &'a Call<'a>)> + use<'a> {
        let calls = self.calls;
        self.selected.calls.iter().map(move |at| (*at, &calls[*at]))
    }

    /// The C++ compiler that nvcc was told of, or else the one that the build called or nvcc found.
    pub fn host_compiler(&self) -> Option<PathBuf> {
        let calls = || self.chosen().map(|(_, call)| call);
        let named = calls().find_map(|call| {
            let name = call.values("-ccbin").last()?;
            let path = if name.contains('/') {
                call.path(name)
            } else {
                name.into()
            };
            Some(if path.is_dir() {
                path.join("g++")
            } else {
                path
            })
        });
        let called = || {
            let call = calls().find(|it| it.program == Program::Cxx)?;
            // clang++ is a link to clang, which is a compiler of C under that name.
            let name = files::name_of(call.invocation.argv.first()?.as_ref());
            let beside =
                Some(call.invocation.program.with_file_name(name)).filter(|it| it.exists());
            Some(beside.unwrap_or(call.invocation.program.clone()))
        };
        let found = || {
            let mut helpers = calls().flat_map(|it| it.invocation.helpers.keys());
            helpers
                .find(|it| files::name_of(it).contains("gcc"))
                .cloned()
        };
        let compiler = named.or_else(called).or_else(found)?;
        let name = files::name_of(&compiler);
        let for_cxx = if name == "cc" {
            "c++".to_owned()
        } else {
            name.replace("gcc", "g++")
        };
        Some(compiler.with_file_name(for_cxx))
    }

    /// With `literal`, the steps that decide the result keep their own commands.
    pub fn draft(&self, literal: bool) -> Result<Draft> {
        let mut translator = Translator {
            files: Files::new(&self.places, self.chosen()),
            programs: BTreeSet::new(),
        };
        let mut failed = None;
        for (at, call) in self.chosen() {
            let is_last = self.selected.failed.is_none_or(|it| it == at);
            let other = self
                .toolkits
                .iter()
                .skip(1)
                .find(|it| Some(&it.root) == toolkit_root(call).as_ref());
            let name = translator.add(
                at,
                call,
                other.map(|it| it.version.release()),
                literal && is_last,
            )?;
            failed = name.filter(|_| self.selected.failed == Some(at)).or(failed);
        }
        let Translator {
            mut files,
            mut programs,
        } = translator;
        let mut run = None;
        if let Some((command, call)) = self.run {
            let (own, program) = run::translate(command.line, call, &mut files)?;
            programs.extend(program);
            run = Some(Run {
                stdout: command.stdout.to_vec(),
                timeout_ms: command.timeout.as_millis() as u64,
                ..own
            });
        }
        let requires = Requires {
            libraries: files.libraries.into_iter().collect(),
            programs: programs.into_iter().collect(),
            ..Requires::default()
        };
        Ok(Draft {
            variant: Variant {
                requires,
                ..Variant::new(files.sources, files.steps, run, Vec::new())
            },
            prebuilt: files.prebuilt,
            failed,
        })
    }
}
