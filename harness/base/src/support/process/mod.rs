//! Starts and supervises every child process.
//!
//! A child gets a known environment, no input and a process group of its own. The whole group is
//! killed when the child ends, at the time limit, on Ctrl-C, and when linkpit is killed.
//!
//! A user's command that is recorded stays in linkpit's group instead, where it can use the terminal.
//! All that it prints is passed on to standard error, and what it leaves running lives on.

mod capture;
pub mod foreground;
mod group;
mod sieve;
mod signals;
mod trouble;
pub mod watch;
mod witness;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};
use signal_hook::low_level::signal_name;

pub use group::ProcessGroup;
pub use sieve::SoughtLine;
pub use signals::{catch_interrupts, check_interrupt};
pub use trouble::{Trouble, machine_trouble};

use crate::support::{IoContext, Result};
use capture::{Capture, pump};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    Timeout,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        let exit = Self::Exit(status.code().unwrap_or_default());
        status.signal().map_or(exit, Self::Signal)
    }
}

impl Ending {
    /// The exit code, or the signal's name.
    pub fn detail(self) -> Option<String> {
        match self {
            Self::Exit(code) => Some(code.to_string()),
            Self::Signal(signal) => {
                Some(signal_name(signal).map_or(signal.to_string(), str::to_owned))
            }
            Self::Timeout => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
}

impl Finished {
    #[cfg(any(test, feature = "testing"))]
    pub fn printing(ending: Ending, stdout: &str, stderr: &str) -> Self {
        Self {
            ending,
            stdout: stdout.to_owned(),
            stderr: stderr.to_owned(),
            seconds: 0.0,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        let is_whole = self.stdout.is_empty() || self.stdout.ends_with('\n');
        let gap = if is_whole { "" } else { "\n" };
        format!("{}{gap}{}", self.stdout, self.stderr)
    }
}

fn forbid_core_dumps() -> rustix::io::Result<()> {
    let (current, maximum) = (Some(0), Some(0));
    rustix::process::setrlimit(Resource::Core, Rlimit { current, maximum })
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    program: PathBuf,
    args: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    folder: Option<PathBuf>,
    is_users: bool,
    has_input: bool,
}

impl Command {
    /// A command whose environment contains only `PATH` and the C locale.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let command = Self {
            program: program.into(),
            ..Self::default()
        };
        command.inherit(&["PATH"]).env("LC_ALL", "C")
    }

    pub fn args<S: Into<OsString>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn envs<N: AsRef<str>, V: Into<OsString>>(
        self,
        all: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        all.into_iter()
            .fold(self, |it, (name, value)| it.env(name.as_ref(), value))
    }

    pub fn inherit(self, names: &[&str]) -> Self {
        self.envs(
            names
                .iter()
                .filter_map(|it| Some((it, std::env::var_os(it)?))),
        )
    }

    /// For the user's own commands, and for package managers, which need proxies and mirrors.
    pub fn inherit_all(mut self) -> Self {
        self.env = std::env::vars_os().collect();
        self
    }

    /// Gives it linkpit's standard input.
    pub fn inherit_input(mut self) -> Self {
        self.has_input = true;
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    fn spawn(&self, stdin: Stdio) -> Result<ProcessGroup> {
        check_interrupt()?;
        signals::keep_endings();
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env);
        let is_users = self.is_users;
        if !is_users {
            command.process_group(0);
        }
        let last_signal = if is_users { Signal::TERM } else { Signal::KILL };
        command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        // SAFETY: the closure makes two system calls, and neither allocates or locks.
        unsafe {
            command.pre_exec(move || {
                forbid_core_dumps()?;
                // If linkpit is killed outright, a spinning program must not outlive it.
                Ok(set_parent_process_death_signal(Some(last_signal))?)
            });
        }
        let group = |leader| ProcessGroup::new(leader, is_users);
        // Another thread's child has a freshly written program open between its fork and exec.
        for _ in 0..200 {
            match command.spawn() {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                spawned => return spawned.map(group).doing("start", &self.program),
            }
        }
        command.spawn().map(group).doing("start", &self.program)
    }

    /// Runs to the end, or for `limit`.
    pub fn run(&self, limit: Duration) -> Result<Finished> {
        self.run_seeking(limit, &[])
    }

    /// Asks a tool something that it answers at once, such as its version.
    pub fn ask(self, args: &[&str]) -> Result<Finished> {
        self.args(args).run(Duration::from_secs(60))
    }

    /// The same, keeping the lines that `signs` match however long the output is.
    pub fn run_seeking(&self, limit: Duration, signs: &[SoughtLine]) -> Result<Finished> {
        let input = self.has_input.then(Stdio::inherit);
        let mut group = self.spawn(input.unwrap_or_else(Stdio::null))?;
        let mut streams = group.streams(signs);
        streams.iter_mut().for_each(|it| it.echoes = self.is_users);
        let in_time = group.watch(&mut streams, limit, |_| false)?;
        Self::finish(group, streams, in_time)
    }

    /// Starts a helper that lives until it is dropped, and returns it with its output once that has
    /// a line with `ready`. The inner error is a helper that ended, or reached `limit`, before that.
    pub fn keep_running(
        &self,
        limit: Duration,
        ready: &str,
    ) -> Result<Result<(ProcessGroup, String), Finished>> {
        let mut group = self.spawn(Stdio::piped())?;
        let mut streams = group.streams(&[]);
        let in_time = group.watch(&mut streams, limit, |stdout| stdout.has_line(ready))?;
        if !streams[0].has_line(ready) {
            return Self::finish(group, streams, in_time).map(Err);
        }
        let [stdout, _] = streams;
        Ok(Ok((group, stdout.into_text())))
    }

    fn finish(group: ProcessGroup, mut streams: [Capture; 2], in_time: bool) -> Result<Finished> {
        let seconds = (group.started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0;
        let ending = group.ending().filter(|_| in_time);
        drop(group);
        // A descendant that left the group may keep the pipes open, so take only what is there.
        let draining = Instant::now();
        while pump(&mut streams, Duration::ZERO) && draining.elapsed() < Duration::from_secs(1) {}
        streams.iter_mut().for_each(Capture::keep_echoing);
        if ending != Some(Ending::Exit(0)) {
            // A job scheduler signals every process of a job, and that death is no result.
            check_interrupt()?;
        }
        let [stdout, stderr] = streams.map(Capture::into_text);
        Ok(Finished {
            ending: ending.unwrap_or(Ending::Timeout),
            stdout,
            stderr,
            seconds,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit_ms: u64) -> Finished {
        let shell = Command::new("sh").args(["-c", script]);
        shell.run(Duration::from_millis(limit_ms)).unwrap()
    }

    fn assert_dies(pid: &str) {
        let alive = || {
            std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
                .is_ok_and(|stat| !stat.contains(") Z "))
        };
        for _ in 0..1000 {
            if !alive() {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        panic!("{pid} is still alive");
    }

    #[test]
    fn a_program_that_ignores_sigterm_is_killed_with_its_children() {
        let finished = shell("trap '' TERM; sleep 600 & echo $!; wait", 2000);
        assert_eq!(finished.ending, Ending::Timeout);
        assert_dies(&finished.stdout);
    }

    #[test]
    fn a_child_that_holds_the_pipe_does_not_hold_up_the_result() {
        let finished = shell("sleep 600 & echo $!; exit 7", 60_000);
        assert_eq!(finished.ending, Ending::Exit(7));
        assert_dies(&finished.stdout);
    }

    #[test]
    fn standard_input_is_empty_and_signals_are_reported() {
        let finished = shell("cat; kill -SEGV $$", 60_000);
        assert_eq!(finished.ending, Ending::Signal(11));
    }

    #[test]
    fn gigabytes_of_output_keep_their_start_and_end() {
        let script = "printf 'first\\377'; head -c 2G /dev/zero; echo last";
        let stdout = shell(script, 300_000).stdout;
        assert!(stdout.starts_with("first\u{fffd}") && stdout.ends_with("last\n"));
        assert!(stdout.len() < 2 * capture::KEPT_BYTES + 100);
    }

    #[test]
    fn only_the_path_is_inherited() {
        let stdout = Command::new("env").ask(&[]).unwrap().stdout;
        let names = stdout.lines().filter_map(|line| line.split('=').next());
        itertools::assert_equal(names, ["LC_ALL", "PATH"]);
    }
}
