//! Keeps two calls from using one stretch of NumPy's memory at once, if either writes to it.
//!
//! Rust's slices run from an array's lowest element to its highest. So even `out[:, 0]` and
//! `out[:, 1]`, which two threads may rightly fill, would be overlapping `&mut`. They take turns.

use std::{
    ops::Range,
    sync::{Condvar, Mutex, PoisonError},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Some memory, and what a call does with it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Use {
    pub addresses: Range<usize>,
    pub access: Access,
}

impl Use {
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let start = self.addresses.start.max(other.addresses.start);
        let end = self.addresses.end.min(other.addresses.end);
        let either_writes = self.access == Access::Write || other.access == Access::Write;
        either_writes && start < end
    }
}

/// A use that is going on.
struct Lent {
    usage: Use,
    /// A forked child has none of the threads that would return its parent's loans.
    process: u32,
}

static LENT: Mutex<Vec<Lent>> = Mutex::new(Vec::new());
static RETURNED: Condvar = Condvar::new();

/// The right to some uses, until it is dropped.
pub(crate) struct Loan {
    uses: Vec<Use>,
}

impl Loan {
    /// Waits until nothing conflicts with any of `uses`, and takes them all together, which rules
    /// out a deadlock. The caller must hold neither another loan nor the GIL.
    pub(crate) fn take(uses: Vec<Use>) -> Self {
        let process = std::process::id();
        let is_in_the_way = |lent: &Lent| uses.iter().any(|new| new.conflicts_with(&lent.usage));

        let mut all_lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
        all_lent.retain(|lent| lent.process == process);
        while all_lent.iter().any(is_in_the_way) {
            all_lent = RETURNED
                .wait(all_lent)
                .unwrap_or_else(PoisonError::into_inner);
        }
        for usage in uses.iter().cloned() {
            all_lent.push(Lent { usage, process });
        }
        Self { uses }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut all_lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
        for usage in &self.uses {
            if let Some(index) = all_lent.iter().position(|lent| lent.usage == *usage) {
                all_lent.swap_remove(index);
            }
        }
        RETURNED.notify_all();
    }
}
