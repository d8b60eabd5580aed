//! The `--json` flag of the commands that otherwise print lines.

use super::{say, say_verbatim};
use base::support::Result;
use suite::frontend::output_of;
use suite::store::results;
use suite::store::{OutputFile, OutputKind};

#[derive(clap::Args)]
pub struct Output {
    /// Write JSON, to standard output if FILE is `-` or left out
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", value_parser = output_of(OutputKind::Json))]
    json: Option<OutputFile>,
}

impl Output {
    pub fn file(&self) -> Option<&OutputFile> {
        self.json.as_ref()
    }

    pub fn takes_stdout(&self) -> bool {
        self.file().is_some_and(OutputFile::is_stdout)
    }

    /// For a command that goes on after an error: see [`OutputFile::if_finished`].
    pub fn if_finished(&self, finished: bool) -> Result<Self> {
        let json = self.file().map(|it| it.if_finished(finished));
        json.transpose().map(|json| Self { json })
    }

    /// Prints `lines` unless the JSON takes their place, and writes the object `fields` if asked.
    pub fn show(
        &self,
        lines: impl IntoIterator<Item = String>,
        fields: serde_json::Value,
    ) -> Result<()> {
        if !self.takes_stdout() {
            lines.into_iter().for_each(say);
        }
        self.write(fields)
    }

    /// The same for text that another program reads.
    pub fn show_verbatim(&self, lines: Vec<String>, fields: serde_json::Value) -> Result<()> {
        if !self.takes_stdout() {
            lines.into_iter().for_each(say_verbatim);
        }
        self.write(fields)
    }

    pub fn write(&self, mut fields: serde_json::Value) -> Result<()> {
        if let Some(fields) = fields.as_object_mut() {
            fields.insert("format".to_owned(), results::FORMAT.into());
        }
        self.file().map_or(Ok(()), |it| it.write_json(&fields))
    }
}
