//! The raw codec, and single chunks for zarr-python.

use std::{cell::Cell, num::NonZero};

use fieldpack::{
    Context, stream,
    zfp::{Mode, Params},
};
use pyo3::{prelude::*, types::PyBytes};

use crate::{
    arrays::Borrowed,
    device::OnDevice,
    work::{exception, released},
};

/// A buffer up to this size is kept for the next call, since touching fresh memory would take a
/// good part of a small array's time.
const KEPT: usize = 16 << 20;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A mode's name and amount, or the four limits.
#[derive(FromPyObject)]
pub(crate) enum Setting {
    Named((String, f64)),
    Expert((u32, u32, u32, i32)),
}

fn mode(setting: Setting) -> Mode {
    match setting {
        Setting::Named((name, amount)) => match &*name {
            "tolerance" => Mode::Accuracy(amount),
            "rate" => Mode::Rate(amount),
            "precision" => Mode::Precision(amount as u32),
            _ => Mode::Reversible,
        },
        Setting::Expert((min_bits, max_bits, max_precision, min_exponent)) => {
            Mode::Expert(Params {
                min_bits,
                max_bits,
                max_precision,
                min_exponent,
            })
        }
    }
}

#[pyfunction]
pub(crate) fn zfp_encode(
    py: Python<'_>,
    array: Borrowed,
    setting: Setting,
    header: bool,
    threads: Option<NonZero<usize>>,
) -> PyResult<Bound<'_, PyBytes>> {
    let (mode, mut buffer) = (mode(setting), BUFFER.take());
    let size = released(py, || {
        let room = stream::max_size(array.layout().data_type, &array.layout().shape, mode)?;
        if room > buffer.len() {
            buffer = bytemuck::try_zeroed_vec(room).map_err(|()| {
                fieldpack::error!(OutOfMemory, "not enough memory for {room} bytes")
            })?;
        }
        fieldpack::with_threads(threads, || {
            array.read_with(|view| stream::encode(view, mode, header, &mut buffer))
        })
    })?;
    let bytes = PyBytes::new(py, &buffer[..size]);
    if buffer.len() <= KEPT {
        BUFFER.set(buffer);
    }
    Ok(bytes)
}

#[pyfunction]
pub(crate) fn zfp_encode_on_device(
    py: Python<'_>,
    array: OnDevice,
    setting: Setting,
    header: bool,
) -> PyResult<Bound<'_, PyBytes>> {
    let stream = released(py, || {
        array.read(|queue, array| queue.encode_to_host(array, mode(setting), header))
    })?;
    Ok(PyBytes::new(py, stream.bytes()))
}

#[pyfunction]
pub(crate) fn zfp_decode_to_device(
    py: Python,
    data: Borrowed,
    setting: Option<Setting>,
    output: OnDevice,
) -> PyResult<()> {
    released(py, || {
        let decoder = stream::decoder(data.bytes()?, 0, setting.map(mode), output.layout())?;
        output.write(|queue, output| queue.decode_from_host(decoder, output))
    })
}

type Limits = (u32, u32, u32, i32);

/// The type, the shape and the four limits.
#[pyfunction]
pub(crate) fn zfp_header(data: Borrowed) -> PyResult<(&'static str, Vec<usize>, Limits)> {
    let header = data.bytes().and_then(stream::header).map_err(exception)?;
    let Params {
        min_bits,
        max_bits,
        max_precision,
        min_exponent,
    } = header.params();
    Ok((
        stream::data_type(&header).name(),
        header.shape().to_vec(),
        (min_bits, max_bits, max_precision, min_exponent),
    ))
}

/// `setting` is for a stream without a header.
#[pyfunction]
pub(crate) fn zfp_decode(
    py: Python,
    data: Borrowed,
    setting: Option<Setting>,
    output: Borrowed,
    threads: Option<NonZero<usize>>,
) -> PyResult<()> {
    released(py, || {
        fieldpack::with_threads(threads, || {
            output.write_with(Some(&data), |output| {
                stream::decode(data.bytes()?, setting.map(mode), output)
            })
        })
    })
}

/// `codec` is its entry in an array's metadata, as JSON.
#[pyfunction]
pub(crate) fn decode_chunk(
    py: Python,
    codec: &str,
    data: Borrowed,
    output: Borrowed,
) -> PyResult<()> {
    released(py, || {
        let codecs = [serde_json::from_str(codec).or_damaged("the codec")?];
        output.write_with(Some(&data), |output| {
            fieldpack::decode_chunk(&codecs, data.bytes()?, output)
        })
    })
}
