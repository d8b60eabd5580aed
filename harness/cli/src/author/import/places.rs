//! Says whose each path of a build is, and what the scenario calls it.
//!
//! The project's files keep their names below the folder that they share. Headers from elsewhere
//! go under `outside/`. The toolkit's files become placeholders, and the system's stay as they are.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::call::{ToolCall, tidy};
use super::toolkits::UsedToolkits;
use base::command_line::{BuildTool, is_library, is_source};
use base::support::{files, pattern};

const OUTSIDE: &str = "outside";
/// Python's packages keep their own names below this, so that they can be imported.
pub const PACKAGES: &str = "outside/python";
/// The folders of an installation such as /usr, without `src`, where a project may well be.
const INSTALLED: [&str; 9] = [
    "bin", "etc", "include", "lib", "lib32", "lib64", "libexec", "share", "nvvm",
];

// The first folder below one that unrelated projects share.
pattern!(
    TOP = r"^(.*/(site|dist)-packages/[^/]+|.*/registry/src/[^/]+/[^/]+|/(tmp|var/tmp|opt|mnt|root|home/[^/]+|usr/src|usr/local/src|usr/local)/[^/]+|/[^/]+)"
);
// What any compiler brings along, and conda puts beside the toolkit.
pattern!(COMPILERS = r"^lib(c|m|dl|rt|pthread|stdc\+\+|gcc\w*|gomp|atomic)\.");
pattern!(PACKAGE_FOLDER = r"^.*/(site|dist)-packages/");

#[derive(Debug, PartialEq)]
pub enum Owner {
    /// In the scenario, under this name. The top folder is `.`.
    Own(String),
    /// With a placeholder.
    Toolkit(String),
    /// Part of the machine.
    System,
}

#[derive(Default)]
pub struct PathMap {
    /// Below it, paths keep the links in them.
    start: PathBuf,
    pub toolkits: UsedToolkits,
    installations: BTreeSet<PathBuf>,
    /// The folders that gave a step or the run a library other than the toolkit's or the compiler's.
    lenders: BTreeSet<PathBuf>,
    /// The folder with all that was compiled and made.
    project: PathBuf,
    /// By [`TOP`], the folder with all that is taken from there, and its name in the scenario.
    roots: HashMap<PathBuf, (PathBuf, String)>,
}

fn top(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    TOP.find(&text).map_or("/", |it| it.as_str()).into()
}

/// A file straight in a shared folder, such as /tmp, goes with that folder.
fn top_of_file(path: &Path) -> PathBuf {
    let is_straight_in = !path.is_dir() && top(path) == path;
    top(path.parent().filter(|_| is_straight_in).unwrap_or(path))
}

/// Makes the root under each [`TOP`] so wide that it has the `folders` there.
fn widen<'a>(
    roots: &mut BTreeMap<PathBuf, PathBuf>,
    folders: impl IntoIterator<Item = &'a PathBuf>,
) {
    for folder in folders {
        let root = roots.entry(top(folder)).or_insert_with(|| folder.clone());
        while !folder.starts_with(&*root) && root.pop() {}
    }
}

/// The files that the scenario will have for `call`, and one in each search folder that gave any.
fn taken_by(call: &ToolCall<'_>) -> Vec<PathBuf> {
    let read = call.read.iter().filter(|_| call.tool != BuildTool::Rustc);
    let taken = read.filter(|it| it.maker.is_some() || !is_library(&it.path));
    let taken = taken.map(|it| tidy(&it.path)).collect_vec();
    let searched = ["-I", "-isystem", "-iquote"].map(|it| call.values(it));
    let searched = searched.into_iter().flatten().map(|it| call.path(it));
    let used = searched.filter(|it| taken.iter().any(|file| file.starts_with(it)));
    [used.map(|it| it.join("_")).collect(), taken].concat()
}

/// `path` with the links followed in as much of its folder as is still there.
fn resolved(path: &Path) -> PathBuf {
    let mut above = path.ancestors().skip(usize::from(!path.is_dir()));
    let real = above.find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)));
    tidy(real.as_deref().unwrap_or(path))
}

impl PathMap {
    /// `calls` are the build's, and `data` the files that the scenario is to have besides its inputs.
    pub fn new(
        start: &Path,
        toolkits: UsedToolkits,
        calls: &[&ToolCall<'_>],
        run: Option<&ToolCall<'_>>,
        data: BTreeSet<PathBuf>,
    ) -> Self {
        let mut places = Self {
            start: start.to_owned(),
            toolkits,
            ..Self::default()
        };
        let programs = calls.iter().flat_map(|call| call.programs());
        let in_bin =
            programs.filter_map(|it| it.parent().filter(|it| it.ends_with("bin"))?.parent());
        let usual = ["/", "/usr", "/usr/local"].map(Path::new);
        for prefix in in_bin.chain(usual).unique() {
            let is_installed = |path: &PathBuf| {
                let name = files::name_of(path);
                (INSTALLED.contains(&name) || name.contains("-linux-")) && !start.starts_with(path)
            };
            // A project may have a `bin` of its own.
            if prefix != start || usual[..2].contains(&prefix) {
                let entries = files::entries(prefix).into_iter();
                places.installations.extend(entries.filter(is_installed));
            }
        }
        places.find_roots(calls, run, data);
        // A compiler opens libraries of its own too, which no argument names.
        let linked = calls.iter().flat_map(|it| it.named_libraries());
        let loaded = run.into_iter().flat_map(|it| it.read.iter().copied());
        let libraries = linked.chain(loaded).map(|it| tidy(&it.path));
        for path in libraries.unique().filter(|it| is_library(it)) {
            let path = places.settle(&path);
            if !COMPILERS.is_match(files::name_of(&path))
                && places.toolkits.placeholder(&path).is_none()
            {
                places.lenders.extend(path.parent().map(Path::to_owned));
            }
        }
        places
    }

    fn find_roots(
        &mut self,
        calls: &[&ToolCall<'_>],
        run: Option<&ToolCall<'_>>,
        data: BTreeSet<PathBuf>,
    ) {
        let folder = |path: PathBuf| self.settle(&path).parent().map(Path::to_owned);
        let (mut compiled, mut built, mut read) = (Vec::new(), Vec::new(), data);
        for call in calls {
            let sources = call.files().filter(|it| is_source(it));
            compiled.extend(sources.filter_map(|it| folder(call.path(it))));
            built.extend(call.output.clone().and_then(folder));
            read.extend(taken_by(call));
        }
        let loaded = run.into_iter().flat_map(|it| &it.read);
        let made = loaded.filter(|it| it.maker.is_some());
        built.extend(made.filter_map(|it| folder(tidy(&it.path))));
        read.retain(|it| !self.is_installed(&self.settle(it)));
        let read = BTreeSet::from_iter(read.into_iter().filter_map(folder));

        let voters = if compiled.is_empty() {
            &built
        } else {
            &compiled
        };
        let votes = voters.iter().counts_by(|it| top(it)).into_iter();
        let (_, main) = votes
            .map(|(top, votes)| (votes, top))
            .max()
            .unwrap_or_default();
        let mut roots: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
        let start = Some(&self.start).filter(|it| top(it) == main);
        widen(&mut roots, compiled.iter().chain(&built).chain(start));
        self.project = roots.get(&main).cloned().unwrap_or_default();
        widen(&mut roots, &read);
        let mut names = BTreeSet::new();
        for (top, mut root) in roots {
            let mut name = format!("{OUTSIDE}/{}", files::name_of(&top));
            if top == main {
                name = ".".to_owned();
            } else if let Some(folder) = PACKAGE_FOLDER.find(&top.join("_").to_string_lossy()) {
                (root, name) = (folder.as_str().into(), PACKAGES.to_owned());
            } else {
                while !names.insert(name.clone()) {
                    name.push('_');
                }
            }
            self.roots.insert(top, (tidy(&root), name));
        }
    }

    /// The one spelling of a path that has no `.` or `..`.
    pub fn settle(&self, path: &Path) -> PathBuf {
        let resolved = resolved(path);
        match self.toolkits.file_behind(&resolved) {
            Some(file) => file,
            None if path.starts_with(&self.start) => path.to_owned(),
            None => resolved,
        }
    }

    /// Whether `path`, which is settled, is the system's, the compiler's or the toolkit's.
    pub fn is_installed(&self, path: &Path) -> bool {
        let is_package = PACKAGE_FOLDER.is_match(&path.to_string_lossy());
        self.toolkits.placeholder(path).is_some()
            || !is_package && path.ancestors().any(|it| self.installations.contains(it))
    }

    /// What a search path has for `folder`, which is `own` unless the toolkit's files are found
    /// there. Then the toolkit's folder comes first, so that another toolkit's files win, and `own`
    /// stays only if it has `other_headers` or other libraries that are used.
    pub fn search_path(&self, folder: &Path, own: String, other_headers: bool) -> Vec<String> {
        let folder = self.settle(folder);
        if let Some(name) = self.toolkits.placeholder(&folder) {
            return vec![name];
        }
        let toolkits = self.toolkits.folder_behind(&resolved(&folder));
        let stays = toolkits.is_none() || other_headers || self.lenders.contains(&folder);
        toolkits.into_iter().chain(stays.then_some(own)).collect()
    }

    pub fn place(&self, path: &Path) -> Owner {
        let path = self.settle(path);
        if let Some(name) = self.toolkits.placeholder(&path) {
            return Owner::Toolkit(name);
        }
        let own = self
            .roots
            .get(&top_of_file(&path))
            .and_then(|(root, name)| {
                let name = Path::new(name).join(path.strip_prefix(root).ok()?);
                let name = name
                    .to_str()?
                    .trim_start_matches("./")
                    .trim_end_matches('/');
                Some(if name.is_empty() { "." } else { name }.to_owned())
            });
        let is_project = path.starts_with(&self.project) && self.project.parent().is_some();
        let own = own.filter(|_| is_project || !self.is_installed(&path) || !path.exists());
        own.map_or(Owner::System, Owner::Own)
    }

    pub fn own_name(&self, path: &Path) -> Option<String> {
        match self.place(path) {
            Owner::Own(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_toolkits(&self, path: &Path) -> bool {
        matches!(self.place(path), Owner::Toolkit(_))
    }

    /// Whether `path` lies with what was compiled, and not in a package that is installed there.
    pub fn is_in_project(&self, path: &Path) -> bool {
        let path = self.settle(path);
        path.starts_with(&self.project) && top_of_file(&path) == top(&self.project)
    }
}
