//! Makes a variant of a recording.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::allowed::{Account, AllowedFiles, LeftOut, Taken};
use super::call::{ToolCall, read_file, tidy};
use super::files::DraftFiles;
use super::places::PathMap;
use super::record::RunCommand;
use super::select::SelectedCalls;
use base::command_line::BuildTool;

use super::toolkits::{UsedToolkits, root_of};
use super::{run, secrets};
use base::support::process::watch::Invocation;
use base::support::{Result, abridge, count, files};
use suite::model::Axis;
use suite::scenario::{FileName, Requires, Variant};
use suite::toolchain::KnownToolkits;

pub struct Drafter<'a> {
    /// The calls that become steps, each with its place among all.
    chosen: Vec<(usize, &'a ToolCall<'a>)>,
    failed: Option<usize>,
    run: Option<(&'a RunCommand<'a>, &'a ToolCall<'a>)>,
    pub places: PathMap,
    allowed: AllowedFiles,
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
        calls: &'a [ToolCall<'a>],
        selected: &'a SelectedCalls,
        run: Option<(&'a RunCommand<'a>, &'a ToolCall<'a>)>,
        inventory: &KnownToolkits,
        start: &Path,
        include: &[PathBuf],
    ) -> Result<Self> {
        let chosen = Vec::from_iter(selected.calls.iter().map(|at| &calls[*at]));
        let ran = run.map(|(_, call)| call);
        let toolkits = UsedToolkits::used_by(&chosen, ran, inventory);
        let allowed = AllowedFiles::new(&chosen, ran, include)?;
        let read = ran.into_iter().flat_map(|it| &it.read);
        let data = read.filter(|it| allowed.reason(&it.real).is_some());
        let data = data.map(|it| tidy(&it.path));
        let data = data.chain(allowed.included.iter().map(|(path, _)| path.clone()));
        Ok(Self {
            places: PathMap::new(start, toolkits, &chosen, ran, data.collect()),
            doubtful: Vec::new(),
            chosen: selected.calls.iter().copied().zip(chosen).collect(),
            failed: selected.failed,
            allowed,
            run,
        })
    }

    fn calls(&self) -> impl Iterator<Item = &'a ToolCall<'a>> {
        self.chosen.iter().map(|(_, call)| *call)
    }

    /// The C++ compiler that nvcc was told of, or else the one that the build called or nvcc found.
    pub fn host_compiler(&self) -> Option<PathBuf> {
        let named = self.calls().find_map(|call| {
            let name = call.value("-ccbin")?;
            let path = if name.contains('/') {
                call.path(name)
            } else {
                name.into()
            };
            match path.is_dir() {
                true => Some(path.join("g++")),
                false => Some(path),
            }
        });
        let called = || {
            let call = self.calls().find(|it| it.tool == BuildTool::Cxx)?;
            let Invocation { program, argv, .. } = call.invocation;
            // clang++ is a link to clang, which is a compiler of C under that name.
            let beside = program.with_file_name(files::name_of(argv.first()?.as_ref()));
            Some(if beside.exists() {
                beside
            } else {
                program.clone()
            })
        };
        let mut helpers = self.calls().flat_map(|it| it.invocation.helpers.keys());
        let found = helpers.find(|it| files::name_of(it).contains("gcc"));
        let compiler = named.or_else(called).or(found.cloned())?;
        Some(compiler.with_file_name(match files::name_of(&compiler) {
            "cc" => "c++".to_owned(),
            name => name.replace("gcc", "g++"),
        }))
    }

    /// With `literal`, the steps that decide the result keep their own commands.
    pub fn draft(&self, literal: bool) -> Result<Draft> {
        let mut files = DraftFiles::new(&self.places, &self.allowed, &self.chosen);
        let (toolkits, mut failed) = (&self.places.toolkits, None);
        for &(at, call) in &self.chosen {
            let is_last = self.failed.is_none_or(|it| it == at);
            let mut others = toolkits.0.iter().skip(1);
            let other = others.find(|it| Some(&it.root) == root_of(call).as_ref());
            let other = other.map(|it| it.version.release());
            let name = files.add_steps(at, call, other, literal && is_last)?;
            failed = name.filter(|_| self.failed == Some(at)).or(failed);
        }
        for path in self.doubtful.iter().chain(&self.allowed.passed_over) {
            files.leave_out(path, LeftOut::Private);
        }
        let run = self
            .run
            .map(|(command, call)| run::translate(command, call, &mut files));
        let run = run.transpose()?;
        for (path, real) in self.allowed.included.iter().cloned() {
            let file = read_file(path, real, None);
            if files.take(&file, Taken::Named)?.is_none() {
                let left_out = &mut files.account.left_out;
                left_out.entry(file.path).or_insert(LeftOut::Machine);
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
                abridge(&files.prebuilt.iter().join("\n"), 6)
            ));
        }
        let mut requires = Requires {
            libraries: files.libraries.into_iter().collect(),
            programs: files.programs.into_iter().collect(),
            ..Requires::default()
        };
        let all = self.calls().chain(self.run.map(|it| it.1)).collect_vec();
        let tied = toolkits.tied(&files.sources, &all);
        if let (Some(toolkit), [_, ..]) = (toolkits.0.first(), &tied[..]) {
            let version = &toolkit.version;
            requires.when.pin(Axis::Toolkit, None, Some(version));
            notes.push(format!(
                "the scenario requires CUDA {version}, because these sources are copies of that toolkit's files or have their paths: {}",
                tied.join(", ")
            ));
        }
        let mut variant = Variant {
            requires,
            ..Variant::new(files.sources, files.steps, run, Vec::new())
        };
        let redacted = secrets::redact(&mut variant);
        if !redacted.is_empty() {
            let (names, stand_in) = (redacted.iter().join(", "), secrets::STAND_IN);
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
