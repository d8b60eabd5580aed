//! Tells a signal that was sent to the whole process group from one sent to this process alone.
//!
//! The two look the same to their receiver. So an idle child stays in the group with its signals
//! blocked, and is asked whether it has the signal too.

use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;

/// `timeout` signals its child and then the group, and a job scheduler each process in turn.
const PATIENCE_IN_NANOSECONDS: i32 = 50_000_000;

/// A signal, or 0 to forget them all; its sender; and the nanoseconds to wait for it.
type Question = [i32; 3];

unsafe extern "C" {
    /// The first of this process's arguments, which lie one after another.
    static program_invocation_name: *mut u8;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SentTo {
    Process,
    Group,
    /// One right after the other, as by `timeout`. A program gets such a pair as one.
    Both,
}

pub struct Witness {
    pid: i32,
    socket: UnixStream,
}

impl Witness {
    /// The signals must be blocked already. The last `words` of this process's arguments are the
    /// command's.
    pub fn start(words: usize) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let own_words = std::env::args_os().rev().skip(words);
        let own_bytes = own_words.map(|it| it.len() + 1).sum();
        // SAFETY: the child only makes system calls, and writes within its own copy of the arguments.
        unsafe {
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    drop(socket);
                    // So that `pkill` finds it when it finds the command, and not for linkpit's name.
                    libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
                    program_invocation_name.write_bytes(b' ', own_bytes);
                    while answer(&theirs).is_ok() {}
                    libc::_exit(0)
                }
                pid => Ok(Self { pid, socket }),
            }
        }
    }

    /// What makes it forget the signals so far. That may be called between `fork` and `exec`.
    pub fn forgetter(&self) -> io::Result<impl Fn() + use<>> {
        let socket = self.socket.try_clone()?;
        Ok(move || drop(ask(&socket, [0; 3])))
    }

    /// For a signal that this process has just taken.
    pub fn destination(&self, signal: i32, sender: i32) -> SentTo {
        // SAFETY: it is not yet reaped. It may have been stopped with the group, and left so.
        unsafe { libc::kill(self.pid, libc::SIGCONT) };
        let has_it = |wait| ask(&self.socket, [signal, sender, wait]).unwrap_or(false);
        // These never merge, and may come in thousands.
        let queues = signal >= libc::SIGRTMIN();
        if !has_it(if queues { 0 } else { PATIENCE_IN_NANOSECONDS }) {
            SentTo::Process
        } else if queues || take(signal, 0).is_none() || has_it(0) {
            SentTo::Group
        } else {
            SentTo::Both
        }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: it is this process's own child, and not yet reaped.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, null_mut(), 0);
        }
    }
}

fn ask(mut socket: &UnixStream, question: Question) -> io::Result<bool> {
    socket.write_all(question.map(i32::to_ne_bytes).as_flattened())?;
    let mut reply = [0];
    socket.read_exact(&mut reply)?;
    Ok(reply != [0])
}

fn answer(mut socket: &UnixStream) -> io::Result<()> {
    let mut question = [[0; 4]; 3];
    socket.read_exact(question.as_flattened_mut())?;
    let [signal, sender, wait]: Question = question.map(i32::from_ne_bytes);
    let mut senders = std::iter::from_fn(|| take(signal, wait));
    let has_it = senders.any(|it| signal != 0 && it == sender);
    socket.write_all(&[has_it.into()])
}

/// Takes a blocked signal, or any for 0, and returns its sender.
fn take(signal: i32, nanoseconds: i32) -> Option<i32> {
    // SAFETY: the structures are plain data, which the calls fill.
    unsafe {
        let (mut set, mut info, mut wait): (_, libc::siginfo_t, libc::timespec) = zeroed();
        match signal {
            0 => libc::sigfillset(&mut set),
            _ => libc::sigaddset(&mut set, signal),
        };
        wait.tv_nsec = nanoseconds.into();
        (libc::sigtimedwait(&set, &mut info, &wait) > 0).then(|| info.si_pid())
    }
}
