//! Appends encoded strips to a shard. Their order is the caller's, and fixes the shard's bytes.

use std::{collections::HashMap, ops::Range};

use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

use super::{ArrayWriter, Destination, EncodedStrip, Findings, Upload};
use crate::{
    manifest::{Checksum, Digest},
    shard::ShardIndex,
};

/// What has been written of an array.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Written {
    /// The size of the chunks and of the shards' indexes.
    pub bytes: u64,
    /// What encoding them showed.
    pub findings: Findings,
    /// The place and the digest of each shard.
    pub(super) shards: Vec<(Vec<usize>, Digest)>,
    /// The digest of the chunks that are in no shard.
    pub(super) loose_chunks: Digest,
}

impl Written {
    /// Takes in another part of the array.
    pub fn merge(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.findings.merge(&other.findings);
        self.shards.extend_from_slice(&other.shards);
        self.loose_chunks.add(other.loose_chunks);
    }
}

/// A shard that is being written. For an array without shards it only counts.
pub struct ShardWriter<'a> {
    file: Option<ShardFile<'a>>,
    written: Written,
}

struct ShardFile<'a> {
    place: Vec<usize>,
    upload: Box<dyn Upload + 'a>,
    /// That of the chunk in each slot.
    checksums: Vec<Checksum>,
    index: ShardIndex,
    /// Where each distinct chunk is, by its digest.
    stored: HashMap<u128, Range<u64>>,
}

impl<'a> ShardWriter<'a> {
    /// Begins the shard of `array` at `place`.
    pub fn begin(
        array: &ArrayWriter,
        place: &[usize],
        destination: &'a dyn Destination,
    ) -> Result<Self> {
        let mut file = None;
        if let Some(sharding) = &array.metadata.sharding {
            file = Some(ShardFile {
                place: place.to_vec(),
                checksums: vec![
                    Checksum::default();
                    sharding.chunk_count(array.metadata.chunk_shape())
                ],
                upload: destination.create(&array.key(place))?,
                index: sharding.empty_index(array.metadata.chunk_shape()),
                stored: HashMap::new(),
            });
        }
        Ok(Self {
            file,
            written: Written::default(),
        })
    }

    /// Adds a strip of `array`. A chunk that the shard has already, as of a mesh or a field that
    /// does not change, is not stored again: the index points to its twin.
    pub fn append(&mut self, array: &ArrayWriter, strip: &EncodedStrip) -> Result<()> {
        self.written.findings.merge(&strip.findings);
        let (Some(file), Some(sharding)) = (&mut self.file, &array.metadata.sharding) else {
            self.written.bytes += strip.bytes.len() as u64;
            self.written.loose_chunks.add(strip.loose_chunks);
            return Ok(());
        };
        // The bytes of the strip that are new, and have yet to be sent.
        let mut unsent = 0..0;
        for chunk in &strip.chunks {
            let slot = sharding.slot(array.metadata.chunk_shape(), &chunk.index);
            let chunk_end = unsent.end + chunk.length;
            file.checksums[slot] = strip.bytes[..chunk_end]
                .last_chunk()
                .copied()
                .unwrap_or_default();
            if let Some(twin) = chunk.digest.and_then(|digest| file.stored.get(&digest)) {
                file.index.set(slot, twin.clone());
                file.upload.append(&strip.bytes[unsent])?;
                unsent = chunk_end..chunk_end;
                continue;
            }
            let bytes = self.written.bytes..self.written.bytes + chunk.length as u64;
            self.written.bytes = bytes.end;
            if let Some(digest) = chunk.digest {
                file.stored.insert(digest, bytes.clone());
            }
            file.index.set(slot, bytes);
            unsent.end = chunk_end;
        }
        file.upload.append(&strip.bytes[unsent])
    }

    /// Ends it with its seal and its index.
    pub fn finish(mut self) -> Result<Written> {
        if let Some(ShardFile {
            place,
            mut upload,
            checksums,
            index,
            ..
        }) = self.file
        {
            let index = index.encode();
            let digest = Digest::of_shard(&checksums, &index);
            let tail = [digest.seal(&checksums), index].concat();
            self.written.bytes += tail.len() as u64;
            self.written.shards.push((place, digest));
            upload.append(&tail)?;
            upload.finish()?;
        }
        Ok(self.written)
    }
}
