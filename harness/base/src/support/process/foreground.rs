//! Runs a user's command in this process's place: with its streams, descriptors, limits, process
//! group and signals, and for as long as it takes.

use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{SIGCHLD, SIGCONT, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU};
use rustix::process::{DumpableBehavior, Signal, set_parent_process_death_signal};

use super::Ending;
use super::signals::is_ignored;
use super::witness::{SentTo, Witness};

/// A shell must see this process stop and go on with the rest of its job.
const JOB_CONTROL: [i32; 4] = [SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];

static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];
static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// Before `main`, Rust ignores SIGPIPE and opens `/dev/null` for each closed standard stream.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_RUST: extern "C" fn() = {
    extern "C" fn remember() {
        IGNORED_SIGPIPE.store(is_ignored(SIGPIPE), Ordering::Relaxed);
        for (stream, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: it only asks.
            let flags = unsafe { libc::fcntl(stream, libc::F_GETFD) };
            was_closed.store(flags < 0, Ordering::Relaxed);
        }
    }
    remember
};

/// Returns its process id and how it ended. No other thread may be running, or it would take the
/// signals.
pub fn run(
    program: &OsStr,
    arguments: &[OsString],
    variables: &[(&str, OsString)],
) -> io::Result<(u32, Ending)> {
    let blocked = BlockedSignals::new();
    let (mask, on_child) = (blocked.former_mask, blocked.former_on_child);
    let witness = Witness::start(arguments.len() + 1)?;
    let forget = witness.forgetter()?;
    let mut command = std::process::Command::new(program);
    command.args(arguments).envs(variables.iter().cloned());
    // SAFETY: the closure only makes system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            // What the group was sent until now did not reach the command.
            forget();
            for (stream, was_closed) in (0..).zip(&WAS_CLOSED) {
                if was_closed.load(Ordering::Relaxed) {
                    libc::close(stream);
                }
            }
            if IGNORED_SIGPIPE.load(Ordering::Relaxed) {
                libc::signal(SIGPIPE, libc::SIG_IGN);
            }
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
            // SIGKILL cannot be passed on in any other way.
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        });
    }
    let mut child = command.spawn()?;
    let pid = child.id();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((pid, status.into()));
        }
        // SAFETY: the structure is plain data, which the call fills.
        let (signal, info) = unsafe {
            let mut info: libc::siginfo_t = zeroed();
            (libc::sigwaitinfo(&blocked.signals, &mut info), info)
        };
        if signal > 0 && signal != SIGCHLD {
            pass_on(&info, pid as i32, &witness);
        }
    }
}

/// Gives the command a signal that it would have had in this process's place, and has not had.
fn pass_on(info: &libc::siginfo_t, command: i32, witness: &Witness) {
    // SAFETY: the kernel has filled `info`, and the command is not yet reaped.
    unsafe {
        let (signal, sender, own) = (info.si_signo, info.si_pid(), libc::getpid());
        // One that makes a group of its own, as `timeout` does, is out of reach of this one's.
        let (group, its_group) = (libc::getpgrp(), libc::getpgid(command));
        match witness.destination(signal, sender) {
            // It was meant for the command's parent, or came of this process's own write.
            _ if sender == command || sender == own => 0,
            SentTo::Group | SentTo::Both if its_group == group => 0,
            // In this process's place it would have led the group already.
            SentTo::Group | SentTo::Both if group == own && its_group == command => {
                libc::killpg(command, signal)
            }
            SentTo::Group => 0,
            _ if info.si_code == libc::SI_QUEUE => libc::sigqueue(command, signal, info.si_value()),
            _ => libc::kill(command, signal),
        };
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
            libc::sigfillset(&mut blocked.signals);
            for signal in JOB_CONTROL {
                libc::sigdelset(&mut blocked.signals, signal);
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
            super::forbid_core_dumps().ok();
            // A dump that is piped to a crash reporter takes no notice of the limit.
            rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).ok();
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
