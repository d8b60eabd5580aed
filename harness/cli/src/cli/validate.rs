//! `validate`.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use serde_json::json;

use super::{JsonFlag, complain};
use base::support::{Error, Result, Role, Styled, count, on_all_cores, tell};
use suite::frontend::{Exit, Places};
use suite::model::Stage;

#[derive(clap::Args)]
pub struct Args {
    /// Parts of scenario ids, YAML files, or folders of them [default: all]
    #[arg(value_name = "FILTER|FILE|FOLDER")]
    targets: Vec<String>,
    #[command(flatten)]
    output: JsonFlag,
}

pub fn main(places: &Places, Args { targets, output }: Args) -> Result<Exit> {
    let suite = places.suite()?;
    let entries = suite.named(&targets)?;
    let (mut problems, mut bad_files) = (Vec::new(), 0);
    let read = on_all_cores(&entries, |entry| entry.load().map(|it| it.warnings));
    let warnings = Vec::from_iter(read.iter().flatten().flatten().cloned());
    tell(Styled::new().warnings(&warnings));
    for invalid in read.into_iter().filter_map(Result::err) {
        bad_files += 1;
        problems.extend(invalid.to_json());
        complain(&format!("{}\n", Error::from(invalid)));
    }
    let mut ids = BTreeSet::from_iter(entries.iter().map(|entry| entry.id.clone()));
    if targets.is_empty() {
        ids.append(&mut suite.snapshots.all_ids()?);
    }
    let files = iproduct!(&ids, Stage::BOTH).collect_vec();
    let damage = on_all_cores(&files, |(id, stage)| suite.snapshots.load(*stage, id).err());
    for ((id, stage), error) in files.iter().zip(damage) {
        let Some(error) = error else { continue };
        bad_files += 1;
        let file = suite.snapshots.path(*stage, id);
        problems.push(json!({
            "file": file.to_string_lossy(), "line": null, "column": null,
            "message": error.to_string(), "help": null,
        }));
        complain(&error);
    }
    let (role, verdict) = match (count(problems.len(), "problem"), count(bad_files, "file")) {
        (problems, files) if bad_files > 0 => (Role::Bad, format!("{problems} in {files}")),
        _ if warnings.is_empty() => (Role::Good, "no problems".to_owned()),
        _ => (Role::Doubtful, count(warnings.len(), "warning")),
    };
    let summary = format!("{}, {verdict}", count(entries.len(), "scenario"));
    let fields = json!({ "scenarios": entries.len(), "problems": problems, "warnings": warnings });
    output.show(Styled::new().styled(role, summary), fields)?;
    Ok(Exit::BadInput.when(bad_files > 0))
}
