//! Makes a variant of a recording.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::allowed::{Account, Allowed, LeftOut, Taken};
use super::call::{Call, tidy};
use super::files::Files;
use super::places::PathMap;
use super::program::Program;
use super::record::RunCommand;
use super::select::Selected;
use super::steps::Translator;
use super::toolkits::{Toolkits, root_of};
use super::{run, secrets};
use base::support::process::watch::ReadFile;
use base::support::{Result, abridge, count, files, join};
use suite::model::Axis;
use suite::scenario::{Condition, FileName, Requires, RunSpec, Variant};
use suite::toolchain::KnownToolkits;

pub struct Drafter<'a> {
    calls: &'a [Call<'a>],
    selected: &'a Selected,
    run: Option<(&'a RunCommand<'a>, &'a Call<'a>)>,
    pub places: PathMap,
    allowed: Allowed,
    /// Headers that the failed call might have read.
    pub doubtful: Vec<PathBuf>,
}

/// A variant that expects nothing yet.
pub struct Draft {
    pub variant: Variant,
    pub failed: Option<FileName>,
    pub account: Account,
    pub notes: Vec<String>,
}

impl<'a> Drafter<'a> {
    pub fn new(
        calls: &'a [Call<'a>],
        selected: &'a Selected,
        run: Option<(&'a RunCommand<'a>, &'a Call<'a>)>,
        inventory: &KnownToolkits,
        start: &Path,
        include: &[PathBuf],
    ) -> Result<Self> {
        let chosen = Vec::from_iter(selected.calls.iter().map(|at| &calls[*at]));
        let ran = run.map(|(_, call)| call);
        let toolkits = Toolkits::used_by(&chosen, ran, inventory);
        let allowed = Allowed::new(&chosen, ran, include)?;
        let read = ran.into_iter().flat_map(|it| &it.read);
        let data = read
            .filter(|it| allowed.reason(&it.real).is_some())
            .map(|it| tidy(&it.path));
        let data = data.chain(allowed.included.iter().map(|(path, _)| path.clone()));
        Ok(Self {
            places: PathMap::new(start, toolkits, &chosen, ran, data.collect()),
            doubtful: Vec::new(),
            allowed,
            calls,
            selected,
            run,
        })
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
            files: Files::new(&self.places, &self.allowed, self.chosen()),
            programs: BTreeSet::new(),
        };
        let mut failed = None;
        for (at, call) in self.chosen() {
            let is_last = self.selected.failed.is_none_or(|it| it == at);
            let other = self
                .places
                .toolkits
                .0
                .iter()
                .skip(1)
                .find(|it| Some(&it.root) == root_of(call).as_ref());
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
        for path in self.doubtful.iter().chain(&self.allowed.passed_over) {
            files.leave_out(path, LeftOut::Private);
        }
        let mut run = None;
        if let Some((command, call)) = self.run {
            let (own, program) = run::translate(command.line, call, &mut files)?;
            programs.extend(program);
            run = Some(RunSpec {
                stdout: command.stdout.to_vec(),
                timeout_ms: command.timeout.as_millis() as u64,
                ..own
            });
        }
        for (path, real) in self.allowed.included.iter().cloned() {
            let (content, maker) = (real.clone(), None);
            let file = ReadFile {
                path,
                real,
                content,
                maker,
            };
            if files.take(&file, Taken::Named)?.is_none() {
                files
                    .account
                    .left_out
                    .entry(file.path)
                    .or_insert(LeftOut::Machine);
            }
        }
        // The build may have read later what an earlier call only passed by.
        let Account { taken, left_out } = &mut files.account;
        let taken = BTreeSet::from_iter(taken.values().map(|(real, _)| real));
        left_out.retain(|path, reason| {
            *reason == LeftOut::TooLarge || !path.canonicalize().is_ok_and(|it| taken.contains(&it))
        });

        let mut notes = Vec::new();
        if !files.prebuilt.is_empty() {
            notes.push(format!(
                "the build found {} up to date or ready-made, which the scenario has as binaries; for their sources, clean it and import again:\n{}",
                count(files.prebuilt.len(), "file"),
                abridge(&join(&files.prebuilt, "\n"), 6)
            ));
        }
        let mut requires = Requires {
            libraries: files.libraries.into_iter().collect(),
            programs: programs.into_iter().collect(),
            ..Requires::default()
        };
        let all = Vec::from_iter(
            self.chosen()
                .map(|(_, call)| call)
                .chain(self.run.map(|it| it.1)),
        );
        let toolkits = &self.places.toolkits;
        let tied = toolkits.tied(&files.sources, &all);
        if let (Some(toolkit), [_, ..]) = (toolkits.0.first(), &tied[..]) {
            let (family, range) = (None, format!("={}", toolkit.version).parse().ok());
            requires
                .when
                .axes
                .insert(Axis::Toolkit, Condition { family, range });
            notes.push(format!(
                "the scenario requires CUDA {}, because these sources are copies of that toolkit's files or have their paths: {}",
                toolkit.version,
                tied.join(", ")
            ));
        }
        let mut variant = Variant {
            requires,
            ..Variant::new(files.sources, files.steps, run, Vec::new())
        };
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        let redacted = secrets::redact(&mut variant, variables);
        if !redacted.is_empty() {
            let (names, stand_in) = (join(redacted, ", "), secrets::STAND_IN);
            notes.push(format!(
                "the scenario has {stand_in} in place of the value of {names}"
            ));
        }
        Ok(Draft {
            variant,
            account: files.account,
            notes,
            failed,
        })
    }
}
