//! `diff`.

use super::{JsonFlag, conclude};
use crate::query::diff::diff;
use crate::render::diff::Markup;
use base::support::{Result, Styled};
use suite::frontend::{Exit, Places, output_of, write_page};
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
    output: JsonFlag,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let markdown_to_stdout = args.markdown.iter().any(OutputFile::is_stdout);
    keep_apart([args.markdown.as_ref(), args.output.file()])?;
    let diff = diff(&places.suite()?, &args.before, &args.after, &args.targets)?;
    let finished = diff.errors.is_empty();
    if let Some(file) = &args.markdown {
        let page = diff.text(Markup::Markdown, args.all).to_string();
        write_page(&file.if_finished(finished)?, &page)?;
    }
    let text = match markdown_to_stdout {
        true => Styled::new(),
        false => diff.text(Markup::Terminal, args.all),
    };
    let output = args.output.if_finished(finished)?;
    output.show(&text, serde_json::json!(output.file().map(|_| &diff)))?;
    let exit = match diff.compared {
        // Silence must not pass for "nothing changed" in a script that asks.
        0 => Exit::BadInput,
        _ => Exit::BadResult.when(!diff.changes.is_empty() || !diff.missing_shards.is_empty()),
    };
    Ok(conclude(exit.when(args.exit_code), &diff.errors))
}
