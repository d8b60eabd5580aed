//! The `run` map: how to start the built program.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::reader::{Fields, Reader};
use super::{Folders, Requires, Sources, Step, graph};
use base::support::yaml::Node;

pub const KEYS: &[&str] = &[
    "program",
    "args",
    "env",
    "library-path",
    "timeout",
    "repeat",
    "stdout",
    "sanitize",
];
pub const MAX_SECONDS: f64 = 3600.0;
pub const MAX_REPEAT: u32 = 1000;

#[derive(Debug, thiserror::Error)]
#[error("a timeout is 0.001 to {MAX_SECONDS} seconds, written as 10, 10s, 500ms or 2m")]
pub struct BadTimeout;

pub fn parse_timeout(text: &str) -> Result<Duration, BadTimeout> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let read = |text: &str| Some(text.parse::<SignedDuration>().ok()?.as_secs_f64());
    let seconds = match (number.trim().parse::<f64>(), &text[number.len()..]) {
        (Ok(seconds), "") => Some(seconds),
        // jiff has no numbers such as `.5` and `1e3`.
        (Ok(number), unit) => read(&format!("1{unit}")).map(|unit| number * unit),
        // It would take `1,000s` for one second.
        (Err(_), _) => read(&text).filter(|_| !text.contains(',')),
    };
    let seconds = seconds.filter(|it| (0.001..=MAX_SECONDS).contains(it));
    let milliseconds = (seconds.ok_or(BadTimeout)? * 1000.0).round();
    Ok(Duration::from_millis(milliseconds as u64))
}

/// Its JSON is part of the fingerprint: a new field must be left out while it has its default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct RunSpec {
    pub program: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// `None` is the program's folder and `$(lib)`.
    pub library_path: Option<Vec<String>>,
    pub timeout_ms: u64,
    pub repeat: u32,
    /// Whole lines that a right result prints.
    pub stdout: Vec<String>,
    pub sanitize: bool,
}

impl Default for RunSpec {
    fn default() -> Self {
        Self {
            program: "app".to_owned(),
            args: Vec::new(),
            env: BTreeMap::new(),
            library_path: None,
            timeout_ms: 10_000,
            repeat: 1,
            stdout: Vec::new(),
            sanitize: false,
        }
    }
}

impl RunSpec {
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    /// How a shell in the variant's folder would name the program.
    pub fn program_word(&self, requires: &Requires) -> String {
        match requires.programs.contains(&self.program) {
            true => self.program.clone(),
            false => format!("./{}", self.program),
        }
    }

    /// The program's `LD_LIBRARY_PATH`, up to the driver.
    pub fn loader_path(&self, folders: &Folders, sm: u32) -> Vec<String> {
        let own = Path::new(".").join(&self.program);
        match &self.library_path {
            Some(entries) => entries.iter().map(|it| folders.expand(it, sm)).collect(),
            None => [own.parent().unwrap_or(&own), &folders.lib]
                .map(|path| path.display().to_string())
                .into(),
        }
    }

    /// Everything in which placeholders expand.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        let folders = self.library_path.iter().flatten();
        self.args.iter().chain(self.env.values()).chain(folders)
    }
}

/// `steps` is `None` where they could not be read.
pub fn read(
    reader: &mut Reader<'_>,
    variant: &Fields<'_>,
    requires: &Requires,
    sources: &Sources,
    steps: Option<&[Step]>,
) -> Option<RunSpec> {
    if variant.is_null("run") {
        return None;
    }
    let fields = variant.get("run").and_then(|it| reader.fields(it, KEYS));
    let run = fields.as_ref().map(|fields| read_fields(reader, fields));
    let (run, steps) = (run.unwrap_or_default(), steps?);
    let program = &run.program;
    let is_there = steps.iter().any(|step| graph::makes(step, program))
        || sources.get(program).is_some_and(|source| source.executable)
        || requires.programs.contains(program);
    match fields.and_then(|fields| fields.get("program")) {
        _ if is_there => {}
        Some(node) => {
            let built = steps.iter().map(|step| step.name.as_str());
            let known = Vec::from_iter(built.chain(requires.programs.iter().map(String::as_str)));
            reader.unknown(&node.span, "program", program, &known);
        }
        None => {
            let span = variant.get("build").map_or(variant.span, |it| &it.span);
            let help = "set `run.program`, or `run: null` to only build";
            reader.advise(span, "no step makes `app`, the program to run", help);
        }
    }
    Some(run)
}

fn read_fields(reader: &mut Reader<'_>, fields: &Fields<'_>) -> RunSpec {
    let mut run = RunSpec::default();
    if let Some(program) = reader.optional(fields, "program", Reader::text) {
        run.program = program.strip_prefix("./").unwrap_or(&program).to_owned();
    }
    run.args = reader.optional(fields, "args", Reader::words);
    let instead = "use `library-path`, which keeps the way to the driver";
    run.env = reader.optional(fields, "env", |own, it| read_env(own, it, instead));
    if let Some(node) = fields.get("library-path") {
        let entries = run.library_path.insert(reader.each(node, Reader::word));
        entries.retain(|entry| !entry.is_empty());
    }
    if let Some(node) = fields.get("timeout") {
        match reader.text(node).map(|text| parse_timeout(&text)) {
            Some(Ok(timeout)) => run.timeout_ms = timeout.as_millis() as u64,
            Some(Err(error)) => reader.report(&node.span, error.to_string()),
            None => {}
        }
    }
    if let Some(node) = fields.get("repeat") {
        match reader.number(node) {
            Some(repeat @ 1..=MAX_REPEAT) => run.repeat = repeat,
            Some(_) => reader.report(&node.span, format!("`repeat` is 1 to {MAX_REPEAT}")),
            None => {}
        }
    }
    let stdout = reader.optional(fields, "stdout", Reader::texts);
    let lines = stdout.iter().flat_map(|text| text.lines());
    run.stdout = lines.map(str::to_owned).collect();
    run.stdout.retain(|line| !line.trim().is_empty());
    run.sanitize = reader.optional(fields, "sanitize", Reader::switch) == Some(true);
    run
}

/// `LD_LIBRARY_PATH` is linkpit's to set, and `instead` says what to do without it.
pub(super) fn read_env(
    reader: &mut Reader<'_>,
    node: &Node,
    instead: &str,
) -> BTreeMap<String, String> {
    let mut env = BTreeMap::new();
    for (name, entry) in reader.map(node).into_iter().flatten() {
        if name.is_empty() || name.contains(['=', '\0']) {
            reader.report(&entry.key_span, "not a variable's name");
        } else if &**name == "LD_LIBRARY_PATH" {
            reader.report(&entry.key_span, instead);
        } else if !entry.node.is_null() {
            let value = reader.word(&entry.node);
            env.extend(value.map(|value| (name.to_string(), value)));
        }
    }
    env
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_timeout_is_read_in_each_spelling() {
        let read = |text| super::parse_timeout(text).ok().map(|it| it.as_millis());
        let all =
            "90|9e1|+90.|90s| 90 Secs |90second|.9e5MS|1.5m|1.5 minutes|.025h|0.025hours|1m 30s";
        for text in all.split('|') {
            assert_eq!(read(text), Some(90_000), "{text}");
        }
        assert_eq!(["1ms", "1h"].map(read), [Some(1), Some(3_600_000)]);
        for text in "|s|0|-1s|0.9ms|61m|1d|inf|nan|1,000s|5 é|1m ago".split('|') {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
