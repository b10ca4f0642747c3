//! Where the ZFP blocks are in the chunks that patches have come from.
//!
//! A stream does not say where its blocks begin. Finding that out is a quarter of the work of
//! decoding all of them, and most of the work for a corner of the chunk. Training comes back to
//! each chunk many times, so the answer is kept: two bytes for each block, which has 16 or 64
//! values.
//!
//! Nothing is dropped to make room. Random patches are as likely in one chunk as in another, so
//! the first indexes serve as well as the latest would.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use fieldpack_runtime::lock;
use fieldpack_zfp::BlockIndex;

use crate::codec::crc32c::Checksum;

/// The most memory for the indexes of all arrays of the process.
const MAX_BYTES: usize = 256 << 20;
/// What an index takes besides the lengths of its blocks, roughly.
const OVERHEAD_BYTES: usize = 256;

static USED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Names a chunk and its content, so that an index is not used for a chunk that is rewritten.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StreamId {
    /// Its position in the grid of chunks.
    pub position: usize,
    pub length: usize,
    pub checksum: Checksum,
}

/// The indexes of one array's streams.
#[derive(Default)]
pub(super) struct BlockIndexes {
    by_stream: Mutex<HashMap<StreamId, Arc<BlockIndex>>>,
}

impl BlockIndexes {
    pub(super) fn have_room() -> bool {
        USED_BYTES.load(Relaxed) < MAX_BYTES
    }

    pub(super) fn get(&self, stream: StreamId) -> Option<Arc<BlockIndex>> {
        lock(&self.by_stream).get(&stream).cloned()
    }

    pub(super) fn keep_if_room(&self, stream: StreamId, index: &BlockIndex) {
        if !Self::have_room() {
            return;
        }
        // A copy has none of the spare capacity that the index gained as it grew.
        let copy = Arc::new(index.clone());
        if lock(&self.by_stream).insert(stream, copy).is_none() {
            USED_BYTES.fetch_add(memory_of(index), Relaxed);
        }
    }
}

impl Drop for BlockIndexes {
    fn drop(&mut self) {
        let bytes: usize = lock(&self.by_stream)
            .values()
            .map(|index| memory_of(index))
            .sum();
        USED_BYTES.fetch_sub(bytes, Relaxed);
    }
}

fn memory_of(index: &BlockIndex) -> usize {
    index.as_bytes().len() + OVERHEAD_BYTES
}
