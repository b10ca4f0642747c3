//! The same calls for values in a GPU's memory.

use std::ffi::{c_char, c_void};

use fieldpack::{
    DataType, Dataset, Field, Layout, Result,
    cuda::{CudaStream, DeviceView, Framing, Queue},
};

use crate::{
    boundary::{fp_status, given, trusted},
    codec::{checked_mode, fastest_last, fp_zfp_mode},
    field::{fp_field, region},
    pack::pack,
    types::fp_array,
};

/// The memory must hold the layout, and the stream must be null or a live one.
unsafe fn on_device<'a>(
    memory: *const c_void,
    layout: &Layout,
    stream: *mut c_void,
) -> Result<(Queue, DeviceView<'a>)> {
    // SAFETY: the caller vouches for both.
    let (view, stream) = unsafe {
        let view = DeviceView::from_raw(
            memory.addr() as u64,
            layout.data_type,
            &layout.shape,
            &layout.strides,
        )?;
        (view, CudaStream::from_raw(stream.expose_provenance()))
    };
    Ok((view.gpu().queue(stream)?, view))
}

/// As `fp_field_read`, in the field's own type. Here and below, `values` is device memory, and
/// `stream` is a `cudaStream_t` of its primary context, or null. The work follows what is on that
/// stream, and is complete on return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_device_read(
    field: Option<&fp_field>,
    start: *const usize,
    array: Option<&fp_array>,
    values: *mut c_void,
    stream: *mut c_void,
) -> fp_status {
    trusted!({
        let layout = given(array)?.layout(values)?;
        let (mut queue, output) = on_device(values, &layout, stream)?;
        queue.read(&given(field)?.0, &region(start, &layout.shape)?, &output)
    })
}

/// As `fp_zfp_compress`. `output` is device memory too, in aligned words of 8 bytes. Four
/// dimensions are coded by the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_device_compress(
    array: Option<&fp_array>,
    values: *const c_void,
    mode: fp_zfp_mode,
    amount: f64,
    output: *mut c_void,
    size: Option<&mut usize>,
    stream: *mut c_void,
) -> fp_status {
    trusted!({
        let (mut queue, values) = on_device(values, &fastest_last(given(array)?, values)?, stream)?;
        let size = given(size)?;
        let output =
            DeviceView::from_raw(output.addr() as u64, DataType::U8, &[*size / 8 * 8], &[1])?;
        let end = queue.encode(
            &values,
            checked_mode(mode, amount)?,
            Framing::default(),
            &output,
        )?;
        *size = end.div_ceil(64) as usize * 8;
        Ok(())
    })
}

/// As `fp_zfp_decompress`, from device memory in aligned words of 8 bytes. Unless the rate is fixed,
/// one GPU thread finds all blocks first, so streams of up to some thousands of blocks suit it best.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_device_decompress(
    input: *const c_void,
    size: usize,
    array: Option<&fp_array>,
    values: *mut c_void,
    stream: *mut c_void,
) -> fp_status {
    trusted!({
        let (mut queue, output) = on_device(values, &fastest_last(given(array)?, values)?, stream)?;
        queue.decode(
            &DeviceView::from_raw(input.addr() as u64, DataType::U8, &[size], &[1])?,
            0,
            None,
            &output,
        )
    })
}

/// As `fp_pack_array`. The values pass through the host a piece at a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_device_pack(
    array: Option<&fp_array>,
    values: *const c_void,
    store: *const c_char,
    bound: *const c_char,
    overwrite: i32,
    stream: *mut c_void,
) -> fp_status {
    trusted!({
        let layout = given(array)?.layout(values)?;
        let (queue, view) = on_device(values, &layout, stream)?;
        queue.wait()?;
        let field = Field::new("data", layout.data_type, &layout.shape, view);
        pack(
            &Dataset::of("the array", "memory", field),
            store,
            &crate::pack::bound_options(bound, overwrite)?,
        )
    })
}
