//! A running child, with all that it starts.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use super::capture::{Capture, pump};
use super::{Ending, SoughtLine, check_interrupt};
use crate::support::Result;

/// How long a user's command, which has had Ctrl-C too, gets to remove its half-made files.
const TIDYING: Duration = Duration::from_secs(2);

/// A child and its process group, which are killed when this is dropped.
#[derive(Debug)]
pub struct ProcessGroup {
    leader: Child,
    pub(super) started: Instant,
    /// `None` if it could not be started, which costs only what it guards against.
    guard: Option<Child>,
    /// The leader is the watcher of a user's command. It has no group of its own, and on SIGTERM it
    /// kills what it watches.
    is_users: bool,
}

/// Adds to the leader's group a shell that kills the group once its input closes, as that does when
/// linkpit is killed outright. The kernel's signal on a parent's death reaches the leader alone.
/// While the shell is a member, the group's id can name no other group.
fn start_guard(leader: &Child) -> io::Result<Child> {
    let group = Pid::from_child(leader).as_raw_pid();
    std::process::Command::new("/bin/sh")
        .args(["-c", &format!("read -r line; kill -s KILL -- -{group}")])
        .env_clear()
        .process_group(group)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

impl ProcessGroup {
    pub(super) fn new(leader: Child, is_users: bool) -> Self {
        Self {
            started: Instant::now(),
            guard: (!is_users).then(|| start_guard(&leader).ok()).flatten(),
            leader,
            is_users,
        }
    }

    pub(super) fn streams(&mut self, signs: &[SoughtLine]) -> [Capture; 2] {
        [
            Capture::new(self.leader.stdout.take().map(OwnedFd::from), signs),
            Capture::new(self.leader.stderr.take().map(OwnedFd::from), signs),
        ]
    }

    /// Reads until the leader ends or its standard output is `enough`. False if `limit` came first.
    pub(super) fn watch(
        &self,
        streams: &mut [Capture; 2],
        limit: Duration,
        enough: impl Fn(&Capture) -> bool,
    ) -> Result<bool> {
        // The clock is read last: a child goes on, and may end, while linkpit is suspended.
        while self.ending().is_none() && !enough(&streams[0]) {
            check_interrupt().inspect_err(|_| self.let_tidy(streams))?;
            if self.started.elapsed() > limit {
                return Ok(false);
            }
            pump(streams, Duration::from_millis(20));
        }
        Ok(true)
    }

    fn let_tidy(&self, streams: &mut [Capture; 2]) {
        let interrupted = Instant::now();
        while self.is_users && self.ending().is_none() && interrupted.elapsed() < TIDYING {
            pump(streams, Duration::from_millis(20));
        }
    }

    /// Does not reap the leader, so that its id names this group and no other until the drop.
    pub(super) fn ending(&self) -> Option<Ending> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let leader = WaitId::Pid(Pid::from_child(&self.leader));
        let status = rustix::process::waitid(leader, options).ok()??;
        let exit = || status.exit_status().map(Ending::Exit);
        status
            .terminating_signal()
            .map(Ending::Signal)
            .or_else(exit)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let leader = Pid::from_child(&self.leader);
        if self.is_users {
            let _ = rustix::process::kill_process(leader, Signal::TERM);
        } else {
            // Fails only if the group is already empty.
            let _ = rustix::process::kill_process_group(leader, Signal::KILL);
            // The leader may have moved to another group.
            let _ = self.leader.kill();
        }
        if let Some(guard) = &mut self.guard {
            let _ = guard.kill().and_then(|()| guard.wait());
        }
        // A process stuck in the driver cannot be reaped; the health check reports that.
        let killed = Instant::now();
        while matches!(self.leader.try_wait(), Ok(None))
            && killed.elapsed() < Duration::from_secs(30)
        {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
