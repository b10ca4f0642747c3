//! A codec's line in the table: how it is made from metadata, and how from `--codec`.

use std::sync::Arc;

use fieldpack_array::Endian;
use fieldpack_bound::{Bound, Limit};
use fieldpack_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    spec::ChunkSpec,
    traits::{ArrayToBytes, BytesToBytes, Filter},
};
use crate::json::Extension;

/// All that the rest of the crate knows of a codec.
pub(crate) struct Definition {
    /// Its name in metadata, and then its aliases. The `id` of Zarr v2 is found as `numcodecs.ID`.
    pub names: &'static [&'static str],
    pub parser: Parser,
    /// The ways to write it, with the preferred one first, or none if it is only read. They share
    /// one name for `--codec`, which chooses among them on a sample.
    pub encodings: &'static [&'static dyn Encoding],
}

/// Reads a codec's entry in an array's `codecs`. The variants are Zarr's three kinds of codec, of
/// which the first comes in two forms.
#[derive(Clone, Copy)]
pub(crate) enum Parser {
    /// A codec that leaves a reader nothing to do for each chunk. It may change the chunks' spec.
    ArrayToArray(fn(Extension, &mut ChunkSpec) -> Result<()>),
    /// An array-to-array codec that changes the numbers.
    Filter(fn(Extension, &ChunkSpec) -> Result<Arc<dyn Filter>>),
    ArrayToBytes(fn(Extension, &ChunkSpec) -> Result<Arc<dyn ArrayToBytes>>),
    BytesToBytes(fn(Extension, &ChunkSpec) -> Result<Arc<dyn BytesToBytes>>),
}

/// One way to write an array's chunks.
pub(crate) trait Encoding: Sync {
    /// The name by which `--codec` asks for it.
    fn codec_name(&self) -> &'static str;

    /// What tells it from all other encodings, as in the journal. Those that share a
    /// [`codec_name`](Self::codec_name) must each give their own.
    fn id(&self) -> &'static str {
        self.codec_name()
    }

    /// The options that may go with it.
    fn accepts(&self) -> Accepts;

    /// Refuses a kind of bound that it cannot keep, whatever the data.
    fn check_bound(&self, _bound: Bound) -> Result<()> {
        Ok(())
    }

    /// Whether a whole lossy variable must be surveyed before any of its chunks is encoded.
    fn needs_survey(&self) -> bool {
        false
    }

    /// The size of chunk that suits it, for an array whose chunks the user leaves open.
    fn chunk_size(&self) -> ChunkSize {
        ChunkSize::Small
    }

    /// Whether it can store the array.
    fn fit(&self, _target: &Target) -> Fit {
        Fit::Suits
    }

    /// The codecs for an array that it [suits](Self::fit).
    fn stages(&self, target: &Target) -> Stages;
}

/// The size of chunk that suits a codec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkSize {
    /// Up to 32³ values, which keeps small reads quick. It is for a codec that gains little from
    /// more.
    Small,
    /// About 64³ values, in a shape that leaves little padding. It is for a codec that predicts
    /// each value from its neighbours, and so pays for each face of a chunk.
    Large,
}

/// The options that may go with an [`Encoding`]. Any other is a usage error.
#[derive(Clone, Copy)]
pub(crate) struct Accepts {
    /// `--endian`.
    pub endian: bool,
    /// A stored type of fewer than 8 bits.
    pub sub_byte: bool,
    /// A fixed rate or precision in place of a bound.
    pub zfp_modes: bool,
}

/// The array for which an [`Encoding`] is asked to make codecs.
#[derive(Clone)]
pub(crate) struct Target {
    pub spec: ChunkSpec,
    /// The byte order, if the user gave one.
    pub endian: Option<Endian>,
    /// The tightest limit of the first step, for a codec that has one setting for all chunks.
    pub limit: Limit,
    pub effort: Effort,
    pub delta: DeltaSettings,
}

/// What [differences](crate::codec::differences) have settled for all chunks of an array.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeltaSettings {
    /// The axes along which differences are taken, in turn.
    pub axes: Vec<usize>,
    /// What is added to each value first.
    pub shift: Option<f64>,
}

impl Target {
    /// Whether the array is plain numbers along at least one axis, with no byte order or sub-byte
    /// type asked for. Codecs that do arithmetic on the values take nothing else.
    pub(crate) fn is_plain(&self) -> bool {
        self.endian.is_none() && self.spec.sub_byte.is_none() && !self.spec.shape.is_empty()
    }
}

/// How much time an encoder should trade for size.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    Quick,
    /// For `--codec smallest`.
    Thorough,
}

/// Whether an [`Encoding`] can store an array.
pub(crate) enum Fit {
    Suits,
    /// It lacks the array's type. Another encoding is taken without a word, even if this one was
    /// asked for, since a store has arrays of many types.
    LacksType,
    /// It has the type, but something that the user can change is in the way. That is an error if
    /// there is no other encoding to choose from.
    Refuses(Error),
}

/// The codecs that an [`Encoding`] comes to. A checksum always follows them.
pub(crate) struct Stages {
    /// They are for readers. In writing, the array codec does their work.
    pub filters: Vec<OrderedFilter>,
    pub array_codec: Arc<dyn ArrayToBytes>,
    pub compressor: Option<Arc<dyn BytesToBytes>>,
}

/// A filter, and the order of the axes in which it goes through a chunk.
pub(crate) struct OrderedFilter {
    pub filter: Arc<dyn Filter>,
    pub axes: Vec<usize>,
}

impl Stages {
    /// An array-to-bytes codec with no compressor after it.
    pub(crate) fn only(array_codec: impl ArrayToBytes) -> Self {
        Self {
            filters: Vec::new(),
            array_codec: Arc::new(array_codec),
            compressor: None,
        }
    }

    pub(crate) fn compressed(
        array_codec: impl ArrayToBytes,
        compressor: impl BytesToBytes,
    ) -> Self {
        Self {
            filters: Vec::new(),
            array_codec: Arc::new(array_codec),
            compressor: Some(Arc::new(compressor)),
        }
    }
}
