//! How an array is cut into chunks, strips and shards. Its first step settles that for all.
//!
//! A *strip* is a box of whole chunks that one thread reads and encodes at a time.

use fieldpack_array::tile_shape;
use fieldpack_bound::{Fidelity, Limit};
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

use super::{ArrayWriter, WriteOptions, choice::Encoding};

/// The size that a shard aims at, before compression.
pub const SHARD_BYTES: usize = 64 << 20;
const STRIP_BYTES: usize = 1 << 20;
const MOST_CHUNKS_IN_A_SHARD: usize = 1 << 16;

/// What an array's values are, as far as codecs care.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// Samples on a grid.
    Grid,
    /// The same, but too small a part of its variable to be worth a long search for a codec.
    Overview,
    /// Distributions: blocks of three axes, stacked along a first.
    Blocks,
    /// One axis, along which each 64 values are mostly a cube of 4³.
    Cubes,
}

impl Content {
    /// Whether no value may turn negative even where some are. A distribution is a density, but a
    /// solver's rounding leaves traces below zero in nearly every one.
    pub(super) fn keeps_signs(self) -> bool {
        self == Self::Blocks
    }
}

/// An array that is to be written.
pub struct ArrayRequest<'a> {
    /// Its path in the store.
    pub path: &'a str,
    /// Its first step, or all of it.
    pub field: &'a Field,
    /// What that is held to.
    pub fidelity: &'a Fidelity,
    /// What its values are.
    pub content: Content,
    /// The shape of a chunk, without a time axis.
    pub chunk: Vec<usize>,
    /// The shape of a step that shards are planned for. A step may be longer, and then has more.
    pub capacity: Vec<usize>,
    /// For a series, the most steps that a shard may span. It is a power of two.
    pub most_steps: Option<usize>,
    /// The codec and the layout within a chunk.
    pub options: &'a WriteOptions,
}

/// All that writers of different steps must agree on. Shapes have the time axis, if there is one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrayLayout {
    pub(super) path: String,
    pub(super) is_timed: bool,
    pub(super) content: Content,
    pub(super) chunk: Vec<usize>,
    pub(super) strip: Vec<usize>,
    /// Without shards, this is still the unit that is resumed.
    pub(super) shard: Vec<usize>,
    pub(super) encoding: Encoding,
    /// For a codec that has one mode for all chunks.
    pub(super) limit: Limit,
}

impl ArrayLayout {
    /// Cuts the array up, and chooses its codec by encoding a sample.
    pub fn choose(request: &ArrayRequest) -> Result<Self> {
        let mut layout = Self::cut(request);
        let trial = ArrayWriter::new(layout.clone(), request.field, request.options)?;
        layout.encoding = request
            .options
            .choose(&trial, request.field, request.fidelity)?;
        Ok(layout)
    }

    /// Shards and strips grow along the source's fastest axes first, so that reads are long.
    fn cut(request: &ArrayRequest) -> Self {
        let ArrayRequest {
            field,
            chunk,
            capacity,
            ..
        } = request;
        let size = field.data_type().size();
        let axes = field.tiling().axes;
        let elements = |shape: &[usize]| shape.iter().fold(1usize, |all, &n| all.saturating_mul(n));
        let most = (SHARD_BYTES / size).min(elements(chunk).saturating_mul(MOST_CHUNKS_IN_A_SHARD));
        let smallest = field.tile_of_chunks(chunk, capacity, most);
        let mut shard = tile_shape(&smallest, capacity, &axes, most);
        let mut strip = tile_shape(&smallest, &shard, &axes, STRIP_BYTES / size);
        let mut chunk = chunk.clone();

        if let Some(most_steps) = request.most_steps {
            let holds_a_step = shard
                .iter()
                .zip(capacity)
                .all(|(shard, step)| shard >= step);
            let fitting = if holds_a_step {
                most / elements(&shard)
            } else {
                1
            };
            // With powers of two, the shards of all arrays end together every so often.
            shard.insert(0, 1 << fitting.clamp(1, most_steps).ilog2());
            strip.insert(0, 1);
            chunk.insert(0, 1);
        }
        Self {
            path: request.path.into(),
            is_timed: request.most_steps.is_some(),
            content: request.content,
            chunk,
            strip,
            shard,
            encoding: Encoding::None,
            limit: request.fidelity.limit(0..field.components()),
        }
    }
}
