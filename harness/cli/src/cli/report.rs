//! `report`.

use std::path::PathBuf;

use super::{conclude, say};
use crate::render::report::report;
use base::support::{Result, tell};
use suite::frontend::output_of;
use suite::frontend::{Exit, Places};
use suite::store::{OutputFile, OutputKind};

#[derive(clap::Args)]
pub struct Args {
    /// Result files or folders of them, to lay over the snapshots
    results: Vec<PathBuf>,
    /// Where to write the page, or `-` for standard output
    #[arg(
        long,
        short,
        default_value = "linkpit-report.html",
        value_name = "FILE", value_parser = output_of(OutputKind::Html))]
    output: OutputFile,
    /// Show only these: parts of scenario ids, YAML files, or folders of them; may be repeated
    #[arg(long, value_name = "FILTER|FILE|FOLDER")]
    only: Vec<String>,
    /// Exit with 1 if a shard is missing or unfinished
    #[arg(long)]
    strict: bool,
}

pub fn main(places: &Places, args: Args) -> Result<Exit> {
    let suite = places.suite()?;

    let entries = suite.named(&args.only)?;
    let report = report(&suite, &entries, &args.results)?;
    let output = args.output.if_finished(report.errors.is_empty())?;
    output.write(|to| writeln!(to, "{}", report.html))?;
    for warning in &report.warnings {
        tell(&format!("warning: {warning}"));
    }
    if !output.is_stdout() {
        say(format!("wrote {}", output.path().display()));
    }
    let exit = match args.strict && !report.is_whole {
        true => Exit::BadResult,
        false => Exit::Success,
    };
    Ok(conclude(exit, &report.errors))
}
