//! Runs a command under ptrace, and reports each path before the call that uses it goes on.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use libc::{c_int, c_void, iovec, pid_t};

use super::calls::{self, Call, PathAt};

/// What a process, or one of its threads, has come to. It waits while that is reported.
pub enum Event {
    Executed,
    Accessing(Access),
    Ended(ExitStatus),
}

pub enum Access {
    /// Run or looked for.
    Used(PathBuf),
    Read(PathBuf),
    Listed(PathBuf),
    Changed(PathBuf),
    /// Renamed, or given a second name.
    Moved(PathBuf),
    /// Opened only to add to its end, as a log is.
    Appended(PathBuf),
    /// By this program, to a server: on the network, or behind the socket with this path.
    Connected {
        program: PathBuf,
        socket: Option<PathBuf>,
    },
    Unknown,
}

const OPTIONS: c_int = libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE
    // Without its tracer, every call that the filter stops at would fail.
    | libc::PTRACE_O_EXITKILL;

/// `None` if tracing is forbidden, or the command could not be started. Call it with one thread.
pub fn trace(mut command: Command, mut seen: impl FnMut(pid_t, Event)) -> Option<ExitStatus> {
    let mut filter = calls::filter();
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: with one thread the child may do anything, and `program` outlives the call.
    let root = unsafe {
        let root = libc::fork();
        if root == 0 {
            let ready = libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize) == 0
                && libc::raise(libc::SIGSTOP) == 0
                && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
                && libc::prctl(
                    libc::PR_SET_SECCOMP,
                    libc::SECCOMP_MODE_FILTER as usize,
                    &program,
                ) == 0;
            if ready {
                drop(command.exec());
            }
            libc::_exit(1);
        }
        root
    };
    wait().filter(|(_, status)| libc::WIFSTOPPED(*status))?;
    request(libc::PTRACE_SETOPTIONS, root, 0, OPTIONS as usize);
    request(libc::PTRACE_CONT, root, 0, 0);
    let mut started = false;
    loop {
        let (pid, status) = wait()?;
        if !libc::WIFSTOPPED(status) {
            seen(pid, Event::Ended(ExitStatus::from_raw(status)));
            if pid == root {
                return started.then(|| ExitStatus::from_raw(status));
            }
            continue;
        }
        let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
        if event == libc::PTRACE_EVENT_EXEC {
            started = true;
            seen(pid, Event::Executed);
        }
        let mut accessing = |access| seen(pid, Event::Accessing(access));
        if event == libc::PTRACE_EVENT_SECCOMP && report(pid, &mut accessing).is_none() {
            accessing(Access::Unknown);
        }
        // A new process stops once, only so that it can be traced.
        let passed = if event == 0 && signal != libc::SIGSTOP {
            signal
        } else {
            0
        };
        request(libc::PTRACE_CONT, pid, 0, passed as usize);
    }
}

fn wait() -> Option<(pid_t, c_int)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL) };
    (pid > 0).then_some((pid, status))
}

/// Fails only if the process has been killed meanwhile.
fn request(request: libc::c_uint, pid: pid_t, address: usize, data: usize) -> bool {
    // SAFETY: where a request writes through `data`, the caller gives room of the size it takes.
    unsafe { libc::ptrace(request as _, pid, address, data) == 0 }
}

fn report(pid: pid_t, seen: &mut impl FnMut(Access)) -> Option<()> {
    let (mut index, mut registers) = (0usize, [0usize; 34]);
    let mut room = iovec {
        iov_base: registers.as_mut_ptr().cast(),
        iov_len: size_of_val(&registers),
    };
    let read = request(libc::PTRACE_GETEVENTMSG, pid, 0, &raw mut index as usize)
        && request(
            libc::PTRACE_GETREGSET,
            pid,
            libc::NT_PRSTATUS as usize,
            &raw mut room as usize,
        );
    let arguments = read.then(|| calls::ARGUMENTS.map(|at| registers[at]))?;
    let mut path = |at, access: fn(PathBuf) -> Access| {
        path_in(pid, arguments, at)?
            .map(access)
            .into_iter()
            .for_each(&mut *seen);
        Some(())
    };
    let opening = |flags: usize| match flags as c_int {
        flags if flags & libc::O_DIRECTORY != 0 => Access::Listed,
        flags if flags & (libc::O_ACCMODE | libc::O_APPEND) == libc::O_WRONLY | libc::O_APPEND => {
            Access::Appended
        }
        flags if flags & (libc::O_ACCMODE | libc::O_CREAT) != 0 => Access::Changed,
        _ => Access::Read,
    };
    match calls::numbered(index) {
        Call::Looks(at) => path(at, Access::Used),
        Call::Changes(at) => path(at, Access::Changed),
        Call::Moves(from, to) => path(from, Access::Moved).and(path(to, Access::Changed)),
        Call::Opens(at, flags) => path(at, opening(arguments[flags])),
        Call::OpensHow(at, how) => {
            let mut flags = [0; size_of::<usize>()];
            read_memory(pid, arguments[how], &mut flags)?;
            path(at, opening(usize::from_ne_bytes(flags)))
        }
        Call::Connects(address) => {
            let mut bytes = [0; size_of::<libc::sockaddr_un>()];
            read_memory(pid, arguments[address], &mut bytes)?;
            let (family, name) = bytes.split_first_chunk()?;
            let name = name.split(|&byte| byte == 0).next()?.to_vec();
            let is_local = c_int::from(u16::from_ne_bytes(*family)) == libc::AF_UNIX;
            seen(Access::Connected {
                program: std::fs::read_link(format!("/proc/{pid}/exe")).ok()?,
                socket: is_local.then(|| OsString::from_vec(name).into()),
            });
            Some(())
        }
        Call::Escapes => None,
    }
}

/// The absolute path. The inner `None` is a call on a file that is already open.
fn path_in(pid: pid_t, arguments: [usize; 4], (folder, name): PathAt) -> Option<Option<PathBuf>> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    if arguments[name] != 0 {
        read_memory(pid, arguments[name], &mut bytes)?;
    }
    let name = PathBuf::from(OsString::from_vec(
        bytes[..memchr::memchr(0, &bytes)?].to_vec(),
    ));
    if name.as_os_str().is_empty() || name.is_absolute() {
        return Some(name.is_absolute().then_some(name));
    }
    let start = match folder.map_or(libc::AT_FDCWD, |at| arguments[at] as c_int) {
        libc::AT_FDCWD => format!("/proc/{pid}/cwd"),
        descriptor => format!("/proc/{pid}/fd/{descriptor}"),
    };
    Some(Some(std::fs::read_link(start).ok()?.join(name)))
}

/// Fills as much of `into` as is mapped. The kernel promises that only for whole pieces, so the
/// read is split where a page could end.
fn read_memory(pid: pid_t, address: usize, into: &mut [u8]) -> Option<()> {
    let piece = |address: usize, iov_len| iovec {
        iov_base: address as *mut c_void,
        iov_len,
    };
    let first = into.len().min(4096 - address % 4096);
    let theirs = [
        piece(address, first),
        piece(address.wrapping_add(first), into.len() - first),
    ];
    let ours = piece(into.as_mut_ptr() as usize, into.len());
    // SAFETY: `ours` describes `into`, and the other process's memory is only read.
    (unsafe { libc::process_vm_readv(pid, &ours, 1, theirs.as_ptr(), 2, 0) } > 0).then_some(())
}
