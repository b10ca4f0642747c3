//! Works out which bytes of which objects hold the chunks of a region.

use std::{num::NonZero, ops::Range, sync::Arc};

use fieldpack_array::Region;
use fieldpack_runtime::{Result, parallel};

use super::{
    indexes::KnownIndex,
    stored::{Pace, Presence, StoredArray},
};
use crate::{codec::crc32c::Checksum, shard::Sharding, storage::Version};

/// One chunk of a plan.
pub(super) struct PlannedChunk {
    /// Its index in the array's grid of chunks.
    pub index: Vec<usize>,
    /// The key of its object.
    pub key: Arc<str>,
    pub location: Location,
    /// What it must end with, if its shard has a seal.
    pub checksum: Option<Checksum>,
}

/// Where a chunk is in its object.
#[derive(Clone, PartialEq)]
pub(super) enum Location {
    /// It is not stored, and reads as fill.
    Absent,
    /// It is all of the object, which has not been looked for yet.
    WholeObject(Presence),
    /// It is these bytes of this version of a shard.
    InShard { span: Range<u64>, version: Version },
}

/// The chunks that `region` touches, object by object.
pub(super) fn plan(array: &StoredArray, region: &Region, pace: Pace) -> Result<Vec<PlannedChunk>> {
    let objects = region.cells(array.metadata.object_shape()).indices();
    plan_each(objects, pace, |object, buffer| {
        plan_object(array, &object, region, buffer)
    })
}

/// Joins the plans of some objects. `plan_one` is lent a buffer for fetching an index.
pub(super) fn plan_each<Object: Send>(
    objects: impl Iterator<Item = Object> + Send,
    pace: Pace,
    plan_one: impl Fn(Object, &mut Vec<u8>) -> Result<Vec<PlannedChunk>> + Sync,
) -> Result<Vec<PlannedChunk>> {
    // Only indexes that come from a server are worth fetching side by side.
    let threads = match pace {
        Pace::Decoding => Some(NonZero::<usize>::MIN),
        Pace::Waiting => None,
    };
    let mut plan = Vec::new();
    parallel::with_threads(threads, || {
        parallel::pipeline_with_scratch(objects, plan_one, |chunks| {
            plan.extend(chunks);
            Ok(())
        })
    })?;
    Ok(plan)
}

/// The chunks of `region` that one object holds. `object` is its index in the grid of objects.
pub(super) fn plan_object(
    array: &StoredArray,
    object: &[usize],
    region: &Region,
    buffer: &mut Vec<u8>,
) -> Result<Vec<PlannedChunk>> {
    let metadata = &array.metadata;
    let part = Region::cell(object, metadata.object_shape()).intersect(region);
    let chunks = part.cells(metadata.chunk_shape());
    let indices = (0..chunks.len()).map(|position| chunks.index_at(position));
    plan_chunks(array, object, indices, buffer)
}

/// Locates some chunks of one object, which are given by their indices in the grid of chunks.
pub(super) fn plan_chunks(
    array: &StoredArray,
    object: &[usize],
    chunks: impl Iterator<Item = Vec<usize>> + Clone,
    buffer: &mut Vec<u8>,
) -> Result<Vec<PlannedChunk>> {
    let metadata = &array.metadata;
    let key: Arc<str> = array.key(object).into();
    let position = metadata.object_grid().position_of(object);
    let Some(sharding) = &metadata.sharding else {
        let location = Location::WholeObject(presence(array, position));
        return Ok(all_located_alike(chunks, &key, &location));
    };

    if let Some(known) = array.indexes.get(&key) {
        let plan = plan_shard(array, sharding, &known, chunks.clone())?;
        // Fetching a chunk shows whether the index still holds. An absent one would not.
        if plan.iter().all(|chunk| chunk.location != Location::Absent) {
            return Ok(plan);
        }
    }
    let digest = array
        .manifest
        .as_ref()
        .and_then(|manifest| manifest.digest_of(position));
    let fetched = match digest {
        Some(digest) => Some(array.fetch_sealed_index(&key, sharding, digest, buffer)?),
        // Every shard that was written has a digest, so there is none to ask for.
        None if array.is_sealed() => None,
        None => array.fetch_index(&key, sharding, presence(array, position), buffer)?,
    };
    let Some(known) = fetched.map(Arc::new) else {
        return Ok(all_located_alike(chunks, &key, &Location::Absent));
    };
    array.indexes.add(known.clone());
    plan_shard(array, sharding, &known, chunks)
}

fn presence(array: &StoredArray, position: usize) -> Presence {
    match &array.manifest {
        Some(manifest) if manifest.lists(position) => Presence::Required,
        _ => Presence::Optional,
    }
}

fn all_located_alike(
    chunks: impl Iterator<Item = Vec<usize>>,
    key: &Arc<str>,
    location: &Location,
) -> Vec<PlannedChunk> {
    let planned = |index| PlannedChunk {
        index,
        key: key.clone(),
        location: location.clone(),
        checksum: None,
    };
    chunks.map(planned).collect()
}

/// Looks up `chunks` in the index of their shard.
fn plan_shard(
    array: &StoredArray,
    sharding: &Sharding,
    shard: &KnownIndex,
    chunks: impl Iterator<Item = Vec<usize>>,
) -> Result<Vec<PlannedChunk>> {
    let max_size = array.metadata.chain.max_size();
    let mut plan = Vec::with_capacity(chunks.size_hint().0);
    for index in chunks {
        let slot = sharding.slot(&index);
        let location = match shard.index.get(slot, max_size) {
            Ok(Some(span)) => Location::InShard {
                span,
                version: shard.version,
            },
            Ok(None) => Location::Absent,
            Err(cause) => return Err(cause.about(array.name_of(&shard.key))),
        };
        plan.push(PlannedChunk {
            index,
            key: shard.key.clone(),
            location,
            checksum: shard.checksums.as_ref().map(|checksums| checksums[slot]),
        });
    }
    Ok(plan)
}
