//! Keeps two calls from using one stretch of NumPy's memory at once, if either writes to it.
//!
//! Rust's slices run from an array's lowest element to its highest. So even `out[:, 0]` and
//! `out[:, 1]`, which two threads may rightly fill, would be overlapping `&mut`. They take turns.

use std::{
    ops::Range,
    sync::{Condvar, Mutex, PoisonError},
};

/// Some memory, and what a call does with it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Use {
    pub addresses: Range<usize>,
    pub writes: bool,
}

impl Use {
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let start = self.addresses.start.max(other.addresses.start);
        let end = self.addresses.end.min(other.addresses.end);
        (self.writes || other.writes) && start < end
    }
}

/// Each with its process, since a forked child has none of the threads that would return them.
static LENT: Mutex<Vec<(u32, Use)>> = Mutex::new(Vec::new());
static RETURNED: Condvar = Condvar::new();

/// The right to some uses, until it is dropped.
pub(crate) struct Loan(Vec<Use>);

impl Loan {
    /// Waits until nothing conflicts with any of `uses`, and takes them all together, which rules out
    /// a deadlock. The caller must hold neither another loan nor the GIL.
    pub(crate) fn take(uses: Vec<Use>) -> Self {
        let process = std::process::id();
        let mut lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
        lent.retain(|(owner, _)| *owner == process);
        while lent
            .iter()
            .any(|(_, other)| uses.iter().any(|own| own.conflicts_with(other)))
        {
            lent = RETURNED.wait(lent).unwrap_or_else(PoisonError::into_inner);
        }
        lent.extend(uses.iter().map(|own| (process, own.clone())));
        Self(uses)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut lent = LENT.lock().unwrap_or_else(PoisonError::into_inner);
        for own in &self.0 {
            if let Some(place) = lent.iter().position(|(_, other)| other == own) {
                lent.swap_remove(place);
            }
        }
        RETURNED.notify_all();
    }
}
