//! Spreads work over rayon's threads.
//!
//! Each call has a pool of its own, and never the global one. A thread of rayon's that waits takes
//! up other work meanwhile, which could ask for a lock or a `OnceLock` that the thread itself holds.
//! And `trace` needs every thread to have ended, since one that is left would take its signals.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::iter::{ParallelBridge, ParallelIterator};
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::support::process::check_interrupt;

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work` on each item, starting them in order, until all are done or Ctrl-C is pressed. A
/// child process dies with the thread that started it, so `work` must wait for its own.
pub fn in_parallel<T: Send>(jobs: usize, items: Vec<T>, work: impl Fn(T) + Sync) {
    on_threads(jobs, items, |item| check_interrupt().map(|()| work(item)));
}

/// `work` of each item, in order. Each core takes the next item as it comes free.
pub fn on_all_cores<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let all = || std::thread::available_parallelism().map_or(1, usize::from);
    on_threads(*CORES.get_or_init(all), Vec::from_iter(items), work)
}

fn on_threads<T: Send, U: Send>(
    most: usize,
    items: Vec<T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let threads = most.min(items.len());
    let (mut items, mut done) = (items.into_iter().enumerate(), Vec::new());
    let work = |(at, item)| (at, work(item));
    if threads > 1 {
        // Unlike `par_iter`, which gives each thread a stretch of the list, a bridge keeps the order.
        let all = || done = items.by_ref().par_bridge().map(work).collect();
        let run = || {
            let pool = ThreadPoolBuilder::new().num_threads(threads);
            pool.build_scoped(ThreadBuilder::run, |pool| pool.install(all))
        };
        // On a plain thread, since the caller may be one of another pool's.
        std::thread::scope(|scope| drop(scope.spawn(run)));
    }
    // All of them, if the threads could not be had.
    done.extend(items.map(work));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_items_run_at_once_and_may_go_parallel_under_a_lock() {
        let (first, shared) = (std::sync::Barrier::new(4), OnceLock::new());
        let sums = on_threads(4, Vec::from_iter(0..200), |item| {
            (item < 4).then(|| first.wait());
            item + shared
                .get_or_init(|| on_threads(4, vec![1; 99], |it| it))
                .len()
        });
        assert_eq!(sums, Vec::from_iter(99..299));
    }
}
