//! `new`.

use std::path::PathBuf;

use serde_json::json;

use super::{JsonFlag, UsageError};
use crate::author::starter;
use base::support::{Result, Styled, files, shell_line};
use suite::frontend::{Exit, Places};
use suite::scenario::{FileName, Scenario};
use suite::store::suite::yaml_stem;
use suite::store::{OutputFile, OutputKind, Suite};

/// Where a suite keeps what `linkpit schema` prints, if it does.
const SCHEMA: &str = "scenario.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// The id, such as device-link/missing-rdc
    #[arg(value_name = "FAMILY/MISTAKE")]
    id: String,
    /// Source files, folders of them, or a CMake project to start from [default: an example]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    output: JsonFlag,
}

/// Where a new scenario goes.
pub struct Destination {
    pub id: String,
    pub file: OutputFile,
    suite: Suite,
    /// As `--suite` gave it.
    named_suite: Option<PathBuf>,
}

impl Destination {
    /// Fails if `id` cannot be one, or is taken.
    pub fn new(places: &Places, id: &str) -> Result<Self> {
        let suite = Suite::find(places.suite.as_deref())?;
        let id = id.strip_prefix("scenarios/").unwrap_or(id);
        let id = yaml_stem(id).unwrap_or(id);
        id.parse::<FileName>()
            .map_err(|error| UsageError::BadId(id.to_owned(), error))?;
        if files::is_hidden(id) {
            return Err(UsageError::HiddenId(id.to_owned()).into());
        }
        if let Some(entry) = suite.entries()?.iter().find(|entry| entry.id == id) {
            return Err(UsageError::Exists(entry.path.clone()).into());
        }
        Ok(Self {
            id: id.to_owned(),
            file: OutputKind::Scenario.at(suite.scenarios_folder().join(format!("{id}.yaml")))?,
            named_suite: places.suite.clone(),
            suite,
        })
    }

    /// The file's path from here.
    pub fn shown(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let file = self.file.path();
        let path = file.strip_prefix(&here).unwrap_or(file);
        path.display().to_string()
    }

    /// The words that do `verb` to the scenario.
    pub fn command(&self, verb: &str) -> Vec<String> {
        let named = self.named_suite.iter().map(|it| it.display().to_string());
        let named = named.flat_map(|suite| ["--suite".to_owned(), suite]);
        let words = ["linkpit", verb, &self.id].map(str::to_owned);
        words.into_iter().chain(named).collect()
    }
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let destination = Destination::new(places, &args.id)?;
    let Destination { id, suite, .. } = &destination;
    let file = destination.file.path();
    let mut text = match &args.sources[..] {
        [] => starter::EXAMPLE.to_owned(),
        paths => starter::from_sources(id, &suite.root, file, paths)?,
    };
    if suite.root.join(SCHEMA).is_file() {
        let up = "../".repeat(id.split('/').count());
        text = format!("# yaml-language-server: $schema={up}{SCHEMA}\n{text}");
    }
    // Paths in it start from its folder, so it can be checked only once that exists.
    files::create_parent(file)?;
    Scenario::parse(id, file, &text)?;
    destination.file.write(|to| to.write_all(text.as_bytes()))?;

    let (shown, next) = (destination.shown(), shell_line(destination.command("run")));
    let (fields, mut text) = (json!({ "scenario": id, "file": shown }), Styled::new());
    text.line(format!("wrote {shown}"));
    text.field("next: ", next).whole();
    args.output.show(&text, fields)?;
    Ok(Exit::Success)
}
