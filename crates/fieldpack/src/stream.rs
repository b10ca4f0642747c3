//! The raw ZFP codec, for arrays whose type is known only at run time. It uses [`threads`].

use fieldpack_array::{DataType, Layout, View, ViewMut};
use fieldpack_model::{Result, error, parallel::threads};
use fieldpack_zarr::{native_scalar, zfp_error};
use fieldpack_zfp::{self as zfp, Decoder, Encoder, Header, Mode, ScalarType, with_scalar};

fn scalar(data_type: DataType) -> Result<ScalarType> {
    native_scalar(data_type)
        .ok_or_else(|| error!(Usage, "ZFP takes int32, int64, float32 or float64, not {data_type}"))
}

/// The type of the values that a stream holds.
pub fn data_type(header: &Header) -> DataType {
    with_scalar!(header.scalar(), T => <T as fieldpack_array::Element>::TYPE)
}

/// The most bytes that the stream of an array can take, with a header.
pub fn max_size(data_type: DataType, shape: &[usize], mode: Mode) -> Result<usize> {
    Encoder::new(mode).max_size(scalar(data_type)?, shape).map_err(zfp_error)
}

/// Writes the stream of `array`, padded to 8 bytes as far as `output` goes, and returns its size.
pub fn encode(array: &View, mode: Mode, header: bool, output: &mut [u8]) -> Result<usize> {
    let (Layout { data_type, shape, strides, offset }, encoder) =
        (array.layout(), Encoder::new(mode).header(header).threads(threads()));
    let end = with_scalar!(scalar(*data_type)?, T => {
        let values = bytemuck::try_cast_slice(array.bytes()).map_err(|_| error!(Usage, "the array is not aligned"))?;
        zfp::View::<T>::strided(values, *offset, shape, strides).and_then(|view| encoder.encode_into(&view, output))
    });
    Ok((end.map_err(zfp_error)?.div_ceil(64) as usize * 8).min(output.len()))
}

/// Reads a stream's header, and checks that the stream is long enough to be worth allocating for.
pub fn header(stream: &[u8]) -> Result<Header> {
    let decoder = Decoder::new(stream).map_err(zfp_error)?;
    decoder.check_length().map(|()| decoder.header().clone()).map_err(zfp_error)
}

/// Decodes into an array of the stream's type and shape. `mode` is for a stream without a header.
pub fn decode(stream: &[u8], mode: Option<Mode>, output: &mut ViewMut) -> Result<()> {
    let (bytes, Layout { data_type, shape, strides, offset }) = output.parts();
    let scalar = scalar(*data_type)?;
    let decoder = match mode {
        Some(mode) => {
            Header::new(scalar, shape, mode).map(|header| Decoder::headerless(stream, 0, header))
        }
        None => Decoder::new(stream),
    };
    let decoder = decoder.map_err(zfp_error)?.threads(threads());
    with_scalar!(scalar, T => {
        zfp::ViewMut::<T>::strided(bytemuck::cast_slice_mut(bytes), *offset, shape, strides).and_then(|mut view| decoder.decode_into(&mut view))
    })
    .map_err(zfp_error)
}
