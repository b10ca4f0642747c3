//! The raw ZFP codec, for arrays whose type is known only at run time.
//!
//! A *stream* is what ZFP makes of one array, with or without a header. These functions use as many
//! threads as [`threads`] allows.

use fieldpack_runtime::{Error, ErrorKind, Result, bail, parallel::threads};
use fieldpack_zfp::{self as zfp, Decoder, Encoder, Header, Mode, Scalar, ScalarType, with_scalar};

use crate::{DataType, Element, Layout, View, ViewMut};

/// Whether a stream begins with a header, which has the array's type and shape, and the mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteHeader {
    /// The stream can be decoded by itself.
    Yes,
    /// Its reader must know all that the header would say.
    No,
}

impl From<bool> for WriteHeader {
    fn from(has_header: bool) -> Self {
        if has_header { Self::Yes } else { Self::No }
    }
}

/// The codec's error as ours.
pub fn zfp_error(cause: zfp::Error) -> Error {
    let kind = match cause {
        zfp::Error::UnknownSimd(_)
        | zfp::Error::UnsupportedSimd(_)
        | zfp::Error::BudgetTooSmall { .. }
        | zfp::Error::InvalidMode(_)
        | zfp::Error::OutputTooSmall
        | zfp::Error::WrongType { .. } => ErrorKind::Usage,
        zfp::Error::InvalidArray(_) | zfp::Error::NotFinite => ErrorKind::Unsupported,
        zfp::Error::OutOfMemory(_) => ErrorKind::OutOfMemory,
        _ => ErrorKind::Damaged,
    };
    Error::new(kind, cause)
}

/// ZFP's name for `data_type`, if that is one of its four.
pub fn native_scalar(data_type: DataType) -> Option<ScalarType> {
    let mut scalars = ScalarType::ALL.into_iter();
    scalars.find(|&scalar| data_type_of(scalar) == data_type)
}

/// As [`native_scalar`], for a type that must be one of ZFP's.
pub fn scalar(data_type: DataType) -> Result<ScalarType> {
    match native_scalar(data_type) {
        Some(scalar) => Ok(scalar),
        None => bail!(
            Usage,
            "ZFP takes int32, int64, float32 or float64, not {data_type}"
        ),
    }
}

/// The type of the values that a stream holds.
pub fn data_type(header: &Header) -> DataType {
    data_type_of(header.scalar())
}

fn data_type_of(scalar: ScalarType) -> DataType {
    with_scalar!(scalar, T => <T as Element>::TYPE)
}

/// The most bytes that the stream of an array can take, with a header.
pub fn max_size(data_type: DataType, shape: &[usize], mode: Mode) -> Result<usize> {
    Encoder::new(mode)
        .max_size(scalar(data_type)?, shape)
        .map_err(zfp_error)
}

/// Writes the stream of `array`, padded to 8 bytes as far as `output` goes, and returns its size.
pub fn encode(array: &View, mode: Mode, header: WriteHeader, output: &mut [u8]) -> Result<usize> {
    let encoder = Encoder::new(mode).header(header == WriteHeader::Yes);
    let end_bit = encode_with(encoder, array, output)?;
    let words = end_bit.div_ceil(u64::BITS.into()) as usize;
    Ok((words * size_of::<u64>()).min(output.len()))
}

/// Writes the stream of `array`, and returns the bit at which it ends.
pub fn encode_with(encoder: Encoder, array: &View, output: &mut [u8]) -> Result<u64> {
    let scalar = scalar(array.layout().data_type)?;
    with_scalar!(scalar, T => encode_as::<T>(encoder, array, output))
}

fn encode_as<T: Scalar + Element>(
    encoder: Encoder,
    array: &View,
    output: &mut [u8],
) -> Result<u64> {
    let Ok(values) = bytemuck::try_cast_slice(array.bytes()) else {
        bail!(Usage, "the array is not aligned");
    };
    let layout = array.layout();
    let view = zfp::View::<T>::strided(values, layout.offset, &layout.shape, &layout.strides)
        .map_err(zfp_error)?;
    let encoder = encoder.threads(threads());
    encoder.encode_into(&view, output).map_err(zfp_error)
}

/// Reads a stream's header, and checks that the stream is long enough to be worth allocating for.
pub fn header(stream: &[u8]) -> Result<Header> {
    let decoder = Decoder::new(stream).map_err(zfp_error)?;
    decoder.check_length().map_err(zfp_error)?;
    Ok(decoder.header().clone())
}

/// A decoder for the stream of `array` that begins at `start_bit`.
///
/// A stream without a header needs its `mode`. With `None`, the stream's header is read.
pub fn decoder<'a>(
    stream: &'a [u8],
    start_bit: u64,
    mode: Option<Mode>,
    array: &Layout,
) -> Result<Decoder<'a>> {
    let Some(mode) = mode else {
        return Decoder::starting_at(stream, start_bit).map_err(zfp_error);
    };
    let header = Header::new(scalar(array.data_type)?, &array.shape, mode).map_err(zfp_error)?;
    Ok(Decoder::headerless(stream, start_bit, header))
}

/// Decodes into an array of the stream's type and shape. `mode` is as for [`decoder`].
pub fn decode(stream: &[u8], mode: Option<Mode>, output: &mut ViewMut) -> Result<()> {
    decode_with(decoder(stream, 0, mode, output.layout())?, output)
}

/// Decodes into an array of the stream's type and shape.
pub fn decode_with(decoder: Decoder, output: &mut ViewMut) -> Result<()> {
    let scalar = scalar(output.layout().data_type)?;
    with_scalar!(scalar, T => decode_as::<T>(decoder, output))
}

fn decode_as<T: Scalar + Element>(decoder: Decoder, output: &mut ViewMut) -> Result<()> {
    let (bytes, layout) = output.parts();
    let values = bytemuck::cast_slice_mut(bytes);
    let mut view =
        zfp::ViewMut::<T>::strided(values, layout.offset, &layout.shape, &layout.strides)
            .map_err(zfp_error)?;
    let decoder = decoder.threads(threads());
    decoder.decode_into(&mut view).map_err(zfp_error)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Array;

    #[test]
    fn a_stream_decodes_into_another_order_with_or_without_a_header() {
        let array = Array::of(&[1i64, -2, 3, 40, 50, -60], &[2, 3]).unwrap();
        for known_mode in [None, Some(Mode::Reversible)] {
            let max_size = max_size(DataType::I64, &[2, 3], Mode::Reversible).unwrap();
            let mut stream = vec![0; max_size];
            let header = WriteHeader::from(known_mode.is_none());
            let size = encode(&array.view(), Mode::Reversible, header, &mut stream).unwrap();
            assert!(size.is_multiple_of(8));

            let mut decoded = Array::zeros_in(DataType::I64, &[2, 3], &[1, 0]).unwrap();
            decode(&stream[..size], known_mode, &mut decoded.view_mut()).unwrap();
            assert_eq!(decoded.values::<i64>(), [1, 40, -2, 50, 3, -60]);
        }
    }

    #[test]
    fn other_types_and_other_bytes_are_refused() {
        assert_eq!(scalar(DataType::U32).unwrap_err().kind(), ErrorKind::Usage);
        assert_eq!(header(&[0xff; 16]).unwrap_err().kind(), ErrorKind::Damaged);
    }
}
