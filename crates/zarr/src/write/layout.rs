//! How an array is cut into chunks, strips and shards. Its first step settles that for all steps.

use fieldpack_array::{DataType, tile_shape};
use fieldpack_bound::{Fidelity, Limit};
use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, ensure, error};
use serde::{Deserialize, Serialize};

use super::options::WriteOptions;
use crate::codec::{
    self,
    bytes::Uncompressed,
    interface::{ChunkSpec, Content, DeltaSettings, Encoding, Target},
};

/// The size that a shard aims at, before compression.
pub const SHARD_BYTES: usize = 64 << 20;
/// The size that a strip aims at, before compression.
pub(super) const STRIP_BYTES: usize = 1 << 20;
const MAX_CHUNKS_IN_A_SHARD: usize = 1 << 16;

/// An array that is to be written.
pub struct ArrayRequest<'a> {
    /// The array's path in the store.
    pub path: &'a str,
    /// The array's first step, or all of it if it is no series.
    pub field: &'a Field,
    /// What `field` is held to.
    pub fidelity: &'a Fidelity,
    /// What the values are.
    pub content: Content,
    /// The shape of a chunk, without a time axis.
    pub chunk: Vec<usize>,
    /// The shape that takes its place if the codec that is chosen prefers large chunks.
    pub large_chunk: Option<Vec<usize>>,
    /// The shape of a step that shards are planned for. A longer step has more shards.
    pub capacity: Vec<usize>,
    /// For a series, the most steps that a shard may span. It is a power of two.
    pub max_steps: Option<usize>,
    /// Whether more steps are expected, which no setting may rule out.
    pub is_to_grow: bool,
    /// The codec and the layout within a chunk.
    pub options: &'a WriteOptions,
}

/// All that writers of different steps must agree on. Shapes have the time axis, if there is one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrayLayout {
    pub(super) path: String,
    /// Whether the first axis counts the steps of a series.
    pub(super) is_timed: bool,
    pub(super) content: Content,
    pub(super) chunk: Vec<usize>,
    pub(super) strip: Vec<usize>,
    /// Without shards, this is still the unit that is resumed.
    pub(super) shard: Vec<usize>,
    /// The [`Encoding::id`] of its encoding.
    encoding: String,
    /// See [`Target::limit`].
    pub(super) limit: Limit,
    /// They count only if the encoding takes differences.
    pub(super) delta: DeltaSettings,
    /// Whether chunks that a store has in the same form are copied, where no loss is asked for.
    pub(super) copies_chunks: bool,
}

impl ArrayLayout {
    /// Cuts an array up, and leaves it uncompressed for now.
    ///
    /// Shards and strips grow along the source's fastest axes first, so that reads are long.
    pub(super) fn cut(request: &ArrayRequest, chunk: &[usize]) -> Self {
        let ArrayRequest {
            field, capacity, ..
        } = request;
        let element_size = field.data_type().size();
        let axes = field.tiling().axes;
        let max_shard_elements = (SHARD_BYTES / element_size)
            .min(element_count(chunk).saturating_mul(MAX_CHUNKS_IN_A_SHARD));
        let smallest_strip = field.tile_of_chunks(chunk, capacity, max_shard_elements);
        let mut shard = tile_shape(&smallest_strip, capacity, &axes, max_shard_elements);
        let mut strip = tile_shape(&smallest_strip, &shard, &axes, STRIP_BYTES / element_size);
        let mut chunk = chunk.to_vec();

        if let Some(max_steps) = request.max_steps {
            let holds_a_step = shard
                .iter()
                .zip(capacity)
                .all(|(shard, step)| shard >= step);
            let fitting_steps = if holds_a_step {
                max_shard_elements / element_count(&shard)
            } else {
                1
            };
            // With powers of two, the shards of all arrays end together every so often.
            shard.insert(0, 1 << fitting_steps.clamp(1, max_steps).ilog2());
            strip.insert(0, 1);
            chunk.insert(0, 1);
        }
        Self {
            path: request.path.into(),
            is_timed: request.max_steps.is_some(),
            content: request.content,
            chunk,
            strip,
            shard,
            encoding: Uncompressed.id().into(),
            limit: request.fidelity.limit(0..field.components()),
            delta: DeltaSettings::default(),
            copies_chunks: false,
        }
    }

    pub(super) fn with_encoding(self, encoding: &dyn Encoding) -> Self {
        Self {
            encoding: encoding.id().into(),
            ..self
        }
    }

    /// Whether the same values make the same chunk under `other`.
    pub(super) fn has_chunks_like(&self, other: &Self) -> bool {
        self.chunk == other.chunk
            && self.encoding == other.encoding
            && self.limit == other.limit
            && self.delta == other.delta
    }

    /// Fails only for a layout that another version of fieldpack chose.
    pub(super) fn encoding(&self) -> Result<&'static dyn Encoding> {
        let id = &self.encoding;
        let found = codec::encodings().find(|encoding| encoding.id() == id);
        found.ok_or_else(|| error!(Unsupported, "the encoding {id:?} is not supported"))
    }

    /// The array as an [`Encoding`] sees it.
    pub(super) fn target(&self, data_type: DataType, options: &WriteOptions) -> Result<Target> {
        let mut spec = ChunkSpec::new(data_type, options.sub_byte, &self.chunk);
        spec.axes = options.order.axes(self.chunk.len())?;
        if let Some(sub_byte) = options.sub_byte {
            ensure!(
                sub_byte.data_type == data_type,
                Usage,
                "{} is stored from {}, not from {data_type}",
                sub_byte.name(),
                sub_byte.data_type
            );
        }
        Ok(Target {
            spec,
            endian: options.endian,
            limit: self.limit,
            effort: options.codec.effort(),
            delta: self.delta.clone(),
        })
    }
}

fn element_count(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}
