//! Finds a function whose two sides were compiled with macros that give a type two layouts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::{Itertools, iproduct};

use crate::check::observed::{MacroClash, is_installed};
use crate::follow::Invocation;
use crate::follow::project::read_text;
use base::command_line::is_source;
use base::cxx::{self, Dependence, STRING_ABI};
use base::support::on_all_cores;

/// Of the macros that differ between sources. Each takes a search of the headers.
const MOST_MACROS: usize = 64;
/// Of the pairs of sources that may share one function.
const MOST_PAIRS: usize = 64;

/// A source, as every compile of it had it.
struct Unit {
    path: PathBuf,
    text: String,
    /// The value of each macro, in each compile.
    macros: Vec<BTreeMap<String, String>>,
    /// The project's own, each after those that it includes.
    headers: Vec<PathBuf>,
}

/// The text of each header, and the names that it includes.
#[derive(Default)]
struct Headers(HashMap<PathBuf, (String, Vec<String>)>);

fn included(text: &str) -> Vec<String> {
    let all = cxx::includes(text).into_iter();
    all.map(|it| it.header.to_owned()).collect()
}

impl Headers {
    fn behind(&mut self, source: &Path, text: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        let mut open = vec![(source.to_owned(), included(text).into_iter())];
        while let Some((file, names)) = open.last_mut() {
            let Some(name) = names.next() else {
                found.extend(open.pop().map(|it| it.0).filter(|_| !open.is_empty()));
                continue;
            };
            let places = file
                .parent()
                .into_iter()
                .chain(folders.iter().map(PathBuf::as_path));
            let header = places.flat_map(|it| it.join(&name).canonicalize()).next();
            if let Some(header) = header.filter(|it| seen.insert(it.clone()) && !is_installed(it)) {
                let (_, names) = self.0.entry(header.clone()).or_insert_with(|| {
                    let text = read_text(&header).unwrap_or_default();
                    let names = included(&text);
                    (text, names)
                });
                open.push((header, names.clone().into_iter()));
            }
        }
        found
    }

    fn dependence<'a, 'p>(
        &'a self,
        on: &'a str,
        paths: impl Iterator<Item = &'p PathBuf>,
        is_lax: bool,
    ) -> Dependence<'a> {
        let mut found = Dependence::on(on, is_lax);
        for (text, _) in paths.filter_map(|it| self.0.get(it)) {
            if on == STRING_ABI || found.types.iter().any(|it| text.contains(it)) {
                found.read(text);
            }
        }
        found
    }
}

impl Unit {
    /// `None` if its compiles differ in the macro, or if it sets that itself.
    fn value(&self, name: &str) -> Option<Option<&str>> {
        let usual = (name == STRING_ABI).then_some("1");
        let values = self
            .macros
            .iter()
            .map(|it| it.get(name).map(String::as_str).or(usual));
        let sets_it = |it: cxx::Directive<'_>| {
            ["define", "undef"]
                .iter()
                .any(|verb| it.subject_of(verb) == Some(name))
        };
        let is_own =
            self.text.contains(name) && cxx::directives(&self.text).any(|it| sets_it(it.1));
        values.dedup().exactly_one().ok().filter(|_| !is_own)
    }
}

type Compiles = BTreeMap<PathBuf, (Vec<BTreeMap<String, String>>, Vec<PathBuf>)>;

/// For each source, its macros in each compile, and the folders of its headers.
fn by_source<'a>(invocations: impl Iterator<Item = &'a Invocation>) -> Compiles {
    let mut all = Compiles::new();
    for invocation in invocations {
        let line = invocation.line();
        // Some of nvcc's own passes get more macros, all of them reserved.
        let defined = line.values("-D").filter(|it| !it.starts_with("__"));
        let defined = defined.map(|it| it.split_once('=').unwrap_or((it, "1")));
        let macros =
            BTreeMap::from_iter(defined.map(|(name, it)| (name.to_owned(), it.to_owned())));
        for source in line.files().filter(|it| is_source(it)) {
            let Ok(source) = invocation.path(source).canonicalize() else {
                continue;
            };
            let (own, folders) = all.entry(source).or_default();
            own.push(macros.clone());
            *folders = line.values("-I").map(|it| invocation.path(it)).collect();
        }
    }
    all
}

fn clashes_in(name: &str, units: &[Unit], headers: &Headers) -> Vec<MacroClash> {
    let all = units.iter().flat_map(|it| &it.headers).unique();
    let functions = headers.dependence(name, all, true).functions;
    let known = units.iter().filter(|_| !functions.is_empty());
    let known = Vec::from_iter(known.filter_map(|it| Some((it, it.value(name)?))));
    let of_function = |function: &str| {
        let naming = known.iter().filter(|it| it.0.text.contains(function));
        let (definers, users): (Vec<(&Unit, Option<&str>)>, Vec<_>) =
            naming.copied().partition(|it| {
                let mut all = cxx::definitions(&it.0.text, function).into_iter();
                all.any(|it| it.parameters.is_some() && !it.is("static"))
            });
        // A plugin's function is named in a string.
        let calls = |unit: &Unit| cxx::words(&unit.text).any(|it| it.trim_matches('"') == function);
        let pairs = iproduct!(definers, users).filter(|(a, b)| a.1 != b.1);
        pairs
            .take(MOST_PAIRS)
            .filter(|(_, user)| calls(user.0))
            .find_map(|(definer, user)| {
                let shared = || {
                    definer
                        .0
                        .headers
                        .iter()
                        .filter(|it| user.0.headers.contains(it))
                };
                let taken = |is_lax| {
                    Some(
                        (*headers
                            .dependence(name, shared(), is_lax)
                            .functions
                            .get(function)?)
                        .to_owned(),
                    )
                };
                Some(MacroClash {
                    name: name.to_owned(),
                    function: function.to_owned(),
                    changed_type: taken(true)?,
                    moves_members: taken(false).is_some(),
                    sides: [definer, user]
                        .map(|(unit, value)| (unit.path.clone(), value.map(str::to_owned))),
                })
            })
    };
    functions.into_keys().filter_map(of_function).collect()
}

pub fn clashes<'a>(invocations: impl Iterator<Item = &'a Invocation>) -> Vec<MacroClash> {
    let compiles = by_source(invocations);
    let settings = compiles.values().flat_map(|it| &it.0);
    let differs = |name: &&String| !settings.clone().map(|it| it.get(*name)).all_equal();
    let names = BTreeSet::from_iter(settings.clone().flat_map(BTreeMap::keys));
    // CMake defines one of these for each shared library.
    let names = names.into_iter().filter(|it| !it.ends_with("_EXPORTS"));
    let names = Vec::from_iter(names.filter(differs).take(MOST_MACROS).cloned());
    let mut headers = Headers::default();
    let units = compiles.into_iter().filter(|_| !names.is_empty());
    let units = Vec::from_iter(units.filter_map(|(path, (macros, folders))| {
        let text = read_text(&path)?;
        Some(Unit {
            headers: headers.behind(&path, &text, &folders),
            path,
            text,
            macros,
        })
    }));
    on_all_cores(names, |name| clashes_in(&name, &units, &headers)).concat()
}
