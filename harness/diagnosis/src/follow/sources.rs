//! The project's sources that define a name.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::name::Name;
use super::places::{Tier, is_shared};
use super::project::read_text;
use super::scene::{Scene, Stage};
use super::{Unit, image_at};
use crate::check::observed::is_installed;
use base::cxx::{self, Definition};
use base::support::{files, on_all_cores, pattern};

/// A larger file is generated data.
const LARGEST: u64 = 4 << 20;
/// A shorter one may be in a file by chance, or be left in none by the optimiser.
const SHORTEST_STRING: usize = 10;

pattern!(CODE = r"\.(?:cu|c|cc|cpp|cxx|C)$");
pattern!(HEADER = r"\.(?:h|hh|hpp|hxx|cuh|inl|inc|ipp|tpp|tcc)$");

pub struct Source {
    pub path: PathBuf,
    /// With its line.
    label: String,
    pub is_header: bool,
    pub definition: Definition,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl Source {
    pub fn is_cuda(&self) -> bool {
        files::name_of(&self.path).ends_with(".cu")
    }

    /// A file that was built from it: one of the step's inputs, or else any in the project. A source
    /// that the failed command compiles stands for its own object.
    pub fn object(&self, scene: &Scene) -> Option<PathBuf> {
        let name = files::name_of(&self.path);
        let stem = name.rsplit_once('.').map_or(name, |it| it.0);
        // nvcc does not say which extension a source had.
        let object = || {
            objects(scene)
                .get(name)
                .or_else(|| objects(scene).get(&format!("{stem}.cu")))
        };
        let marks = [format!("\0{name}\0"), format!("_{stem}.cudafe1.cpp\0")];
        let has_it = |path: &&PathBuf| {
            image_at(path).is_some_and(|it| marks.iter().any(|mark| it.mentions(mark.as_bytes())))
        };
        let library = || {
            scene
                .files_in(Tier::Project)
                .iter()
                .filter(|it| is_shared(it) && !it.is_symlink())
                .find(has_it)
        };
        let own = scene.sources.iter().find(|it| **it == self.path);
        let known = own.or_else(object).or_else(library).cloned();
        known.or_else(|| self.stripped_input(scene))
    }

    /// A file that was loaded, and whose symbols are gone, but that has most of this source's strings.
    pub fn stripped_input(&self, scene: &Scene) -> Option<PathBuf> {
        let text = read_text(&self.path).filter(|_| scene.stage == Stage::Load)?;
        let literals = cxx::tokens(&text).filter_map(|it| text[it].strip_prefix('"'));
        let strings = literals.filter_map(|it| it.split(['"', '\\']).next());
        let strings = strings
            .filter(|it| it.len() >= SHORTEST_STRING)
            .collect_vec();
        let has_them = |path: &&PathBuf| {
            let image = image_at(path).filter(|it| !it.has_local_symbols);
            let has = |text: &&&str| image.iter().any(|it| it.mentions(text.as_bytes()));
            strings.iter().filter(has).count() * 2 > strings.len()
        };
        let inputs = scene.inputs.iter().map(|it| &it.path);
        inputs
            .filter(|it| !is_installed(it))
            .find(has_them)
            .cloned()
    }
}

/// The objects and archives, by the name of each source that they have.
fn objects(scene: &Scene) -> &HashMap<String, PathBuf> {
    scene.objects.get_or_init(|| {
        let inputs = scene
            .inputs
            .iter()
            .filter_map(|it| Some((&it.path, it.readable.as_ref()?)));
        let others = scene.files_in(Tier::Project).iter().map(|it| (it, it));
        let sources = on_all_cores(
            inputs.chain(others).filter(|it| !is_shared(it.0)),
            |(path, readable)| {
                let tables = binary::symbol_tables(readable, &|_| false).unwrap_or_default();
                Vec::from_iter(tables.iter().filter_map(|it| {
                    Some((Unit::new(scene, path, None, it).source?, path.clone()))
                }))
            },
        );
        sources.into_iter().flatten().rev().collect()
    })
}

/// Calls `read` on the text of each source and header that has `word`.
pub fn with_word<T: Send>(
    scene: &Scene,
    word: &str,
    read: impl Fn(&Path, &str) -> Vec<T> + Sync,
) -> Vec<T> {
    let is_code =
        |it: &&PathBuf| CODE.is_match(files::name_of(it)) || HEADER.is_match(files::name_of(it));
    let in_file = |path: &PathBuf| {
        let is_small = path.metadata().is_ok_and(|it| it.len() <= LARGEST);
        let text = is_small.then(|| read_text(path)).flatten();
        let text = text.filter(|it| memchr::memmem::find(it.as_bytes(), word.as_bytes()).is_some());
        text.map_or(Vec::new(), |it| read(path, &it))
    };
    let found = on_all_cores(scene.project.files().iter().filter(is_code), in_file);
    found.into_iter().flatten().collect()
}

/// CUDA sources first, and headers last.
pub fn defining(scene: &Scene, name: &Name) -> Vec<Source> {
    let Some(word) = name.word() else {
        return Vec::new();
    };
    let fits = |it: &Definition| {
        let scope = it.scopes.last().map(String::as_str);
        let is_in_scope = match name.scope() {
            // A class's tables are emitted with its members, of which its constructor has its name.
            _ if name.table.is_some() => scope == Some(word),
            _ if word != name.base().trim_start_matches('~') => false,
            // A macro may open a namespace.
            Some(own) => {
                it.scopes.iter().any(|it| it == own) || scope.is_none() && name.is_template()
            }
            None => scope.is_none() || !name.is_cxx() && !it.is("inline"),
        };
        is_in_scope
            && name
                .parameter_count()
                .is_none_or(|count| it.parameters == Some(count))
    };
    let found = with_word(scene, word, |path, text| {
        let all = cxx::definitions(text, word).into_iter().filter(fits);
        Vec::from_iter(all.map(|definition| Source {
            path: path.to_owned(),
            label: format!("{}:{}", scene.show(path), definition.line),
            is_header: HEADER.is_match(files::name_of(path)),
            definition,
        }))
    });
    let text = |it: &Source| {
        (
            files::name_of(&it.path).to_owned(),
            it.definition.line,
            read_text(&it.path),
        )
    };
    // A copy of a source, as in an installed or staged tree, is no second one.
    found
        .into_iter()
        .unique_by(text)
        .sorted_by_key(|it| (it.is_header, !it.is_cuda()))
        .collect()
}

/// The sources that `#include` this one.
pub fn including(scene: &Scene, source: &Path) -> Vec<PathBuf> {
    let name = files::name_of(source);
    with_word(scene, name, |path, text| {
        let has_it = cxx::includes(text)
            .iter()
            .any(|it| Path::new(it.header).ends_with(name));
        Vec::from_iter(has_it.then(|| path.to_owned()))
    })
}
