//! How many threads to start, and how to start them.

use std::{panic, thread};

/// The number of values that a thread takes at a time. A *batch* of so many is far more work than
/// starting the thread, and has a stream that fits in its cache.
pub(super) const BATCH_VALUES: usize = 1 << 17;

/// How many threads, of at most `max_threads`, an array of so many values keeps busy.
pub(crate) fn worth_starting(values: usize, max_threads: usize) -> usize {
    (values / BATCH_VALUES).min(max_threads).max(1)
}

/// Does the work of the first item on the caller's thread, and that of each other on a new one.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items = items.into_iter();
    let Some(first) = items.next() else {
        return Vec::new();
    };
    thread::scope(|scope| {
        let work = &work;
        let mut threads = Vec::new();
        for item in items {
            threads.push(scope.spawn(move || work(item)));
        }
        let mut results = vec![work(first)];
        for thread in threads {
            match thread.join() {
                Ok(result) => results.push(result),
                Err(payload) => panic::resume_unwind(payload),
            }
        }
        results
    })
}
