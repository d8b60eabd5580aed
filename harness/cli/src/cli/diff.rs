//! `diff`.

use super::conclude;
use super::output::Output;
use crate::query::diff::diff;
use crate::render::diff::Style;
use base::support::Result;
use suite::frontend::output_of;
use suite::frontend::{Exit, Places};
use suite::store::{OutputFile, OutputKind, keep_apart};

#[derive(clap::Args)]
pub struct Args {
    /// A toolkit (12.9), a driver (580), both (12.9@580), a compiler, linker or level (clang, lld, O2,
    /// 12.9+clang), a result file, a folder of them, or `snapshots`
    before: String,
    /// The same, for the other side
    after: String,
    /// Parts of scenario ids, YAML files, or folders of them [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    /// List all that was measured on one side only, or edited
    #[arg(long)]
    all: bool,
    /// Exit with 1 if anything changed, or a shard is missing or unfinished
    #[arg(long)]
    exit_code: bool,
    /// Write Markdown, to standard output if FILE is `-` or left out
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", value_parser = output_of(OutputKind::Markdown))]
    markdown: Option<OutputFile>,
    #[command(flatten)]
    output: Output,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let markdown_to_stdout = args.markdown.iter().any(OutputFile::is_stdout);
    keep_apart([args.markdown.as_ref(), args.output.file()])?;
    let diff = diff(&places.suite()?, &args.before, &args.after, &args.targets)?;
    let finished = diff.errors.is_empty();
    if let Some(file) = &args.markdown {
        let text = diff.lines(Style::Markdown, args.all).join("\n");
        file.if_finished(finished)?
            .write(|to| writeln!(to, "{text}"))?;
    }
    let lines = match markdown_to_stdout {
        true => Vec::new(),
        false => diff.lines(Style::Terminal, args.all),
    };
    let fields = args.output.file().map(|_| &diff);
    args.output
        .if_finished(finished)?
        .show(lines, serde_json::json!(fields))?;
    let exit = match (diff.compared, diff.changes.len()) {
        // Silence must not pass for "nothing changed" in a script that asks.
        (0, _) if args.exit_code => Exit::BadInput,
        (_, 1..) if args.exit_code => Exit::BadResult,
        _ if args.exit_code && !diff.missing_shards.is_empty() => Exit::BadResult,
        _ => Exit::Success,
    };
    Ok(conclude(exit, &diff.errors))
}
