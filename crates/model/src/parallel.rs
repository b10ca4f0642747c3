//! Threads that live only as long as one call, which keeps `fork` safe.
//!
//! Work that is already on such a thread stays there, so nested calls do not multiply threads.

use std::{
    cell::Cell,
    num::NonZero,
    sync::{Mutex, OnceLock, mpsc},
    thread,
};

use fieldpack_array::{Region, ViewMut};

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
/// Each thread has its own `Scratch`. Only a few results wait at a time, so memory is bounded.
pub fn pipeline<Item: Send, Scratch: Default, Output: Send>(
    mut items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item, &mut Scratch) -> Result<Output> + Sync,
    mut take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    let workers = threads().min(items.size_hint().1.unwrap_or(usize::MAX));
    if workers <= 1 {
        let mut scratch = Scratch::default();
        return items.try_for_each(|item| take(work(item, &mut scratch)?));
    }
    let (promise, promises) = mpsc::sync_channel(2 * workers);
    let (queue, work) = (&Mutex::new(items), &work);
    thread::scope(|scope| {
        for promise in std::iter::repeat_n(promise, workers) {
            scope.spawn(move || {
                THREADS.set(Some(NonZero::<usize>::MIN));
                let mut scratch = Scratch::default();
                // An item's promise is queued while its turn is held, which fixes the order.
                let next = || {
                    let (mut queue, (fulfil, result)) = (queue.lock().ok()?, mpsc::sync_channel(1));
                    let item = queue.next()?;
                    promise.send(result).ok().map(|()| (item, fulfil))
                };
                while let Some((item, fulfil)) = next() {
                    _ = fulfil.send(work(item, &mut scratch));
                }
            });
        }
        // A broken promise means that its thread panicked, which the scope passes on.
        promises
            .into_iter()
            .map_while(|result| result.recv().ok())
            .try_for_each(|result| take(result?))
    })
}

/// A [`pipeline`] without results.
pub fn for_each<Item: Send, Scratch: Default>(
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item, &mut Scratch) -> Result<()> + Sync,
) -> Result<()> {
    pipeline(items, work, Ok)
}

/// Shares a large read among threads, each filling slabs of `output`, which is `region`.
pub fn in_slabs(
    region: &Region,
    output: &mut ViewMut,
    read: impl Fn(&Region, &mut ViewMut) -> Result<()> + Sync,
) -> Result<()> {
    const WORTH_A_THREAD: usize = 1 << 19;
    let count = threads().min(region.len() / WORTH_A_THREAD);
    let Some(axis) = output.separable_axis().filter(|_| count > 1) else {
        return read(region, output);
    };
    let (mut rest, mut thickness) = (output.map(|layout| layout), region.shape.clone());
    thickness[axis] = thickness[axis].div_ceil(count);
    let slabs = Region::whole(&region.shape)
        .tiles(&thickness)
        .map(|slab| (rest.split_off(axis, slab.shape[axis]), slab));
    for_each(slabs, |(mut output, slab), (): &mut ()| {
        read(&slab.moved_by(&region.start), &mut output)
    })
}
