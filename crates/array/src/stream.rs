//! The raw ZFP codec, for arrays whose type is known only at run time. It uses [`threads`].

use fieldpack_runtime::{Error, Result, error, parallel::threads};
use fieldpack_zfp::{self as zfp, Decoder, Encoder, Header, Mode, ScalarType, with_scalar};

use crate::{DataType, Layout, View, ViewMut};

/// The codec's error as ours.
pub fn zfp_error(cause: zfp::Error) -> Error {
    match cause {
        zfp::Error::UnknownSimd(_)
        | zfp::Error::UnsupportedSimd(_)
        | zfp::Error::BudgetTooSmall { .. }
        | zfp::Error::InvalidMode(_)
        | zfp::Error::OutputTooSmall
        | zfp::Error::WrongType { .. } => error!(Usage, "{cause}"),
        zfp::Error::InvalidArray(_) | zfp::Error::NotFinite => error!(Unsupported, "{cause}"),
        zfp::Error::OutOfMemory(_) => error!(OutOfMemory, "{cause}"),
        _ => error!(Damaged, "{cause}"),
    }
}

/// The type of ZFP's that is exactly this one.
pub fn native_scalar(data_type: DataType) -> Option<ScalarType> {
    let pairs = [DataType::I32, DataType::I64, DataType::F32, DataType::F64]
        .into_iter()
        .zip(ScalarType::ALL);
    pairs
        .into_iter()
        .find(|pair| pair.0 == data_type)
        .map(|pair| pair.1)
}

/// As [`native_scalar`], for a type that must be one of ZFP's.
pub fn scalar(data_type: DataType) -> Result<ScalarType> {
    native_scalar(data_type).ok_or_else(|| {
        error!(
            Usage,
            "ZFP takes int32, int64, float32 or float64, not {data_type}"
        )
    })
}

/// The type of the values that a stream holds.
pub fn data_type(header: &Header) -> DataType {
    with_scalar!(header.scalar(), T => <T as crate::Element>::TYPE)
}

/// The most bytes that the stream of an array can take, with a header.
pub fn max_size(data_type: DataType, shape: &[usize], mode: Mode) -> Result<usize> {
    Encoder::new(mode)
        .max_size(scalar(data_type)?, shape)
        .map_err(zfp_error)
}

/// Writes the stream of `array`, padded to 8 bytes as far as `output` goes, and returns its size.
pub fn encode(array: &View, mode: Mode, header: bool, output: &mut [u8]) -> Result<usize> {
    let end = encode_with(Encoder::new(mode).header(header), array, output)?;
    Ok((end.div_ceil(64) as usize * 8).min(output.len()))
}

/// Writes the stream of `array`, and returns the bit at which it ends.
pub fn encode_with(encoder: Encoder, array: &View, output: &mut [u8]) -> Result<u64> {
    let (
        Layout {
            data_type,
            shape,
            strides,
            offset,
        },
        encoder,
    ) = (array.layout(), encoder.threads(threads()));
    with_scalar!(scalar(*data_type)?, T => {
        let values = bytemuck::try_cast_slice(array.bytes()).map_err(|_| error!(Usage, "the array is not aligned"))?;
        zfp::View::<T>::strided(values, *offset, shape, strides).and_then(|view| encoder.encode_into(&view, output))
    })
    .map_err(zfp_error)
}

/// Reads a stream's header, and checks that the stream is long enough to be worth allocating for.
pub fn header(stream: &[u8]) -> Result<Header> {
    let decoder = Decoder::new(stream).map_err(zfp_error)?;
    decoder
        .check_length()
        .map(|()| decoder.header().clone())
        .map_err(zfp_error)
}

/// A decoder for the stream of `array`. `mode` is for a stream without a header.
pub fn decoder<'a>(
    stream: &'a [u8],
    start_bit: u64,
    mode: Option<Mode>,
    array: &Layout,
) -> Result<Decoder<'a>> {
    match mode {
        Some(mode) => Header::new(scalar(array.data_type)?, &array.shape, mode)
            .map(|header| Decoder::headerless(stream, start_bit, header)),
        None => Decoder::starting_at(stream, start_bit),
    }
    .map_err(zfp_error)
}

/// Decodes into an array of the stream's type and shape. `mode` is for a stream without a header.
pub fn decode(stream: &[u8], mode: Option<Mode>, output: &mut ViewMut) -> Result<()> {
    decode_with(decoder(stream, 0, mode, output.layout())?, output)
}

/// Decodes into an array of the stream's type and shape.
pub fn decode_with(decoder: Decoder, output: &mut ViewMut) -> Result<()> {
    let (
        bytes,
        Layout {
            data_type,
            shape,
            strides,
            offset,
        },
    ) = output.parts();
    let (scalar, decoder) = (scalar(*data_type)?, decoder.threads(threads()));
    with_scalar!(scalar, T => {
        zfp::ViewMut::<T>::strided(bytemuck::cast_slice_mut(bytes), *offset, shape, strides).and_then(|mut view| decoder.decode_into(&mut view))
    })
    .map_err(zfp_error)
}
