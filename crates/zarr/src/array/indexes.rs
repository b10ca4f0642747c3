//! The indexes of the shards that an array has read lately.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{codec::crc32c::Checksum, shard::ShardIndex, storage::Version};

const MAX_INDEXES: usize = 64;
/// The most memory for an array's indexes. The latest is kept whatever its size.
const MAX_BYTES: usize = 4 << 20;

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
    latest_first: Mutex<Vec<Arc<KnownIndex>>>,
}

impl RecentIndexes {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<KnownIndex>>> {
        self.latest_first
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, key: &str) -> Option<Arc<KnownIndex>> {
        let mut indexes = self.lock();
        let position = indexes.iter().position(|known| *known.key == *key)?;
        indexes[..=position].rotate_right(1);
        Some(indexes[0].clone())
    }

    pub(super) fn add(&self, latest: Arc<KnownIndex>) {
        let mut indexes = self.lock();
        indexes.retain(|known| known.key != latest.key);
        // All indexes of an array have one size.
        let capacity = (MAX_BYTES / latest.index.byte_size()).clamp(1, MAX_INDEXES);
        indexes.insert(0, latest);
        indexes.truncate(capacity);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    pub(super) fn clear(&self) {
        self.lock().clear();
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
