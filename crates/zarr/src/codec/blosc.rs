//! c-blosc, through its functions that keep no global state.

#![allow(unsafe_code)]

use blosc_src::{
    BLOSC_MAX_OVERHEAD, BLOSC_SHUFFLE, blosc_cbuffer_validate, blosc_compress_ctx,
    blosc_decompress_ctx,
};
use fieldpack_model::{Result, ensure, error};

/// Usually a whole chunk. Blosc's own smaller blocks cost a tenth of the ratio, and gain no speed.
pub(super) const BLOCK_SIZE: usize = 2 << 20;

/// Appends the bytes, shuffled and compressed with zstd.
pub(super) fn compress(
    input: &[u8],
    element_size: usize,
    level: i32,
    output: &mut Vec<u8>,
) -> Result<()> {
    let (start, room) = (output.len(), input.len() + BLOSC_MAX_OVERHEAD as usize);
    output.resize(start + room, 0);
    let (from, to) = (input.as_ptr().cast(), output[start..].as_mut_ptr().cast());
    // SAFETY: each pointer comes with the length of its slice, and the name ends in a zero.
    let size = unsafe {
        blosc_compress_ctx(
            level,
            BLOSC_SHUFFLE as i32,
            element_size,
            input.len(),
            from,
            to,
            room,
            c"zstd".as_ptr(),
            BLOCK_SIZE,
            1,
        )
    };
    ensure!(size > 0, Unsupported, "blosc cannot compress a chunk of {} bytes", input.len());
    output.truncate(start + size as usize);
    Ok(())
}

pub(super) fn decompress(input: &[u8], output: &mut Vec<u8>, limit: usize) -> Result<()> {
    let mut size = 0;
    // SAFETY: the pointer comes with the length of its slice.
    let valid =
        unsafe { blosc_cbuffer_validate(input.as_ptr().cast(), input.len(), &raw mut size) } == 0;
    ensure!(valid && size <= limit, Damaged, "a blosc header does not fit its chunk");
    if size > output.capacity() {
        // New zeroed pages take no memory until blosc has something to put in them.
        *output = bytemuck::try_zeroed_vec(size)
            .map_err(|()| error!(OutOfMemory, "not enough memory for a chunk of {size} bytes"))?;
    }
    output.resize(size, 0);
    // SAFETY: once validated, blosc stays within the input, and it is given the output's length.
    let decoded =
        unsafe { blosc_decompress_ctx(input.as_ptr().cast(), output.as_mut_ptr().cast(), size, 1) };
    ensure!(usize::try_from(decoded) == Ok(size), Damaged, "a blosc chunk cannot be decoded");
    Ok(())
}
