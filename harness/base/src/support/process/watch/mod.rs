//! Sees every path that a command, and all that it starts, reads, looks for or writes.
//!
//! A copy of linkpit stands between the caller and the command, and traces it. That needs no
//! privilege, and unlike a preloaded library it sees static programs too.

mod calls;
mod interpreter;
mod paths;
mod recorder;
mod tracee;
mod tracer;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use paths::{PathState, PathsUsed, Zones};
pub use recorder::{Invocation, ReadFile, Recording, Watchlist};
pub use tracer::TraceMode;

use super::{Command, Finished, SoughtLine};
use crate::support::{IoContext, Result};

const VARIABLE: &str = "LINKPIT_INTERNAL_WATCH";
/// In the scratch folder.
const LOG: &str = "watched.json";
const EARLIER: &str = "earlier.json";

#[derive(Serialize, Deserialize)]
enum Job {
    Paths(Zones, TraceMode),
    Record(Watchlist),
}

#[derive(Serialize, Deserialize)]
enum WatchOutcome<T> {
    Untraceable,
    Ended(T),
}

impl Command {
    /// Runs the command, and returns what it depended on, unless this machine forbids tracing or the
    /// command cannot be followed. `scratch` must be one of the ignored folders.
    pub fn run_watched(
        &self,
        limit: Duration,
        signs: &[SoughtLine],
        zones: &Zones,
        kind: TraceMode,
        scratch: &Path,
    ) -> Result<(Finished, Option<PathsUsed>)> {
        match self.run_traced(limit, signs, &Job::Paths(zones.clone(), kind), scratch)? {
            (_, Some(WatchOutcome::Untraceable)) => Ok((self.run_seeking(limit, signs)?, None)),
            (finished, Some(WatchOutcome::Ended(seen))) => Ok((finished, seen)),
            (finished, None) => Ok((finished, None)),
        }
    }

    /// Runs a command of the user's as their shell would, and adds to `recording`. `None` if it could
    /// not be traced, and so was not run. The recording names files in `scratch`.
    pub fn run_recorded(
        &self,
        limit: Duration,
        signs: &[SoughtLine],
        wanted: Watchlist,
        recording: &mut Recording,
        scratch: &Path,
    ) -> Result<Option<Finished>> {
        let earlier = serde_json::to_vec(recording).doing("watch", &self.program)?;
        std::fs::write(scratch.join(EARLIER), earlier).doing("write to", scratch)?;
        let (finished, log) = self.run_traced(limit, signs, &Job::Record(wanted), scratch)?;
        match log {
            Some(WatchOutcome::Untraceable) => return Ok(None),
            Some(WatchOutcome::Ended(longer)) => *recording = longer,
            None => {}
        }
        Ok(Some(finished))
    }

    fn run_traced<T: DeserializeOwned>(
        &self,
        limit: Duration,
        signs: &[SoughtLine],
        job: &Job,
        scratch: &Path,
    ) -> Result<(Finished, Option<WatchOutcome<T>>)> {
        let orders = serde_json::to_string(&(scratch, job)).doing("watch", &self.program)?;
        let mut watcher = self.clone().env(VARIABLE, orders);
        watcher.is_users = matches!(job, Job::Record(_));
        // This name still leads to this program after a rebuild has replaced its file.
        let program = std::mem::replace(&mut watcher.program, "/proc/self/exe".into());
        watcher.args.insert(0, program.into());
        let finished = watcher.run_seeking(limit, signs)?;
        Ok((finished, take(&scratch.join(LOG))))
    }
}

fn take<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let written = std::fs::read(path).ok()?;
    std::fs::remove_file(path).ok();
    serde_json::from_slice(&written).ok()
}

fn log<T: Serialize>(seen: Option<T>) -> Vec<u8> {
    serde_json::to_vec(&seen.map_or(WatchOutcome::Untraceable, WatchOutcome::Ended))
        .unwrap_or_default()
}

/// If this process was started as the watcher, does that job and ends as the command did.
pub fn serve_if_asked() {
    let job = std::env::var(VARIABLE).unwrap_or_default();
    let mut words = std::env::args_os().skip(1);
    let (Ok((scratch, job)), Some(program)) =
        (serde_json::from_str::<(PathBuf, Job)>(&job), words.next())
    else {
        return;
    };
    let mut command = std::process::Command::new(program);
    command.args(words).env_remove(VARIABLE);
    let (status, log) = match job {
        Job::Paths(zones, kind) => {
            let mut paths = paths::Paths::new(zones);
            let status = tracer::trace(command, kind, |pid, event| paths.note(pid, event));
            (status, log(status.map(|_| paths.finish())))
        }
        Job::Record(wanted) => {
            let earlier = take(&scratch.join(EARLIER)).unwrap_or_default();
            let mut recorder = recorder::Recorder::new(wanted, earlier, &scratch);
            let status = tracer::trace(command, TraceMode::Users, |pid, event| {
                recorder.note(pid, event)
            });
            (status, log(status.map(|_| recorder.finish())))
        }
    };
    std::fs::write(scratch.join(LOG), log).ok();
    if let Some(signal) = status.and_then(|status| status.signal()) {
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
    std::process::exit(status.and_then(|status| status.code()).unwrap_or(1));
}
