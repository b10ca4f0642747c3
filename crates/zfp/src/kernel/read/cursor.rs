//! What the decoder's three loops share: their place in the stream, and their output.

use crate::simd::{Double, Vector};

/// How many groups take turns.
pub(in crate::kernel) const MAX_GROUPS: usize = 4;

/// How far each lane has come in its block. Positions count bits.
#[derive(Clone, Copy)]
pub(super) struct Cursor<V> {
    /// Where the next plane begins. It never passes `limit`.
    pub position: V,
    /// Where the block's budget ends.
    pub limit: V,
    /// How many planes the block has after its lead.
    pub planes: V,
    pub planes_read: V,
    /// The number of significant coefficients.
    pub significant: V,
    /// The group-tested code so far without its failed tests, the latest at the top. Only blocks of
    /// 64 values need the low word.
    pub test_string: Double<V>,
}

/// Room for a group's planes. Only the first `filled` words have been written, and the others
/// hold whatever an earlier group left. So a group with few planes clears only a few words.
pub(super) struct PlaneWords<'a, V> {
    pub words: &'a mut [V],
    pub filled: usize,
}

impl<V: Vector> PlaneWords<'_, V> {
    /// Adds words of zeros until `count` are filled.
    #[inline(always)]
    pub(super) fn extend_to(&mut self, count: usize) {
        while self.filled < count {
            self.words[self.filled] = V::zero();
            self.filled += 1;
        }
    }
}

/// The stream from each lane's position on: two words, less up to seven bits.
#[inline(always)]
pub(in crate::kernel) fn window<V: Vector>(bytes: &[u8], positions: V) -> Double<V> {
    V::gather(bytes, positions.shr_by(3)).skip(positions & V::of(7))
}
