//! Keeps the latest compressed entries that were read in parts.
//!
//! `zip -r` deflates shards, and a deflated entry can only be read from its start. Without this,
//! each chunk would cost as much as its whole shard.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use fieldpack_runtime::{Lazy, lock};

use super::directory::Entry;

/// The shards of all arrays in one section of a series fit in this. They are read in turns.
const MAX_KEPT_BYTES: u64 = 512 << 20;

/// An entry's bytes. One thread inflates them, while the others that need them wait.
pub(super) type Inflated = Arc<Lazy<Vec<u8>>>;

#[derive(Default)]
pub(super) struct InflatedEntries {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the index of their entries.
    kept: HashMap<usize, Kept>,
    kept_bytes: u64,
    use_count: u64,
}

struct Kept {
    bytes: Inflated,
    size: u64,
    /// The count of all uses, at its latest.
    last_use: u64,
}

impl InflatedEntries {
    /// The place for the bytes of `entry`, which may not be inflated yet.
    pub(super) fn place_for(&self, entry: &Entry) -> Inflated {
        let mut state = lock(&self.state);
        let mut kept = state.take(entry.index).unwrap_or_else(|| Kept {
            bytes: Inflated::default(),
            size: entry.size,
            last_use: 0,
        });
        if state.kept_bytes + kept.size > MAX_KEPT_BYTES {
            state.drop_older_half();
        }
        state.use_count += 1;
        kept.last_use = state.use_count;
        let bytes = kept.bytes.clone();
        state.kept_bytes += kept.size;
        state.kept.insert(entry.index, kept);
        bytes
    }
}

impl State {
    fn take(&mut self, index: usize) -> Option<Kept> {
        let kept = self.kept.remove(&index)?;
        self.kept_bytes -= kept.size;
        Some(kept)
    }

    /// Many go at once, so that the sort is seldom needed.
    fn drop_older_half(&mut self) {
        let mut by_age: Vec<usize> = self.kept.keys().copied().collect();
        by_age.sort_unstable_by_key(|index| self.kept[index].last_use);
        for index in by_age {
            if self.kept_bytes <= MAX_KEPT_BYTES / 2 {
                break;
            }
            self.take(index);
        }
    }
}
