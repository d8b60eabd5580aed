//! Which installed package a file belongs to, by the lists that pip and conda keep.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use base::support::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PackageManager {
    Pip,
    Conda,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub installer: PackageManager,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// An entry of `conda-meta/`, or the `info/index.json` of a package, which lists no files.
#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    #[serde(default)]
    files: Vec<PathBuf>,
}

/// What the lists in one folder say.
#[derive(Default)]
struct Lists {
    packages: Vec<Package>,
    /// By the real path of the folder, and the name.
    files: HashMap<PathBuf, usize>,
    /// The folder is this package, unpacked.
    whole: Option<Package>,
}

/// Reads each folder's lists when a file below it is first asked about. A list that is damaged only
/// leaves its files without an owner.
#[derive(Default)]
pub struct Owners(HashMap<PathBuf, Lists>);

impl Owners {
    /// The outermost list decides: conda installs Python's lists too, and is the one to ask.
    pub fn of(&mut self, file: &Path) -> Option<Package> {
        let file = file.canonicalize().ok()?;
        let folders: Vec<_> = file.ancestors().skip(1).collect();
        folders.into_iter().rev().find_map(|folder| {
            let known = self.0.entry(folder.to_owned());
            let lists = known.or_insert_with(|| Lists::read(folder));
            let listed = lists.files.get(&file).map(|&at| &lists.packages[at]);
            listed.or(lists.whole.as_ref()).cloned()
        })
    }
}

impl Lists {
    fn read(folder: &Path) -> Self {
        let mut lists = Self {
            whole: conda_record(&folder.join("info/index.json")).map(|(package, _)| package),
            ..Self::default()
        };
        // A virtualenv's programs are outside `site-packages`, and in its lists.
        let mut sites = vec![folder.to_owned()];
        if folder.join("pyvenv.cfg").is_file() {
            let pythons = files::entries(&folder.join("lib"));
            sites.extend(pythons.iter().map(|it| it.join("site-packages")));
        }
        for site in sites {
            let entries = files::entries(&site);
            for (package, files) in entries.iter().filter_map(|it| wheel_record(it)) {
                lists.add(package, &site, files);
            }
        }
        for record in files::entries(&folder.join("conda-meta")) {
            if let Some((package, files)) = conda_record(&record) {
                lists.add(package, folder, files);
            }
        }
        lists
    }

    fn add(&mut self, package: Package, base: &Path, files: Vec<PathBuf>) {
        for file in files {
            let (mut path, mut rest) = (base.to_owned(), file.as_path());
            while let Ok(below) = rest.strip_prefix("..") {
                path.pop();
                rest = below;
            }
            self.files.insert(path.join(rest), self.packages.len());
        }
        self.packages.push(package);
    }
}

/// The package of a folder `NAME-VERSION.dist-info`, and the files in its `RECORD`.
fn wheel_record(folder: &Path) -> Option<(Package, Vec<PathBuf>)> {
    let stem = files::name_of(folder).strip_suffix(".dist-info")?;
    let (name, version) = stem.split_once('-')?;
    let record = Some(folder.join("RECORD")).filter(|it| it.is_file())?;
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true);
    let rows = reader.from_reader(File::open(record).ok()?).into_records();
    let rows = rows.map_while(Result::ok);
    let files = rows.filter_map(|row| Some(row.get(0)?.into()));
    let package = Package {
        name: name.replace('_', "-"),
        version: version.to_owned(),
        installer: PackageManager::Pip,
    };
    Some((package, files.collect()))
}

fn conda_record(path: &Path) -> Option<(Package, Vec<PathBuf>)> {
    let bytes = path.is_file().then(|| fs::read(path))?.ok()?;
    let record: CondaRecord = serde_json::from_slice(&bytes).ok()?;
    let package = Package {
        name: record.name,
        version: record.version,
        installer: PackageManager::Conda,
    };
    Some((package, record.files))
}
