//! `sharding_indexed`: many chunks in one object, with an index of their offsets and lengths.

use std::ops::Range;

use fieldpack_array::{DataType, Endian};
use fieldpack_runtime::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    ByteRange,
    codec::{Chain, Compressor, Serializer, crc32c, without_crc32c},
    metadata::member,
};

const ABSENT: [u64; 2] = [u64::MAX; 2];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sharding {
    pub shape: Vec<usize>,
    /// The axes of the index, from the slowest to the fastest.
    axes: Vec<usize>,
    index_at_start: bool,
    index_endian: Endian,
    index_has_checksum: bool,
}

/// Each chunk's offset and length.
pub(crate) struct ShardIndex(Vec<[u64; 2]>);

impl Sharding {
    /// As we write it.
    pub(crate) fn new(shape: Vec<usize>) -> Self {
        let axes = (0..shape.len()).collect();
        Self {
            shape,
            axes,
            index_at_start: false,
            index_endian: Endian::Little,
            index_has_checksum: true,
        }
    }

    /// `chain` has the shard's shape and any transposes before it, and becomes that of a chunk.
    pub(crate) fn parse(configuration: &Value, chain: &mut Chain) -> Result<Self> {
        let mut index = Chain::plain(DataType::U64, None, &[]);
        index
            .take_codecs(&member::<Vec<Value>>(configuration, "index_codecs")?)
            .about("the shard index")?;
        let (Serializer::Bytes(index_endian), [] | [Compressor::Crc32c]) =
            (index.serializer, &index.compressors[..])
        else {
            bail!(
                Unsupported,
                "a shard index can have only the codecs bytes and crc32c"
            );
        };
        let index_at_start = match configuration["index_location"].as_str() {
            None | Some("end") => false,
            Some("start") => true,
            Some(other) => bail!(Unsupported, "the index location {other:?} is not supported"),
        };
        let (shape, axes) = (chain.shape.clone(), chain.axes.clone());
        let stored: Vec<usize> = member(configuration, "chunk_shape")?;
        ensure!(
            stored.len() == axes.len(),
            Damaged,
            "chunks of {stored:?} do not suit shards of {shape:?}"
        );
        axes.iter()
            .zip(stored)
            .for_each(|(&axis, length)| chain.shape[axis] = length);
        chain.take_codecs(&member::<Vec<Value>>(configuration, "codecs")?)?;
        Ok(Self {
            shape,
            axes,
            index_at_start,
            index_endian,
            index_has_checksum: !index.compressors.is_empty(),
        })
    }

    pub(crate) fn to_json(chain: &Chain) -> Value {
        json!({"name": "sharding_indexed", "configuration": {
            "chunk_shape": chain.shape,
            "codecs": chain.to_json(),
            "index_codecs": [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}],
            "index_location": "end",
        }})
    }

    pub(crate) fn chunk_count(&self, chunk_shape: &[usize]) -> usize {
        self.shape
            .iter()
            .zip(chunk_shape)
            .map(|(shard, chunk)| shard / chunk)
            .product()
    }

    /// The place in its shard's index of the chunk at `index` of the array's grid of chunks.
    pub(crate) fn slot(&self, chunk_shape: &[usize], index: &[usize]) -> usize {
        self.axes.iter().fold(0, |slot, &axis| {
            let count = self.shape[axis] / chunk_shape[axis];
            slot * count + index[axis] % count
        })
    }

    pub(crate) fn index_size(&self, chunk_shape: &[usize]) -> u64 {
        16 * self.chunk_count(chunk_shape) as u64 + if self.index_has_checksum { 4 } else { 0 }
    }

    pub(crate) fn index_bytes(&self, chunk_shape: &[usize]) -> ByteRange {
        let size = self.index_size(chunk_shape);
        if self.index_at_start {
            ByteRange::Span(0..size)
        } else {
            ByteRange::Suffix(size)
        }
    }

    pub(crate) fn decode_index(&self, bytes: &[u8]) -> Result<ShardIndex> {
        let entries = if self.index_has_checksum {
            without_crc32c(bytes)
        } else {
            Ok(bytes)
        };
        let entries = entries.or_damaged("the shard is truncated or its index is damaged")?;
        let mut entries: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(entries);
        self.index_endian
            .convert(DataType::U64, bytemuck::cast_slice_mut(&mut entries));
        Ok(ShardIndex(entries))
    }

    pub(crate) fn empty_index(&self, chunk_shape: &[usize]) -> ShardIndex {
        ShardIndex(vec![ABSENT; self.chunk_count(chunk_shape)])
    }
}

impl ShardIndex {
    /// A chunk's bytes, which must be at most `limit`.
    pub(crate) fn get(&self, slot: usize, limit: usize) -> Result<Option<Range<u64>>> {
        match self.0[slot] {
            ABSENT => Ok(None),
            [offset, length] if length <= limit as u64 && offset < 1 << 62 => {
                Ok(Some(offset..offset + length))
            }
            [offset, length] => {
                bail!(
                    Damaged,
                    "the shard's index gives a chunk {length} bytes at {offset}"
                )
            }
        }
    }

    pub(crate) fn set(&mut self, slot: usize, bytes: Range<u64>) {
        self.0[slot] = [bytes.start, bytes.end - bytes.start];
    }

    /// Where the last chunk ends.
    pub(crate) fn end(&self) -> u64 {
        let present = self.0.iter().filter(|entry| **entry != ABSENT);
        present
            .map(|[offset, length]| offset.saturating_add(*length))
            .max()
            .unwrap_or(0)
    }

    /// The memory that it takes.
    pub(crate) fn byte_size(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// As we write it.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let entries: &[u8] = bytemuck::cast_slice(&self.0);
        [entries, &crc32c(entries)].concat()
    }
}
