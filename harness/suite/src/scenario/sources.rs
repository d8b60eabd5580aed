//! The `sources` map: text in the YAML, or files and folders beside it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::reader::Reader;
use super::{FileName, slips};
use base::support::files;
use base::support::yaml::{Entry, Node};

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub bytes: Arc<[u8]>,
    pub executable: bool,
    /// Of the content with LF line ends, so that a checkout's setting changes no fingerprint.
    pub digest: Arc<str>,
    /// Whether it came with a folder, and an ignore file names it. It is built with, and never shown.
    pub ignored: bool,
}

impl Source {
    pub fn new(bytes: &[u8], executable: bool) -> Self {
        // Text in another encoding has line ends too. What has a NUL is data.
        let is_text = std::str::from_utf8(bytes).is_ok() || !bytes.contains(&0);
        let ends_line = |at: usize| is_text && bytes[at..].starts_with(b"\r\n");
        let digest = match memchr::memchr_iter(b'\r', bytes).any(ends_line) {
            true => {
                let kept = (0..bytes.len()).filter(|at| !ends_line(*at));
                files::digest(&Vec::from_iter(kept.map(|at| bytes[at])))
            }
            false => files::digest(bytes),
        };
        Self {
            ignored: false,
            bytes: bytes.into(),
            executable,
            digest: digest.into(),
        }
    }

    /// `None` for data, and for text in another encoding.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes)
            .ok()
            .filter(|it| !it.contains('\0'))
    }

    pub fn lossy_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources(pub BTreeMap<FileName, Source>);

impl Sources {
    /// Whether a variant may have so many files, of so many bytes in all.
    pub fn check_size(count: usize, bytes: u64) -> Result<(), String> {
        let (fits, most) = (count <= MAX_FILES && bytes <= MAX_BYTES, MAX_BYTES >> 20);
        let excess = || format!("more than {MAX_FILES} files or {most} MiB of sources");
        fits.then_some(()).ok_or_else(excess)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&FileName, &Source)> {
        self.0.iter()
    }

    pub fn texts(&self) -> impl Iterator<Item = (&FileName, &str)> {
        self.iter()
            .filter_map(|(name, it)| Some((name, it.text()?)))
    }

    /// Those that may be shown to others.
    pub fn public(&self) -> impl Iterator<Item = (&FileName, &Source)> {
        self.iter().filter(|(_, source)| !source.ignored)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(FileName::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&Source> {
        self.0.get(name)
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether `name` is a source, or a folder of them.
    pub fn has(&self, name: &str) -> bool {
        let folder = format!("{name}/");
        let after = (Bound::Included(folder.as_str()), Bound::Unbounded);
        let next = self.0.range::<str, _>(after).next();
        self.has_file(name) || next.is_some_and(|(it, _)| it.as_str().starts_with(&folder))
    }
}

/// The files under one `{ file: PATH }`, each with its path below that, which is "" for a lone file.
type LoadedFiles = Result<Vec<(String, Source)>, String>;
/// The files that one entry of the map stands for.
type NamedSources = Rc<[(FileName, Source)]>;

/// What has been read for earlier variants, which mostly have the same sources.
#[derive(Default)]
pub struct SourceCache {
    loaded: HashMap<PathBuf, LoadedFiles>,
    /// By where the entry's key and its value start in the text.
    entries: HashMap<(usize, usize), NamedSources>,
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Sources {
    let mut sources = Sources::default();
    let Some(map) = reader.limited(node, MAX_FILES, "sources") else {
        return sources;
    };
    let mut bytes = 0;
    // In order of name, so that `project/main.cu` replaces that file of the folder `project`.
    for (name, entry) in map.iter().sorted_by_key(|(name, _)| *name) {
        if entry.node.is_null() {
            if slips::lost_directive(reader, entry) {
                let message = format!("without `|`, YAML takes the text of `{name}` for a comment");
                reader.advise(&entry.key_span, message, slips::BLOCK_HELP);
            } else if sources.0.remove(&**name).is_none() {
                let others = map.keys().filter(|key| *key != name);
                let known = others.map(|key| &**key).take(200).collect_vec();
                reader.unknown(&entry.key_span, "source to remove", name, &known);
            }
            continue;
        }
        for (path, source) in read_entry(reader, name, entry).iter() {
            bytes += source.bytes.len() as u64;
            if path.folders().any(|folder| sources.has_file(folder)) {
                let message = format!("`{path}` lies in a source that is a file");
                reader.report(&entry.key_span, message);
            } else {
                sources.0.insert(path.clone(), source.clone());
            }
        }
        if let Err(message) = Sources::check_size(sources.0.len(), bytes) {
            reader.report(&entry.key_span, message);
            break;
        }
    }
    sources
}

fn read_entry(reader: &mut Reader<'_>, name: &str, entry: &Entry) -> NamedSources {
    let place = (entry.key_span.start, entry.node.span.start);
    if let Some(named) = reader.earlier.entries.get(&place) {
        return named.clone();
    }
    let files = match entry.node.as_text() {
        Some(text) => {
            slips::in_source(reader, name, entry, text);
            Some(vec![(String::new(), Source::new(text.as_bytes(), false))])
        }
        None => read_file(reader, &entry.node),
    };
    // A stand-in for what could not be read, so that steps do not report it again as unknown.
    let files = files.unwrap_or_else(|| vec![(String::new(), Source::new(b"", false))]);
    let with_name = |(below, source): (String, Source)| {
        let path = match below.as_str() {
            "" => name.parse::<FileName>(),
            below => format!("{name}/{below}").parse(),
        };
        Some((reader.checked(&entry.key_span, path)?, source))
    };
    let named: NamedSources = files.into_iter().filter_map(with_name).collect();
    reader.earlier.entries.insert(place, named.clone());
    named
}

fn read_file(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, Source)>> {
    if node.as_map().is_none() {
        return reader.fail(&node.span, "a source is its text, or `{ file: PATH }`");
    }
    let fields = reader.fields(node, &["file"])?;
    let file = reader.required(&fields, "file")?;
    let yaml = reader.path;
    let folder = yaml.parent().unwrap_or(Path::new(""));
    let path = folder.join(reader.text(file)?);
    let known = reader.earlier.loaded.entry(path);
    let loaded = known.or_insert_with_key(|path| load(path, yaml)).clone();
    reader.checked(&file.span, loaded)
}

/// What a project's folder contains besides its sources: version control, build output, and
/// linkpit's own files, which would make every accepted snapshot stale.
fn is_clutter(entry: &DirEntry, yaml: &Path) -> bool {
    let path = entry.path();
    let marked = |marker: &&str| entry.file_type().is_dir() && path.join(marker).exists();
    let name = files::name_of(path);
    [".git", ".hg", ".svn", ".linkpit"].contains(&name)
        || name.ends_with(".snap")
        || name.ends_with(".snap.new")
        || ["CMakeCache.txt", "CACHEDIR.TAG"].iter().any(marked)
        || name == files::name_of(yaml) && path.canonicalize().ok() == yaml.canonicalize().ok()
}

/// What `.gitignore`, `.ignore` and git's own lists leave of `root`, in a repository or not.
fn not_ignored(root: &Path) -> HashSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(false).follow_links(true);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().map(|it| it.into_path()).collect()
}

fn load(root: &Path, yaml: &Path) -> LoadedFiles {
    let unreadable = |error: std::io::Error| format!("cannot read {}: {error}", root.display());
    let walk = WalkDir::new(root).follow_links(true).into_iter();
    let (mut found, mut bytes) = (Vec::new(), 0);
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry, yaml)) {
        let path = entry.map_err(|it| unreadable(it.into()))?.into_path();
        let metadata = path.metadata().map_err(unreadable)?;
        if metadata.is_file() {
            bytes += metadata.len();
            found.push((path, files::is_executable(&metadata)));
            Sources::check_size(found.len(), bytes)?;
        }
    }
    if found.is_empty() {
        return Err(format!("{} contains no file", root.display()));
    }
    let shown = root.is_dir().then(|| not_ignored(root));
    let source = |(path, executable): (PathBuf, bool)| {
        let below = path.strip_prefix(root).ok().and_then(Path::to_str);
        let below = below.ok_or_else(|| format!("the name of {} is not UTF-8", path.display()))?;
        let source = Source::new(&std::fs::read(&path).map_err(unreadable)?, executable);
        let ignored = shown.as_ref().is_some_and(|it| !it.contains(&path));
        Ok((below.to_owned(), Source { ignored, ..source }))
    };
    found.into_iter().map(source).collect()
}
