//! `accept`.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::{JsonFlag, UsageError, conclude};
use base::support::{Error, Result, Role, Styled, count};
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
    #[arg(long = "strict")]
    needs_every_shard: bool,
    #[command(flatten)]
    output: JsonFlag,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let suite = places.suite()?;
    let mut runs = Vec::new();
    results::for_each_run(&args.results, |run| runs.push(run))?;
    if runs.is_empty() && !args.prune {
        runs = saved::last(&suite.runs)?;
        if runs.is_empty() {
            return Err(UsageError::NoRun(suite.runs).into());
        }
    }
    let results = runs.iter().flat_map(ResultFile::measurements);
    let suite = suite.for_writing(results.map(|result| result.scenario.as_str()))?;
    let mut accepted = accept::accept(&suite, &runs)?;
    if args.prune {
        accept::prune(&suite, &mut accepted)?;
    }
    let files = accepted.files.iter();
    let files = files.map(|(stage, id)| format!("snapshots/{}/{id}.snap", stage.name()));
    let (files, refused) = (files.collect_vec(), &accepted.refused);
    let missing = shards::gaps(&runs.iter().map(shards::Extent::of).collect_vec());

    let mut text = Styled::new();
    for file in &files {
        text.field("changed  ", file);
    }
    for why in refused {
        text.marked(Role::Bad, "refused  ", why);
    }
    if accepted.superseded > 0 {
        let rows = count(accepted.superseded, "row");
        text.field("older    ", rows + ", which newer runs have written");
    }
    let future = runs.iter().filter(|it| it.is_future()).map(|it| it.started);
    let warning = |date| format!("a run is dated {date}, in the future, so any other outranks it");
    text.warnings(future.map(warning));
    text.warnings(&missing).line(format!(
        "{} accepted, {} changed, {} refused",
        count(accepted.rows, "row"),
        count(files.len(), "file"),
        count(refused.len(), "result")
    ));
    let fields = json!({
        "rows": accepted.rows, "superseded": accepted.superseded, "files": files, "refused": refused,
        "missing-shards": missing, "errors": accepted.errors.iter().map(Error::to_string).collect_vec(),
    });
    args.output.show(&text, fields)?;
    let is_bad = !refused.is_empty() || args.needs_every_shard && !missing.is_empty();
    Ok(conclude(Exit::BadResult.when(is_bad), &accepted.errors))
}
