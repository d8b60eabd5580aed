//! Spreads work over threads.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::support::process::check_interrupt;

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work` on each item, starting them in order, until all are done or Ctrl-C is pressed.
pub fn in_parallel<T: Send>(jobs: usize, items: Vec<T>, work: impl Fn(T) + Sync) {
    let threads = jobs.min(items.len());
    let queue = Mutex::new(items.into_iter());
    let next = || locked(&queue).next().filter(|_| check_interrupt().is_ok());
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}

/// `work` of each item, in order. Each core takes the next item as it comes free.
pub fn on_all_cores<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let items = Vec::from_iter(items);
    let threads = cores().min(items.len());
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let share = || -> Vec<_> {
        let taken = std::iter::from_fn(|| locked(&queue).next());
        taken.map(|(at, item)| (at, work(item))).collect()
    };
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(share)).collect();
        let done = threads.into_iter().map(|thread| thread.join());
        done.flat_map(|share| share.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Has the allocator give large blocks back when they are freed. glibc would keep them for each
/// thread, which on 16 cores is some 250 MB of buffers that were used once.
pub fn free_large_blocks_at_once() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets a limit of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
    }
}

static CORES: OnceLock<usize> = OnceLock::new();

/// Has [`on_all_cores`] use this many threads, if it has not been called yet.
pub fn use_cores(count: usize) {
    CORES.get_or_init(|| count);
}

fn cores() -> usize {
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
