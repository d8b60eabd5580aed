//! `doctor`: tries everything that a run depends on, and installs nothing.

use itertools::Itertools;
use serde_json::json;

use super::JsonFlag;
use base::support::{Error, Result, Role, Styled, Version, process};
use suite::frontend::{Exit, Settings};
use suite::model::Stage;
use suite::toolchain::{DEFAULT_RELEASE, Toolchain};

#[derive(Debug, thiserror::Error)]
#[error("none was found; `run` installs one, as does `linkpit toolkit install {0}`")]
struct NoToolkit(Version);

pub fn main(mut settings: Settings, output: &JsonFlag) -> Result<Exit> {
    process::catch_interrupts()?;
    settings.places.offline = true;
    let session = settings.open_session(Stage::Run)?;
    let (mut machine, suite, mut text) = (session.machine, session.suite, Styled::new());
    let mut row = |label: &str, words: String| {
        text.field(format!("{label:9}"), words);
    };
    let (folder, count) = (suite.scenarios_folder(), suite.entries()?.len());
    row("suite", format!("{} ({count} scenarios)", folder.display()));
    row("cache", settings.places.cache_root()?.display().to_string());

    let no_gpu = machine.runner.as_ref().err().map(ToString::to_string);
    if let Some(absent) = &no_gpu {
        row(
            "GPU",
            format!("{absent}; scenarios can be built but not run"),
        );
    }
    let gpu = machine.runner.as_ref().ok().map(|runner| {
        let (gpu, driver, cuda) = (&runner.gpu, &runner.gpu.driver, &runner.gpu.driver_cuda);
        let module = gpu.module.iter().map(|it| format!(", on kernel module {it}")).join("");
        row("GPU", format!("{}, sm_{}, healthy", gpu.name, gpu.sm));
        row("driver", format!("{driver}, for CUDA up to {cuda}{module}"));
        json!({ "name": gpu.name, "sm": gpu.sm, "driver": driver, "module": gpu.module, "driver-cuda": cuda })
    });

    let toolchains = match machine.builder.inventory.toolkits.len() + settings.toolkits.len() {
        0 => Err(Error::machine(NoToolkit(Version::new(&DEFAULT_RELEASE)))),
        _ => machine.toolchains(),
    };
    let (mut problems, mut described) = (Vec::from_iter(toolchains.clone().err()), Vec::new());
    for toolchain @ Toolchain { toolkit, host, .. } in toolchains.iter().flatten() {
        let tried = machine.canary(toolchain).passed();
        let canary = match (&tried, machine.runner.is_ok()) {
            (Err(_), _) => "failed",
            (Ok(()), true) => "passed",
            (Ok(()), false) => "built",
        };
        let (root, path) = (toolkit.root.display().to_string(), host.path.display());
        let (version, host) = (&toolkit.version, &host.identity);
        row("toolkit", format!("{version} at {root}"));
        row("", format!("with {host} at {path}; the canary {canary}"));
        described.push(json!({ "toolkit": version, "root": root, "host": host, "canary": canary }));
        problems.extend(tried.err());
    }
    let messages = problems.iter().map(Error::to_string).collect_vec();
    for message in &messages {
        text.marked(Role::Bad, "problem  ", format!("toolkit: {message}"));
    }
    let fields =
        json!({ "gpu": gpu, "no-gpu": no_gpu, "toolchains": described, "problems": messages });
    output.show(&text, fields)?;
    problems.extend(machine.require_gpu().err());
    Ok(Exit::Success.after(&problems))
}
