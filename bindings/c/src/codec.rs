//! The raw ZFP codec. Streams have a header, and equal libzfp's.

use std::{ffi::c_void, num::NonZero};

use fieldpack::{
    Result,
    array::{Layout, stream, stream::WriteHeader},
    with_threads,
    zfp::Mode,
};

use crate::{
    boundary::{fp_status, given, slice, slice_mut, status, trusted},
    types::{FP_ORDER_F, choose, fp_array, view, view_mut},
};

/// How much of each block ZFP keeps.
pub type fp_zfp_mode = i32;
/// Lossless to the bit. The amount is ignored.
pub const FP_ZFP_REVERSIBLE: fp_zfp_mode = 0;
/// The amount is an absolute tolerance, which ZFP does not check.
pub const FP_ZFP_ACCURACY: fp_zfp_mode = 1;
/// The amount is bits a value.
pub const FP_ZFP_RATE: fp_zfp_mode = 2;
/// The amount is bit planes a block.
pub const FP_ZFP_PRECISION: fp_zfp_mode = 3;

pub(crate) fn checked_mode(mode: fp_zfp_mode, amount: f64) -> Result<Mode> {
    let modes = [
        (FP_ZFP_REVERSIBLE, Mode::Reversible),
        (FP_ZFP_ACCURACY, Mode::Accuracy(amount)),
        (FP_ZFP_RATE, Mode::Rate(amount)),
        (FP_ZFP_PRECISION, Mode::Precision(amount as u32)),
    ];
    choose("an fp_zfp_mode", mode, &modes)
}

/// ZFP's x is the axis that is fastest in memory, as in libzfp's C and Fortran interfaces.
pub(crate) fn fastest_last(array: &fp_array, values: *const c_void) -> Result<Layout> {
    let layout = array.layout(values)?;
    if array.order != FP_ORDER_F {
        return Ok(layout);
    }
    let reversed: Vec<usize> = (0..array.rank).rev().collect();
    Ok(layout.permuted(&reversed))
}

/// The most bytes that the stream of an array of 1 to 4 dimensions can take.
#[unsafe(no_mangle)]
pub extern "C" fn fp_zfp_max_size(
    array: Option<&fp_array>,
    mode: fp_zfp_mode,
    amount: f64,
    size: Option<&mut usize>,
) -> fp_status {
    status(|| {
        let layout = given(array)?.layout(std::ptr::null::<u8>())?;
        let mode = checked_mode(mode, amount)?;
        *given(size)? = stream::max_size(layout.data_type, &layout.shape, mode)?;
        Ok(())
    })
}

/// Compresses an array, with ZFP's x along the axis that is fastest in memory. `size` holds the
/// room in `output`, and gets the size of the stream. 0 threads means the cores allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_zfp_compress(
    array: Option<&fp_array>,
    values: *const c_void,
    mode: fp_zfp_mode,
    amount: f64,
    threads: usize,
    output: *mut c_void,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let values = view(values, fastest_last(given(array)?, values)?)?;
        let mode = checked_mode(mode, amount)?;
        let size = given(size)?;
        let output = slice_mut(output.cast(), *size)?;
        *size = with_threads(NonZero::new(threads), || {
            stream::encode(&values, mode, WriteHeader::Yes, output)
        })?;
        Ok(())
    })
}

/// The type and shape that a stream holds, in C order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_zfp_array(
    input: *const c_void,
    size: usize,
    array: Option<&mut fp_array>,
) -> fp_status {
    trusted!({
        let header = stream::header(slice(input.cast(), size)?)?;
        *given(array)? = fp_array::of(stream::data_type(&header), header.shape());
        Ok(())
    })
}

/// Decompresses a stream into an array of its type and shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_zfp_decompress(
    input: *const c_void,
    size: usize,
    threads: usize,
    array: Option<&fp_array>,
    values: *mut c_void,
) -> fp_status {
    trusted!({
        let input = slice(input.cast(), size)?;
        let mut values = view_mut(values, fastest_last(given(array)?, values)?)?;
        with_threads(NonZero::new(threads), || {
            stream::decode(input, None, &mut values)
        })
    })
}
