//! `import`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::new::Destination;
use super::output::Output;
use crate::author::import::{Account, Import, LeftOut, Replay, RunCommand, Taken};
use base::support::{Result, abridge, count, join, printable, process, shell_line};
use suite::frontend::{self, Exit, Places};
use suite::model::Outcome;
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
    output: Output,
    /// The command that builds, such as `make -j8`
    #[arg(last = true, required = true, value_name = "BUILD")]
    build: Vec<String>,
}

/// What was taken and what was left out, by the paths that the user knows them by.
fn account_lines(account: &Account) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let shown =
        |path: &Path| printable(&path.strip_prefix(&here).unwrap_or(path).to_string_lossy());
    let taken = |reason, is_here: Option<bool>| {
        let all = account.taken.values().filter(|(from, own)| {
            *own == reason && is_here.is_none_or(|it| it == from.starts_with(&here))
        });
        Vec::from_iter(all.map(|(from, _)| shown(from)))
    };
    let left_out = |reason| {
        let all = account.left_out.iter().filter(|(_, own)| **own == reason);
        Vec::from_iter(all.map(|(path, _)| shown(path)))
    };
    let kinds = [
        ("took", "of the build", taken(Taken::Build, Some(true))),
        (
            "took",
            "of the build from outside this folder",
            taken(Taken::Build, Some(false)),
        ),
        ("took", "that git tracks", taken(Taken::Tracked, None)),
        ("took", "that you named", taken(Taken::Named, None)),
        (
            "left out",
            "that may be private; to take one, name it with --include",
            left_out(LeftOut::Private),
        ),
        (
            "left out",
            "too large for a scenario",
            left_out(LeftOut::TooLarge),
        ),
        (
            "left out",
            "of this machine, outside the project",
            left_out(LeftOut::Machine),
        ),
    ];
    let kinds = kinds.into_iter().filter(|(.., paths)| !paths.is_empty());
    let line = |(verb, kind, mut paths): (&str, &str, Vec<String>)| {
        paths.sort_by_key(|it| it.starts_with('/'));
        let list = abridge(&paths.join("\n"), MOST_FILES_SHOWN).replace('\n', "\n  ");
        format!("{verb} {} {kind}:\n  {list}", count(paths.len(), "file"))
    };
    kinds.map(line).collect()
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let destination = Destination::new(places, &args.id)?;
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
    lines.extend(account_lines(&imported.account));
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
    let Account { taken, left_out } = &imported.account;
    let taken = taken.iter().map(|(name, (from, reason))| json!({ "name": name, "from": from.to_string_lossy(), "reason": reason }));
    let left_out = left_out
        .iter()
        .map(|(path, reason)| json!({ "path": path.to_string_lossy(), "reason": reason }));
    let fields = json!({
        "taken": Vec::from_iter(taken), "left-out": Vec::from_iter(left_out),
        "scenario": destination.id, "file": shown, "steps": steps, "sources": sources,
        "expect": expected, "replay": replay, "reason": verdict, "notes": imported.notes,
    });
    args.output.show(lines, fields)?;
    Ok(match imported.replay {
        Replay::Differs { .. } => Exit::BadResult,
        Replay::Same | Replay::Built(_) => Exit::Success,
    })
}
