//! The decoder for planes of any number of 64-bit words: blocks of 256 values, and the rare planes
//! of 64 whose group tests take more than a word.
//!
//! All lanes work on the same plane, so that they store to the same words. A lane that is further
//! on waits until the others get there.

use super::{
    cursor::{Cursor, PlaneWords, window},
    group_test,
};
use crate::simd::{Mask, Vector};

/// Reads planes until no lane has group tests left.
#[inline(always)]
pub(super) fn read<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    output: &mut PlaneWords<V>,
) {
    let words_per_plane = SIZE.div_ceil(64);
    // A copy stays in registers.
    let mut lanes = *cursor;
    let mut has_tests = has_more_tests::<V, SIZE>(&lanes);
    if !has_tests.any() {
        return;
    }
    let mut index = lanes.planes_read.lowest(has_tests) as usize;
    while has_tests.any() {
        let is_reading = has_tests & lanes.planes_read.eq(V::of(index as u32));
        let raw_count = lanes
            .significant
            .min(lanes.limit - lanes.position)
            .only(is_reading);
        output.extend_to((index + 1) * words_per_plane);
        let plane = &mut output.words[index * words_per_plane..][..words_per_plane];
        let first_window = window(bytes, lanes.position);
        read_raw_bits(bytes, lanes.position, first_window.low, raw_count, plane);
        lanes.position = lanes.position + raw_count;
        lanes.planes_read = lanes.planes_read + V::of(1).only(is_reading);

        let tests = if SIZE == 64 {
            first_window.word_at(raw_count)
        } else {
            window(bytes, lanes.position).low
        };
        read_tests::<V, SIZE>(bytes, tests, is_reading, &mut lanes, plane);
        has_tests = has_more_tests::<V, SIZE>(&lanes);
        index += 1;
    }
    cursor.position = lanes.position;
    cursor.planes_read = lanes.planes_read;
}

#[inline(always)]
fn has_more_tests<V: Vector, const SIZE: usize>(lanes: &Cursor<V>) -> V::Mask {
    lanes.planes_read.lt(lanes.planes)
        & lanes.position.lt(lanes.limit)
        & lanes.significant.lt(V::of(SIZE as u32))
}

/// Copies `count` bits from `position` to the plane. `first_word` has been loaded from there.
#[inline(always)]
fn read_raw_bits<V: Vector>(bytes: &[u8], position: V, first_word: V, count: V, plane: &mut [V]) {
    for (word, first) in plane.iter_mut().zip((0..).step_by(64)) {
        if first == 0 || V::of(first).lt(count).any() {
            let wanted = V::ones() >> (V::of(first + 64) - count).max(V::zero());
            let bits = if first == 0 {
                first_word
            } else {
                window(bytes, position + V::of(first)).low
            };
            *word = *word | (bits & wanted);
        }
    }
}

/// Reads the tested part of the plane, a word at a time. `tests` is the first of those.
#[inline(always)]
fn read_tests<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    mut tests: V,
    mut is_reading: V::Mask,
    lanes: &mut Cursor<V>,
    plane: &mut [V],
) {
    loop {
        let budget = lanes.limit - lanes.position;
        let step = group_test::step::<V, SIZE>(tests, lanes.significant, budget);
        // The bits are shifted both ways into every word. They land in two at most.
        let found = step.bits.only(is_reading);
        let mut place = lanes.significant;
        for word in &mut *plane {
            *word = *word | (found << place) | (found >> (V::zero() - place));
            place = place - V::of(64);
        }
        lanes.position = lanes.position + step.length.only(is_reading);
        lanes.significant = V::select(is_reading, step.significant, lanes.significant);
        is_reading = is_reading & step.unfinished;
        if !is_reading.any() {
            return;
        }
        tests = window(bytes, lanes.position).low | step.pretend_test;
    }
}
