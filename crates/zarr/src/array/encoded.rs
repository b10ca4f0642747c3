//! An array's chunks as they are stored, for a writer that copies them.

use std::collections::BTreeMap;

use fieldpack_array::Region;
use fieldpack_runtime::{Result, ensure};

use super::{fetch, plan, stored::StoredArray};
use crate::{codec::crc32c, metadata::ArrayMetadata, seal::Digest};

impl StoredArray {
    pub(crate) fn metadata(&self) -> &ArrayMetadata {
        &self.metadata
    }

    /// The bytes of each chunk that `region` touches, by its index in the grid of chunks. Absent
    /// chunks are left out. The chain must end with a checksum, which is checked.
    pub(crate) fn encoded_chunks(&self, region: &Region) -> Result<BTreeMap<Vec<usize>, Vec<u8>>> {
        let mut chunks = BTreeMap::new();
        self.with_requests(|pace| {
            let mut plan = plan::plan(self, region, pace)?;
            fetch::visit_chunks(self, &mut plan, &mut Vec::new(), |chunk| {
                if let Some(bytes) = chunk.encoded {
                    crc32c::strip(bytes)?;
                    let index = chunk.region.cells(self.metadata.chunk_shape()).start;
                    chunks.insert(index, bytes.to_vec());
                }
                Ok(())
            })
        })?;
        Ok(chunks)
    }

    /// Whether we wrote the object with this index in the grid of objects.
    pub(crate) fn has_object(&self, index: &[usize]) -> bool {
        match (&self.manifest, self.position_of(index)) {
            (Some(manifest), Some(position)) => manifest.lists(position),
            _ => false,
        }
    }

    /// The digest of the shard with this index, if we wrote it.
    pub(crate) fn shard_digest(&self, index: &[usize]) -> Option<Digest> {
        self.manifest.as_ref()?.digest_of(self.position_of(index)?)
    }

    /// The one digest of an array without shards.
    pub(crate) fn loose_digest(&self) -> Option<Digest> {
        self.manifest.as_ref()?.digests.first().copied()
    }

    fn position_of(&self, index: &[usize]) -> Option<usize> {
        let grid = self.metadata.object_grid();
        let object = Region::cell(index, &vec![1; index.len()]);
        object
            .is_within(&grid.shape)
            .then(|| grid.position_of(index))
    }

    /// The size of a shard that we wrote, or else 0. Refuses one that another program has
    /// rewritten since.
    pub(crate) fn sealed_shard_size(&self, index: &[usize]) -> Result<u64> {
        let key = self.key(index).into();
        let mut buffer = Vec::new();
        let (Some(sharding), Some(digest)) = (&self.metadata.sharding, self.shard_digest(index))
        else {
            return Ok(0);
        };
        let shard = self.fetch_sealed_index(&key, sharding, digest, &mut buffer)?;
        ensure!(
            shard.checksums.is_some(),
            Unsupported,
            "{}: another program has written it, so the store cannot grow: pack it again first",
            self.name_of(&key)
        );
        Ok(shard.version.size)
    }
}
