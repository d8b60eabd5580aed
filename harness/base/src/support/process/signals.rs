//! The signals that linkpit itself gets.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::time::Instant;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level::{emulate_default_handler, register};

use crate::support::{Error, Result};

#[derive(Debug, thiserror::Error)]
#[error("cannot catch signals: {0}")]
struct Uncatchable(std::io::Error);

/// In milliseconds from 1, or 0 if there has been no signal.
static INTERRUPTED_AT: AtomicU64 = AtomicU64::new(0);

/// Where a parent has left SIGCHLD ignored, the kernel discards how each child ended. Any handler
/// stops that.
pub fn keep_endings() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if is_ignored(SIGCHLD) {
            signal_hook::flag::register(SIGCHLD, Arc::default()).ok();
        }
    });
}

/// Makes Ctrl-C and its kin stop the children, whose groups the terminal does not reach.
/// Another one, a second or more later, ends this process at once. `timeout` sends two together.
pub fn catch_interrupts() -> Result<()> {
    // A handler would undo `nohup`.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let started = Instant::now();
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
        let on_signal = move || {
            let now = started.elapsed().as_millis() as u64 + 1;
            match INTERRUPTED_AT.compare_exchange(0, now, Ordering::Relaxed, Ordering::Relaxed) {
                Err(first) if now.saturating_sub(first) >= 1000 => {
                    drop(emulate_default_handler(signal))
                }
                _ => {}
            }
        };
        // SAFETY: reading the clock, an atomic and raising a signal are all allowed in a handler.
        unsafe { register(signal, on_signal) }
            .map_err(|error| Error::machine(Uncatchable(error)))?;
    }
    Ok(())
}

pub(super) fn is_ignored(signal: i32) -> bool {
    // SAFETY: the structure is plain data, which the call fills; no action is set.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED_AT.load(Ordering::Relaxed) != 0 {
        Err(Error::Interrupted)
    } else {
        Ok(())
    }
}
