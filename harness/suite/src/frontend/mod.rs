//! What the command line and `cargo test` share: their settings and their exit codes.

mod exit;
mod outputs;
mod settings;

pub use exit::Exit;
pub use outputs::output_of;
pub use settings::{BuildSettings, Part, Places, RunSettings, parse_gpu, parse_sm};

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crate::explain::Example;
use crate::pipeline::{Machine, MachineOptions, RunOptions, Session, SessionOptions, Strictness};
use crate::render::results::Rerun;
use crate::store::ScenarioRows;
use base::support::{Error, Result, on_all_cores};

/// With the settings that no flag and no variable has changed.
pub fn plain_machine(places: &Places) -> Result<Machine> {
    let running = RunSettings::default();
    open_machine(places, &BuildSettings::default(), Some(&running))
}

/// With no `running`, it only builds.
pub fn open_machine(
    places: &Places,
    building: &BuildSettings,
    running: Option<&RunSettings>,
) -> Result<Machine> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let machine = MachineOptions {
        lanes: building.lanes(),
        toolkits: building.toolkits.clone(),
        host_compiler: building.host_compiler.clone(),
        arch: building.arch,
        jobs: building.jobs.map_or_else(cores, usize::from),
        running: running.map(|it| RunOptions {
            driver: it.driver.clone(),
            require_gpu: it.require_gpu,
            repeat: it.repeat,
            sanitize: it.sanitize,
            fast_start: it.fast_start,
            allow_faults: it.allow_faults,
        }),
    };
    let cache = places.open_cache(!building.no_cache)?;
    Machine::open(cache, places.installer()?, machine)
}

pub fn open_session(
    places: &Places,
    building: &BuildSettings,
    running: Option<&RunSettings>,
) -> Result<Session> {
    let machine = open_machine(places, building, running)?;
    let options = SessionOptions {
        strictness: Strictness {
            snapshots: building.strict,
            skips: building.no_skips,
        },
        keep: building.keep,
        cache_size: building.cache_size,
    };
    Ok(Session::new(machine, places.suite()?, options))
}

/// The suite's scenarios, then the built-in ones that it lacks. One that is damaged hides no other.
pub fn examples(places: &Places, damaged: fn(&Error)) -> Result<Vec<Example>> {
    let own = places.suite()?;
    let built_in = places.built_in_suite()?;
    let suites = [(&own, false)]
        .into_iter()
        .chain(built_in.iter().map(|it| (it, true)));
    let (mut work, mut seen) = (Vec::new(), HashSet::new());
    for (suite, foreign) in suites {
        let entries = suite.entries()?.into_iter();
        let fresh = entries.filter(|entry| seen.insert(entry.id.clone()));
        work.extend(fresh.map(|entry| (suite, entry, foreign)));
    }
    let read = on_all_cores(&work, |(suite, entry, foreign)| -> Result<Example> {
        let recorded = ScenarioRows::load(&suite.snapshots, &entry.id)?;
        Ok(Example::new(entry.load()?, recorded, *foreign))
    });
    let readable = read.into_iter().flat_map(|it| it.inspect_err(damaged));
    Ok(readable.collect())
}

/// The commands that rerun a result with these settings, and accept it.
pub fn rerun(
    verb: &str,
    places: &Places,
    settings: &BuildSettings,
    running: Option<&RunSettings>,
    bundles: &[String],
) -> Rerun {
    let option = |name: &str, value: Option<String>| {
        Vec::from_iter(value.into_iter().flat_map(|it| [name.to_owned(), it]))
    };
    let switch = |name: &str, on: bool| Vec::from_iter(on.then(|| name.to_owned()));
    let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let command =
        |verb: &str, words: &[String]| [&["linkpit".to_owned(), verb.to_owned()], words].concat();
    let suite = option("--suite", path(&places.suite));
    let paths = settings
        .toolkits
        .iter()
        .filter(|word| Path::new(word).exists());
    let looked_in = places.clone();
    let read = move || examples(&looked_in, |_| ()).unwrap_or_default();
    Rerun {
        examples: Arc::new(LazyLock::new(Box::new(read))),
        start: command(verb, bundles),
        accept: command("accept", &suite),
        compilers: settings.compilers.clone(),
        toolkit_paths: paths.cloned().collect(),
        options: [
            suite,
            option("--host-compiler", path(&settings.host_compiler)),
            option("--arch", settings.arch.map(|sm| format!("sm_{sm}"))),
            option("--driver", running.and_then(|it| it.driver.clone())),
            option(
                "--repeat",
                running.and_then(|it| Some(it.repeat?.to_string())),
            ),
            switch("--strict", settings.strict),
            switch("--no-skips", settings.no_skips),
            switch("--catalogue", places.catalogue),
        ]
        .concat(),
    }
}
