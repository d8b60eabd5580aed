//! Reads a child's pipes in bounded memory, without ever blocking on one.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

use super::sieve::{Sieve, SoughtLine};

/// How much of the start of a stream is kept, and how much of its end.
pub const KEPT_BYTES: usize = 256 << 10;
const OVERLAP: usize = 4096;

/// Reads what is ready, waiting up to `wait` for something to be. Returns whether anything was.
pub fn pump(streams: &mut [Capture], wait: Duration) -> bool {
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut polled: Vec<PollFd<'_>> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    // With both pipes closed the child is almost always about to end.
    let wait = match polled.is_empty() {
        true => wait.min(Duration::from_millis(1)),
        false => wait,
    };
    if rustix::event::poll(&mut polled, Timespec::try_from(wait).ok().as_ref()).is_err() {
        return false;
    }
    let ready = Vec::from_iter(polled.iter().map(|it| !it.revents().is_empty()));
    let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
    open.zip(&ready)
        .filter(|(_, ready)| **ready)
        .for_each(|(stream, _)| stream.read());
    ready.contains(&true)
}

/// The start and the end of one stream, and the lines between them that a sign matches.
pub struct Capture {
    pub echoes: bool,
    pipe: Option<File>,
    head: Vec<u8>,
    tail: Vec<u8>,
    cut: usize,
    sieve: Sieve,
}

impl Capture {
    pub fn new(pipe: Option<OwnedFd>, signs: &[SoughtLine]) -> Self {
        Self {
            echoes: false,
            pipe: pipe.map(File::from),
            head: Vec::new(),
            tail: Vec::new(),
            sieve: Sieve::new(signs),
            cut: 0,
        }
    }

    fn read(&mut self) {
        let mut buffer = [0; 1 << 16];
        let Some(Ok(read @ 1..)) = self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) else {
            self.pipe = None;
            return;
        };
        if self.echoes {
            std::io::stderr().write_all(&buffer[..read]).ok();
        }
        let (head, tail) = buffer[..read].split_at(read.min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() > 2 * KEPT_BYTES {
            self.cut_middle();
        }
    }

    /// Leaves `cat` to echo the rest, for as long as a daemon has the pipe. With no reader, its next
    /// write would kill it.
    pub fn keep_echoing(&mut self) {
        if let Some(pipe) = self.pipe.take().filter(|_| self.echoes) {
            let mut cat = std::process::Command::new("cat");
            cat.stdin(pipe).stdout(std::io::stderr());
            cat.stderr(Stdio::null()).process_group(0).spawn().ok();
        }
    }

    fn cut_middle(&mut self) {
        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        let line_end = |bytes: &[u8]| memchr::memrchr(b'\n', bytes).map(|at| at + 1);
        // A line is cut in two only if it is longer than all that goes, and is then seen with some more.
        let whole_lines = line_end(&self.tail[..excess]);
        let (gone, seen) = whole_lines.map_or((excess, excess + OVERLAP), |end| (end, end));
        let begun = match self.cut {
            0 => line_end(&self.head).unwrap_or(0),
            _ => self.head.len(),
        };
        self.sieve
            .pass(&[&self.head[begun..], &self.tail[..seen]].concat());
        self.tail.drain(..gone);
        self.cut += gone;
    }

    /// Whether a line that contains `text` has been read to its end.
    pub fn has_line(&self, text: &str) -> bool {
        memchr::memmem::find(&self.head, text.as_bytes())
            .is_some_and(|at| self.head[at..].contains(&b'\n'))
    }

    pub fn into_text(mut self) -> String {
        if self.tail.len() > KEPT_BYTES {
            self.cut_middle();
        }
        if self.cut > 0 {
            let lines = self.sieve.into_lines().map(|line| line + "\n");
            let middle = format!("\n[{} bytes cut]\n{}", self.cut, lines.collect::<String>());
            self.head.extend(middle.bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
