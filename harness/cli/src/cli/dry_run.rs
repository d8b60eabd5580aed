//! `build --dry-run`.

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
    let mut plans = Vec::new();
    for (scenario, variant) in scenarios.iter().flat_map(Scenario::each_variant) {
        for toolchain in &toolchains {
            let tools = session.machine.builder.tools(variant, toolchain);
            let commands: Vec<_> = tools
                .iter()
                .flat_map(|tools| variant.steps.iter().flat_map(|step| tools.commands(step)))
                .collect();
            let (toolkit, skipped) = (&toolchain.toolkit.version, tools.as_ref().err());
            let lane = session
                .machine
                .builder
                .toolchain_environment(toolchain)
                .lane();
            if !json.is_some_and(OutputFile::is_stdout) {
                let skipped = skipped
                    .map(|reason| format!(": skipped, {reason}"))
                    .unwrap_or_default();
                say_verbatim(
                    format!("# {} {} ({lane}){skipped}", scenario.id, variant.name)
                        .replace('\n', " "),
                );
                commands
                    .iter()
                    .for_each(|argv| say_verbatim(shell_line(argv)));
            }
            plans.push(json!({
                "scenario": scenario.id, "variant": variant.name, "toolkit": toolkit, "lane": lane,
                "skipped": skipped, "commands": commands,
            }));
        }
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
