//! `merge`.

use std::path::PathBuf;

use super::say_line;
use base::support::{Error, Result, complain};
use suite::frontend::{Exit, Places};
use suite::store::snapshot::merge::{install_driver, merge};
use suite::store::{Snapshot, SnapshotStore};

#[derive(clap::Args)]
pub struct Args {
    /// The common ancestor's snapshot, this branch's, which is replaced, and the other branch's
    #[arg(num_args = 3, value_names = ["BASE", "OURS", "THEIRS"], required_unless_present = "install")]
    files: Vec<PathBuf>,
    /// Have git call this for snapshots in this clone
    #[arg(long, conflicts_with = "files")]
    install: bool,
}

pub fn main(places: &Places, args: &Args) -> Result<Exit> {
    let [base, ours, theirs] = &args.files[..] else {
        say_line(match install_driver(&places.suite()?.root)? {
            true => {
                "git now merges this clone's snapshots with `linkpit merge` (merge.linkpit.driver)"
            }
            false => {
                "nothing was changed: this is no git clone, or its merge.linkpit.driver is your own"
            }
        });
        return Ok(Exit::Success);
    };
    let read = |path: &PathBuf| match path.metadata().map(|it| it.len()) {
        // Git gives an empty ancestor for a file that both branches added.
        Ok(0) if path == base => Ok(Snapshot::default()),
        Ok(_) => SnapshotStore::read(path.clone()),
        // Taken for an empty snapshot, a mistyped name would remove every row.
        Err(error) => Err(Error::bad_file(path, error)),
    };
    let merged = merge(&read(base)?, &read(ours)?, &read(theirs)?);
    for row in &merged.conflicts {
        complain(&format!("the branches have different results for {row}"));
    }
    match merged.conflicts.is_empty() {
        true => SnapshotStore::write(ours, &merged.ours).map(|()| Exit::Success),
        false => SnapshotStore::write_conflict(ours, &merged).map(|()| Exit::BadResult),
    }
}
