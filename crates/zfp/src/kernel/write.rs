//! The embedded coder: from bit planes to the stream.
//!
//! Say the first `n` coefficients have had a one in an earlier plane, or precede one that has.
//! Their bits are written as they are. The rest of the plane is *group tested*: a `1` says that
//! more ones follow, then come the bits up to the next one, then the test is repeated, until a `0`
//! ends the plane. Every coefficient passed on the way joins the first `n`. If the last
//! coefficient is reached, its one is implied and the plane ends there.
//!
//! So a plane with `c` new ones (the implied one aside) that raises the count to `m` takes
//! `min(m + 1, size) + c` bits. Both coders first add up those lengths, which places every block,
//! and then hand [`pieces`] of the code straight to their final positions.

pub(super) mod narrow;
pub(super) mod pieces;
pub(super) mod wide;

use crate::simd::Vector;

/// Follows each one in the low half of a lane with the `1` of a group test.
#[inline(always)]
fn double_ones<V: Vector>(bits: V) -> V {
    let spaced = bits.open_gaps();
    spaced | spaced.shl_by(1)
}
