//! How surely a mistake stops an import.

use std::path::Path;

use itertools::Itertools;

use super::blame::Cause;
use super::breaks::{Break, Lack};
use super::survey::Survey;
use crate::check::File;
use crate::check::process::is_python_extension;
use base::support::{files, grouped};
use binary::ImageKind;

/// What Python opens itself, as a module or as a framework's operators.
fn is_module(file: &File) -> bool {
    file.image.kind == ImageKind::Shared
        && (is_python_extension(file) || !files::name_of(&file.path).starts_with("lib"))
}

impl Survey<'_> {
    /// Whether a module takes a symbol that only this library has, so that Python must open it during the import.
    fn is_preloaded(&self, package: usize, library: &File) -> bool {
        let own = self.files_of(package);
        let definers = |name: &str| {
            own.clone()
                .filter(|it| it.image.export(name).is_some())
                .count()
        };
        let imports = own
            .clone()
            .filter(|it| is_module(it))
            .flat_map(|it| it.image.imports());
        let mut wanted = imports.filter(|it| !it.weak && it.version.is_none());
        wanted.any(|it| library.image.export(&it.name).is_some() && definers(&it.name) == 1)
    }

    /// Whether a package cannot be imported for it, and does not only lose what it opens on demand.
    pub(super) fn stops_import(&self, cause: &Cause, breaks: &[Break]) -> bool {
        let modules = |package: usize| self.files_of(package).filter(|it| is_module(it));
        let importable = self
            .files
            .keys()
            .copied()
            .filter(|it| modules(*it).next().is_some());
        // One whose modules another has written over is still there to be served.
        let environment = &self.environment;
        let has_lost_modules = |it: &usize| {
            let mut listed = environment.packages[*it].libraries();
            listed.any(|it| {
                !files::name_of(&it.0).starts_with("lib") && environment.owners_of(&it.0).len() > 1
            })
        };
        let overwritten = (0..environment.packages.len()).filter(has_lost_modules);
        let serving = environment.closure(importable.chain(overwritten));
        if let Cause::Damaged(package) = *cause {
            let record = &self.environment.packages[package];
            let was_module = |it: &Path| {
                !files::name_of(it).starts_with("lib") && !it.iter().any(|it| it == "tests")
            };
            let is_all_lost = || record.lost().count() == record.libraries().count();
            if record.lost().any(was_module) || !serving.contains(&package) && is_all_lost() {
                return true;
            }
        }
        let failing = breaks.iter().filter(|it| !matches!(it.lack, Lack::Copy(_)));
        let failing = failing.filter_map(|it| Some((self.owner(&it.opened)?, &it.opened)));
        // With nothing wrong in the records, a module that fails may be an optional one.
        let is_guess = matches!(
            cause,
            Cause::OtherBuild(..)
                | Cause::Unprovided(_)
                | Cause::OutOfReach(_)
                | Cause::WithoutCuda(_)
        );
        grouped(failing).into_iter().any(|(package, opened)| {
            let opened = opened.into_iter().unique_by(|it| it.place());
            match serving.contains(&package) {
                true => {
                    let count = opened
                        .filter(|it| is_module(it) || self.is_preloaded(package, it))
                        .count();
                    count > 0 && (!is_guess || 2 * count >= modules(package).count())
                }
                false => {
                    let lost = self.environment.packages[package].lost().count();
                    !is_guess || opened.count() >= self.files_of(package).count() + lost
                }
            }
        })
    }
}
