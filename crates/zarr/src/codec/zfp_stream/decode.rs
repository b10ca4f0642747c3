//! Decodes a chunk that is a ZFP stream.
//!
//! Usually the stream has the chunk's type and axes, and a box of it is decoded straight into the
//! caller's buffer. Otherwise the whole stream is decoded, and converted, and the box is copied.

use fieldpack_array::{
    Array, DataType, Element, Layout, NumberKind, Region, ViewMut,
    stream::{native_scalar, zfp_error},
    with_element,
};
use fieldpack_dataset::Coded;
use fieldpack_runtime::{Context, Result, bail, ensure};
use fieldpack_zfp::{
    self as zfp, BlockIndex, Decoder, Header, Mode, Scalar, ScalarType, with_scalar,
};

use super::shape::{MAX_RANK, has_same_order, squeezed};
use crate::codec::interface::{ChunkSpec, Workspace};

/// How a reader learns the type, shape and mode of a stream.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    /// Each stream begins with a header.
    Header,
    /// The array's metadata gives all three, and this is the mode.
    Headerless(Mode),
}

impl Framing {
    /// Fills `output` with `part` of the chunk in `stream`.
    pub(crate) fn decode(
        self,
        spec: &ChunkSpec,
        stream: &[u8],
        part: &Region,
        output: &mut ViewMut,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let scalar = promoted_scalar(spec.data_type)?;
        let (bytes, layout) = output.parts();
        if let Some(coded) = self.locate(spec, stream, part, layout)? {
            return with_scalar!(scalar, T => decode_box::<T>(coded, bytes));
        }
        let decoder = self.decoder(spec, stream)?;
        let promoted = with_scalar!(scalar, T => decode_all::<T>(decoder))?;
        let chunk = workspace.get::<Array>();
        spec.lay_out(chunk)?;
        demote(&promoted, chunk);
        output.copy_from(&chunk.view().region(part));
        Ok(())
    }

    /// As [`Framing::decode`], for a stream whose blocks are where `index` says.
    pub(crate) fn decode_indexed(
        self,
        spec: &ChunkSpec,
        stream: &[u8],
        index: &BlockIndex,
        part: &Region,
        output: &mut ViewMut,
    ) -> Result<()> {
        let (bytes, layout) = output.parts();
        let Some(mut coded) = self.locate(spec, stream, part, layout)? else {
            bail!(Usage, "the ZFP stream does not have its chunk's boxes");
        };
        coded.decoder = coded.decoder.index(index);
        with_scalar!(promoted_scalar(spec.data_type)?, T => decode_box::<T>(coded, bytes))
    }

    /// Finds all blocks of a chunk. Returns `None` if that would not help to decode a box of it.
    pub(crate) fn build_index(self, spec: &ChunkSpec, stream: &[u8]) -> Result<Option<BlockIndex>> {
        let decoder = self.decoder(spec, stream)?;
        if !has_boxes_of(spec, &decoder) {
            return Ok(None);
        }
        decoder.build_index().map(Some).map_err(zfp_error)
    }

    /// Finds `part` of a chunk as a box of its stream, which is to be decoded into `destination`.
    /// Returns `None` if the stream has another type than the chunk, or joins some of its axes.
    pub(crate) fn locate<'a>(
        self,
        spec: &ChunkSpec,
        stream: &'a [u8],
        part: &Region,
        destination: &Layout,
    ) -> Result<Option<Coded<'a>>> {
        let decoder = self.decoder(spec, stream)?;
        if !has_boxes_of(spec, &decoder) {
            return Ok(None);
        }
        let stream_shape = decoder.header().shape();
        let rank = stream_shape.len();
        let mut origin = vec![0; rank];
        let mut place = Layout {
            shape: vec![1; rank],
            strides: vec![0; rank],
            ..*destination
        };
        // The long axes of the stream are those of the chunk, in the stored order.
        let stream_axes = (0..rank).filter(|&axis| stream_shape[axis] > 1);
        let chunk_axes = spec.axes.iter().filter(|&&axis| spec.shape[axis] > 1);
        for (stream_axis, &chunk_axis) in stream_axes.zip(chunk_axes) {
            origin[stream_axis] = part.start[chunk_axis];
            place.shape[stream_axis] = part.shape[chunk_axis];
            place.strides[stream_axis] = destination.strides[chunk_axis];
        }
        Ok(Some(Coded {
            decoder,
            origin,
            place,
        }))
    }

    /// A decoder for a chunk's stream, whose header is checked against `spec`.
    fn decoder<'a>(self, spec: &ChunkSpec, stream: &'a [u8]) -> Result<Decoder<'a>> {
        let shape = spec.stored_shape();
        let scalar = promoted_scalar(spec.data_type)?;
        let decoder = match self {
            Self::Header => Decoder::new(stream).map_err(zfp_error)?,
            Self::Headerless(mode) => {
                Decoder::headerless(stream, 0, implied_header(scalar, &shape, mode)?)
            }
        };
        let stream_scalar = decoder.header().scalar();
        let stream_shape = decoder.header().shape();
        ensure!(
            stream_scalar == scalar && has_same_order(stream_shape, &shape),
            Damaged,
            "a ZFP header says {stream_scalar} {stream_shape:?}, but the chunk is {} {shape:?}",
            spec.data_type
        );
        Ok(decoder)
    }
}

/// Whether a stream has its chunk's type and axes, so that a box of one is a box of the other.
fn has_boxes_of(spec: &ChunkSpec, decoder: &Decoder) -> bool {
    let has_same_axes = squeezed(decoder.header().shape()) == squeezed(&spec.stored_shape());
    has_same_axes && native_scalar(spec.data_type).is_some()
}

/// The header that a stream without one would have. Axes are squeezed only if ZFP needs that.
fn implied_header(scalar: ScalarType, chunk_shape: &[usize], mode: Mode) -> Result<Header> {
    let shape = if (1..=MAX_RANK).contains(&chunk_shape.len()) {
        chunk_shape.to_vec()
    } else {
        squeezed(chunk_shape)
    };
    let mode = mode.as_libzfp_sets_it(scalar, shape.len());
    Header::new(scalar, &shape, mode).or_damaged("zfp")
}

/// Decodes a box into the memory that its place refers to.
fn decode_box<T: Scalar + Element>(coded: Coded, output: &mut [u8]) -> Result<()> {
    let Coded {
        decoder,
        origin,
        place,
    } = coded;
    let values: &mut [T] = bytemuck::cast_slice_mut(output);
    let mut view = zfp::ViewMut::strided(values, place.offset, &place.shape, &place.strides)
        .map_err(zfp_error)?;
    decoder.decode_region(&origin, &mut view).map_err(zfp_error)
}

fn decode_all<T: Scalar + Element>(decoder: Decoder) -> Result<Array> {
    let values = decoder.decode::<T>().map_err(zfp_error)?;
    Ok(Array::vector(&values))
}

/// The type that a stream holds for an array of `data_type`. ZFP has only four, so other writers
/// *promote* the rest to one of those.
fn promoted_scalar(data_type: DataType) -> Result<ScalarType> {
    let is_wide = data_type.size() == 8;
    Ok(match data_type.kind() {
        NumberKind::Float if is_wide => ScalarType::F64,
        NumberKind::Float => ScalarType::F32,
        NumberKind::Signed | NumberKind::Unsigned if is_wide => ScalarType::I64,
        NumberKind::Signed | NumberKind::Unsigned => ScalarType::I32,
        _ => bail!(Unsupported, "ZFP cannot hold {data_type}"),
    })
}

/// Fills `chunk` from the values of its stream, and undoes any promotion.
fn demote(promoted: &Array, chunk: &mut Array) {
    let data_type = chunk.data_type();
    if data_type.size() < promoted.data_type().size() {
        with_element!(data_type, T => narrow::<T>(promoted, chunk.values_mut()));
        return;
    }
    chunk.bytes_mut().copy_from_slice(promoted.bytes());
    // Wide unsigned integers are kept as signed, so loss can take them below zero.
    if data_type.kind() == NumberKind::Unsigned {
        for number in chunk.bytes_mut().chunks_mut(data_type.size()) {
            let is_negative = number[number.len() - 1].cast_signed() < 0;
            if is_negative {
                number.fill(0);
            }
        }
    }
}

/// Demotes to a type of 8 or 16 bits. Integers were centred on zero, and moved up to fill 31 bits.
fn narrow<T: Element>(promoted: &Array, values: &mut [T]) {
    const PROMOTED_BITS: usize = 31;
    let bits = 8 * size_of::<T>();
    let kind = T::TYPE.kind();
    let centre = if kind == NumberKind::Unsigned {
        1 << (bits - 1)
    } else {
        0
    };
    for (value, promoted) in values.iter_mut().zip(promoted.to_f64()) {
        let number = if kind == NumberKind::Float {
            promoted
        } else {
            f64::from((promoted as i32 >> (PROMOTED_BITS - bits)) + centre)
        };
        *value = T::from_f64(number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn demoted<T: Element>(promoted: &[i32]) -> Vec<T> {
        let mut chunk = Array::zeros(T::TYPE, &[promoted.len()]).unwrap();
        demote(&Array::vector(promoted), &mut chunk);
        chunk.values().to_vec()
    }

    #[test]
    fn integers_come_back_from_their_promotion_and_are_clamped() {
        assert_eq!(
            demoted::<u8>(&[-128 << 23, 0, 127 << 23, 200 << 23]),
            [0, 128, 255, 255]
        );
        assert_eq!(demoted::<i16>(&[-5 << 15, 300 << 15]), [-5, 300]);
        assert_eq!(demoted::<u32>(&[-1, 7]), [0, 7]);
    }
}
