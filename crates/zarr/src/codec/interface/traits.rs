//! The three kinds of codec that do work on each chunk.
//!
//! A value of these traits is a codec with its settings. All threads share it, so memory that it
//! reuses is in a [`Workspace`]. A decoder gets its bytes from a file, and must never panic.

use std::{any::Any, fmt::Debug, io::Read, ops::Range};

use fieldpack_array::{Array, DataType, Region, ViewMut};
use fieldpack_bound::{Errors, Limit};
use fieldpack_runtime::{Context, Error, Result, bail, ensure, error};
use serde_json::Value;

use super::{goal::Goal, spec::ChunkSpec, workspace::Workspace};

/// A codec that turns a chunk's numbers into as many others. Filters come before the other codecs.
pub(crate) trait Filter: Debug + Send + Sync {
    /// The codec as an entry of an array's `codecs`.
    fn to_json(&self) -> Value;

    /// The type of the numbers that it makes.
    fn encoded_type(&self) -> DataType;

    /// Undoes the filter. Both sides are the aligned bytes of a whole chunk, in one order of axes.
    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()>;
}

/// A codec that turns a chunk's elements into bytes. Each array has exactly one.
pub(crate) trait ArrayToBytes: Any + Debug + Send + Sync {
    /// The codec as an entry of an array's `codecs`.
    fn to_json(&self, spec: &ChunkSpec) -> Value;

    /// Fills `output` with `part` of the chunk in `bytes`. `output` may have any strides.
    fn decode(
        &self,
        spec: &ChunkSpec,
        bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        workspace: &mut Workspace,
    ) -> Result<()>;

    /// Encodes a whole chunk so that it meets `goal`. The chunk has the
    /// [stored layout](ChunkSpec::layout), and may be changed.
    ///
    /// A lossless codec calls [`Goal::round`] first. A lossy one keeps the limit and the guards in
    /// its own way, and must check that it has.
    fn encode<'a>(
        &self,
        chunk: &'a mut Array,
        goal: &Goal,
        workspace: &'a mut Workspace,
    ) -> Result<Encoded<'a>>;

    /// Whether [`encode`](Self::encode) would meet `goal`. That is in doubt only for a codec whose
    /// settings were fitted to a sample. The chunk may be changed.
    fn can_meet(
        &self,
        _chunk: &mut Array,
        _goal: &Goal,
        _workspace: &mut Workspace,
    ) -> Result<bool> {
        Ok(true)
    }

    /// The most bytes that a sound chunk can have, headers apart. More are taken for damage.
    fn max_size(&self, spec: &ChunkSpec) -> usize {
        spec.byte_size().saturating_mul(2)
    }

    /// Whether it can store types of fewer than 8 bits.
    fn takes_sub_byte(&self) -> bool {
        false
    }

    /// What [`encode`](Self::encode) finds in the part of a chunk that is outside the array.
    fn padding(&self) -> Padding {
        Padding::FillValue
    }

    /// Whether its errors under `limit` could turn a sign or move a zero, as rounding never does.
    /// If so, the chunk is surveyed for [`Guards::guarded_min`](super::goal::Guards::guarded_min).
    fn may_change_signs(&self, _limit: Limit) -> bool {
        false
    }
}

/// The result of [`ArrayToBytes::encode`].
pub(crate) struct Encoded<'a> {
    /// They lie in the chunk itself or in the workspace.
    pub bytes: &'a [u8],
    /// The largest errors that a reader will see within the array.
    pub errors: Errors,
}

/// The value of the elements of a chunk that are outside the array.
#[derive(Clone, Copy)]
pub(crate) enum Padding {
    /// The array's fill value, as Zarr recommends.
    FillValue,
    /// For a codec that does arithmetic on the values, to which a NaN or a far value is costly.
    Zeros,
}

/// A compressor, a checksum or a filter. An array may have any number of them.
pub(crate) trait BytesToBytes: Any + Debug + Send + Sync {
    /// The codec as an entry of an array's `codecs`.
    fn to_json(&self) -> Value;

    /// Undoes the codec. `output` is a reused buffer of any length.
    ///
    /// The caller refuses a result of more than `max_size` bytes. A decoder must not allocate much
    /// more than that, whatever `input` claims. One that is told its size checks that first,
    /// and then takes [`room`](super::room).
    fn decode(
        &self,
        input: &[u8],
        max_size: usize,
        output: &mut Vec<u8>,
        workspace: &mut Workspace,
    ) -> Result<Decoded>;

    /// Appends the encoded `input` to `output`. A codec that is only read leaves this out.
    fn encode(
        &self,
        _input: &[u8],
        _output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<()> {
        bail!(Unsupported, "{self:?} is only read")
    }
}

/// Where [`BytesToBytes::decode`] has left its result.
pub(crate) enum Decoded {
    /// The result is this part of the input, as when a checksum is taken off.
    InInput(Range<usize>),
    /// The result is so many bytes at the start of the output.
    InOutput(usize),
}

/// Implements [`BytesToBytes::decode`] with a library's streaming `decoder`. `name` is for errors.
pub(crate) fn read_decoded(
    name: &str,
    decoder: impl Read,
    max_size: usize,
    output: &mut Vec<u8>,
) -> Result<Decoded> {
    output.clear();
    // One byte too many lets the caller see that there are too many.
    let mut limited = decoder.take(max_size as u64 + 1);
    let length = limited.read_to_end(output).or_damaged(name)?;
    Ok(Decoded::InOutput(length))
}

/// Refuses a chunk that has not the size that its shape and type call for.
pub(crate) fn expect_size(bytes: &[u8], expected: usize) -> Result<()> {
    let length = bytes.len();
    ensure!(
        length == expected,
        Damaged,
        "a chunk has {length} bytes instead of {expected}"
    );
    Ok(())
}

/// The error for a codec that is unknown, or cannot be read with these settings or in this place.
pub(crate) fn unsupported_codec(name: &str) -> Error {
    error!(Unsupported, "the codec {name:?} is not supported")
}
