//! Appends encoded strips to a shard. Their order is the caller's, and fixes the shard's bytes.

use std::{collections::HashMap, ops::Range};

use fieldpack_array::Region;
use fieldpack_runtime::Result;

use super::{
    array::{ArrayWriter, EncodedChunk, EncodedStrip},
    written::{SealedShard, Written},
};
use crate::{
    codec::crc32c::Checksum,
    seal::{self, Digest},
    shard::{ShardIndex, Sharding},
    storage::{Destination, Upload},
};

/// A shard that is being written. For an array without shards it only counts.
pub struct ShardWriter<'a> {
    object: Option<ShardObject<'a>>,
    written: Written,
}

struct ShardObject<'a> {
    /// The shard's index in the array's grid of shards.
    place: Vec<usize>,
    upload: Box<dyn Upload + 'a>,
    /// The size of its chunks so far.
    size: u64,
    /// The checksum of the chunk in each slot.
    checksums: Vec<Checksum>,
    index: ShardIndex,
    /// Where each distinct chunk is, by its hash.
    spans_by_hash: HashMap<u128, Range<u64>>,
}

impl<'a> ShardWriter<'a> {
    /// Begins the shard of `array` that has the index `place`.
    pub fn begin(
        array: &ArrayWriter,
        place: &[usize],
        destination: &'a dyn Destination,
    ) -> Result<Self> {
        let object = match &array.metadata.sharding {
            Some(sharding) => Some(ShardObject {
                place: place.to_vec(),
                upload: destination.create(&array.key(place))?,
                size: 0,
                checksums: vec![Checksum::default(); sharding.slot_count()],
                index: sharding.empty_index(),
                spans_by_hash: HashMap::new(),
            }),
            None => None,
        };
        let mut shard = Self {
            object,
            written: Written::default(),
        };
        shard.keep_earlier_chunks(array, place)?;
        Ok(shard)
    }

    /// Takes over what the shard had, if its array is growing.
    fn keep_earlier_chunks(&mut self, array: &ArrayWriter, place: &[usize]) -> Result<()> {
        let (Some(growth), Some(shard_shape)) = (&array.growth, array.metadata.shard_shape())
        else {
            return Ok(());
        };
        if let Some(earlier) = array.earlier() {
            self.written.replaced_bytes = earlier.sealed_shard_size(place)?;
        }
        let mut kept = EncodedStrip::new(0);
        for (index, bytes) in growth.kept_chunks(&Region::cell(place, shard_shape))? {
            kept.add_chunk(index, &bytes);
        }
        kept.hash_chunks();
        self.append(array, &kept)
    }

    /// Adds a strip of `array`. A chunk that the shard has already, as of a mesh or a field that
    /// does not change, is not stored again: the index points to its twin.
    pub fn append(&mut self, array: &ArrayWriter, strip: &EncodedStrip) -> Result<()> {
        self.written.findings.merge(&strip.findings);
        if let Some(object) = &mut self.object
            && let Some(sharding) = &array.metadata.sharding
        {
            return object.append(sharding, strip);
        }
        self.written.bytes += strip.bytes.len() as u64;
        self.written.replaced_bytes += strip.replaced_bytes;
        self.written.loose_digest.add(strip.loose_digest);
        Ok(())
    }

    /// Ends the shard with its seal and its index.
    pub fn finish(mut self) -> Result<Written> {
        if let Some(mut object) = self.object {
            let index = object.index.encode();
            let digest = Digest::of_shard(&object.checksums, &index);
            let tail = [seal::encode(&object.checksums, digest), index].concat();
            object.upload.append(&tail)?;
            object.upload.finish()?;
            self.written.bytes += object.size + tail.len() as u64;
            self.written.shards.push(SealedShard {
                index: object.place,
                digest,
            });
        }
        Ok(self.written)
    }
}

impl ShardObject<'_> {
    fn append(&mut self, sharding: &Sharding, strip: &EncodedStrip) -> Result<()> {
        // New chunks that follow each other are sent together, from this offset in the strip.
        let mut unsent_start = 0;
        for chunk in &strip.chunks {
            let slot = sharding.slot(&chunk.index);
            let checksum = strip.bytes[chunk.span.clone()].last_chunk();
            self.checksums[slot] = checksum.copied().unwrap_or_default();
            if let Some(twin) = self.twin_of(chunk) {
                self.index.set(slot, twin);
                self.upload
                    .append(&strip.bytes[unsent_start..chunk.span.start])?;
                unsent_start = chunk.span.end;
            } else {
                let span = self.make_room_for(chunk);
                self.index.set(slot, span);
            }
        }
        self.upload.append(&strip.bytes[unsent_start..])
    }

    /// Where the shard has the bytes of `chunk` already.
    fn twin_of(&self, chunk: &EncodedChunk) -> Option<Range<u64>> {
        self.spans_by_hash.get(&chunk.hash?).cloned()
    }

    /// Gives `chunk` the next bytes of the shard.
    fn make_room_for(&mut self, chunk: &EncodedChunk) -> Range<u64> {
        let span = self.size..self.size + chunk.span.len() as u64;
        self.size = span.end;
        if let Some(hash) = chunk.hash {
            self.spans_by_hash.insert(hash, span.clone());
        }
        span
    }
}
