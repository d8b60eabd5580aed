//! Makes a scenario's `run` of the command that `--run` gave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::allowed::{LeftOut, Taken, is_started_by};
use super::call::{Call, tidy};
use super::files::Files;
use super::places::{Owner, PACKAGES, PathMap, is_library};
use base::support::process::watch::Watchlist;
use base::support::{Result, files, join, pattern};
use suite::scenario::RunSpec;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// Those that a scenario must set again, since it inherits none.
const VARIABLES: [&str; 6] = [
    "LD_PRELOAD",
    "PYTHONPATH",
    "CUDA_MODULE_LOADING",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_LAUNCH_BLOCKING",
];

pattern!(NEEDS_SHELL = r"[;&|<>$`*?~()]");
pattern!(ASSIGNMENT = r"^(\w+)=(.*)$");
pattern!(ABSOLUTE = r#"(^|[\s=:,"'])(/[^\s:;,&|<>"']+)"#);

/// All that the command starts is one invocation.
pub fn watchlist() -> Watchlist {
    let variables = VARIABLES.into_iter().chain([LIBRARY_PATH]);
    Watchlist {
        programs: String::new(),
        variables: variables.map(str::to_owned).collect(),
    }
}

/// An argument, or an entry of a variable's list, with its path as the scenario has that.
fn rewrite(text: &str, call: &Call<'_>, files: &Files<'_>) -> String {
    let path = call.path(text);
    if let Some((option, value)) = text.split_once('=').filter(|_| !path.exists()) {
        return format!("{option}={}", rewrite(value, call, files));
    }
    let own = match files.places.place(&path) {
        _ if text.is_empty() || !path.exists() => return text.to_owned(),
        // The program can still find it on this machine.
        _ if files.account.left_out.get(&path) == Some(&LeftOut::TooLarge) => {
            path.display().to_string()
        }
        Owner::Own(name) | Owner::Toolkit(name) => name,
        Owner::System => text.to_owned(),
    };
    match own.starts_with('/') {
        true => join(files.places.search_path(&path, own, false), ":"),
        false => own,
    }
}

/// Takes the files that the program read and that are allowed. Returns their names.
fn take_read(command: &str, call: &Call<'_>, files: &mut Files<'_>) -> Result<Vec<String>> {
    let (places, mut taken) = (files.places, Vec::new());
    for file in &call.read {
        let path = tidy(&file.path);
        let ending = path.extension().unwrap_or_default();
        let is_installed_code = ending == "py"
            && matches!(places.place(&path), Owner::Own(name) if is_in_built_package(&name, call, places));
        let is_own = || places.is_in_project(&path) && places.is_in_project(&file.real);
        taken.extend(if ending == "pyc" {
            None
        } else if is_installed_code {
            files.take(file, Taken::Build)?
        } else if is_own() && is_started_by(command, &path) {
            files.take(file, Taken::Named)?
        } else {
            files.offer(file)?
        });
    }
    Ok(taken)
}

/// `call` is what running `command` did. Returns the program too, if it is one of the machine's.
pub fn translate(
    command: &str,
    call: &Call<'_>,
    files: &mut Files<'_>,
) -> Result<(RunSpec, Option<String>)> {
    let places = files.places;
    let taken = take_read(command, call, files)?;
    // The program looks for its data from the folder that it was started in.
    let is_data = |name: &String| {
        let taken = files.account.taken.get(name);
        taken.is_some_and(|(real, reason)| *reason != Taken::Build && !is_library(real))
    };
    let is_below_top = matches!(places.place(&call.invocation.folder), Owner::Own(it) if it != ".");
    let needs_shell = NEEDS_SHELL.is_match(command) || is_below_top && taken.iter().any(is_data);
    let mut run = RunSpec::default();
    let mut env = call.invocation.env.clone();
    let words = shlex::split(command).filter(|_| !needs_shell);
    let mut words = words.unwrap_or_default().into_iter().peekable();
    while let Some(found) = words.peek().and_then(|it| ASSIGNMENT.captures(it)) {
        env.insert(found[1].to_owned(), found[2].to_owned());
        words.next();
    }
    let mut external = None;
    match words.next() {
        Some(program) => {
            run.args = words.map(|it| rewrite(&it, call, files)).collect();
            run.program = match program
                .contains('/')
                .then(|| files.take_program(&call.path(&program), true))
            {
                Some(Ok(Some(name))) => name,
                Some(Err(error)) => return Err(error),
                _ => external
                    .insert(files::name_of(program.as_ref()).to_owned())
                    .clone(),
            };
        }
        None => {
            let started = call.invocation.helpers.keys();
            for program in started.filter(|it| places.is_in_project(it)) {
                files.take_program(program, is_started_by(command, program))?;
            }
            run.program = external.insert("sh".to_owned()).clone();
            run.args = vec!["-c".to_owned(), script(command, call, places)];
        }
    }
    run.library_path = Some(library_path(env.remove(LIBRARY_PATH), call, places));
    for (name, value) in env {
        // The user's own PYTHONPATH may list much that has nothing to do with the program.
        let is_used = |entry: &&str| {
            let folder = call.path(entry);
            name != "PYTHONPATH"
                || command.contains(entry)
                || call.read.iter().any(|it| it.path.starts_with(&folder))
        };
        let entries = Vec::from_iter(
            value
                .split(':')
                .filter(is_used)
                .map(|it| rewrite(it, call, files)),
        );
        if !entries.is_empty() {
            run.env.insert(name, entries.join(":"));
        }
    }
    if taken.iter().any(|it| it.starts_with(PACKAGES)) {
        let earlier = run.env.remove("PYTHONPATH").into_iter();
        run.env.insert(
            "PYTHONPATH".to_owned(),
            join(earlier.chain([PACKAGES.to_owned()]), ":"),
        );
    }
    Ok((run, external))
}

/// Whether `name` is in an installed Python package that has something which the build made.
fn is_in_built_package(name: &str, call: &Call<'_>, places: &PathMap) -> bool {
    let package = |name: &str| Some(name.strip_prefix(PACKAGES)?.split('/').nth(1)?.to_owned());
    let made = call.read.iter().filter(|it| it.maker.is_some());
    let mut made = made.map(|it| places.place(&tidy(&it.path)));
    package(name).is_some()
        && made.any(|it| matches!(it, Owner::Own(own) if package(&own) == package(name)))
}

/// The command for a shell that starts in the scenario's top folder.
fn script(command: &str, call: &Call<'_>, places: &PathMap) -> String {
    let rewritten = ABSOLUTE.replace_all(command, |found: &regex::Captures<'_>| {
        match places.place(Path::new(&found[2])) {
            Owner::Own(name) => format!("{}$top/{name}", &found[1]),
            Owner::Toolkit(name) => format!("{}{name}", &found[1]),
            Owner::System => {
                let folders = places.search_path(Path::new(&found[2]), found[2].to_owned(), false);
                format!("{}{}", &found[1], folders.join(":"))
            }
        }
    });
    let top = if rewritten.contains("$top/") {
        "top=$PWD; "
    } else {
        ""
    };
    match places.place(&call.invocation.folder) {
        Owner::Own(folder) if folder != "." => {
            let folder = base::support::shell_line([folder]);
            format!("{top}mkdir -p {folder}; cd {folder}; {rewritten}")
        }
        _ => format!("{top}{rewritten}"),
    }
}

/// The user's own folders that a library came from, and the toolkit's if one came from there. The
/// default would outrank the program's run path, and could hide the mistake.
fn library_path(list: Option<String>, call: &Call<'_>, places: &PathMap) -> Vec<String> {
    let is_driver = |path: &Path| {
        let name = files::name_of(path);
        name.starts_with("libcuda.so") || name.starts_with("libnvidia-")
    };
    let loaded = call.read.iter().map(|it| tidy(&it.path));
    let loaded = loaded.filter(|it| {
        is_library(it) && (!is_driver(it) || it.parent().is_some_and(|it| it.ends_with("stubs")))
    });
    let used: BTreeSet<PathBuf> = loaded
        .filter_map(|it| Some(it.parent()?.to_owned()))
        .collect();
    let named = list
        .iter()
        .flat_map(|it| it.split(':'))
        .map(|it| call.path(it));
    let mut folders = Vec::new();
    for folder in named.filter(|it| used.contains(it)) {
        let own = match places.place(&folder) {
            Owner::Own(name) if places.is_in_project(&folder) || name.starts_with("outside/") => {
                name
            }
            _ => folder.display().to_string(),
        };
        folders.extend(places.search_path(&folder, own, false));
    }
    let lib = "$(lib)".to_owned();
    if !folders.contains(&lib)
        && call.read.iter().any(|it| {
            let folder = places.settle(&tidy(&it.path)).with_file_name("");
            is_library(&it.path) && places.place(&folder) == Owner::Toolkit(lib.clone())
        })
    {
        folders.push(lib);
    }
    folders
}
