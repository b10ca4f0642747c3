//! The indexes of the shards that an array has read lately.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{codec::crc32c::Checksum, shard::ShardIndex, storage::Version};

const MAX_INDEXES: usize = 64;
/// The most memory for an array's indexes. The latest is kept whatever its size.
const MAX_BYTES: usize = 4 << 20;
/// Random patches come back to every shard, so an array that gives them keeps more. These are
/// the indexes of 256 GiB in shards of the usual size.
const MAX_INDEXES_FOR_PATCHES: usize = 4096;
const MAX_BYTES_FOR_PATCHES: usize = 64 << 20;

/// The index of a shard, which holds only for that version of the shard.
pub(super) struct KnownIndex {
    pub key: Arc<str>,
    pub version: Version,
    pub index: ShardIndex,
    /// The checksum of the chunk in each slot, if the shard has a seal.
    pub checksums: Option<Vec<Checksum>>,
}

/// A cache that drops the index that was used longest ago.
#[derive(Default)]
pub(super) struct RecentIndexes {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_key: HashMap<Arc<str>, Entry>,
    /// It counts the uses.
    clock: u64,
    gives_patches: bool,
}

struct Entry {
    known: Arc<KnownIndex>,
    last_use: u64,
}

impl State {
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// All indexes of an array have one size.
    fn capacity(&self, index_size: usize) -> usize {
        if self.gives_patches {
            (MAX_BYTES_FOR_PATCHES / index_size).clamp(1, MAX_INDEXES_FOR_PATCHES)
        } else {
            (MAX_BYTES / index_size).clamp(1, MAX_INDEXES)
        }
    }

    fn drop_oldest(&mut self) {
        let oldest = self.by_key.values().min_by_key(|entry| entry.last_use);
        if let Some(key) = oldest.map(|entry| entry.known.key.clone()) {
            self.by_key.remove(&key);
        }
    }
}

impl RecentIndexes {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn make_room_for_patches(&self) {
        self.lock().gives_patches = true;
    }

    pub(super) fn get(&self, key: &str) -> Option<Arc<KnownIndex>> {
        let mut state = self.lock();
        let now = state.tick();
        let entry = state.by_key.get_mut(key)?;
        entry.last_use = now;
        Some(entry.known.clone())
    }

    pub(super) fn add(&self, known: Arc<KnownIndex>) {
        let mut state = self.lock();
        let capacity = state.capacity(known.index.byte_size());
        let last_use = state.tick();
        let key = known.key.clone();
        state.by_key.insert(key, Entry { known, last_use });
        if state.by_key.len() > capacity {
            state.drop_oldest();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lock().by_key.is_empty()
    }

    pub(super) fn clear(&self) {
        self.lock().by_key.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shard::Sharding;

    #[test]
    fn the_index_that_was_used_longest_ago_is_dropped() {
        // Each takes half of the memory.
        let sharding = Sharding::new(&[MAX_BYTES / 32], &[1]);
        let known = |key: &str| KnownIndex {
            key: key.into(),
            version: Version::default(),
            index: sharding.empty_index(),
            checksums: None,
        };
        let indexes = RecentIndexes::default();
        indexes.add(known("c.0").into());
        indexes.add(known("c.1").into());
        assert!(indexes.get("c.0").is_some());
        indexes.add(known("c.2").into());
        let are_kept = ["c.0", "c.1", "c.2"].map(|key| indexes.get(key).is_some());
        assert_eq!(are_kept, [true, false, true]);
    }
}
