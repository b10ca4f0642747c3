//! LLNL's libzfp, built from source with the C flags of the environment.

#![allow(unsafe_code)]

use std::ffi::c_void;

use zfp_sys as c;

use super::{Codec, Task};
use crate::Outcome;

pub struct LibZfp;

/// Returns the stream's size in bytes.
///
/// # Safety
///
/// `values` must hold the task's array, and `stream` its whole stream or room for that. The one
/// that is the output must be writable.
unsafe fn run(
    task: &Task,
    values: *mut c_void,
    stream: *mut [u64],
    encode: bool,
) -> Outcome<usize> {
    let (limits, [x, y, z, w]) = (task.header.params(), task.x_first());
    // SAFETY: the caller vouches for the buffers, and each object is freed once, after its last use.
    let size = unsafe {
        let field = c::zfp_field_4d(values, task.header.scalar() as u32 + 1, x, y, z, w);
        let bits = c::stream_open(stream.cast(), 8 * stream.len());
        let zfp = c::zfp_stream_open(bits);
        c::zfp_stream_set_params(
            zfp,
            limits.min_bits,
            limits.max_bits,
            limits.max_precision,
            limits.min_exponent,
        );
        let size = if encode {
            c::zfp_compress(zfp, field)
        } else {
            c::zfp_decompress(zfp, field)
        };
        c::zfp_stream_close(zfp);
        c::stream_close(bits);
        c::zfp_field_free(field);
        size
    };
    if size == 0 {
        Err("libzfp failed".into())
    } else {
        Ok(size)
    }
}

impl Codec for LibZfp {
    fn name(&self) -> &'static str {
        "libzfp"
    }

    fn encode(&self, task: &Task, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        // SAFETY: the race passes the task's array, and twice its size for the stream.
        unsafe { run(task, values.as_ptr().cast_mut().cast(), stream, true) }
    }

    fn decode(&self, task: &Task, stream: &[u64], values: &mut [u8]) -> Outcome {
        // SAFETY: the race passes room for the task's array, and the stream just made of it.
        unsafe {
            run(
                task,
                values.as_mut_ptr().cast(),
                std::ptr::from_ref(stream).cast_mut(),
                false,
            )
        }
        .map(drop)
    }
}
