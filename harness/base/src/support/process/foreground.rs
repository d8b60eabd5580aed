//! Runs a user's command in this process's place: with its streams, descriptors, limits, process
//! group and signals, and for as long as it takes.

use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::zeroed;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Resource, Rlimit, Signal};

use super::Ending;

/// Those by which a user or a job scheduler stops a program, or speaks to it.
const PASSED_ON: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// Returns its process id and how it ended. No other thread may be running, or it would take the
/// signals.
pub fn run(
    program: &OsStr,
    arguments: &[OsString],
    variables: &[(&str, OsString)],
) -> io::Result<(u32, Ending)> {
    let blocked = BlockedSignals::new();
    let (mask, on_child) = (blocked.former_mask, blocked.former_on_child);
    let mut command = std::process::Command::new(program);
    command.args(arguments).envs(variables.iter().cloned());
    // SAFETY: the closure makes three system calls, and neither allocates or locks.
    unsafe {
        command.pre_exec(move || {
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
            // SIGKILL cannot be passed on in any other way.
            Ok(rustix::process::set_parent_process_death_signal(Some(
                Signal::KILL,
            ))?)
        });
    }
    let mut child = command.spawn()?;
    let pid = child.id();
    loop {
        if let Some(status) = child.try_wait()? {
            let exit = Ending::Exit(status.code().unwrap_or_default());
            return Ok((pid, status.signal().map_or(exit, Ending::Signal)));
        }
        // SAFETY: the structure is plain data, which the call fills; the child is not yet reaped.
        unsafe {
            let mut info: libc::siginfo_t = zeroed();
            let signal = libc::sigwaitinfo(&blocked.signals, &mut info);
            // The terminal signals the whole group, as does a command that signals its own. But a
            // hangup goes to the session's leader alone.
            let has_it = match info.si_code {
                libc::SI_KERNEL if signal == SIGHUP => libc::getsid(0) != libc::getpid(),
                libc::SI_KERNEL => signal != SIGALRM,
                _ => info.si_pid() as u32 == pid,
            };
            if PASSED_ON.contains(&signal) && !has_it {
                libc::kill(pid as i32, signal);
            }
        }
    }
}

/// While it lives, the signals wait to be asked for.
struct BlockedSignals {
    signals: libc::sigset_t,
    former_mask: libc::sigset_t,
    former_on_child: libc::sighandler_t,
}

impl BlockedSignals {
    fn new() -> Self {
        // SAFETY: the sets are plain data, and no handler is installed.
        unsafe {
            let mut blocked: Self = zeroed();
            libc::sigemptyset(&mut blocked.signals);
            for signal in PASSED_ON.into_iter().chain([SIGCHLD]) {
                libc::sigaddset(&mut blocked.signals, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &blocked.signals, &mut blocked.former_mask);
            // While it is ignored, the kernel discards how the child ended.
            blocked.former_on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
            blocked
        }
    }
}

impl Drop for BlockedSignals {
    /// Those that are still waiting were meant for the command, and must not end this process.
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe {
            while libc::sigtimedwait(&self.signals, null_mut(), &zeroed()) > 0 {}
            libc::sigprocmask(libc::SIG_SETMASK, &self.former_mask, null_mut());
        }
    }
}

/// Ends this process in the same way, but for the core dump.
pub fn end_as(ending: Ending) -> ! {
    let code = match ending {
        Ending::Exit(code) => code,
        Ending::Timeout => 124,
        Ending::Signal(signal) => {
            let none = Rlimit {
                current: Some(0),
                maximum: Some(0),
            };
            rustix::process::setrlimit(Resource::Core, none).ok();
            // A dump that is piped to a crash reporter takes no notice of the limit.
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
                .ok();
            // SAFETY: nothing runs after this that could need a handler.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            128 + signal
        }
    };
    std::process::exit(code)
}
