//! `toolkit list` and `toolkit install`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::output::Output;
use super::{complain, say};
use base::support::{Error, Result, Version, join, process};
use suite::frontend::{Exit, Places};
use suite::toolchain::{Extra, InstallRequest, KnownToolkits, Origin, Toolkit, releases};

/// The libraries worth mentioning when a toolkit has them.
const LIBRARIES: [&str; 5] = ["cuda", "cufft", "cufft_static", "nvrtc", "nvJitLink"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the toolkits and drivers on this machine, and the toolkits that can be installed
    List(Output),
    /// Install toolkits into the user's cache, side by side
    Install(Install),
}

#[derive(clap::Args)]
pub struct Install {
    /// Releases such as 12.4, `all` of them, or clang, clang-VERSION, gold, lld and mold
    #[arg(required_unless_present = "driver", value_name = "VERSION")]
    versions: Vec<String>,
    /// Add libraries or tools; may be repeated
    #[arg(
        long = "with",
        value_delimiter = ',',
        ignore_case = true,
        value_name = "EXTRA", value_parser = one_of(&Extra::ALL, Extra::name)
    )]
    extras: Vec<Extra>,
    /// Where to get the packages: conda-forge, through micromamba, mamba or conda, or NVIDIA's wheels
    /// [default: conda if it has the release and a client is here]
    #[arg(long = "from", ignore_case = true, value_name = "SOURCE", value_parser = one_of(&Origin::ALL, Origin::name))]
    origin: Option<Origin>,
    /// Install a forward-compatibility driver, for `run --driver`
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(move |word| {
        let chosen = all.iter().find(|it| name(**it).eq_ignore_ascii_case(&word));
        chosen.copied().ok_or("not one of the choices")
    })
}

pub fn main(places: &Places, command: Command) -> Result<Exit> {
    match command {
        Command::List(output) => list(&KnownToolkits::new(places.installer()?), &output),
        Command::Install(args) => install(places, args),
    }
}

fn origin(toolkit: &Toolkit) -> &'static str {
    toolkit.managed.map_or("found", Origin::name)
}

fn libraries(toolkit: &Toolkit) -> Vec<&'static str> {
    LIBRARIES
        .into_iter()
        .filter(|name| toolkit.has_library(name))
        .collect()
}

fn list(inventory: &KnownToolkits, output: &Output) -> Result<Exit> {
    let mut toolkits: Vec<&Toolkit> = inventory.toolkits.iter().collect();
    toolkits.sort_by_key(|toolkit| &toolkit.version);
    let default = inventory.by_preference().first().map(|it| &it.root);
    let is_default = |toolkit: &Toolkit| default == Some(&toolkit.root);
    let absent = releases().iter().map(|release| release.version().release());
    let absent: Vec<Version> = absent
        .filter(|release| inventory.find(release).is_none())
        .collect();
    let drivers = inventory.installer.drivers();

    let mut lines = Vec::new();
    let mut described: Vec<Value> = Vec::new();
    for toolkit in toolkits {
        let (root, libraries) = (toolkit.root.display().to_string(), libraries(toolkit));
        let mark = if is_default(toolkit) { '*' } else { ' ' };
        lines.push(format!(
            "{mark} {:<9} {:<5}  {root}  [{}]",
            toolkit.version,
            origin(toolkit),
            libraries.join(" ")
        ));
        described.push(json!({
            "version": toolkit.version, "root": root, "origin": origin(toolkit),
            "default": is_default(toolkit), "libraries": libraries,
        }));
    }
    lines.extend(
        drivers
            .iter()
            .map(|(version, folder)| format!("  driver {version}  {}", folder.display())),
    );
    if !absent.is_empty() {
        lines.push(format!(
            "`linkpit toolkit install VERSION` can add: {}",
            join(&absent, " ")
        ));
    }
    let drivers: Vec<&Version> = drivers.iter().map(|(version, _)| version).collect();
    output.show(
        lines,
        json!({ "toolkits": described, "drivers": drivers, "installable": absent }),
    )?;
    Ok(Exit::Success)
}

fn install(places: &Places, args: Install) -> Result<Exit> {
    let origin = args.origin;
    process::catch_interrupts()?;
    let installer = places.installer()?;
    let mut wanted: Vec<Version> = Vec::new();
    for word in args.versions {
        if word.eq_ignore_ascii_case("all") {
            let offered = releases()
                .iter()
                .filter(|release| origin.is_none_or(|origin| release.is_on(origin)));
            wanted.extend(offered.map(|release| release.version()));
        } else if let Some(program) = installer.tool(&word) {
            say(format!("{word} is at {}", program?.display()));
        } else {
            wanted.push(word.parse().map_err(Error::input)?);
        }
    }
    let mut exit = Exit::Success;
    for version in wanted {
        process::check_interrupt()?;
        match installer.toolkit(&InstallRequest {
            version,
            origin,
            extras: args.extras.clone(),
        }) {
            Ok(toolkit) => say(format!(
                "{} is at {}",
                toolkit.version,
                toolkit.root.display()
            )),
            Err(error) => {
                complain(&error);
                exit = exit.max(Exit::of(&error));
            }
        }
    }
    if let Some(version) = args.driver {
        say(format!(
            "driver {version} is at {}",
            installer.driver(&version)?.display()
        ));
    }
    Ok(exit)
}
