//! Checks what reading all of an array's values leaves unchecked.

use fieldpack_array::Region;
use fieldpack_runtime::{Result, bail, ensure, parallel};

use super::{Bytes, StoredArray};
use crate::{
    ByteRange,
    manifest::{Digest, Manifest},
    shard::Sharding,
};

/// What was found of some arrays, short of damage.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// The keys of our shards that another program has rewritten.
    pub rewritten: Vec<String>,
    /// The chunks that are not there and so read as fill, in arrays that have no list of their objects.
    pub missing_chunks: u64,
}

impl StoredArray {
    /// Compares its objects with the digests in the metadata, or else counts the missing chunks.
    pub(crate) fn audit(
        &self,
        audit: &mut Audit,
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.with_requests(|_| match (&self.manifest, &self.metadata.sharding) {
            (None, _) => self.count_missing(audit, proceed),
            (Some(manifest), _) if manifest.digests.is_empty() => Ok(()),
            (Some(manifest), Some(sharding)) => {
                self.audit_shards(manifest, sharding, audit, proceed)
            }
            (Some(manifest), None) => self.audit_chunks(manifest, proceed),
        })
    }

    fn key_at(&self, position: usize) -> String {
        self.metadata
            .keys
            .key(&self.prefix, &self.metadata.objects().index_at(position))
    }

    fn audit_shards(
        &self,
        manifest: &Manifest,
        sharding: &Sharding,
        audit: &mut Audit,
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let check = |(position, &digest): (usize, &Digest), buffer: &mut Vec<u8>| {
            let key = self.key_at(position).into();
            let shard = self.fetch_sealed_index(&key, sharding, digest, buffer)?;
            if shard.checksums.is_none() {
                return Ok(Some(key.to_string()));
            }
            let has_no_gap = shard.index.end() + buffer.len() as u64 == shard.version.size;
            ensure!(
                has_no_gap,
                Damaged,
                "{}: it is not of the size that was written",
                self.name(&key)
            );
            Ok(None)
        };
        parallel::pipeline_with_scratch(
            manifest.places().zip(&manifest.digests),
            check,
            |rewritten| {
                audit.rewritten.extend(rewritten);
                proceed()
            },
        )
    }

    fn audit_chunks(
        &self,
        manifest: &Manifest,
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let all = ByteRange::All(self.metadata.chain.size_limit() as u64);
        let digest = |position: usize, buffer: &mut Vec<u8>| {
            let key = self.key_at(position);
            self.fetch(&key, true, &all, buffer)?;
            Ok(Digest::of_chunk(&key, buffer))
        };
        let mut sum = Digest::default();
        parallel::pipeline_with_scratch(manifest.places(), digest, |digest| {
            sum.add(digest);
            proceed()
        })?;
        if manifest.digests != [sum] {
            bail!(
                Damaged,
                "{}: a chunk is stale, in the wrong place or rewritten: the checksum does not match",
                self.name(self.prefix.trim_end_matches('/'))
            );
        }
        Ok(())
    }

    fn count_missing(
        &self,
        audit: &mut Audit,
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let whole = Region::whole(&self.metadata.shape);
        let count = |place: Vec<usize>, buffer: &mut Vec<u8>| {
            let mut missing = 0;
            for chunk in self.plan_object(&place, &whole, buffer)? {
                missing += u64::from(match chunk.bytes {
                    Bytes::Absent => true,
                    Bytes::Span(..) => false,
                    Bytes::Whole { .. } => self
                        .fetch(&chunk.key, false, &ByteRange::Nothing, buffer)?
                        .is_none(),
                });
            }
            Ok(missing)
        };
        parallel::pipeline_with_scratch(self.metadata.objects().indices(), count, |missing| {
            audit.missing_chunks += missing;
            proceed()
        })
    }
}
