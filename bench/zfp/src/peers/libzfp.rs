//! LLNL's libzfp, built from source with the C flags of the environment.

#![allow(unsafe_code)]

use std::{ffi::c_void, ptr};

use fieldpack_zfp::Header;
use zfp_sys as c;

use super::codec::{Codec, x_first};
use crate::outcome::Outcome;

pub struct LibZfp;

impl Codec for LibZfp {
    fn name(&self) -> &'static str {
        "libzfp"
    }

    fn encode(&self, header: &Header, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        let values = values.as_ptr().cast_mut().cast();
        // SAFETY: the race passes the header's array, and twice its size for the stream.
        unsafe { run(Direction::Encode, header, values, stream) }
    }

    fn decode(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
        let stream = ptr::from_ref(stream).cast_mut();
        // SAFETY: the race passes room for the header's array, and the stream just made of it.
        unsafe {
            run(
                Direction::Decode,
                header,
                values.as_mut_ptr().cast(),
                stream,
            )
        }?;
        Ok(())
    }
}

enum Direction {
    Encode,
    Decode,
}

/// Returns the stream's size in bytes.
///
/// # Safety
///
/// `values` must hold the header's array, and `stream` its whole stream or room for that. The one
/// that is the output must be writable.
unsafe fn run(
    direction: Direction,
    header: &Header,
    values: *mut c_void,
    stream: *mut [u64],
) -> Outcome<usize> {
    let params = header.params();
    let [x, y, z, w] = x_first(header);
    // libzfp numbers the types in the same order, but from 1.
    let scalar = header.scalar() as u32 + 1;
    // SAFETY: the caller vouches for the buffers. Each object is freed once, after its last use.
    let size = unsafe {
        let field = c::zfp_field_4d(values, scalar, x, y, z, w);
        let bits = c::stream_open(stream.cast(), 8 * stream.len());
        let zfp = c::zfp_stream_open(bits);
        c::zfp_stream_set_params(
            zfp,
            params.min_bits,
            params.max_bits,
            params.max_precision,
            params.min_exponent,
        );
        let size = match direction {
            Direction::Encode => c::zfp_compress(zfp, field),
            Direction::Decode => c::zfp_decompress(zfp, field),
        };
        c::zfp_stream_close(zfp);
        c::stream_close(bits);
        c::zfp_field_free(field);
        size
    };
    if size == 0 {
        return Err("libzfp failed".into());
    }
    Ok(size)
}
