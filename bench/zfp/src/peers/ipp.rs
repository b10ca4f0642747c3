//! Intel IPP's ZFP functions, loaded at run time. They take whole 3D blocks of `f32`, one a call.

#![allow(unsafe_code)]

use std::{ffi::c_int, path::Path, ptr};

use fieldpack_zfp::Header;
use libloading::Library;

use super::codec::{Codec, x_first};
use crate::outcome::Outcome;

/// The longest block of 3D `f32`, to which the budget is lowered for IPP.
const MAX_BLOCK_BITS: u32 = 4171;

// The signatures in ippdc.h. Each function returns a status, which is zero for success.
type State = *mut u64;
type GetStateSize = unsafe extern "C" fn(size: &mut c_int) -> c_int;
type Init = unsafe extern "C" fn(stream: *const u64, size: c_int, State) -> c_int;
type Set = unsafe extern "C" fn(
    min_bits: u32,
    max_bits: u32,
    max_precision: u32,
    min_exponent: c_int,
    State,
) -> c_int;
type EncodeBlock = unsafe extern "C" fn(*const u8, row: c_int, layer: c_int, State) -> c_int;
type DecodeBlock = unsafe extern "C" fn(State, *mut u8, row: c_int, layer: c_int) -> c_int;
type Flush = unsafe extern "C" fn(State) -> c_int;
type GetCompressedSize = unsafe extern "C" fn(State, size: &mut c_int) -> c_int;

pub struct Ipp {
    library: Library,
}

impl Ipp {
    pub fn load(path: &Path) -> Outcome<Self> {
        // SAFETY: the user names this file as IPP's library, whose initialisers are harmless.
        let library = unsafe { Library::new(path) }?;
        Ok(Self { library })
    }

    /// Looks up `ipps{name}_32f`.
    ///
    /// # Safety
    ///
    /// `F` must be that function's type, and the result must not outlive `self`.
    unsafe fn function<F: Copy>(&self, name: &str) -> Outcome<F> {
        // SAFETY: the caller vouches for the type.
        let symbol = unsafe { self.library.get::<F>(format!("ipps{name}_32f").as_bytes()) }?;
        Ok(*symbol)
    }

    /// The state for coding `stream`. `direction` is "Encode" or "Decode", as in IPP's names.
    fn begin(&self, direction: &str, header: &Header, stream: *const [u64]) -> Outcome<Vec<u64>> {
        let params = header.params();
        // SAFETY: the types are those of ippdc.h, and the state has the size that IPP asks for.
        unsafe {
            let get_size: GetStateSize = self.function(&format!("{direction}ZfpGetStateSize"))?;
            let init: Init = self.function(&format!("{direction}ZfpInit"))?;
            let set: Set = self.function(&format!("{direction}ZfpSet"))?;

            let mut size = 0;
            get_size(&mut size);
            let mut state = vec![0; size as usize / 8 + 1];
            init(stream.cast(), 8 * stream.len() as c_int, state.as_mut_ptr());
            let status = set(
                params.min_bits,
                params.max_bits.min(MAX_BLOCK_BITS),
                params.max_precision,
                params.min_exponent,
                state.as_mut_ptr(),
            );
            if status != 0 {
                return Err(format!("IPP refused the mode with status {status}").into());
            }
            Ok(state)
        }
    }
}

/// Where one block lies in its array, in bytes.
struct Block {
    offset: usize,
    row_stride: c_int,
    layer_stride: c_int,
}

fn visit_blocks(header: &Header, mut visit: impl FnMut(Block)) {
    let [nx, ny, nz, _] = x_first(header);
    let value_size = size_of::<f32>();
    for z in (0..nz).step_by(4) {
        for y in (0..ny).step_by(4) {
            for x in (0..nx).step_by(4) {
                visit(Block {
                    offset: value_size * (x + nx * (y + ny * z)),
                    row_stride: (value_size * nx) as c_int,
                    layer_stride: (value_size * nx * ny) as c_int,
                });
            }
        }
    }
}

impl Codec for Ipp {
    fn name(&self) -> &'static str {
        "IPP"
    }

    fn encode(&self, header: &Header, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        let mut state = self.begin("Encode", header, ptr::from_mut(stream))?;
        let state = state.as_mut_ptr();
        let mut size = 0;
        // SAFETY: the types are those of ippdc.h, and cropping keeps each block in the array.
        unsafe {
            let encode: EncodeBlock = self.function("EncodeZfp444")?;
            let flush: Flush = self.function("EncodeZfpFlush")?;
            let get_size: GetCompressedSize = self.function("EncodeZfpGetCompressedSize")?;
            visit_blocks(header, |block| {
                let corner = values.as_ptr().add(block.offset);
                encode(corner, block.row_stride, block.layer_stride, state);
            });
            flush(state);
            get_size(state, &mut size);
        }
        // The other codecs pad the stream to a whole word.
        let size = size as usize;
        bytemuck::cast_slice_mut::<_, u8>(stream)[size..size.next_multiple_of(8)].fill(0);
        Ok(size)
    }

    fn decode(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
        let mut state = self.begin("Decode", header, stream)?;
        let state = state.as_mut_ptr();
        // SAFETY: the type is that of ippdc.h, and cropping keeps each block in the array.
        unsafe {
            let decode: DecodeBlock = self.function("DecodeZfp444")?;
            visit_blocks(header, |block| {
                let corner = values.as_mut_ptr().add(block.offset);
                decode(state, corner, block.row_stride, block.layer_stride);
            });
        }
        Ok(())
    }
}
