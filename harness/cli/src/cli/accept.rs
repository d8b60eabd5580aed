//! `accept`.

use std::path::PathBuf;

use serde_json::json;

use super::conclude;
use super::output::Output;
use crate::cli::error::Usage;
use base::support::{Error, Result, count};
use suite::frontend::{Exit, Places};
use suite::store::results::{self, saved};
use suite::store::{ResultFile, accept, shards};

#[derive(clap::Args)]
pub struct Args {
    /// Result files or folders of them, from this machine or others [default: the last run]
    results: Vec<PathBuf>,
    /// Remove the rows of edited variants and the snapshots of removed scenarios. With no result
    /// files, do only that
    #[arg(long)]
    prune: bool,
    /// Exit with 1 if a shard is missing or unfinished
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let mut runs = Vec::new();
    results::for_each_run(&args.results, |run| runs.push(run))?;
    if runs.is_empty() && !args.prune {
        runs = saved::last(&suite.runs)?;
        if runs.is_empty() {
            return Err(Usage::NoRun(suite.runs).into());
        }
    }
    let results = runs.iter().flat_map(ResultFile::measurements);
    let suite = suite.for_writing(results.map(|result| result.scenario.as_str()))?;
    let mut accepted = accept::accept(&suite, &runs)?;
    if args.prune {
        accept::prune(&suite, &mut accepted)?;
    }
    let files: Vec<String> = accepted
        .files
        .iter()
        .map(|(stage, id)| format!("snapshots/{}/{id}.snap", stage.name()))
        .collect();
    let errors: Vec<String> = accepted.errors.iter().map(Error::to_string).collect();
    let missing = shards::gaps(&Vec::from_iter(runs.iter().map(shards::Extent::of)));
    let future = runs.iter().filter(|run| run.is_future()).map(|run| {
        format!(
            "warning: a run is dated {}, in the future, so any other outranks it",
            run.started
        )
    });
    let older = (accepted.superseded > 0).then(|| {
        format!(
            "older    {}, which newer runs have written",
            count(accepted.superseded, "row")
        )
    });
    let summary = format!(
        "{} accepted, {} changed, {} refused",
        count(accepted.rows, "row"),
        count(files.len(), "file"),
        count(accepted.refused.len(), "result")
    );
    let lines = files.iter().map(|file| format!("changed  {file}"));
    let lines = lines
        .chain(accepted.refused.iter().map(|why| format!("refused  {why}")))
        .chain(older)
        .chain(future)
        .chain(missing.iter().map(|gap| format!("warning: {gap}")))
        .chain([summary]);
    args.output.show(
        lines,
        json!({
            "rows": accepted.rows, "superseded": accepted.superseded, "files": files,
            "refused": accepted.refused, "missing-shards": missing, "errors": errors,
        }),
    )?;
    let exit = if accepted.refused.is_empty() && (missing.is_empty() || !args.strict) {
        Exit::Success
    } else {
        Exit::BadResult
    };
    Ok(conclude(exit, &accepted.errors))
}
