//! The target for the metadata, shards and chunks of one Zarr array.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use fieldpack::{
    Result,
    support::{bail, ensure},
};
use fieldpack_zarr::{ByteRange, Storage, Store, Version};

use crate::exercise::read_corners;

/// A Zarr array's metadata, in version 2 or 3, a zero, and then the shard or chunk that stands at
/// every key.
pub fn chunks(bytes: &[u8]) -> Result<()> {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let metadata = parts.next().unwrap_or_default();
    let is_v3 = String::from_utf8_lossy(metadata).contains("node_type");
    let storage = OneArray {
        metadata_key: if is_v3 { "zarr.json" } else { ".zarray" },
        metadata: metadata.to_vec(),
        object: parts.next().map(<[u8]>::to_vec),
        read_count: AtomicUsize::new(0),
    };
    let store = Store::open(Arc::new(storage))?;
    let Some(array) = store.arrays.first() else {
        bail!(Damaged, "no array");
    };
    read_corners(&store.field(array)?)
}

/// A store in memory whose root is an array.
struct OneArray {
    metadata_key: &'static str,
    metadata: Vec<u8>,
    /// What the key of every shard or chunk has, if it has anything.
    object: Option<Vec<u8>>,
    read_count: AtomicUsize,
}

impl fmt::Display for OneArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}

impl Storage for OneArray {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        /// Opening reads all chunks of strings, and here even millions of them all exist.
        const MAX_READS: usize = 1 << 15;
        let earlier_reads = self.read_count.fetch_add(1, Ordering::Relaxed);
        ensure!(
            earlier_reads < MAX_READS,
            Unsupported,
            "it is too large to try"
        );

        let is_metadata = key == "zarr.json" || key.starts_with(".z");
        let object = match &self.object {
            _ if key == self.metadata_key => &self.metadata,
            Some(object) if !is_metadata => object,
            _ => return Ok(None),
        };
        let size = object.len() as u64;
        let range = range.within(size)?;
        object[range.start as usize..range.end as usize].clone_into(buffer);
        Ok(Some(Version::of(size, ())))
    }

    fn folders(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// It is small, so that some neighbouring reads are joined and some are not.
    fn bridged_gap(&self) -> u64 {
        64
    }
}
