//! The decoder for planes of any number of 64-bit words: blocks of 256 values, and the rare planes
//! of 64 whose group tests take more than a word.

use super::{Cursor, extend, group_test, window};
use crate::simd::{Mask, Vector};

/// Reads planes until no lane has group tests left. All lanes work on the same plane.
#[inline(always)]
pub(super) fn read<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    words: &mut [V],
    filled: &mut usize,
) {
    let Cursor {
        mut position,
        limit,
        precision,
        mut done,
        mut significant,
        ..
    } = *cursor;
    let (size, per_plane) = (V::of(SIZE as u32), SIZE.div_ceil(64));
    let mut waiting = done.lt(precision) & position.lt(limit) & significant.lt(size);
    if !waiting.any() {
        return;
    }
    let mut index = done.lowest(waiting) as usize;
    while waiting.any() {
        let mut open = waiting & done.eq(V::of(index as u32));
        let raw_count = significant.min(limit - position).only(open);
        extend(words, filled, (index + 1) * per_plane);
        let plane = &mut words[index * per_plane..][..per_plane];
        let [low, high] = window(bytes, position);
        for (word, first) in plane.iter_mut().zip((0..).step_by(64)) {
            if first == 0 || V::of(first).lt(raw_count).any() {
                let wanted = V::ones() >> (V::of(first + 64) - raw_count).max(V::zero());
                let raw = if first == 0 {
                    low
                } else {
                    window(bytes, position + V::of(first))[0]
                };
                *word = *word | (raw & wanted);
            }
        }
        (position, done) = (position + raw_count, done + V::of(1).only(open));

        let mut bits = if SIZE == 64 {
            V::funnel_shr(low, high, raw_count)
        } else {
            window(bytes, position)[0]
        };
        loop {
            let step = group_test::step::<V, SIZE>(bits, significant, limit - position);
            let (found, mut place) = (step.bits.only(open), significant);
            for word in &mut *plane {
                *word = *word | (found << place) | (found >> (V::zero() - place));
                place = place - V::of(64);
            }
            position = position + step.length.only(open);
            significant = V::select(open, step.significant, significant);
            open = open & step.unfinished;
            if !open.any() {
                break;
            }
            bits = window(bytes, position)[0] | step.pretend_test;
        }
        waiting = done.lt(precision) & position.lt(limit) & significant.lt(size);
        index += 1;
    }
    (cursor.position, cursor.done) = (position, done);
}
