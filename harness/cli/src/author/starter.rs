//! The text of a new scenario: an example, or one made from existing sources.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::save::MOST_INLINE_BYTES;
use base::cxx;
use base::support::yaml::scalar;
use base::support::{Error, IoContext, Result, join, pattern};
use suite::model::Outcome;
use suite::scenario::{
    FileName, Invalid, Layout, RunSpec, Scenario, Source, Sources, Step, StepKind, Tool, Variant,
    to_yaml,
};

#[derive(Debug, thiserror::Error)]
enum StarterError {
    #[error("{}", join(.0.messages(), "\n"))]
    Sources(Invalid),
    #[error("has no name that is text")]
    NameNotText,
    #[error("there is nothing to build: name a .cu, .cpp or .c file, or a CMake project")]
    NothingToBuild,
}

pub const EXAMPLE: &str = include_str!("starter.yaml");
const LISTS: &str = "CMakeLists.txt";

pub const TITLE_COMMENT: (&str, &str) = (
    "title",
    "The mistake in a line. Add `why` for its mechanism.",
);
const COMMENTS: &[(&str, &str)] = &[
    TITLE_COMMENT,
    (
        "build",
        "One step is one command. Add `flags` until they match the real build: see `linkpit build --dry-run`.",
    ),
    (
        "run",
        "Also args, env, timeout, and stdout: the lines that a right result prints. null only builds.",
    ),
    (
        "expect",
        "Run the scenario, and write here what the mistake leads to.",
    ),
];

pattern!(EXECUTABLE = r#"(?im)^\s*add_executable\s*\(\s*"?([\w.+-]+|\$\{PROJECT_NAME\})["\s)]"#);
pattern!(PROJECT = r#"(?im)^\s*project\s*\(\s*"?([\w.+-]+)"#);

/// A scenario, to be saved as `file` in the suite at `root`, that builds the files and folders `paths`.
pub fn from_sources(title: &str, root: &Path, file: &Path, paths: &[PathBuf]) -> Result<String> {
    let named = name_sources(paths)?;
    // Read by the scenario reader itself, which knows what to leave out of a folder.
    let lines = named.iter().map(|(name, path)| {
        let (name, path) = (scalar(name), scalar(&path.to_string_lossy()));
        format!("  {name}: {{ file: {path} }}\n")
    });
    let probe = format!(
        "title: t\nrun: null\nexpect: built\nbuild: {{ .probe: {{ kind: archive }} }}\nsources:\n{}",
        join(lines, "")
    );
    let probe = Scenario::parse(title, file, &probe)
        .map_err(|invalid| Error::input(StarterError::Sources(invalid)))?;
    let sources = &probe.variants[0].sources;

    // A path that leaves the suite would lead nowhere in another checkout of it.
    let outside = named.iter().any(|(_, path)| !path.starts_with(root));
    let folder = file.parent().unwrap_or(root);
    let inline = outside.then(|| inline(sources)).flatten();
    let files = named.into_iter().filter(|_| inline.is_none());
    let files = Vec::from_iter(files.map(|(name, path)| (name, relative(&path, folder))));
    let sources = inline.as_ref().unwrap_or(sources);
    let (steps, program) = match project(sources) {
        Some(folder) => cmake_steps(sources, folder)?,
        None => compile_steps(sources)?,
    };
    let outcome = Outcome::good(program.is_some());
    let run = program.map(|program| RunSpec {
        program,
        ..RunSpec::default()
    });
    let variant = Variant::new(sources.clone(), steps, run, vec![outcome.into()]);
    let layout = Layout {
        title,
        files: &files,
        comments: COMMENTS,
        ..Layout::default()
    };
    to_yaml(&variant, &layout).map_err(Error::input)
}

/// Each path, with its name below the folder that they share, so that includes still resolve.
fn name_sources(paths: &[PathBuf]) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for path in paths {
        let bad = |error| Error::bad_file(path, error);
        let absolute = std::path::absolute(path).doing("find", path)?;
        let resolved = absolute.canonicalize().map_err(bad)?;
        found.push(match (absolute.parent(), absolute.file_name()) {
            (Some(project), Some(name)) if name == LISTS => project.canonicalize().map_err(bad)?,
            (Some(folder), Some(name)) => folder.canonicalize().map_err(bad)?.join(name),
            _ => resolved,
        });
    }
    found.sort();
    found.dedup_by(|later, earlier| later.starts_with(earlier));
    let contains_all = |folder: &&Path| found.iter().all(|path| path.starts_with(folder));
    let first = found.first().and_then(|path| path.parent());
    let shared = first.and_then(|path| path.ancestors().find(contains_all));
    let name = |path: &PathBuf| {
        let name = shared.and_then(|shared| path.strip_prefix(shared).ok()?.to_str());
        let name = name.ok_or_else(|| Error::bad_file(path, StarterError::NameNotText))?;
        Ok((name.to_owned(), path.clone()))
    };
    found.iter().map(name).collect()
}

fn relative(path: &Path, from: &Path) -> PathBuf {
    let pairs = path.components().zip(from.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(path.components().skip(shared)).collect();
    Some(path).filter(|it| it != "").unwrap_or(".".into())
}

/// `sources` as they read best in a scenario, unless one cannot be written there.
fn inline(sources: &Sources) -> Option<Sources> {
    let mut bytes = 0;
    let tidy = |(name, source): (&FileName, &Source)| {
        let text = source.text()?.trim_start_matches('\u{feff}');
        let text = text.trim_end().replace("\r\n", "\n") + "\n";
        let odd = |c: char| c.is_control() && c != '\n' && c != '\t';
        let is_script = source.executable && text.starts_with("#!");
        bytes += text.len();
        let fits = !is_script && !text.contains(odd) && bytes <= MOST_INLINE_BYTES;
        fits.then(|| (name.clone(), Source::new(text.as_bytes(), false)))
    };
    Some(Sources(sources.public().map(tidy).collect::<Option<_>>()?))
}

/// The outermost folder with a `CMakeLists.txt`, ending in `/`.
fn project(sources: &Sources) -> Option<&str> {
    let folders = sources.names().filter_map(|name| name.strip_suffix(LISTS));
    let folders = folders.filter(|folder| folder.ends_with('/'));
    folders.min_by_key(|folder| folder.len())
}

/// The step, and the first executable that the project declares.
fn cmake_steps(sources: &Sources, project: &str) -> Result<(Vec<Step>, Option<String>)> {
    let lists = sources.iter().filter_map(|(name, source)| {
        let below = name.as_str().strip_prefix(project)?.strip_suffix(LISTS)?;
        Some((below, source.lossy_text()))
    });
    let mut lists = lists.sorted_by_key(|(below, _)| below.len());
    let out = if sources.has("out") { "build" } else { "out" };
    let program = lists.find_map(|(below, text)| {
        let target = EXECUTABLE.captures(&text)?.get(1)?.as_str();
        let target = match target.starts_with('$') {
            true => PROJECT.captures(&text)?.get(1)?.as_str(),
            false => target,
        };
        Some(format!("{out}/{below}{target}"))
    });
    let input = project.trim_end_matches('/').to_owned();
    Ok((
        vec![Step::named(out, StepKind::Cmake, vec![input])?],
        program,
    ))
}

/// An object for each translation unit and, if one has a `main`, a program of them all.
fn compile_steps(sources: &Sources) -> Result<(Vec<Step>, Option<String>)> {
    let (mut steps, mut objects, mut has_main) = (Vec::new(), Vec::new(), false);
    for (name, source) in sources.iter() {
        let with = match name.as_str().rsplit_once('.') {
            Some((_, "cu")) => Tool::Nvcc,
            Some((_, "c" | "cc" | "cpp" | "cxx" | "C")) => Tool::Host,
            _ => continue,
        };
        let object = format!("{name}.o");
        steps.push(Step {
            with,
            ..Step::named(&object, StepKind::Object, vec![name.to_string()])?
        });
        objects.push(object);
        let text = source.lossy_text();
        let is_main =
            |it: Range<usize>| text[it.end..].trim_start().starts_with('(') && &text[it] == "main";
        has_main |= cxx::names(&text).any(is_main);
    }
    if objects.is_empty() {
        return Err(Error::input(StarterError::NothingToBuild));
    }
    let program = has_main.then(|| if sources.has("app") { "program" } else { "app" });
    if let Some(program) = program {
        steps.push(Step::named(program, StepKind::Executable, objects)?);
    }
    Ok((steps, program.map(str::to_owned)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_source_written_into_a_scenario_reads_back(text in "([ \t#é:'\"|a-]{0,6}\n){0,4}[a#]\n") {
            let folder = tempfile::tempdir().unwrap();
            let source = folder.path().join("a: b.cu");
            std::fs::write(&source, &text).unwrap();
            let file = Path::new("/suite/scenarios/s.yaml");
            let yaml = from_sources("t", Path::new("/suite"), file, &[source]).unwrap();
            let scenario = suite::scenario::testing::scenario(&yaml);
            prop_assert_eq!(&*scenario.variants[0].sources.get("a: b.cu").unwrap().bytes, text.as_bytes());
        }
    }
}
