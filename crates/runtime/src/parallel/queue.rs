//! Hands items out to workers, and gives their results to one consumer in the items' order.
//!
//! Each item that is handed out gets a *slot* at the back of a queue. Workers fill slots in any
//! order, and the consumer takes only from the front. Workers wait while there are too many slots,
//! so a slow item or a slow consumer cannot make results pile up.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use crate::sync::lock;

pub(super) struct Queue<Items, Output> {
    state: Mutex<State<Items, Output>>,
    /// Workers wait for this.
    has_room: Condvar,
    /// The consumer waits for this.
    has_result: Condvar,
    max_slots: usize,
}

struct State<Items, Output> {
    items: Items,
    /// A slot for each item that has been handed out, until its result is taken.
    slots: VecDeque<Option<Output>>,
    /// How many results have been taken, which is also the number of the front slot's item.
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

/// An item, with the number under which its result must be handed in.
pub(super) struct Job<Item> {
    pub number: usize,
    pub item: Item,
}

impl<Items: Iterator, Output> Queue<Items, Output> {
    pub(super) fn new(items: Items, max_slots: usize) -> Self {
        let state = State {
            items,
            slots: VecDeque::new(),
            taken: 0,
            phase: Phase::Running,
        };
        Self {
            state: Mutex::new(state),
            has_room: Condvar::new(),
            has_result: Condvar::new(),
            max_slots,
        }
    }

    /// The next item, once there is room for its result. `None` means that the worker is done.
    pub(super) fn next_job(&self) -> Option<Job<Items::Item>> {
        let mut state = lock(&self.state);
        while state.phase == Phase::Running && state.slots.len() >= self.max_slots {
            state = wait(&self.has_room, state);
        }
        if state.phase != Phase::Running {
            return None;
        }
        let Some(item) = state.items.next() else {
            state.phase = Phase::Draining;
            self.has_result.notify_one();
            return None;
        };
        let number = state.taken + state.slots.len();
        state.slots.push_back(None);
        Some(Job { number, item })
    }

    pub(super) fn hand_in(&self, number: usize, result: Output) {
        let mut state = lock(&self.state);
        let slot = number - state.taken;
        state.slots[slot] = Some(result);
        if slot == 0 {
            self.has_result.notify_one();
        }
    }

    /// The next result in the order of the items, once it is there. `None` means that no more come.
    pub(super) fn next_result(&self) -> Option<Output> {
        let mut state = lock(&self.state);
        loop {
            let is_drained = state.phase == Phase::Draining && state.slots.is_empty();
            if is_drained || state.phase == Phase::Stopped {
                return None;
            }
            if state.slots.front().is_some_and(Option::is_some) {
                state.taken += 1;
                self.has_room.notify_one();
                return state.slots.pop_front().flatten();
            }
            state = wait(&self.has_result, state);
        }
    }

    /// Makes all who wait, now or later, return `None`.
    pub(super) fn stop(&self) {
        lock(&self.state).phase = Phase::Stopped;
        self.has_room.notify_all();
        self.has_result.notify_all();
    }
}

/// Ignores poisoning, as [`lock`] does.
fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition
        .wait(guard)
        .unwrap_or_else(PoisonError::into_inner)
}
