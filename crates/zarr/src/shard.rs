//! `sharding_indexed`: many chunks in one object, with an index of their offsets and lengths.
//! <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/sharding-indexed/>
//!
//! A *slot* is a chunk's number in its shard's index.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{DataType, Endian};
use fieldpack_runtime::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    chain::{Chain, SHARDING},
    codec::{
        crc32c::{self, Checksum},
        interface::ChunkSpec,
    },
    json::member,
    storage::ByteRange,
};

/// How an array's chunks are gathered in shards.
#[derive(Clone, Debug)]
pub(crate) struct Sharding {
    /// The shape of a shard, in elements.
    pub shape: Vec<usize>,
    chunk_shape: Vec<usize>,
    /// The axes of the index, from the slowest to the fastest.
    axes: Vec<usize>,
    index_format: IndexFormat,
}

#[derive(Clone, Copy, Debug)]
struct IndexFormat {
    is_at_start: bool,
    endian: Endian,
    has_checksum: bool,
}

impl IndexFormat {
    const OURS: Self = Self {
        is_at_start: false,
        endian: Endian::Little,
        has_checksum: true,
    };

    fn parse(configuration: &Value) -> Result<Self> {
        let codecs: Vec<Value> = member(configuration, "index_codecs")?;
        let spec = ChunkSpec::new(DataType::U64, None, &[]);
        let chain = Chain::parse(spec, &codecs).about("the shard index")?;
        let endian = match chain.bare_endian() {
            Some(endian) if chain.checksum_count() <= 1 => endian,
            _ => bail!(
                Unsupported,
                "a shard index can have only the codecs bytes and crc32c"
            ),
        };
        let is_at_start = match configuration["index_location"].as_str() {
            None | Some("end") => false,
            Some("start") => true,
            Some(other) => bail!(Unsupported, "the index location {other:?} is not supported"),
        };
        Ok(Self {
            is_at_start,
            endian,
            has_checksum: chain.checksum_count() == 1,
        })
    }
}

impl Sharding {
    /// Shards as we write them.
    pub(crate) fn new(shape: &[usize], chunk_shape: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            chunk_shape: chunk_shape.to_vec(),
            axes: (0..shape.len()).collect(),
            index_format: IndexFormat::OURS,
        }
    }

    /// Reads the codec's configuration, which also has the chain of a chunk. `shard` describes a
    /// whole shard, after any transposes that come before this codec.
    pub(crate) fn parse(configuration: &Value, shard: ChunkSpec) -> Result<(Self, Chain)> {
        let index_format = IndexFormat::parse(configuration)?;
        // The configuration sees the axes as those transposes have left them.
        let transposed_shape: Vec<usize> = member(configuration, "chunk_shape")?;
        ensure!(
            transposed_shape.len() == shard.axes.len(),
            Damaged,
            "chunks of {transposed_shape:?} do not suit shards of {:?}",
            shard.shape
        );
        let mut chunk = shard.clone();
        for (&axis, length) in shard.axes.iter().zip(transposed_shape) {
            chunk.shape[axis] = length;
        }
        let sharding = Self {
            shape: shard.shape,
            chunk_shape: chunk.shape.clone(),
            axes: shard.axes,
            index_format,
        };
        let codecs: Vec<Value> = member(configuration, "codecs")?;
        Ok((sharding, Chain::parse(chunk, &codecs)?))
    }

    /// The codec for shards as we write them, whose chunks have this chain.
    pub(crate) fn to_json(chain: &Chain) -> Value {
        json!({"name": SHARDING, "configuration": {
            "chunk_shape": chain.spec.shape,
            "codecs": chain.to_json(),
            "index_codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "crc32c"},
            ],
            "index_location": "end",
        }})
    }

    fn chunks_along(&self, axis: usize) -> usize {
        self.shape[axis] / self.chunk_shape[axis]
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.axes
            .iter()
            .map(|&axis| self.chunks_along(axis))
            .product()
    }

    /// The slot of the chunk at `index` of the whole array's grid of chunks.
    pub(crate) fn slot(&self, index: &[usize]) -> usize {
        let mut slot = 0;
        for &axis in &self.axes {
            let count = self.chunks_along(axis);
            slot = slot * count + index[axis] % count;
        }
        slot
    }

    /// The size of a stored index.
    pub(crate) fn index_size(&self) -> usize {
        let checksum_size = if self.index_format.has_checksum {
            size_of::<Checksum>()
        } else {
            0
        };
        self.slot_count() * size_of::<Entry>() + checksum_size
    }

    /// Where a shard has its index.
    pub(crate) fn index_range(&self) -> ByteRange {
        let size = self.index_size() as u64;
        if self.index_format.is_at_start {
            ByteRange::Span(0..size)
        } else {
            ByteRange::Suffix(size)
        }
    }

    /// Reads the bytes at a shard's [`index_range`](Self::index_range).
    pub(crate) fn decode_index(&self, mut bytes: &[u8]) -> Result<ShardIndex> {
        if self.index_format.has_checksum {
            bytes = crc32c::strip(bytes)
                .or_damaged("the shard is truncated or its index is damaged")?;
        }
        let mut entries: Vec<Entry> = bytemuck::pod_collect_to_vec(bytes);
        self.index_format
            .endian
            .convert(DataType::U64, bytemuck::cast_slice_mut(&mut entries));
        Ok(ShardIndex { entries })
    }

    /// An index in which every chunk is absent.
    pub(crate) fn empty_index(&self) -> ShardIndex {
        ShardIndex {
            entries: vec![Entry::ABSENT; self.slot_count()],
        }
    }
}

/// Where each chunk of a shard is.
pub(crate) struct ShardIndex {
    /// One for each slot.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    offset: u64,
    length: u64,
}

impl Entry {
    const ABSENT: Self = Self {
        offset: u64::MAX,
        length: u64::MAX,
    };
}

impl ShardIndex {
    /// The bytes of a chunk within its shard, unless it is absent. More than `max_size` are damage.
    pub(crate) fn get(&self, slot: usize, max_size: usize) -> Result<Option<Range<u64>>> {
        /// Below this, sums of offsets and lengths cannot overflow.
        const OFFSET_LIMIT: u64 = 1 << 62;
        let entry = self.entries[slot];
        if entry == Entry::ABSENT {
            return Ok(None);
        }
        let Entry { offset, length } = entry;
        ensure!(
            length <= max_size as u64 && offset < OFFSET_LIMIT,
            Damaged,
            "the shard's index gives a chunk {length} bytes at {offset}"
        );
        Ok(Some(offset..offset + length))
    }

    pub(crate) fn set(&mut self, slot: usize, bytes: Range<u64>) {
        self.entries[slot] = Entry {
            offset: bytes.start,
            length: bytes.end - bytes.start,
        };
    }

    /// Where the last chunk ends.
    pub(crate) fn end(&self) -> u64 {
        let present = self.entries.iter().filter(|&&entry| entry != Entry::ABSENT);
        let ends = present.map(|entry| entry.offset.saturating_add(entry.length));
        ends.max().unwrap_or(0)
    }

    /// The memory that the index takes.
    pub(crate) fn byte_size(&self) -> usize {
        size_of_val(&self.entries[..])
    }

    /// The index as we store it.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let entries: &[u8] = bytemuck::cast_slice(&self.entries);
        [entries, &crc32c::checksum(entries)].concat()
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Region;

    use super::*;

    #[test]
    fn slots_count_a_shards_chunks_in_c_order() {
        let sharding = Sharding::new(&[4, 6, 10], &[2, 2, 5]);
        let chunks_of_another_shard = Region::cell(&[3, 0, 1], &[2, 3, 2]).indices();
        let slots: Vec<usize> = chunks_of_another_shard
            .map(|index| sharding.slot(&index))
            .collect();
        assert_eq!(slots, (0..12).collect::<Vec<_>>());
        assert_eq!(sharding.index_range(), ByteRange::Suffix(12 * 16 + 4));
    }

    #[test]
    fn an_index_comes_back_and_any_flipped_bit_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        let sharding = Sharding::new(&[50], &[1]);
        let mut index = sharding.empty_index();
        let mut expected = vec![None; 50];
        let mut end = 0;
        for slot in (0..50).rev().step_by(3) {
            let bytes = end..end + random.u64(1..100);
            end = bytes.end;
            index.set(slot, bytes.clone());
            expected[slot] = Some(bytes);
        }
        let encoded = index.encode();
        let decoded = sharding.decode_index(&encoded).unwrap();
        let found: Vec<_> = (0..50)
            .map(|slot| decoded.get(slot, 100).unwrap())
            .collect();
        assert_eq!(found, expected);
        assert_eq!(decoded.end(), end);

        for offset in 0..encoded.len() {
            let mut damaged = encoded.clone();
            damaged[offset] ^= 1 << random.u8(..8);
            assert!(sharding.decode_index(&damaged).is_err());
        }
    }

    #[test]
    fn an_entry_that_cannot_be_true_is_damage() {
        let mut index = Sharding::new(&[2], &[1]).empty_index();
        index.set(0, 0..101);
        index.set(1, u64::MAX - 1..u64::MAX);
        assert!(index.get(0, 100).is_err());
        assert!(index.get(1, 100).is_err());
    }

    #[test]
    fn a_transposed_shard_may_have_a_big_endian_index_at_its_start() {
        let configuration = json!({
            "chunk_shape": [3, 1],
            "codecs": ["bytes"],
            "index_codecs": [{"name": "bytes", "configuration": {"endian": "big"}}],
            "index_location": "start",
        });
        let shard = ChunkSpec {
            axes: vec![1, 0],
            ..ChunkSpec::new(DataType::U8, None, &[2, 9])
        };
        let (sharding, chain) = Sharding::parse(&configuration, shard).unwrap();
        assert_eq!(chain.spec.shape, [1, 3]);
        assert_eq!(sharding.slot(&[0, 2]), 4);
        assert_eq!(sharding.index_range(), ByteRange::Span(0..6 * 16));

        let entry = [7u64.to_be_bytes(), 3u64.to_be_bytes()].concat();
        let index = sharding.decode_index(&entry.repeat(6)).unwrap();
        assert_eq!(index.get(4, 100), Ok(Some(7..10)));
    }
}
