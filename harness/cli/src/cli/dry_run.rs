//! `build --dry-run`.

use itertools::{Itertools, iproduct};
use serde_json::json;

use super::{complain, say_verbatim};
use base::support::{Result, shell_line};
use suite::frontend::Exit;
use suite::pipeline::Session;
use suite::scenario::Scenario;
use suite::store::{OutputFile, results};

pub fn main(
    session: &mut Session,
    scenarios: &[Scenario],
    json: Option<&OutputFile>,
) -> Result<Exit> {
    let toolchains = session.toolchains_for(scenarios)?;
    let (builder, mut plans) = (&session.machine.builder, Vec::new());
    let variants = scenarios.iter().flat_map(Scenario::each_variant);
    for ((scenario, variant), toolchain) in iproduct!(variants, &toolchains) {
        let tools = builder.tools(variant, toolchain);
        let steps = iproduct!(&tools, &variant.steps);
        let commands = steps.flat_map(|(it, step)| it.commands(step)).collect_vec();
        let (toolkit, skipped) = (&toolchain.toolkit.version, tools.as_ref().err());
        let lane = builder.toolchain_environment(toolchain).lane();
        if !json.is_some_and(OutputFile::is_stdout) {
            let mut heading = format!("# {} {} ({lane})", scenario.id, variant.name);
            heading.extend(skipped.map(|reason| format!(": skipped, {reason}")));
            say_verbatim(heading.replace('\n', " "));
            commands.iter().map(shell_line).for_each(say_verbatim);
        }
        plans.push(json!({
            "scenario": scenario.id, "variant": variant.name, "toolkit": toolkit, "lane": lane,
            "skipped": skipped, "commands": commands,
        }));
    }
    let run = session.finish(None);
    let (exit, errors) = (Exit::Success.after(&run.errors), run.file.errors);
    errors.iter().for_each(complain);
    if let Some(file) = json {
        let fields = json!({ "format": results::FORMAT, "plans": plans, "errors": errors });
        file.if_finished(errors.is_empty())?.write_json(&fields)?;
    }
    Ok(exit)
}
