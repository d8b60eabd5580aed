//! Follows the failure in a log, as far as its files are still there.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::link::{Invocation, Variables};
use super::project::{Project, Recipe};
use super::scene::{Input, Scene, Stage, tidy};
use super::{Followed, follow};
use crate::check::loader;
use crate::error_text::faults::{Fault, Kind, Side, fault_in, faults, plain_lines};
use base::command_line::is_library;
use base::support::{files, pattern};

/// How far before a complaint its command is sought.
const MOST_LINES_BACK: usize = 2000;

pattern!(FOLDER_CHANGE = r"(Entering|Leaving) directory '(.+)'");

/// `named` are the files and folders that the user has pointed to.
pub fn follow_log(text: &str, here: &Path, named: &[PathBuf]) -> Followed {
    let faults = faults(text);
    let Some(first) = faults.iter().find(|it| it.kind != Kind::NoDependency) else {
        return Followed::default();
    };
    let named = named.iter().map(|it| tidy(&here.join(it))).collect_vec();
    let folders = named
        .iter()
        .filter_map(|it| it.ancestors().find(|it| it.is_dir()));
    let places = [here]
        .into_iter()
        .chain(folders)
        .map(Path::to_owned)
        .collect_vec();
    let lines = plain_lines(text);
    let log = Log {
        at: lines
            .iter()
            .position(|it| fault_in(it).as_ref() == Some(first)),
        lines,
        first,
        named,
        places,
        variables: super::own_variables(),
    };
    let scene = match first.is_loaders() {
        true => log.of_load(),
        false => log
            .of_command()
            .or_else(|| log.of_recipe())
            .or_else(|| log.of_files()),
    };
    scene.map_or_else(Followed::default, |it| follow(&it, &faults))
}

struct Log<'a> {
    lines: Vec<String>,
    first: &'a Fault,
    /// The line that has it.
    at: Option<usize>,
    named: Vec<PathBuf>,
    places: Vec<PathBuf>,
    variables: Variables,
}

impl Log<'_> {
    /// The files that were named, or are in a folder that was.
    fn named_files(&self) -> Vec<PathBuf> {
        let within = |it: &PathBuf| Project::of_folder(it).files().to_vec();
        self.named.iter().flat_map(within).collect()
    }

    fn scene(&self, command: &Invocation) -> Scene {
        let mut command = command.clone();
        command.variables = self
            .variables
            .clone()
            .into_iter()
            .chain(command.variables)
            .collect();
        let is_ptxas = self.at.is_some_and(|it| self.lines[it].contains("ptxas"));
        let stage = match (command.stage(), self.first.kind) {
            // A command that also links has then not come so far.
            (Stage::Link, Kind::Undefined(Side::Device)) if is_ptxas => Stage::Compile,
            (Stage::Link, Kind::Undefined(Side::Device) | Kind::Twice(Side::Device)) => {
                Stage::DeviceLink
            }
            (stage, _) => stage,
        };
        Scene::of_build(&command, &command, stage, &self.places)
    }

    /// Whether its own files are here, and the complaint can be about it.
    fn fits(&self, scene: &Scene) -> bool {
        let own = scene.inputs.iter().filter(|it| !it.word.starts_with("-l"));
        let is_here = own.clone().any(|it| it.readable.is_some())
            || scene.sources.iter().any(|it| it.is_file());
        let has = |text: &str| {
            scene
                .tool
                .iter()
                .flat_map(|it| &it.words)
                .any(|it| it.contains(text))
        };
        match self.first.kind {
            Kind::Refused(_) => has(&self.first.subject),
            Kind::NoLibrary | Kind::NoFile => is_here && has(&self.first.subject),
            Kind::Undefined(Side::Device) => is_here,
            _ => is_here && scene.stage != Stage::Compile,
        }
    }

    /// The nearest before the complaint whose output is absent, since a parallel build mixes its commands.
    fn of_command(&self) -> Option<Scene> {
        let at = self.at?;
        let (mut folders, mut commands) = (Vec::<PathBuf>::new(), Vec::new());
        for (place, line) in self.lines[..at].iter().enumerate() {
            match FOLDER_CHANGE.captures(line) {
                Some(found) if &found[1] == "Entering" => folders.push(found[2].into()),
                Some(_) => drop(folders.pop()),
                None if place + MOST_LINES_BACK >= at => {
                    commands.push((line, folders.last().cloned()))
                }
                None => {}
            }
        }
        let starts = self.places.iter().rev();
        let tried = commands.iter().rev().cartesian_product(starts).filter_map(
            |((line, folder), start)| {
                Invocation::in_line(line, &start.join(folder.as_deref().unwrap_or(start)))
            },
        );
        let is_flag = matches!(self.first.kind, Kind::Refused(_));
        let unfinished = tried.filter(|it| is_flag || it.output().is_none_or(|it| !it.exists()));
        unfinished
            .map(|it| self.scene(&it))
            .find(|it| self.fits(it))
    }

    /// A link of the build system's whose output is absent, and which the log names.
    fn of_recipe(&self) -> Option<Scene> {
        let folder = self.places.last()?;
        let project = Project::around(folder, &self.places);
        let mut said = self
            .lines
            .iter()
            .filter(|it| it.contains("***") || it.starts_with("FAILED"));
        let said = said.join("\n");
        let is_said = |it: &&Recipe| said.contains(files::name_of(&it.output));
        let unfinished = project.recipes().iter().filter(|it| !it.output.exists());
        let unfinished = unfinished.filter(|it| !self.named.is_empty() || is_said(it));
        let has_objects = |scene: &Scene| {
            scene
                .inputs
                .iter()
                .all(|it| it.readable.is_some() || !it.word.ends_with(".o"))
        };
        let scenes = unfinished
            .sorted_by_key(|it| !is_said(it))
            .map(|it| self.scene(&it.invocation));
        scenes.filter(has_objects).find(|it| self.fits(it))
    }

    fn of_files(&self) -> Option<Scene> {
        let folder = self.places.get(1)?;
        let inputs = self
            .named_files()
            .into_iter()
            .filter(|it| is_library(it))
            .map(|path| Input {
                readable: Some(path.clone()),
                word: files::name_of(&path).to_owned(),
                path,
                ..Input::default()
            });
        let is_on_device = matches!(
            self.first.kind,
            Kind::Undefined(Side::Device) | Kind::Twice(Side::Device)
        );
        matches!(self.first.kind, Kind::Undefined(_) | Kind::Twice(_)).then(|| Scene {
            stage: if is_on_device {
                Stage::DeviceLink
            } else {
                Stage::Link
            },
            here: self.places[0].clone(),
            inputs: inputs.collect(),
            variables: self.variables.clone(),
            project: Project::around(folder, &self.places),
            ..Scene::default()
        })
    }

    /// Loads the file that the loader names or, failing that, the named one that needs the library.
    fn of_load(&self) -> Option<Scene> {
        let (here, user) = (&self.places[0], self.first.user.as_deref().map(Path::new));
        let is_it = |path: &PathBuf| match user {
            Some(user) => path.file_name() == user.file_name(),
            None => binary::needed(path).is_ok_and(|it| it.contains(&self.first.subject)),
        };
        let own = user.map(|it| here.join(it)).filter(|it| it.is_file());
        let path = own.or_else(|| self.named_files().into_iter().find(is_it))?;
        let library_path = self
            .variables
            .get("LD_LIBRARY_PATH")
            .into_iter()
            .flat_map(std::env::split_paths);
        let (process, search) = loader::alone(&path, &library_path.collect_vec(), here)?;
        let lost = process
            .missing
            .iter()
            .find(|it| it.name == self.first.subject);
        let needer = match self.first.kind {
            Kind::NotLoaded => &process.file(lost?.needed_by).path,
            _ => &path,
        };
        let fault = Fault {
            user: Some(needer.display().to_string()),
            ..self.first.clone()
        };
        Some(Scene::of_load(
            &process,
            &search,
            &fault,
            self.variables.clone(),
            &self.places,
        ))
    }
}
