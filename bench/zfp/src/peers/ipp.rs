//! Intel IPP's ZFP functions, loaded at run time. They take whole 3D blocks of `f32`, one a call.

#![allow(unsafe_code)]

use std::{ffi::c_int, path::Path};

use libloading::Library;

use super::{Codec, Task};
use crate::Outcome;

type State = *mut u64;

pub struct Ipp(Library);

/// Looks up a function that returns a status, given its parameter types.
macro_rules! function {
    ($ipp:expr, $name:expr, $($parameter:ty),+) => {
        *$ipp.0.get::<unsafe extern "C" fn($($parameter),+) -> c_int>($name.as_bytes())?
    };
}

impl Ipp {
    pub fn load(path: &Path) -> Outcome<Self> {
        // SAFETY: the user names this file as IPP's library, whose initialisers are harmless.
        Ok(Self(unsafe { Library::new(path) }?))
    }

    /// The state for coding `stream` in `direction`, which is "Encode" or "Decode".
    fn begin(&self, direction: &str, task: &Task, stream: *const [u64]) -> Outcome<Vec<u64>> {
        let (limits, mut size) = (task.header.params(), 0);
        // SAFETY: the signatures are those of ippdc.h, and the state has the size that IPP asks for.
        unsafe {
            function!(
                self,
                format!("ipps{direction}ZfpGetStateSize_32f"),
                &mut c_int
            )(&mut size);
            let mut state = vec![0; size as usize / 8 + 1];
            let init = function!(
                self,
                format!("ipps{direction}ZfpInit_32f"),
                *const u64,
                c_int,
                State
            );
            init(stream.cast(), 8 * stream.len() as c_int, state.as_mut_ptr());
            let set = function!(
                self,
                format!("ipps{direction}ZfpSet_32f"),
                u32,
                u32,
                u32,
                c_int,
                State
            );
            match set(
                limits.min_bits,
                limits.max_bits.min(4171),
                limits.max_precision,
                limits.min_exponent,
                state.as_mut_ptr(),
            ) {
                0 => Ok(state),
                status => Err(format!("IPP refused the mode with status {status}").into()),
            }
        }
    }
}

/// Calls `visit` with each block's offset and the array's two strides, all in bytes.
fn each_block(task: &Task, mut visit: impl FnMut(usize, c_int, c_int)) {
    let [nx, ny, nz, _] = task.x_first();
    for z in (0..nz).step_by(4) {
        for y in (0..ny).step_by(4) {
            for x in (0..nx).step_by(4) {
                visit(
                    4 * (x + nx * (y + ny * z)),
                    4 * nx as c_int,
                    4 * (nx * ny) as c_int,
                );
            }
        }
    }
}

impl Codec for Ipp {
    fn name(&self) -> &'static str {
        "IPP"
    }

    fn encode(&self, task: &Task, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        let (mut state, mut size) = (self.begin("Encode", task, std::ptr::from_mut(stream))?, 0);
        let state = state.as_mut_ptr();
        // SAFETY: the signatures are those of ippdc.h, and cropping keeps each block in the array.
        unsafe {
            let encode = function!(self, "ippsEncodeZfp444_32f", *const u8, c_int, c_int, State);
            each_block(task, |at, row, layer| {
                _ = encode(values.as_ptr().add(at), row, layer, state);
            });
            function!(self, "ippsEncodeZfpFlush_32f", State)(state);
            function!(
                self,
                "ippsEncodeZfpGetCompressedSize_32f",
                State,
                &mut c_int
            )(state, &mut size);
        }
        let size = size as usize;
        bytemuck::cast_slice_mut::<_, u8>(stream)[size..size.next_multiple_of(8)].fill(0);
        Ok(size)
    }

    fn decode(&self, task: &Task, stream: &[u64], values: &mut [u8]) -> Outcome {
        let mut state = self.begin("Decode", task, stream)?;
        // SAFETY: the signature is that of ippdc.h, and cropping keeps each block in the array.
        unsafe {
            let decode = function!(self, "ippsDecodeZfp444_32f", State, *mut u8, c_int, c_int);
            each_block(task, |at, row, layer| {
                _ = decode(state.as_mut_ptr(), values.as_mut_ptr().add(at), row, layer);
            });
        }
        Ok(())
    }
}
