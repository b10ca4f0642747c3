#![doc = include_str!("../README.md")]
// Kernels are compiled for an instruction set only by being inlined into its entry point, and
// iterator adaptors or closures in between would break that chain.
#![allow(clippy::inline_always, clippy::needless_range_loop)]

#[cfg(target_endian = "big")]
compile_error!("fieldpack-zfp needs a little-endian target");

mod bits;
mod decoder;
mod encoder;
mod error;
mod format;
mod header;
mod index;
mod kernel;
mod mode;
mod order;
mod scalar;
mod simd;
mod threads;
mod view;

pub use decoder::Decoder;
pub use encoder::{Encoder, ErrorBound, Fit};
pub use error::Error;
pub use format::Format;
pub use header::Header;
pub use index::BlockIndex;
pub use mode::{Mode, Params};
pub use order::coefficient_order;
pub use scalar::{Scalar, ScalarType};
pub use simd::SimdPath;
pub use view::{View, ViewMut};
