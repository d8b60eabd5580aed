//! Reads from a stopped thread which call it is making, and with which paths.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use libc::{c_int, c_long, c_void, iovec, pid_t};

use super::calls::{self, PathAt, Syscall};
use super::interpreter;
use crate::support::files;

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

/// What a call is for that tracing may stand in the way of.
pub enum Wish {
    /// To trace this thread, or as that thread to be traced.
    Trace(pid_t),
    /// To start a process that no tracer follows, from which LeakSanitizer traces every thread.
    LeakCheck,
    /// To run this program as another user or group.
    Privileges(PathBuf),
    /// To live on as a daemon.
    Session,
}

type Arguments = [usize; 4];

/// The kernel goes through no more scripts than this, and then loads a program and its loader.
const MOST_INTERPRETERS: usize = 6;

#[derive(Clone, Copy)]
pub struct Tracee(pub pid_t);

impl Tracee {
    /// Fails if the thread has been killed meanwhile, or is not traced by this process.
    pub fn request(self, request: c_long, address: usize, data: usize) -> bool {
        let pid = c_long::from(self.0);
        // SAFETY: where a request writes through `data`, the caller gives room of the size it takes.
        unsafe { libc::syscall(libc::SYS_ptrace, request, pid, address, data) == 0 }
    }

    pub fn interrupt(self) -> bool {
        self.request(libc::PTRACE_INTERRUPT as _, 0, 0)
    }

    /// The id that it had before the exec that it is stopped at.
    pub fn former_id(self) -> Option<pid_t> {
        let mut id = 0usize;
        self.request(libc::PTRACE_GETEVENTMSG as _, 0, &raw mut id as usize)
            .then_some(id as pid_t)
    }

    fn entry(self, name: impl AsRef<Path>) -> PathBuf {
        Path::new(&format!("/proc/{}", self.0)).join(name)
    }

    pub fn program(self) -> Option<PathBuf> {
        self.entry("exe").read_link().ok()
    }

    pub fn threads(self) -> Vec<pid_t> {
        let tasks = files::entries(&self.entry("task"));
        let ids = tasks.iter().map(|it| files::name_of(it).parse());
        ids.flatten().collect()
    }

    pub fn has_exited(self) -> bool {
        let status = fs::read(self.entry("status")).unwrap_or_default();
        String::from_utf8_lossy(&status).contains("\nState:\tZ")
    }

    /// Reports what the call that it is about to make will access.
    pub fn report(self, seen: &mut impl FnMut(Access)) -> Option<Wish> {
        let mut registers = [0usize; 34];
        let mut room = iovec {
            iov_base: registers.as_mut_ptr().cast(),
            iov_len: size_of_val(&registers),
        };
        let (set, into) = (libc::NT_PRSTATUS as usize, &raw mut room as usize);
        let is_read = self.request(libc::PTRACE_GETREGSET as _, set, into);
        // A 32-bit program has other registers, and other numbers for its calls.
        let call = match is_read && room.iov_len == size_of::<libc::user_regs_struct>() {
            true => calls::numbered(registers[calls::NUMBER] as c_long)?,
            false => Syscall::Escapes,
        };
        let arguments = calls::ARGUMENTS.map(|at| registers[at]);
        self.decode(call, arguments, seen).unwrap_or_else(|| {
            seen(Access::Unknown);
            None
        })
    }

    /// `None` if the call cannot be followed.
    fn decode(
        self,
        call: Syscall,
        arguments: Arguments,
        seen: &mut impl FnMut(Access),
    ) -> Option<Option<Wish>> {
        let mut path = |at, access: fn(PathBuf) -> Access| {
            let path = self.path_in(arguments, at)?;
            path.map(access).into_iter().for_each(&mut *seen);
            Some(None)
        };
        match call {
            Syscall::Looks(at) => path(at, Access::Used),
            Syscall::Changes(at) => path(at, Access::Changed),
            Syscall::Moves(from, to) => path(from, Access::Moved).and(path(to, Access::Changed)),
            Syscall::Opens(at, flags) => path(at, opening(arguments[flags])),
            Syscall::OpensHow(at, how) => {
                let mut flags = [0; size_of::<usize>()];
                self.read(arguments[how], &mut flags)?;
                path(at, opening(usize::from_ne_bytes(flags)))
            }
            Syscall::Runs(at) => {
                let open = || self.start_of(arguments, at.0);
                let program = self.path_in(arguments, at)?.or_else(open)?;
                let next =
                    |it: &PathBuf| Some(self.start_of(arguments, None)?.join(interpreter::of(it)?));
                let loaded = std::iter::successors(Some(program.clone()), next);
                let loaded = loaded.take(1 + MOST_INTERPRETERS);
                loaded.map(Access::Used).for_each(seen);
                Some(changes_user(&program).then_some(Wish::Privileges(program)))
            }
            Syscall::Connects(address) => {
                let mut bytes = [0; size_of::<libc::sockaddr_un>()];
                self.read(arguments[address], &mut bytes)?;
                let (family, name) = bytes.split_first_chunk()?;
                let name = name.split(|&byte| byte == 0).next()?.to_vec();
                let is_local = c_int::from(u16::from_ne_bytes(*family)) == libc::AF_UNIX;
                seen(Access::Connected {
                    program: self.program()?,
                    socket: is_local.then(|| OsString::from_vec(name).into()),
                });
                Some(None)
            }
            Syscall::Traces => Some(match arguments[0] as _ {
                libc::PTRACE_TRACEME => Some(Wish::Trace(self.0)),
                libc::PTRACE_ATTACH | libc::PTRACE_SEIZE => {
                    Some(Wish::Trace(arguments[1] as pid_t))
                }
                _ => None,
            }),
            Syscall::Clones => {
                Some((arguments[0] as c_int & libc::CLONE_UNTRACED != 0).then_some(Wish::LeakCheck))
            }
            Syscall::LeavesSession => Some(Some(Wish::Session)),
            Syscall::Escapes => None,
        }
    }

    /// The absolute path. The inner `None` is a call on a file that is already open.
    fn path_in(self, arguments: Arguments, (folder, name): PathAt) -> Option<Option<PathBuf>> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        if arguments[name] != 0 {
            self.read(arguments[name], &mut bytes)?;
        }
        let name = bytes[..memchr::memchr(0, &bytes)?].to_vec();
        let is_special = name.starts_with(b"/proc/self/") || name.starts_with(b"/dev/fd/");
        let name = PathBuf::from(OsString::from_vec(name));
        if is_special {
            return Some(Some(self.behind_own_link(&name).unwrap_or(name)));
        }
        if name.as_os_str().is_empty() || name.is_absolute() {
            return Some(name.is_absolute().then_some(name));
        }
        Some(Some(self.start_of(arguments, folder)?.join(name)))
    }

    /// What the descriptor in the argument `folder` stands for, or else the working folder.
    fn start_of(self, arguments: Arguments, folder: Option<usize>) -> Option<PathBuf> {
        let link = match folder.map_or(libc::AT_FDCWD, |at| arguments[at] as c_int) {
            libc::AT_FDCWD => self.entry("cwd"),
            descriptor => self.entry(format!("fd/{descriptor}")),
        };
        link.read_link().ok()
    }

    /// Where a path such as `/proc/self/cwd/a.h` leads for this thread.
    fn behind_own_link(self, path: &Path) -> Option<PathBuf> {
        let own = path.strip_prefix("/proc/self");
        let own = own.or_else(|_| path.strip_prefix("/dev")).ok()?;
        let mut parts = own.components();
        let depth = if own.starts_with("fd") { 2 } else { 1 };
        let link = self.entry(PathBuf::from_iter(parts.by_ref().take(depth)));
        let folder = link.read_link().ok().filter(|it| it.is_absolute())?;
        folder.is_dir().then(|| folder.join(parts))
    }

    /// Fills `into` up to its first zero byte at least, and with a word at least.
    fn read(self, address: usize, into: &mut [u8]) -> Option<()> {
        let piece = |address: usize, iov_len| iovec {
            iov_base: address as *mut c_void,
            iov_len,
        };
        // The kernel reads only whole pieces, so the read is split where a page could end.
        let first = into.len().min(4096 - address % 4096);
        let theirs = [
            piece(address, first),
            piece(address.wrapping_add(first), into.len() - first),
        ];
        let ours = piece(into.as_mut_ptr() as usize, into.len());
        // SAFETY: `ours` describes `into`, and the other process's memory is only read.
        let read = unsafe { libc::process_vm_readv(self.0, &ours, 1, theirs.as_ptr(), 2, 0) };
        // Docker up to 20.10 allows ptrace and refuses that call.
        (read > 0)
            .then_some(())
            .or_else(|| self.peek(address, into))
    }

    /// The same, a word at a time. An aligned word never reaches into another page.
    fn peek(self, address: usize, into: &mut [u8]) -> Option<()> {
        const WORD: usize = size_of::<usize>();
        let mut word = [0u8; WORD];
        for (index, byte) in into.iter_mut().enumerate() {
            let at = address.wrapping_add(index);
            if index == 0 || at.is_multiple_of(WORD) {
                let (from, to) = (at - at % WORD, word.as_mut_ptr() as usize);
                self.request(libc::PTRACE_PEEKDATA as _, from, to)
                    .then_some(())?;
            }
            *byte = word[at % WORD];
            if *byte == 0 && index >= WORD {
                break;
            }
        }
        Some(())
    }
}

fn opening(flags: usize) -> fn(PathBuf) -> Access {
    match flags as c_int {
        flags if flags & libc::O_DIRECTORY != 0 => Access::Listed,
        flags if flags & (libc::O_ACCMODE | libc::O_APPEND) == libc::O_WRONLY | libc::O_APPEND => {
            Access::Appended
        }
        flags if flags & (libc::O_ACCMODE | libc::O_CREAT) != 0 => Access::Changed,
        _ => Access::Read,
    }
}

/// Whether it is like `sudo`, which gets no privileges while it is traced.
fn changes_user(program: &Path) -> bool {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    program.metadata().is_ok_and(|it| {
        it.mode() & libc::S_ISUID != 0 && it.uid() != user.as_raw()
            || it.mode() & libc::S_ISGID != 0 && it.gid() != group.as_raw()
    })
}
