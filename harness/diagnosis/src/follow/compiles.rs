//! The compiles that a build folder's own files describe.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Invocation;
use super::ninja::Ninja;
use super::project::read_text;
use base::support::{files, pattern};

// A line of CMake's `flags.make`, and its use in `build.make`.
pattern!(SETTING = r"(?m)^(\w+) = ([^\r\n]*)");
pattern!(VARIABLE = r"\$\((\w+)\)");

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    command: Option<String>,
    #[serde(default)]
    arguments: Vec<String>,
}

fn of_database(text: &str) -> serde_json::Result<Vec<Invocation>> {
    let entries: Vec<Entry> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let read = |it: Entry| {
        let line = it
            .command
            .unwrap_or_else(|| base::support::shell_line(&it.arguments));
        Invocation::in_line(&line, &it.directory)
    };
    Ok(entries.into_iter().filter_map(read).collect())
}

fn of_makefile(path: &Path, text: &str) -> Option<Vec<Invocation>> {
    let (flags, folder) = (
        read_text(&path.with_file_name("flags.make"))?,
        path.ancestors().nth(3)?,
    );
    let settings = SETTING.captures_iter(&flags).map(|it| it.extract().1);
    let settings: HashMap<_, _> = settings.map(|[name, value]| (name, value)).collect();
    let read = |line: &str| {
        let value = |it: &regex::Captures<'_>| settings.get(&it[1]).copied().unwrap_or_default();
        Invocation::in_line(&VARIABLE.replace_all(line, value), folder)
    };
    let compiles = text.lines().filter(|it| it.contains("_DEFINES)"));
    Some(compiles.filter_map(read).collect())
}

/// From a `compile_commands.json`, a `build.ninja` or a makefile of CMake's. Any other file has none.
pub fn described_in(path: &Path) -> serde_json::Result<Vec<Invocation>> {
    let read = || match files::name_of(path) {
        "compile_commands.json" => Some(of_database(&read_text(path)?)),
        "build.make" => of_makefile(path, &read_text(path)?).map(Ok),
        "build.ninja" => {
            let folder = path.parent()?;
            let ninja = Ninja::parse(&read_text(path)?, &|it| read_text(&folder.join(it)));
            let edges = ninja
                .edges
                .iter()
                .filter(|it| it.outputs.iter().any(|it| it.ends_with(".o")));
            let read = |it| Invocation::in_line(&ninja.command(it), folder);
            Some(Ok(edges.filter_map(read).collect()))
        }
        _ => None,
    };
    read().unwrap_or(Ok(Vec::new()))
}
