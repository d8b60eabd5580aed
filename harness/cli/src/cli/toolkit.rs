//! `toolkit list` and `toolkit install`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use serde_json::json;

use super::{JsonFlag, UsageError, conclude, say_line};
use base::support::{Error, Result, Styled, Version, process};
use suite::frontend::{Exit, Places};
use suite::store::ResultFile;
use suite::toolchain::{
    Extra, InstallRequest, Installed, KnownToolkits, Origin, ToolkitName, is_pinned, releases,
};

/// The libraries worth mentioning when a toolkit has them.
const LIBRARIES: [&str; 5] = ["cuda", "cufft", "cufft_static", "nvrtc", "nvJitLink"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the toolkits and drivers on this machine, and the toolkits that can be installed
    List(List),
    /// Install toolkits into the user's cache, side by side
    Install(Install),
}

#[derive(clap::Args)]
pub struct List {
    /// Ask the package sources, and list every release and update that they serve
    #[arg(long)]
    available: bool,
    #[command(flatten)]
    output: JsonFlag,
}

#[derive(clap::Args)]
pub struct Install {
    /// Releases such as 12.4, updates such as 13.2.86, `latest`, `all` pinned releases, or clang, clang-VERSION, gold, lld and mold
    #[arg(required_unless_present_any = ["driver", "as_in"], value_name = "VERSION")]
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
    /// Install exactly the packages that the toolkits of a result file had
    #[arg(long, value_name = "RESULTS", conflicts_with_all = ["versions", "extras", "origin"])]
    as_in: Option<PathBuf>,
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
        Command::List(args) => {
            let show = if args.available { available } else { list };
            show(&KnownToolkits::new(places.installer()?), &args.output)
        }
        Command::Install(args) => install(places, args),
    }
}

fn available(inventory: &KnownToolkits, output: &JsonFlag) -> Result<Exit> {
    process::catch_interrupts()?;
    let served = inventory.installer.served(None)?;
    let (mut text, mut all) = (Styled::new(), Vec::new());
    for (version, origins) in &served {
        let (release, from) = (
            version.release(),
            origins.iter().map(|it| it.name()).join(", "),
        );
        let names = [ToolkitName::Version(release), ToolkitName::Latest].into_iter();
        let names = names.filter(|it| it.among(served.keys()) == Some(version));
        let names = names.map(|it| it.to_string()).collect_vec();
        let is_here = inventory.find(version).is_some();
        let here = if is_here { "installed" } else { "" };
        let row = format!("{version:<9} {from:<11} {:<13} {here}", names.join(", "));
        text.line(row.trim_end()).whole();
        all.push(json!({
            "version": version, "from": origins, "names": names, "pinned": is_pinned(version), "installed": is_here,
        }));
    }
    let unasked = Origin::ALL.into_iter().filter(|it| !it.has_client());
    text.notes(unasked.map(|it| {
        format!(
            "there is no {} client here, so that source was not asked",
            it.name()
        )
    }));
    output
        .show(&text, json!({ "available": all }))
        .map(|()| Exit::Success)
}

fn list(inventory: &KnownToolkits, output: &JsonFlag) -> Result<Exit> {
    let default = inventory.by_preference().first().map(|it| &it.root);
    let (mut text, mut toolkits) = (Styled::new(), Vec::new());
    for toolkit in inventory.toolkits.iter().sorted_by_key(|it| &it.version) {
        let (version, root) = (&toolkit.version, toolkit.root.display().to_string());
        let origin = toolkit.managed.map_or("found", Origin::name);
        let libraries = LIBRARIES.into_iter().filter(|it| toolkit.has_library(it));
        let (libraries, is_default) = (libraries.collect_vec(), default == Some(&toolkit.root));
        let (mark, names) = (if is_default { '*' } else { ' ' }, libraries.join(" "));
        let row = format!("{mark} {version:<9} {origin:<5}  {root}  [{names}]");
        text.line(row).whole();
        toolkits.push(json!({
            "version": version, "root": root, "origin": origin, "default": is_default, "libraries": libraries,
            "packages": Installed::of(toolkit).map(|it| it.packages),
        }));
    }
    let mut drivers = Vec::new();
    for (version, folder) in inventory.installer.drivers() {
        text.line(format!("  driver {version}  {}", folder.display()))
            .whole();
        drivers.push(version);
    }
    let mut absent = Vec::from_iter(releases().iter().map(|it| it.version().release()));
    absent.retain(|it| inventory.find(it).is_none());
    if !absent.is_empty() {
        let absent = absent.iter().join(" ");
        text.line(format!(
            "`linkpit toolkit install VERSION` can add: {absent}"
        ));
    }
    text.line("`linkpit toolkit list --available` shows every update, and any newer release");
    let fields = json!({ "toolkits": toolkits, "drivers": drivers, "installable": absent });
    output.show(&text, fields).map(|()| Exit::Success)
}

fn install(places: &Places, args: Install) -> Result<Exit> {
    process::catch_interrupts()?;
    let (installer, origin) = (places.installer()?, args.origin);
    let found = |what: &str, path: PathBuf| say_line(format!("{what} is at {}", path.display()));
    let mut wanted: Vec<ToolkitName> = Vec::new();
    for word in args.versions {
        if word.eq_ignore_ascii_case("all") {
            let all = releases().iter();
            let offered = all.filter(|release| origin.is_none_or(|it| release.is_on(it)));
            wanted.extend(offered.map(|release| ToolkitName::Version(release.version())));
        } else if let Some(program) = installer.tool(&word) {
            found(&word, program?);
        } else {
            wanted.push(word.parse().map_err(Error::input)?);
        }
    }
    let mut exit = Exit::Success;
    for name in wanted {
        process::check_interrupt()?;
        match installer.toolkit(&InstallRequest {
            name,
            origin,
            extras: args.extras.clone(),
        }) {
            Ok(toolkit) => found(&toolkit.version.to_string(), toolkit.root),
            Err(error) => exit = conclude(exit, &[error]),
        }
    }
    if let Some(path) = args.as_in {
        let recorded = ResultFile::read(&path)?.toolkits;
        if recorded.is_empty() {
            return Err(UsageError::NoPackages(path).into());
        }
        for (version, packages) in &recorded {
            found(
                &version.to_string(),
                installer.exactly(version, packages)?.root,
            );
        }
    }
    if let Some(version) = args.driver {
        found(&format!("driver {version}"), installer.driver(&version)?);
    }
    Ok(exit)
}
