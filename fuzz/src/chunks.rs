//! The target for the metadata, shards and chunks of one Zarr array.

use std::{fmt, sync::Arc};

use fieldpack::{Result, support::bail};
use fieldpack_zarr::{ByteRange, Storage, Store, Version};

use crate::exercise::read_corners;

/// A Zarr array's metadata, a zero, and then the shard or chunk that stands at every key.
pub fn chunks(bytes: &[u8]) -> Result<()> {
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let storage = OneArray {
        metadata: parts.next().unwrap_or_default().to_vec(),
        object: parts.next().map(<[u8]>::to_vec),
    };
    let store = Store::open(Arc::new(storage))?;
    let Some(array) = store.arrays.first() else {
        bail!(Damaged, "no array");
    };
    read_corners(&store.field(array)?)
}

/// A store in memory whose root is an array.
struct OneArray {
    metadata: Vec<u8>,
    /// What every other key has, if it has anything.
    object: Option<Vec<u8>>,
}

impl fmt::Display for OneArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}

impl Storage for OneArray {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let object = match &self.object {
            _ if key == "zarr.json" => &self.metadata,
            Some(object) => object,
            None => return Ok(None),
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
