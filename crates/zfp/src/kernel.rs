//! The codec proper, written once for all types, ranks and instruction sets.
//!
//! **Lanes are blocks.** A vector holds the same quantity for each block of a *group*, so no step
//! looks across lanes and no branch depends on one block's bits. A group passes through these
//! stages to be encoded, and back through them to be decoded:
//!
//! | Stage | From | To |
//! |---|---|---|
//! | [`tile`] | the caller's array | rows of padded blocks, side by side |
//! | [`cast`] | floats | integers with a common exponent, one vector for each position |
//! | [`lift`] | integers | frequency coefficients |
//! | [`planes`] | coefficients | bit planes, most significant first, from the end of the [`lead`] on |
//! | [`write`](mod@write), [`read`] | planes | the stream |
//!
//! [`scan`] finds where the blocks of a variable-rate stream begin, which decoding in lanes needs.
//! [`fit`] finds the loosest tolerance that keeps an error bound.

mod block_header;
mod cast;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod fit;
mod forward;
mod lead;
mod lift;
mod planes;
mod read;
pub(crate) mod scan;
mod tile;
pub(crate) mod walk;
mod write;

/// Calls a coder with the lane type and block size that suit the rank. Planes of 4 or 16 bits go
/// in 32-bit lanes, which are twice as many to the register.
macro_rules! with_coder_lanes {
    ($rank:expr, $function:ident::<$($generic:ty),+>($($argument:expr),*)) => {
        match $rank {
            1 => $function::<$($generic),+, u32, 4>($($argument),*),
            2 => $function::<$($generic),+, u32, 16>($($argument),*),
            3 => $function::<$($generic),+, u64, 64>($($argument),*),
            _ => $function::<$($generic),+, u64, 256>($($argument),*),
        }
    };
}
use with_coder_lanes;
