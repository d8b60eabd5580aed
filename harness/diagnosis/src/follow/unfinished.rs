//! The links that a build folder has yet to make.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::project::{Project, Recipe};
use super::scene::{Scene, Stage, tidy};
use super::{follow_unheard, own_variables};
use crate::Finding;
use base::command_line::is_library;
use base::support::files::modified;

/// How many of them are worked out.
const MOST: usize = 16;

/// What the build files in a folder say of it.
#[derive(Default)]
pub struct Unfinished {
    /// Whether there are any.
    pub is_described: bool,
    /// The outputs that are absent, though all their objects are there.
    pub outputs: Vec<PathBuf>,
    /// Why those cannot be linked.
    pub findings: Vec<Finding>,
}

pub fn unfinished(folder: &Path) -> Unfinished {
    let folder = tidy(&std::path::absolute(folder).unwrap_or(folder.to_owned()));
    let is_described = ["CMakeCache.txt", "build.ninja"]
        .iter()
        .any(|it| folder.join(it).is_file());
    let project = Project::of_folder(&folder);
    let recipes = if is_described { project.recipes() } else { &[] };
    let is_ready = |recipe: &&Recipe| {
        let (link, line) = (&recipe.invocation, recipe.invocation.line());
        let is_to_come = |path: &Path| {
            recipes.iter().any(|it| it.output == path)
                || path.extension().is_some_and(|it| it == "o")
        };
        line.files()
            .map(|it| link.path(it))
            .all(|it| it.exists() || !is_to_come(&it))
    };
    let absent = recipes
        .iter()
        .filter(|it| !it.output.exists() && it.invocation.stage() != Stage::Compile);
    let ready = Vec::from_iter(absent.filter(is_ready));
    let here = [std::env::current_dir().unwrap_or(folder.clone())];
    let findings = ready.iter().take(MOST).filter_map(|recipe| {
        let mut link = recipe.invocation.clone();
        link.variables.extend(own_variables());
        let scene = Scene::of_build(&link, &link, link.stage(), &here);
        let mut first = follow_unheard(&scene).findings.into_iter().next()?;
        first.files.insert(0, scene.show(&recipe.output));
        Some(first)
    });
    Unfinished {
        findings: findings.collect(),
        outputs: ready.iter().map(|it| it.output.clone()).collect(),
        is_described,
    }
}

impl Scene {
    /// Each object that a library of the project has yet to get, with that library, which is none of
    /// the step's own. A parallel build stops at its first failure, however far its other targets are.
    pub fn awaited_objects(&self) -> impl Iterator<Item = (PathBuf, &Recipe)> {
        let inputs = self.inputs.iter().map(|it| &it.path);
        let own = HashSet::<_>::from_iter(inputs.chain(&self.output));
        let libraries = self.project.recipes().iter().filter(move |it| {
            let is_object = it.output.extension().is_some_and(|it| it == "o");
            is_library(&it.output) && !is_object && !own.contains(&it.output)
        });
        libraries.flat_map(|recipe| {
            let (link, made) = (&recipe.invocation, modified(&recipe.output));
            let line = link.line();
            let objects = line.files().filter(|it| it.ends_with(".o"));
            let awaited = objects
                .map(|it| link.path(it))
                .filter(|it| modified(it).is_none_or(|compiled| Some(compiled) > made));
            Vec::from_iter(awaited.map(|it| (it, recipe)))
        })
    }
}
