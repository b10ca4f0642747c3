//! Work on all cores, with results in a fixed order and bounded memory.
//!
//! There is no pool. Threads live only as long as one call, which keeps `fork` safe. Work that is
//! already on such a thread stays there, so nested calls do not multiply threads.
//!
//! Every function here is a case of [`pipeline_with_scratch`].

mod queue;

use std::{cell::Cell, num::NonZero, sync::OnceLock, thread};

use self::queue::Queue;
use crate::{Context, Result};

/// How many items may be in work or waiting to be taken, for each thread.
const SLOTS_PER_WORKER: usize = 4;

thread_local! {
    /// How many threads a call from this one may use. `None` means all cores.
    static THREAD_LIMIT: Cell<Option<NonZero<usize>>> = const { Cell::new(None) };
}

/// How many threads a call from here may use: by default, the cores that the process is allowed.
pub fn threads() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    match THREAD_LIMIT.get() {
        Some(limit) => limit.get(),
        None => *CORES.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get)),
    }
}

/// Lets all that `work` calls use `threads` threads. `None` changes nothing.
pub fn with_threads<R>(threads: Option<NonZero<usize>>, work: impl FnOnce() -> R) -> R {
    let outer_limit = THREAD_LIMIT.get();
    let _guard = RestoreLimit { outer_limit };
    THREAD_LIMIT.set(threads.or(outer_limit));
    work()
}

/// Puts a thread's limit back even after a panic, which the bindings catch and survive.
struct RestoreLimit {
    outer_limit: Option<NonZero<usize>>,
}

impl Drop for RestoreLimit {
    fn drop(&mut self) {
        THREAD_LIMIT.set(self.outer_limit);
    }
}

/// Does each item's `work` on some thread, and gives the results to `take` in order, on this one.
///
/// Only a few results wait at a time, so memory is bounded. The first error in the order of the
/// items ends the work, so the outcome does not depend on the number of threads.
///
/// ```
/// use fieldpack_runtime::parallel::pipeline;
///
/// let mut text = String::new();
/// let square = |number: u32| Ok(format!("{} ", number * number));
/// pipeline(1..6, square, |piece| {
///     text.push_str(&piece);
///     Ok(())
/// })?;
/// assert_eq!(text, "1 4 9 16 25 ");
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
pub fn pipeline<Item: Send, Output: Send>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<Output> + Sync,
    take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    pipeline_with_scratch(items, |item, _no_scratch: &mut ()| work(item), take)
}

/// A [`pipeline`] in which each thread keeps a `Scratch` from item to item, such as its buffers.
pub fn pipeline_with_scratch<Item: Send, Scratch: Default, Output: Send>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item, &mut Scratch) -> Result<Output> + Sync,
    mut take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    let (_, max_items) = items.size_hint();
    let worker_count = threads().min(max_items.unwrap_or(usize::MAX));
    if worker_count <= 1 {
        let mut scratch = Scratch::default();
        for item in items {
            take(work(item, &mut scratch)?)?;
        }
        return Ok(());
    }

    let queue = Queue::new(items, SLOTS_PER_WORKER * worker_count);
    let worker = || {
        let mut scratch = Scratch::default();
        while let Some(job) = queue.next_job() {
            queue.hand_in(job.number, work(job.item, &mut scratch));
        }
    };
    let mut consumer = || {
        while let Some(result) = queue.next_result() {
            take(result?)?;
        }
        Ok(())
    };
    run_threads(worker_count, &worker, &mut consumer, &|| queue.stop())
}

/// A [`pipeline`] without results.
pub fn for_each<Item: Send>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<()> + Sync,
) -> Result<()> {
    pipeline(items, work, Ok)
}

/// A [`pipeline_with_scratch`] without results.
pub fn for_each_with_scratch<Item: Send, Scratch: Default>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item, &mut Scratch) -> Result<()> + Sync,
) -> Result<()> {
    pipeline_with_scratch(items, work, Ok)
}

/// The result of each item's `work`, in order.
pub fn map<Item: Send, Output: Send>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let mut outputs = Vec::new();
    pipeline(items, work, |output| {
        outputs.push(output);
        Ok(())
    })?;
    Ok(outputs)
}

/// Runs `worker` on `count` new threads, and `consumer` on this one. `stop` must make them all
/// return. It is called when the consumer has returned, or when any of them panics.
///
/// This function has no type parameters, so that the code for threads is compiled once.
fn run_threads(
    count: usize,
    worker: &(dyn Fn() + Sync),
    consumer: &mut dyn FnMut() -> Result<()>,
    stop: &(dyn Fn() + Sync),
) -> Result<()> {
    thread::scope(|scope| {
        let _guard = StopOnPanic { stop };
        for started in 0..count {
            let spawned = thread::Builder::new().spawn_scoped(scope, || {
                let _guard = StopOnPanic { stop };
                with_threads(NonZero::new(1), worker);
            });
            match spawned {
                Ok(_) => {}
                Err(cause) if started == 0 => return Err(cause).about("starting a thread"),
                // A login node may limit the threads. Any number of workers can do all the work.
                Err(_) => break,
            }
        }
        let outcome = consumer();
        stop();
        outcome
    })
}

/// Without this, the other threads would wait for ever for one that has panicked.
struct StopOnPanic<'a> {
    stop: &'a (dyn Fn() + Sync),
}

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            (self.stop)();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::{ensure, error};

    #[test]
    fn results_come_in_order_and_few_wait() {
        const WORKERS: usize = 5;
        let started = AtomicUsize::new(0);
        let work = |item: usize| {
            started.fetch_add(1, Ordering::SeqCst);
            for _ in 0..fastrand::Rng::with_seed(item as u64).u8(..16) {
                thread::yield_now();
            }
            Ok(item)
        };
        let mut taken = 0;
        let take = |item| {
            assert_eq!(item, taken);
            taken += 1;
            assert!(started.load(Ordering::SeqCst) <= taken + SLOTS_PER_WORKER * WORKERS);
            Ok(())
        };
        with_threads(NonZero::new(WORKERS), || pipeline(0..500, work, take)).unwrap();
        assert_eq!(taken, 500);
    }

    #[test]
    fn the_first_error_ends_endless_work() {
        let work = |item: usize| {
            ensure!(item < 70, Io, "{item}");
            Ok(item)
        };
        for threads in [1, 3] {
            let outcome = with_threads(NonZero::new(threads), || map(0.., work));
            assert_eq!(outcome, Err(error!(Io, "70")));
        }
    }

    #[test]
    fn an_error_of_the_consumer_ends_endless_work() {
        let cancel = |_: usize| Err(error!(Interrupted, "enough"));
        let outcome = with_threads(NonZero::new(3), || pipeline(0.., Ok, cancel));
        assert_eq!(outcome, Err(error!(Interrupted, "enough")));
    }

    #[test]
    #[should_panic = "a scoped thread panicked"]
    fn a_panic_is_passed_on_and_does_not_hang() {
        let work = |item: usize| if item == 9 { panic!("at 9") } else { Ok(item) };
        _ = with_threads(NonZero::new(3), || map(0.., work));
    }

    #[test]
    fn a_limit_does_not_outlive_a_panic() {
        with_threads(NonZero::new(3), || {
            let failing_call = || with_threads(NonZero::new(7), || panic!("on purpose"));
            assert!(std::panic::catch_unwind(failing_call).is_err());
            assert_eq!(threads(), 3);
        });
    }

    #[test]
    fn nested_work_stays_on_its_worker() {
        with_threads(NonZero::new(3), || {
            assert_eq!(with_threads(None, threads), 3);
            assert_eq!(map(0..4, |_| Ok(threads())).unwrap(), [1; 4]);
            // A lone item needs no worker, so all threads are left for the work within it.
            assert_eq!(map(0..1, |_| Ok(threads())).unwrap(), [3]);
        });
    }

    #[test]
    fn each_thread_makes_one_scratch() {
        let fresh_scratches = AtomicUsize::new(0);
        let work = |_, is_used: &mut bool| {
            fresh_scratches.fetch_add(usize::from(!*is_used), Ordering::SeqCst);
            *is_used = true;
            Ok(())
        };
        with_threads(NonZero::new(3), || for_each_with_scratch(0..100, work)).unwrap();
        assert!((1..=3).contains(&fresh_scratches.into_inner()));
    }
}
