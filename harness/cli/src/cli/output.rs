//! The `--json` flag of the commands that otherwise print lines.

use super::say;
use base::support::{Result, Styled};
use suite::frontend::output_of;
use suite::store::{OutputFile, OutputKind, results};

#[derive(clap::Args)]
pub struct JsonFlag {
    /// Write JSON, to standard output if FILE is `-` or left out
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-", value_parser = output_of(OutputKind::Json))]
    json: Option<OutputFile>,
}

impl JsonFlag {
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

    /// Prints `text` unless the JSON takes its place, and writes the object `fields` if asked.
    pub fn show(&self, text: &Styled, fields: serde_json::Value) -> Result<()> {
        if !self.takes_stdout() {
            say(text);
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
