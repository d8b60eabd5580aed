//! Finds the symbols that are like some names, in each file of a tier.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};

use super::name::Name;
use super::places::{Tier, family, is_shared};
use super::scene::{Scene, Stage};

use crate::check::files::images;
use crate::error_text::faults::Fault;
use base::support::{files, locked, on_all_cores, pattern};
use binary::{Arch, Reach, Role, Space, Table, symbol_tables};

// What nvcc calls a source on its way through the host compiler, and an object that it makes.
pattern!(INTERMEDIATE = r"^(?:tmpxft_\w+-\d+_)?(.+?)(?:\.compute_\w+)?\.cudafe1\.cpp$");

pattern!(EXTENSION = r"\.(c|cc|cpp|cxx)\.o$");

/// One object, member of an archive, library or program.
#[derive(Clone, Debug)]
pub struct Unit {
    pub path: PathBuf,
    pub member: Option<String>,
    /// As the user knows it.
    pub label: String,
    /// The name of an object's source.
    pub source: Option<String>,
    /// Its place among the inputs.
    pub input: Option<usize>,
    pub is_object: bool,
    pub has_device_code: bool,
    /// It was compiled with `-rdc=true`.
    pub is_relocatable: bool,
}

impl Unit {
    pub fn new(scene: &Scene, path: &Path, input: Option<usize>, table: &Table) -> Self {
        let source = table.source.as_ref().map(|it| {
            // nvcc does not record the extension, which the object's name may have.
            let object = table.member.as_deref().unwrap_or(files::name_of(path));
            let extension = EXTENSION
                .captures(object)
                .map_or("cu".to_owned(), |it| it[1].to_owned());
            INTERMEDIATE
                .replace(files::name_of(it.as_ref()), format!("${{1}}.{extension}"))
                .into_owned()
        });
        let is_temporary = !path.exists() || path.parent() == Some(&std::env::temp_dir());
        let label = match (&table.member, &source) {
            (Some(_), Some(source)) => format!("{source} (in {})", scene.show(path)),
            (Some(member), None) => format!("{}({member})", scene.show(path)),
            (None, Some(source)) if is_temporary || path.iter().any(|it| it == "CMakeFiles") => {
                source.clone()
            }
            (None, _) => scene.show(path),
        };
        Self {
            path: path.to_owned(),
            member: table.member.clone(),
            is_object: table.is_object,
            has_device_code: table.has_device_code,
            is_relocatable: table.is_relocatable,
            label,
            source,
            input,
        }
    }

    /// The file whose target compiles it. An archive may have the objects of other targets.
    pub fn compiled_as<'a>(&'a self, scene: &'a Scene) -> &'a Path {
        let is_it = |it: &&PathBuf| {
            Some(files::name_of(it)) == self.member.as_deref()
                && scene.project.target_of(it).is_some()
        };
        let own = scene
            .files_in(Tier::Project)
            .iter()
            .filter(is_it)
            .exactly_one();
        own.map_or(&self.path, |it| it)
    }

    pub fn is_library(&self) -> bool {
        self.member.is_some() || !self.is_object && is_shared(&self.path)
    }

    pub fn is(&self, other: &Self) -> bool {
        (&self.path, &self.member) == (&other.path, &other.member)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// A symbol in a file.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub unit: Unit,
    pub name: Name,
    pub reach: Reach,
    pub is_mergeable: bool,
    pub version: Option<String>,
    /// Of one in device code.
    pub device: Option<OnDevice>,
}

#[derive(Clone, Debug)]
pub struct OnDevice {
    pub role: Role,
    pub space: Space,
    pub architectures: Vec<Arch>,
}

impl Sighting {
    pub fn is_definition(&self) -> bool {
        self.reach != Reach::Undefined
    }

    /// Whether a link that had its file could use it.
    pub fn is_linkable(&self) -> bool {
        match self.unit.is_object {
            true => self.reach <= Reach::Hidden,
            false => self.reach == Reach::Exported && self.unit.is_library(),
        }
    }
}

/// Looks for several names at once, in each tier when that is first asked about.
pub struct Hunt<'a> {
    pub scene: &'a Scene,
    likeness: Option<Regex>,
    host: [OnceLock<Vec<Sighting>>; 4],
    device: [OnceLock<Vec<Sighting>>; 4],
}

impl<'a> Hunt<'a> {
    pub fn new(scene: &'a Scene, faults: &[&Fault]) -> Self {
        let any = faults
            .iter()
            .map(|it| Name::new(&it.subject).likeness())
            .join("|");
        Self {
            likeness: RegexBuilder::new(&any)
                .case_insensitive(true)
                .unicode(false)
                .build()
                .ok(),
            host: Default::default(),
            device: Default::default(),
            scene,
        }
    }

    fn is_like(&self, name: &[u8]) -> bool {
        self.likeness.as_ref().is_some_and(|it| it.is_match(name))
    }

    /// Each file of a tier once: where it is, where to read it, and its place among the inputs.
    fn files(&self, tier: Tier) -> Vec<(&Path, &Path, Option<usize>)> {
        let inputs = self.scene.inputs.iter().enumerate();
        let inputs =
            inputs.filter_map(|(at, it)| Some((&*it.path, it.readable.as_deref()?, Some(at))));
        if tier == Tier::Inputs {
            return inputs.collect();
        }
        let outputs = self
            .scene
            .output
            .iter()
            .filter(|_| self.scene.stage != Stage::Load);
        let taken = inputs.map(|it| it.0).chain(outputs.map(PathBuf::as_path));
        let mut seen = HashSet::<_>::from_iter(taken.filter_map(|it| it.canonicalize().ok()));
        let all = self.scene.files_in(tier);
        // An installed archive is large, and has what its shared library has. One of the step's may have more.
        let own = HashSet::<_>::from_iter(
            self.scene
                .inputs
                .iter()
                .filter(|it| is_shared(&it.path))
                .map(|it| family(&it.path)),
        );
        let shared = all.iter().filter(|it| {
            tier > Tier::Project
                && is_shared(it)
                && (tier == Tier::System || !own.contains(&family(it)))
        });
        let shared = HashSet::<_>::from_iter(shared.map(|it| (it.parent(), family(it))));
        let wanted = all
            .iter()
            .filter(|it| is_shared(it) || !shared.contains(&(it.parent(), family(it))));
        let distinct = wanted.filter(|it| {
            it.canonicalize()
                .is_ok_and(|it| it.is_file() && seen.insert(it))
        });
        distinct.map(|it| (&**it, &**it, None)).collect()
    }

    fn tables(
        &self,
        path: &Path,
        tier: Tier,
        wanted: &(dyn Fn(&[u8]) -> bool + Sync),
    ) -> Vec<Table> {
        symbol_tables(path, wanted).unwrap_or_else(|error| {
            locked(&self.scene.unread).extend((tier <= Tier::Project).then(|| error.to_string()));
            Vec::new()
        })
    }

    pub fn on_host(&self, tier: Tier) -> &[Sighting] {
        let in_file = |(path, readable, input): (&Path, &Path, Option<usize>)| {
            let mut found = Vec::new();
            for table in self
                .tables(readable, tier, &|it| self.is_like(it))
                .iter()
                .filter(|it| !it.symbols.is_empty())
            {
                let unit = Unit::new(self.scene, path, input, table);
                let symbols = table
                    .symbols
                    .iter()
                    .filter(|it| tier <= Tier::Project || it.reach <= Reach::Hidden);
                found.extend(symbols.map(|it| Sighting {
                    unit: unit.clone(),
                    name: Name::new(&it.name),
                    reach: it.reach,
                    is_mergeable: it.is_mergeable,
                    version: it.version.clone(),
                    device: None,
                }));
            }
            found
        };
        self.host[tier as usize].get_or_init(|| on_all_cores(self.files(tier), in_file).concat())
    }

    /// Of what is installed, only the archives of device code are read.
    pub fn on_device(&self, tier: Tier) -> &[Sighting] {
        let in_file =
            |(path, readable, input): (&Path, &Path, Option<usize>)| {
                let is_own = !crate::check::observed::is_installed(path);
                let tables = match is_own
                    || !is_shared(path) && (input.is_some() || family(path).contains("dev"))
                {
                    true => self.tables(readable, tier, &|_| false),
                    false => Vec::new(),
                };
                let images = tables
                    .iter()
                    .any(|it| it.has_device_code)
                    .then(|| images(readable).ok())
                    .flatten();
                // Another device link's output has only a copy, and may be left from an earlier build.
                let is_home = input.is_some() || is_shared(path);
                let mut found = Vec::new();
                for (member, image) in images.iter().flatten() {
                    let table = tables.iter().find(|it| it.member == *member);
                    let modules = image
                        .modules
                        .iter()
                        .filter(|it| is_home || it.role != Role::Linked);
                    for (module, table) in modules.cartesian_product(table) {
                        let symbols = module
                            .code()
                            .ok()
                            .flatten()
                            .into_iter()
                            .flat_map(|it| &it.symbols);
                        found.extend(symbols.filter(|it| self.is_like(it.name.as_bytes())).map(
                            |it| Sighting {
                                unit: Unit::new(self.scene, path, input, table),
                                name: Name::new(&it.name),
                                reach: match (it.defined, it.local) {
                                    (false, _) => Reach::Undefined,
                                    (true, true) => Reach::Local,
                                    (true, false) => Reach::Exported,
                                },
                                is_mergeable: it.weak,
                                version: None,
                                device: Some(OnDevice {
                                    role: module.role,
                                    space: it.space,
                                    architectures:
                                        module.entries.iter().map(|it| it.arch).collect(),
                                }),
                            },
                        ));
                    }
                }
                found
            };
        self.device[tier as usize].get_or_init(|| on_all_cores(self.files(tier), in_file).concat())
    }
}
