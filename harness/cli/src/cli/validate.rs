//! `validate`.

use std::collections::BTreeSet;

use serde_json::json;

use super::complain;
use super::output::Output;
use base::support::{Error, Result, count, on_all_cores, tell};
use suite::frontend::{Exit, Places};
use suite::model::Stage;

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    #[command(flatten)]
    output: Output,
}

pub fn main(places: &Places, Args { targets, output }: Args) -> Result<Exit> {
    let suite = places.suite()?;
    let entries = suite.named(&targets)?;
    let (mut problems, mut bad_files) = (Vec::new(), 0);
    let read = on_all_cores(&entries, |entry| entry.load().map(|it| it.warnings));
    let warnings = Vec::from_iter(read.iter().flatten().flatten().cloned());
    warnings
        .iter()
        .for_each(|it| tell(&format!("warning: {it}")));
    for invalid in read.into_iter().filter_map(Result::err) {
        bad_files += 1;
        problems.extend(invalid.to_json());
        complain(&format!("{}\n", Error::from(invalid)));
    }
    let mut ids = BTreeSet::from_iter(entries.iter().map(|entry| entry.id.clone()));
    if targets.is_empty() {
        ids.append(&mut suite.snapshots.all_ids()?);
    }
    let files = Vec::from_iter(
        ids.iter()
            .flat_map(|id| Stage::BOTH.map(|stage| (stage, id))),
    );
    let damage = on_all_cores(&files, |(stage, id)| suite.snapshots.load(*stage, id).err());
    for ((stage, id), error) in files.iter().zip(damage) {
        let Some(error) = error else { continue };
        bad_files += 1;
        let file = suite.snapshots.path(*stage, id);
        problems.push(json!({
            "file": file.to_string_lossy(), "line": null, "column": null,
            "message": error.to_string(), "help": null,
        }));
        complain(&error);
    }
    let scenarios = count(entries.len(), "scenario");
    let (summary, exit) = match count(problems.len(), "problem") {
        _ if bad_files == 0 && !warnings.is_empty() => (
            format!("{scenarios}, {}", count(warnings.len(), "warning")),
            Exit::Success,
        ),
        _ if bad_files == 0 => (format!("{scenarios}, no problems"), Exit::Success),
        problems => (
            format!("{scenarios}, {problems} in {}", count(bad_files, "file")),
            Exit::BadInput,
        ),
    };
    output.show(
        [summary],
        json!({ "scenarios": entries.len(), "problems": problems, "warnings": warnings }),
    )?;
    Ok(exit)
}
