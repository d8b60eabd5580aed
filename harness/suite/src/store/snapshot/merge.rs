//! Merges two branches' versions of a snapshot row by row, and has git do so.
//!
//! As text they nearly always conflict: two toolkits with one result share a line.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::Snapshot;
use crate::model::{Environment, Observation, Subject};
use base::support::process::{Command, Finished};
use base::support::{IoContext, Result, files, shell_line};

const SETTING: &str = "merge.linkpit.driver";
const CALL: &str = r#"[ -x "$p" ] || p=linkpit; "$p" merge %O %A %B"#;
const ATTRIBUTES: &str =
    "**/snapshots/build/**/*.snap merge=linkpit\n**/snapshots/run/**/*.snap merge=linkpit\n";

/// A variant has one row for each environment, whatever its fingerprint.
type Flat<'a> = BTreeMap<(&'a String, &'a Environment), (&'a Subject, &'a Arc<Observation>)>;

fn flat(snapshot: &Snapshot) -> Flat<'_> {
    let rows = snapshot.0.iter().flat_map(|(subject, rows)| {
        rows.iter()
            .map(move |(on, row)| ((&subject.variant, on), (subject, row)))
    });
    rows.collect()
}

/// Both sides' changes. `ours` and `theirs` differ only in the rows that conflict.
#[derive(Default)]
pub struct Merged {
    pub ours: Snapshot,
    pub theirs: Snapshot,
    /// The rows that the two sides changed in different ways.
    pub conflicts: Vec<String>,
}

pub fn merge(base: &Snapshot, ours: &Snapshot, theirs: &Snapshot) -> Merged {
    let [base, ours, theirs] = [base, ours, theirs].map(flat);
    let mut merged = Merged::default();
    for key @ (variant, on) in BTreeSet::from_iter(ours.keys().chain(theirs.keys())) {
        let sides = match [&base, &ours, &theirs].map(|side| side.get(key)) {
            [base, ours, theirs] if ours == theirs || theirs == base => [ours; 2],
            [base, ours, theirs] if ours == base => [theirs; 2],
            // One side pruned the row, and the other measured it again.
            [_, row, None] | [_, None, row] => [row; 2],
            [_, ours, theirs] => {
                merged.conflicts.push(format!("{variant} on {on}"));
                [ours, theirs]
            }
        };
        for (snapshot, side) in std::iter::zip([&mut merged.ours, &mut merged.theirs], sides) {
            if let Some((subject, row)) = side {
                let rows = snapshot.0.entry((*subject).clone()).or_default();
                rows.insert((*on).clone(), Arc::clone(row));
            }
        }
    }
    merged
}

/// `None` where there is no git.
fn git(folder: &Path, arguments: &[&str]) -> Option<Finished> {
    let command = Command::new("git").inherit_all().in_folder(folder);
    command.ask(arguments).ok()
}

/// Makes this program the merge driver of snapshots in the clone that `folder` is in, unless the user
/// has written another. Returns whether it did. No tracked file changes.
pub fn install_driver(folder: &Path) -> Result<bool> {
    let ask = |arguments: &[&str]| git(folder, arguments).filter(Finished::succeeded);
    let attributes = ask(&["rev-parse", "--git-path", "info/attributes"]);
    let is_free = ask(&["config", "--get", SETTING]).is_none_or(|it| it.stdout.contains(CALL));
    let Some(attributes) = attributes.filter(|_| is_free) else {
        return Ok(false);
    };
    let path = folder.join(attributes.stdout.trim_end_matches('\n'));
    if !std::fs::read_to_string(&path).is_ok_and(|text| text.contains(ATTRIBUTES)) {
        write!(files::lock_file(&path)?, "\n{ATTRIBUTES}").doing("write", &path)?;
    }
    let program = std::env::current_exe().doing("find", Path::new("linkpit"))?;
    let program = shell_line([program.to_string_lossy()]).replace('%', "%%");
    // If this copy of linkpit goes, merges go on with the one on PATH.
    let driver = format!("p={program}; {CALL}");
    Ok(ask(&["config", "--local", SETTING, &driver]).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{environment, observation};

    /// Each word is `TOOLKIT=RESULT`.
    fn snapshot(rows: &str) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for (toolkit, result) in rows.split(' ').filter_map(|row| row.split_once('=')) {
            let on = environment(toolkit, None);
            snapshot.set(Subject::new("base", "f"), on, observation(&[result]));
        }
        snapshot
    }

    #[test]
    fn each_side_keeps_its_own_changes() {
        let merged =
            |ours, theirs| merge(&snapshot("1=a 2=a 3=a"), &snapshot(ours), &snapshot(theirs));
        let apart = merged("1=b 2=a 3=a 4=a", "1=a 3=c 5=a");
        assert_eq!(apart.ours, snapshot("1=b 3=c 4=a 5=a"));
        assert!(apart.conflicts.is_empty());
        assert_eq!(merged("1=b 2=a", "2=a 3=a").ours, snapshot("1=b 2=a"));
        let clashing = merged("1=b 4=a 5=a", "1=c 4=b 6=a");
        assert_eq!(clashing.conflicts.len(), 2);
        assert_eq!(clashing.ours, snapshot("1=b 4=a 5=a 6=a"));
        assert_eq!(clashing.theirs, snapshot("1=c 4=b 5=a 6=a"));
    }
}
