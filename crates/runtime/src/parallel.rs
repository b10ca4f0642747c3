//! Threads that live only as long as one call, which keeps `fork` safe.
//!
//! Work that is already on such a thread stays there, so nested calls do not multiply threads.

use std::{
    cell::Cell,
    collections::VecDeque,
    num::NonZero,
    sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
};

use crate::Result;

thread_local! {
    static THREADS: Cell<Option<NonZero<usize>>> = const { Cell::new(None) };
}

/// How many threads a call from here may use: by default, the cores that the process is allowed.
pub fn threads() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = || *CORES.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get));
    THREADS.get().map_or_else(cores, NonZero::get)
}

/// Lets all that `work` calls use `threads` threads. `None` changes nothing.
pub fn with_threads<R>(threads: Option<NonZero<usize>>, work: impl FnOnce() -> R) -> R {
    let outer = THREADS.replace(threads.or(THREADS.get()));
    let result = work();
    THREADS.set(outer);
    result
}

/// Does each item's `work` on some thread, and gives the results to `take` in order, on this one.
///
/// Only a few results wait at a time, so memory is bounded.
pub fn pipeline<Item: Send, Output: Send>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<Output> + Sync,
    take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    pipeline_with_scratch(items, |item, (): &mut ()| work(item), take)
}

/// A [`pipeline`] in which each thread keeps a `Scratch` from item to item, such as its buffers.
pub fn pipeline_with_scratch<Item: Send, Scratch: Default, Output: Send>(
    mut items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item, &mut Scratch) -> Result<Output> + Sync,
    mut take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    let workers = threads().min(items.size_hint().1.unwrap_or(usize::MAX));
    if workers <= 1 {
        let mut scratch = Scratch::default();
        return items.try_for_each(|item| take(work(item, &mut scratch)?));
    }
    let queue = Queue {
        state: Mutex::new(State {
            items,
            waiting: VecDeque::new(),
            taken: 0,
            phase: Phase::Running,
        }),
        has_room: Condvar::new(),
        has_result: Condvar::new(),
        most_waiting: 4 * workers,
    };
    let worker = || {
        let mut scratch = Scratch::default();
        while let Some((number, item)) = queue.next_item() {
            queue.hand_in(number, work(item, &mut scratch));
        }
    };
    let mut leader = || {
        while let Some(result) = queue.next_result() {
            take(result?)?;
        }
        Ok(())
    };
    run(workers, &worker, &mut leader, &|| queue.stop())
}

/// Runs `worker` on `count` new threads, and `leader` on this one. `stop` must make them all return,
/// and is called when the leader has, or when any of them panics.
///
/// It has no type parameters, so that the code for threads is compiled once.
fn run(
    count: usize,
    worker: &(dyn Fn() + Sync),
    leader: &mut dyn FnMut() -> Result<()>,
    stop: &(dyn Fn() + Sync),
) -> Result<()> {
    struct StopOnPanic<'a>(&'a (dyn Fn() + Sync));

    impl Drop for StopOnPanic<'_> {
        fn drop(&mut self) {
            if thread::panicking() {
                self.0();
            }
        }
    }

    thread::scope(|scope| {
        let _guard = StopOnPanic(stop);
        for _ in 0..count {
            scope.spawn(|| {
                let _guard = StopOnPanic(stop);
                THREADS.set(Some(NonZero::<usize>::MIN));
                worker();
            });
        }
        let outcome = leader();
        stop();
        outcome
    })
}

/// Hands out items, and takes their results back in any order.
struct Queue<Items, Output> {
    state: Mutex<State<Items, Output>>,
    has_room: Condvar,
    has_result: Condvar,
    most_waiting: usize,
}

struct State<Items, Output> {
    items: Items,
    /// A slot for each item that has been handed out, until its result is taken.
    waiting: VecDeque<Option<Output>>,
    taken: usize,
    phase: Phase,
}

#[derive(PartialEq)]
enum Phase {
    Running,
    /// Every item has been handed out.
    Draining,
    Stopped,
}

impl<Items: Iterator, Output> Queue<Items, Output> {
    fn lock(&self) -> MutexGuard<'_, State<Items, Output>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next item and its number, once there is room for its result.
    fn next_item(&self) -> Option<(usize, Items::Item)> {
        let mut state = self.lock();
        while state.phase == Phase::Running && state.waiting.len() >= self.most_waiting {
            state = self
                .has_room
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        if state.phase != Phase::Running {
            return None;
        }
        let Some(item) = state.items.next() else {
            state.phase = Phase::Draining;
            self.has_result.notify_one();
            return None;
        };
        state.waiting.push_back(None);
        Some((state.taken + state.waiting.len() - 1, item))
    }

    fn hand_in(&self, number: usize, result: Output) {
        let mut state = self.lock();
        let slot = number - state.taken;
        state.waiting[slot] = Some(result);
        if slot == 0 {
            self.has_result.notify_one();
        }
    }

    /// The results in the order of their items.
    fn next_result(&self) -> Option<Output> {
        let mut state = self.lock();
        loop {
            match (&state.phase, state.waiting.front()) {
                (Phase::Stopped, _) | (Phase::Draining, None) => return None,
                (_, Some(Some(_))) => break,
                _ => {
                    state = self
                        .has_result
                        .wait(state)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        }
        state.taken += 1;
        self.has_room.notify_one();
        state.waiting.pop_front().flatten()
    }

    fn stop(&self) {
        self.lock().phase = Phase::Stopped;
        self.has_room.notify_all();
        self.has_result.notify_all();
    }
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::{bail, error};

    #[test]
    fn results_come_in_order_and_few_wait() {
        let started = AtomicUsize::new(0);
        let work = |item: usize| {
            started.fetch_add(1, Ordering::SeqCst);
            for _ in 0..fastrand::Rng::with_seed(item as u64).u8(..) {
                thread::yield_now();
            }
            Ok(item)
        };
        let mut expected = 0;
        let take = |item| {
            assert_eq!(item, expected);
            assert!(started.load(Ordering::SeqCst) <= item + 1 + 4 * 5);
            expected += 1;
            Ok(())
        };
        with_threads(NonZero::new(5), || pipeline(0..500, work, take)).unwrap();
        assert_eq!(expected, 500);
    }

    #[test]
    fn the_first_error_ends_endless_work() {
        let work = |item: usize| {
            if item < 70 {
                Ok(item)
            } else {
                bail!(Io, "{item}")
            }
        };
        let outcome = with_threads(NonZero::new(3), || map(0.., work));
        assert_eq!(outcome, Err(error!(Io, "70")));
    }

    #[test]
    #[should_panic = "a scoped thread panicked"]
    fn a_panic_is_passed_on_and_does_not_hang() {
        let work = |item: usize| if item == 9 { panic!("at 9") } else { Ok(item) };
        _ = with_threads(NonZero::new(3), || map(0.., work));
    }
}
