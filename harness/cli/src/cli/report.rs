//! `report`.

use std::path::PathBuf;

use super::{conclude, say_line};
use crate::render::report::report;
use base::support::{Result, Styled, tell};
use suite::frontend::{Exit, Places, output_of, write_page};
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
    #[arg(long = "strict")]
    needs_every_shard: bool,
}

pub fn main(places: &Places, args: Args) -> Result<Exit> {
    let suite = places.suite()?;
    let report = report(&suite, &suite.named(&args.only)?, &args.results)?;
    let output = args.output.if_finished(report.errors.is_empty())?;
    write_page(&output, &report.html)?;
    tell(Styled::new().warnings(&report.warnings));
    if !output.is_stdout() {
        say_line(format!("wrote {}", output.path().display()));
    }
    let exit = Exit::BadResult.when(args.needs_every_shard && !report.is_whole);
    Ok(conclude(exit, &report.errors))
}
