//! Once every coefficient is significant, the rest of a block is its planes as they are.
//!
//! Lanes reach that point at different planes, but a store goes to the same word of all lanes. So
//! each lane loads from where that word *would* lie in its stream if all its planes were raw, and
//! masks off the bits that are not. The shift within the byte is then the same for every word.

use super::cursor::{Cursor, PlaneWords};
use crate::simd::{Mask, Vector};

/// Copies the planes that are left, as far as the budget goes.
#[inline(always)]
pub(super) fn read<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    output: &mut PlaneWords<V>,
) {
    let position = cursor.position;
    debug_assert!(!cursor.limit.lt(position).any());
    let planes_left = cursor.planes - cursor.planes_read;
    let length = planes_left
        .shl_by(SIZE.ilog2())
        .min(cursor.limit - position);
    cursor.position = position + length;
    let has_raw = length.nonzero();
    if !has_raw.any() {
        return;
    }
    // Where each lane's bits go in its string of planes, and the words that any of them touch.
    let start = cursor.planes_read.shl_by(SIZE.ilog2());
    let first_word = (start.lowest(has_raw) / V::BITS) as usize;
    let end_word = (start + length).only(has_raw).highest().div_ceil(V::BITS) as usize;
    output.extend_to(end_word);

    // The bits to mask off at each end of the current word. Negative counts mean none.
    let width = V::of(V::BITS);
    let mut unwanted_below = start - V::of(first_word as u32 * V::BITS);
    let mut unwanted_above = width - unwanted_below - length;
    let mut source = position - unwanted_below;
    let shift = source & V::of(7);
    let mut loaded = V::gather(bytes, source.shr_by(3));
    // A load gives two words. An odd count takes in a spare word, which gets no bits.
    let (pairs, _) = output.words[first_word..=end_word].as_chunks_mut::<2>();
    for pair in pairs {
        source = source + width + width;
        let next = V::gather(bytes, source.shr_by(3));
        let words = [
            loaded.word_at(shift),
            V::funnel_shr(loaded.high, next.low, shift),
        ];
        for index in 0..2 {
            let from_start = V::ones() << unwanted_below.max(V::zero());
            let up_to_end = V::ones() >> unwanted_above.max(V::zero());
            pair[index] = pair[index] | (words[index] & from_start & up_to_end);
            unwanted_below = unwanted_below - width;
            unwanted_above = unwanted_above + width;
        }
        loaded = next;
    }
}
