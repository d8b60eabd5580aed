//! Runs a command under ptrace, and reports each path before the call that uses it goes on.
//!
//! A process can have only one tracer, so one that a debugger or LeakSanitizer wants is let go.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{c_int, pid_t};
use serde::{Deserialize, Serialize};

use super::calls;
use super::tracee::{Access, Tracee, Wish};

/// What a command is, which decides how it is traced.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TraceMode {
    /// A compiler, an archiver or a linker. A seccomp filter stops it only at the calls that matter,
    /// which takes a third as many stops. Those calls would fail with no tracer, and a filter cannot
    /// be removed, so where a process would be let go the command is killed, to be run again.
    Tool,
    /// A step that may run anything, and so cannot be run twice.
    Step,
    /// The user's own command. What it leaves running lives on, and SIGTERM kills all of it.
    Users,
}

/// What a process, or one of its threads, has come to. It waits while that is reported.
pub enum Event {
    Executed,
    Accessing(Access),
    /// What this program is about to do, or to trace, will not be seen.
    Hiding(PathBuf),
    /// With no status, it goes on untraced.
    Ended(Option<ExitStatus>),
}

const OPTIONS: c_int = libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE;
/// The signal of a stop at the start or the end of a call.
const AT_CALL: c_int = libc::SIGTRAP | 0x80;
const EVENT_STOP: c_int = 128;

static IS_TERMINATED: AtomicBool = AtomicBool::new(false);

struct Tracer<F> {
    kind: TraceMode,
    seen: F,
    has_started: bool,
    /// Each thread that is traced, and whether it is inside a call.
    threads: HashMap<pid_t, bool>,
    /// Those that are let go at their next stop.
    leaving: HashSet<pid_t>,
    /// Those that stay stopped until all the others in `leaving` have gone.
    held: Vec<pid_t>,
}

/// `None` if the command has to be run untraced: tracing is forbidden, the command could not be
/// started, or a [`TraceMode::Tool`] could not go on. Call it with one thread, and exit soon after.
pub fn trace(
    command: Command,
    kind: TraceMode,
    seen: impl FnMut(pid_t, Event),
) -> Option<ExitStatus> {
    let root = start(command, kind)?;
    let mut tracer = Tracer {
        kind,
        seen,
        has_started: false,
        threads: HashMap::new(),
        leaving: HashSet::new(),
        held: Vec::new(),
    };
    loop {
        let (pid, status) = wait()?;
        if libc::WIFSTOPPED(status) {
            tracer.stopped(pid, status >> 16, libc::WSTOPSIG(status))?;
        } else {
            let status = ExitStatus::from_raw(status);
            tracer.forget(pid);
            (tracer.seen)(pid, Event::Ended(Some(status)));
            if pid == root {
                if IS_TERMINATED.load(Ordering::Relaxed) {
                    tracer.kill_all();
                }
                return tracer.has_started.then_some(status);
            }
        }
        if !tracer.held.is_empty() && tracer.leaving.iter().all(|it| tracer.held.contains(it)) {
            for pid in std::mem::take(&mut tracer.held) {
                tracer.resume(pid, 0);
            }
        }
    }
}

fn start(mut command: Command, kind: TraceMode) -> Option<pid_t> {
    const KILLS: c_int = libc::PTRACE_O_EXITKILL;
    let (options, mut filter) = match kind {
        TraceMode::Tool => (KILLS | libc::PTRACE_O_TRACESECCOMP, calls::filter(true)),
        TraceMode::Step => (KILLS, calls::filter(false)),
        TraceMode::Users => (0, Vec::new()),
    };
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    let (mut awaited, mut go) = std::io::pipe().ok()?;
    // SAFETY: with one thread the child may do anything, and `program` outlives the call.
    let root = unsafe {
        let root = libc::fork();
        if root == 0 {
            drop(go);
            let mode = libc::SECCOMP_MODE_FILTER as usize;
            let ready = awaited.read_exact(&mut [0]).is_ok()
                && (filter.is_empty()
                    || libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
                        && libc::prctl(libc::PR_SET_SECCOMP, mode, &program) == 0);
            if ready {
                drop(command.exec());
            }
            libc::_exit(1);
        }
        (root > 0).then_some(root)?
    };
    if kind == TraceMode::Users {
        // SAFETY: an atomic and system calls are allowed in a handler.
        unsafe {
            // The command gets these from the terminal too, and decides what comes of them.
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_IGN);
            }
            let terminate = move || {
                IS_TERMINATED.store(true, Ordering::Relaxed);
                libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1usize, 0usize, 0usize, 0usize);
                libc::kill(root, libc::SIGKILL);
            };
            signal_hook::low_level::register(libc::SIGTERM, terminate).ok()?;
        }
    }
    let seized = Tracee(root).request(libc::PTRACE_SEIZE as _, 0, (OPTIONS | options) as usize);
    (seized && Tracee(root).interrupt() && go.write_all(&[0]).is_ok()).then_some(root)
}

fn wait() -> Option<(pid_t, c_int)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL) };
    (pid > 0).then_some((pid, status))
}

impl<F: FnMut(pid_t, Event)> Tracer<F> {
    fn stopped(&mut self, pid: pid_t, event: c_int, signal: c_int) -> Option<()> {
        let is_inside = self.threads.entry(pid).or_default();
        match event {
            0 if signal == AT_CALL => {
                *is_inside = !*is_inside;
                if *is_inside {
                    return self.calling(pid);
                }
            }
            0 => {
                self.resume(pid, signal);
                return Some(());
            }
            libc::PTRACE_EVENT_SECCOMP => return self.calling(pid),
            libc::PTRACE_EVENT_EXEC => {
                (*is_inside, self.has_started) = (true, true);
                // Any thread that calls exec takes over the id of the first.
                if let Some(former) = Tracee(pid).former_id().filter(|it| *it != pid) {
                    self.forget(former);
                }
                (self.seen)(pid, Event::Executed);
            }
            // Stopped as by Ctrl-Z, it stays so until SIGCONT.
            EVENT_STOP
                if signal != libc::SIGTRAP
                    && !self.leaving.contains(&pid)
                    && Tracee(pid).request(libc::PTRACE_LISTEN as _, 0, 0) =>
            {
                return Some(());
            }
            _ => {}
        }
        self.resume(pid, 0);
        Some(())
    }

    fn calling(&mut self, pid: pid_t) -> Option<()> {
        let tracee = Tracee(pid);
        let wish = tracee.report(&mut |access| (self.seen)(pid, Event::Accessing(access)));
        let (wanted, hider) = match (wish, self.kind) {
            (None, _)
            | (Some(Wish::Session), TraceMode::Users)
            | (Some(Wish::Privileges(_)), TraceMode::Tool | TraceMode::Step) => {
                self.resume(pid, 0);
                return Some(());
            }
            (_, TraceMode::Tool) => return None,
            (Some(Wish::Trace(other)), _) => (vec![other], tracee.program()),
            (Some(Wish::Privileges(program)), _) => (vec![pid], Some(program)),
            (Some(Wish::LeakCheck), _) => (tracee.threads(), None),
            (Some(Wish::Session), _) => (vec![pid], None),
        };
        if let Some(program) = hider {
            (self.seen)(pid, Event::Hiding(program));
        }
        self.held.push(pid);
        // A thread that has exited never stops again.
        let can_stop = |it: &pid_t| !Tracee(*it).has_exited() && Tracee(*it).interrupt();
        let wanted = wanted.into_iter();
        self.leaving
            .extend(wanted.filter(|it| self.held.contains(it) || can_stop(it)));
        Some(())
    }

    fn resume(&mut self, pid: pid_t, signal: c_int) {
        let request = if self.leaving.contains(&pid) {
            self.forget(pid);
            (self.seen)(pid, Event::Ended(None));
            libc::PTRACE_DETACH
        } else if self.kind == TraceMode::Tool {
            libc::PTRACE_CONT
        } else {
            libc::PTRACE_SYSCALL
        };
        Tracee(pid).request(request as _, 0, signal as usize);
    }

    fn forget(&mut self, pid: pid_t) {
        self.threads.remove(&pid);
        self.leaving.remove(&pid);
        self.held.retain(|it| *it != pid);
    }

    /// A process that was let go becomes a child of this one once its parent is dead.
    fn kill_all(&self) {
        let children = format!("/proc/self/task/{}/children", std::process::id());
        let mut doomed = Vec::from_iter(self.threads.keys().copied());
        loop {
            let orphans = std::fs::read_to_string(&children).unwrap_or_default();
            doomed.extend(orphans.split_whitespace().flat_map(str::parse::<pid_t>));
            for pid in doomed.drain(..) {
                // SAFETY: such an id names no other process until it has been waited for.
                unsafe { libc::kill(pid, libc::SIGKILL) };
            }
            let Some((pid, status)) = wait() else {
                return;
            };
            doomed.extend(libc::WIFSTOPPED(status).then_some(pid));
        }
    }
}
