//! `import`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::JsonFlag;
use super::new::Destination;
use crate::author::import::{Account, Import, LeftOut, Replay, RunCommand, Taken};
use base::support::{Result, Styled, abridge, count, process, shell_line};
use suite::frontend::{Exit, Settings};
use suite::model::{Outcome, Stage};
use suite::scenario::{self, RunSpec};

/// Of each kind. The JSON has them all.
const MOST_FILES_SHOWN: usize = 20;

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
    /// A file or folder to put into the scenario though the build did not read it and git does not
    /// track it, such as the program's data; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    output: JsonFlag,
    /// The command that builds, such as `make -j8`
    #[arg(last = true, required = true, value_name = "BUILD")]
    build: Vec<String>,
}

/// What was taken and what was left out, by the paths that the user knows them by.
fn add_account(account: &Account, text: &mut Styled) {
    let here = std::env::current_dir().unwrap_or_default();
    let mut list = |verb: &str, kind: &str, paths: Vec<&PathBuf>| {
        if !paths.is_empty() {
            text.line(format!("{verb} {} {kind}:", count(paths.len(), "file")));
            let paths = paths.iter().map(|it| it.strip_prefix(&here).unwrap_or(it));
            let mut paths = paths.sorted_by_key(|it| it.has_root()).map(Path::display);
            let list = abridge(&paths.join("\n"), MOST_FILES_SHOWN);
            text.nest("  ", Styled::new().line(list).whole());
        }
    };
    let all = account.taken.values();
    let taken = |reason| all.clone().filter(move |it| it.1 == reason).map(|it| &it.0);
    let (inside, outside) = taken(Taken::Build).partition(|it| it.starts_with(&here));
    list("took", "of the build", inside);
    list("took", "of the build from outside this folder", outside);
    list("took", "that git tracks", taken(Taken::Tracked).collect());
    list("took", "that you named", taken(Taken::Named).collect());
    let private = "that may be private; to take one, name it with --include";
    for (reason, kind) in [
        (LeftOut::Private, private),
        (LeftOut::TooLarge, "too large for a scenario"),
        (LeftOut::Machine, "of this machine, outside the project"),
    ] {
        let paths = account.left_out.iter().filter(|it| *it.1 == reason);
        list("left out", kind, paths.map(|it| it.0).collect());
    }
}

pub fn main(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let destination = Destination::new(&settings.places, &args.id)?;
    let import = Import {
        id: &destination.id,
        file: &destination.file,
        build: &args.build,
        include: &args.include,
        run: args.run.as_deref().map(|line| RunCommand {
            line,
            stdout: &args.stdout,
            timeout: args.timeout.unwrap_or(RunSpec::default().timeout()),
        }),
    };
    let imported = import.perform(&mut settings.open_machine(Stage::Run)?)?;

    let (variant, shown) = (&imported.variant, destination.shown());
    let (steps, sources) = (variant.steps.len(), variant.sources.0.len());
    let expected = variant.expect.iter().join(" or ");
    let (replay, verdict) = match &imported.replay {
        Replay::Same => ("same", "the replay gave the same".to_owned()),
        Replay::Built(why) => ("built", format!("the replay built, and was not run: {why}")),
        Replay::Differs { why } => ("differs", format!("the replay differs: {why}")),
    };
    let size = [count(steps, "step"), count(sources, "source")].join(", ");
    let mut text = Styled::new();
    text.line(format!("wrote {shown}: {size}"));
    text.field("expect: ", &expected).line(&verdict);
    add_account(&imported.account, &mut text);
    text.notes(&imported.notes);
    let mut outcomes = variant.expect.iter().flat_map(|it| &it.outcomes);
    let fails = !outcomes.all(Outcome::is_good);
    if !fails && args.run.is_some() && args.stdout.is_empty() {
        text.field(
            "note: ",
            "if the program's output is wrong, give a line of the right one with --stdout",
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
    text.field("next: ", shell_line(next)).whole();
    let Account { taken, left_out } = &imported.account;
    let taken = taken.iter().map(|(name, (from, reason))| json!({ "name": name, "from": from.to_string_lossy(), "reason": reason }));
    let left_out = left_out.iter();
    let left_out = left_out.map(|(it, why)| json!({ "path": it.to_string_lossy(), "reason": why }));
    let fields = json!({
        "taken": Vec::from_iter(taken), "left-out": Vec::from_iter(left_out),
        "scenario": destination.id, "file": shown, "steps": steps, "sources": sources,
        "expect": expected, "replay": replay, "reason": verdict, "notes": imported.notes,
    });
    args.output.show(&text, fields)?;
    Ok(Exit::BadResult.when(matches!(imported.replay, Replay::Differs { .. })))
}
