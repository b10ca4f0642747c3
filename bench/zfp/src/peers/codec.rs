//! The interface of a timed codec.

use fieldpack_zfp::Header;

use crate::outcome::Outcome;

/// A ZFP codec. Buffers are the caller's, and streams do not begin with their `header`.
pub trait Codec {
    fn name(&self) -> &'static str;
    /// Returns the stream's size in bytes.
    fn encode(&self, header: &Header, values: &[u8], stream: &mut [u64]) -> Outcome<usize>;
    fn decode(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome;
}

/// The shape as libzfp has it: x first, with zeros for unused axes.
pub fn x_first(header: &Header) -> [usize; 4] {
    let mut sizes = [0; 4];
    for (size, &length) in sizes.iter_mut().zip(header.shape().iter().rev()) {
        *size = length;
    }
    sizes
}
