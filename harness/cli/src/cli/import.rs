//! `import`.

use std::time::Duration;

use serde_json::json;

use super::new::Destination;
use super::output::Output;
use crate::author::import::{Import, Replay, RunCommand};
use crate::frontend::{self, Exit, Places};
use crate::model::Outcome;
use crate::scenario::{self, Run};
use crate::support::{Result, count, join, process, shell_line};

#[derive(clap::Args)]
pub struct Args {
    /// The id of the new scenario, such as mine/link-error
    #[arg(value_name = "ID")]
    id: String,
    /// The command that runs the program, as a shell would take it [default: only build]
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// A whole line that the program prints when its result is right; may be repeated
    #[arg(long, requires = "run", value_name = "LINE")]
    stdout: Vec<String>,
    /// How long the program may run [default: 10s]
    #[arg(long, requires = "run", value_parser = scenario::parse_timeout, value_name = "TIME")]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: Output,
    /// The command that builds, such as `make -j8`
    #[arg(last = true, required = true, value_name = "BUILD")]
    build: Vec<String>,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let destination = Destination::new(places, &args.id)?;
    let import = Import {
        id: &destination.id,
        file: &destination.file,
        build: &args.build,
        run: args.run.as_deref().map(|line| RunCommand {
            line,
            stdout: &args.stdout,
            timeout: args.timeout.unwrap_or(Run::default().timeout()),
        }),
    };
    let imported = import.perform(&mut frontend::plain_machine(places)?)?;

    let (variant, shown) = (&imported.variant, destination.shown());
    let (steps, sources) = (variant.steps.len(), variant.sources.0.len());
    let expected = join(&variant.expect, " or ");
    let (replay, verdict) = match &imported.replay {
        Replay::Same => ("same", "the replay gave the same".to_owned()),
        Replay::Built(why) => ("built", format!("the replay built, and was not run: {why}")),
        Replay::Differs { why } => ("differs", format!("the replay differs: {why}")),
    };
    let mut lines = vec![
        format!(
            "wrote {shown}: {}, {}",
            count(steps, "step"),
            count(sources, "source")
        ),
        format!("expect: {expected}"),
        verdict.clone(),
    ];
    lines.extend(imported.notes.iter().map(|note| format!("note: {note}")));
    let fails = !variant
        .expect
        .iter()
        .flat_map(|it| &it.outcomes)
        .all(Outcome::is_good);
    if !fails && args.run.is_some() && args.stdout.is_empty() {
        lines.push(
            "note: if the program's output is wrong, give a line of the right one with --stdout"
                .to_owned(),
        );
    }
    let name = destination.id.rsplit('/').next().unwrap_or("");
    let mut next = destination.command(if fails { "reduce" } else { "run" });
    let [toolkit, host] =
        [&imported.toolkit, &imported.host_compiler].map(|it| it.display().to_string());
    next.extend(["--toolkit", &toolkit, "--host-compiler", &host].map(str::to_owned));
    if fails {
        next.extend(["--output".to_owned(), format!("{name}-reduced.yaml")]);
    }
    lines.push(format!("next: {}", shell_line(next)));
    let fields = json!({
        "scenario": destination.id, "file": shown, "steps": steps, "sources": sources,
        "expect": expected, "replay": replay, "reason": verdict, "notes": imported.notes,
    });
    args.output.show(lines, fields)?;
    Ok(match imported.replay {
        Replay::Differs { .. } => Exit::BadResult,
        Replay::Same | Replay::Built(_) => Exit::Success,
    })
}
