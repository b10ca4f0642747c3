//! The indexes of the shards that an array has read lately.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Version, manifest::Checksum, shard::ShardIndex};

const MOST_INDEXES: usize = 64;
/// The latest is kept whatever its size.
const MOST_BYTES: usize = 4 << 20;

/// An index, which holds only for that version of its shard.
pub(super) struct KnownIndex {
    pub key: Arc<str>,
    pub version: Version,
    pub index: ShardIndex,
    /// That of the chunk in each slot, if the shard has a seal.
    pub checksums: Option<Vec<Checksum>>,
}

/// The latest is first.
#[derive(Default)]
pub(super) struct RecentIndexes(Mutex<Vec<Arc<KnownIndex>>>);

impl RecentIndexes {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<KnownIndex>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn get(&self, key: &str) -> Option<Arc<KnownIndex>> {
        let mut indexes = self.lock();
        let found = indexes.iter().position(|known| *known.key == *key)?;
        indexes[..=found].rotate_right(1);
        Some(indexes[0].clone())
    }

    pub(super) fn add(&self, latest: Arc<KnownIndex>) {
        let mut indexes = self.lock();
        indexes.retain(|known| known.key != latest.key);
        // All indexes of an array have one size.
        let room = (MOST_BYTES / latest.index.byte_size()).clamp(1, MOST_INDEXES);
        indexes.insert(0, latest);
        indexes.truncate(room);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    pub(super) fn clear(&self) {
        self.lock().clear();
    }
}
