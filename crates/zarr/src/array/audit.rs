//! Checks what reading all of an array's values leaves unchecked.

use fieldpack_array::Region;
use fieldpack_runtime::{Result, ensure, parallel};

use super::{
    plan::{Location, plan_object},
    stored::{Presence, StoredArray},
};
use crate::{manifest::Manifest, seal::Digest, shard::Sharding, storage::ByteRange};

/// What an audit found of some arrays, short of damage.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// The keys of our shards that another program has rewritten.
    pub rewritten: Vec<String>,
    /// The chunks that are not there and so read as fill, in arrays that have no list of their
    /// objects.
    pub missing_chunks: u64,
}

/// It is called after each object, and stops the audit with an error.
type Proceed<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Audit {
    /// Compares an array's objects with the digests in its metadata. Without a list of its objects,
    /// it counts the missing chunks instead.
    pub(crate) fn add_array(&mut self, array: &StoredArray, proceed: Proceed) -> Result<()> {
        array.with_requests(|_pace| {
            let Some(manifest) = &array.manifest else {
                return self.count_missing(array, proceed);
            };
            if manifest.digests.is_empty() {
                return Ok(());
            }
            match &array.metadata.sharding {
                Some(sharding) => self.check_shards(array, manifest, sharding, proceed),
                None => check_loose_chunks(array, manifest, proceed),
            }
        })
    }

    fn check_shards(
        &mut self,
        array: &StoredArray,
        manifest: &Manifest,
        sharding: &Sharding,
        proceed: Proceed,
    ) -> Result<()> {
        parallel::pipeline_with_scratch(
            manifest.positions().zip(&manifest.digests),
            |(position, &digest), buffer| check_shard(array, sharding, position, digest, buffer),
            |state| {
                if let ShardState::Rewritten { key } = state {
                    self.rewritten.push(key);
                }
                proceed()
            },
        )
    }

    fn count_missing(&mut self, array: &StoredArray, proceed: Proceed) -> Result<()> {
        parallel::pipeline_with_scratch(
            array.metadata.object_grid().indices(),
            |object, buffer| count_missing_in_object(array, &object, buffer),
            |missing| {
                self.missing_chunks += missing;
                proceed()
            },
        )
    }
}

enum ShardState {
    AsWritten,
    /// Another program has written it, without a seal.
    Rewritten {
        key: String,
    },
}

fn key_at(array: &StoredArray, position: usize) -> String {
    array.key(&array.metadata.object_grid().index_at(position))
}

/// Checks a shard's seal, and that it has no bytes besides its chunks, its seal and its index.
fn check_shard(
    array: &StoredArray,
    sharding: &Sharding,
    position: usize,
    digest: Digest,
    buffer: &mut Vec<u8>,
) -> Result<ShardState> {
    let key = key_at(array, position).into();
    let shard = array.fetch_sealed_index(&key, sharding, digest, buffer)?;
    if shard.checksums.is_none() {
        return Ok(ShardState::Rewritten {
            key: key.to_string(),
        });
    }
    let seal_and_index_size = buffer.len() as u64;
    ensure!(
        shard.index.end().saturating_add(seal_and_index_size) == shard.version.size,
        Damaged,
        "{}: it is not of the size that was written",
        array.name_of(&key)
    );
    Ok(ShardState::AsWritten)
}

/// Checks the one digest of an array that has no shards.
fn check_loose_chunks(array: &StoredArray, manifest: &Manifest, proceed: Proceed) -> Result<()> {
    let range = ByteRange::All(array.metadata.chain.max_size() as u64);
    let digest_at = |position: usize, buffer: &mut Vec<u8>| {
        let key = key_at(array, position);
        array.fetch(&key, Presence::Required, &range, buffer)?;
        Ok(Digest::of_chunk(&key, buffer))
    };
    let mut sum = Digest::default();
    parallel::pipeline_with_scratch(manifest.positions(), digest_at, |digest| {
        sum.add(digest);
        proceed()
    })?;
    ensure!(
        manifest.digests == [sum],
        Damaged,
        "{}: a chunk is stale, in the wrong place or rewritten: the checksum does not match",
        array.name()
    );
    Ok(())
}

fn count_missing_in_object(
    array: &StoredArray,
    object: &[usize],
    buffer: &mut Vec<u8>,
) -> Result<u64> {
    let whole = Region::whole(&array.metadata.shape);
    let mut missing = 0;
    for chunk in plan_object(array, object, &whole, buffer)? {
        let is_missing = match chunk.location {
            Location::Absent => true,
            Location::InShard { .. } => false,
            Location::WholeObject(_) => {
                let version =
                    array.fetch(&chunk.key, Presence::Optional, &ByteRange::Nothing, buffer)?;
                version.is_none()
            }
        };
        missing += u64::from(is_missing);
    }
    Ok(missing)
}
