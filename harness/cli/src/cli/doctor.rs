//! `doctor`: tries everything that a run depends on, and installs nothing.

use serde_json::json;

use super::output::Output;
use base::support::{Error, Result, Version, join, process};
use suite::frontend::{self, BuildSettings, Exit, Places, RunSettings};
use suite::toolchain::{DEFAULT_RELEASE, Toolchain};

#[derive(Debug, thiserror::Error)]
#[error("none was found; `run` installs one, as does `linkpit toolkit install {0}`")]
struct NoToolkit(Version);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: BuildSettings,
    #[command(flatten)]
    running: RunSettings,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let offline = Places {
        offline: true,
        ..places.clone()
    };
    let session = frontend::open_session(&offline, &args.settings, Some(&args.running))?;
    let (mut machine, suite) = (session.machine, session.suite);
    let (folder, count) = (suite.scenarios_folder(), suite.entries()?.len());
    let mut lines = vec![
        format!("suite    {} ({count} scenarios)", folder.display()),
        format!("cache    {}", places.cache_root()?.display()),
    ];

    let gpu = match &machine.runner {
        Ok(runner) => {
            let gpu = &runner.gpu;
            lines.push(format!("GPU      {}, sm_{}, healthy", gpu.name, gpu.sm));
            let (driver, cuda) = (&gpu.driver, &gpu.driver_cuda);
            let module = gpu
                .module
                .iter()
                .map(|it| format!(", on kernel module {it}"));
            let module = join(module, "");
            lines.push(format!("driver   {driver}, for CUDA up to {cuda}{module}"));
            json!({ "name": gpu.name, "sm": gpu.sm, "driver": gpu.driver, "module": gpu.module, "driver-cuda": gpu.driver_cuda })
        }
        Err(absent) => {
            lines.push(format!(
                "GPU      {absent}; scenarios can be built but not run"
            ));

            json!(null)
        }
    };

    let none_here =
        machine.builder.inventory.toolkits.is_empty() && args.settings.toolkits.is_empty();
    let toolchains = if none_here {
        Err(Error::machine(NoToolkit(Version::new(&DEFAULT_RELEASE))))
    } else {
        machine.toolchains()
    };
    let mut problems = Vec::new();
    let mut described = Vec::new();
    for toolchain in toolchains
        .map_err(|error| problems.push(error))
        .unwrap_or_default()
    {
        let Toolchain { toolkit, host, .. } = &toolchain;
        let tried = machine.canary(&toolchain).passed();
        let canary = match (&tried, machine.runner.is_ok()) {
            (Err(_), _) => "failed",
            (Ok(()), true) => "passed",
            (Ok(()), false) => "built",
        };
        let (root, compiler) = (toolkit.root.display().to_string(), host.path.display());
        lines.push(format!("toolkit  {} at {root}", toolkit.version));
        lines.push(format!(
            "         with {} at {compiler}; the canary {canary}",
            host.identity
        ));
        described.push(json!({
            "toolkit": toolkit.version, "root": root, "host": host.identity, "canary": canary,
        }));
        problems.extend(tried.err());
    }
    let messages: Vec<String> = problems.iter().map(Error::to_string).collect();
    lines.extend(messages.iter().map(|it| format!("problem  toolkit: {it}")));
    let no_gpu = machine.runner.as_ref().err().map(ToString::to_string);
    args.output.show(
        lines,
        json!({ "gpu": gpu, "no-gpu": no_gpu, "toolchains": described, "problems": messages }),
    )?;
    problems.extend(machine.require_gpu().err());
    Ok(Exit::Success.after(&problems))
}
