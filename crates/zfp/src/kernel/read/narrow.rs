//! The decoder for planes that fit in a lane: blocks of 4, 16 or 64 values.
//!
//! The loop handles only *ordinary* planes, which end with a failed test within the word and the
//! budget. A lane that meets any other stays where it is, and [`finish`] serves all of those in one
//! more step. That keeps the rare cases out of the loop.
//!
//! Nor does the loop find out which bits are data. It only collects each plane's tested part into
//! the block's test string (see `write/narrow.rs`), and notes which coefficients the plane tested.
//! [`finish`] then undoes the doubling once a block, and deals the bits out to the planes.

use super::{
    cursor::{Cursor, MAX_GROUPS, window},
    group_test,
};
use crate::simd::{Double, Mask, Vector};

/// Reads the ordinary planes of all groups. Each gets `stride` of the `words`, for the planes' raw
/// bits, and as many of the `tested_masks`. `filled` counts how many each has used.
#[inline(always)]
pub(super) fn read<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursors: &mut [Cursor<V>],
    words: &mut [V],
    tested_masks: &mut [V],
    stride: usize,
    filled: &mut [usize; MAX_GROUPS],
) {
    // The groups with more to read. Each is written to the list, but counted only if it belongs
    // there, which needs no branch that could be mispredicted.
    let mut live = [0; MAX_GROUPS];
    let mut live_count = 0;
    for (group, cursor) in cursors.iter().enumerate() {
        live[live_count % MAX_GROUPS] = group;
        live_count += usize::from(cursor.planes.nonzero().any());
    }
    let mut windows = [Double::from_low(V::zero()); MAX_GROUPS];
    while live_count > 0 {
        // Loading for all groups first lets their slow trips through scalar registers overlap.
        for (&group, loaded) in live[..live_count].iter().zip(&mut windows) {
            *loaded = window(bytes, cursors[group].position);
        }
        let turns = live_count;
        live_count = 0;
        for turn in 0..turns {
            let group = live[turn];
            let word = read_word::<V, SIZE>(windows[turn], &mut cursors[group]);
            let index = group * stride + filled[group];
            words[index] = word.raw_bits;
            tested_masks[index] = word.tested_mask;
            filled[group] += 1;
            live[live_count] = group;
            live_count += usize::from(word.has_more.any());
        }
    }
}

/// As many planes as fill a word.
struct WordOfPlanes<V: Vector> {
    raw_bits: V,
    tested_mask: V,
    /// The lanes that read all these planes, and have more.
    has_more: V::Mask,
}

/// Reads a word of planes from one window, which holds their code if they are ordinary.
#[inline(always)]
fn read_word<V: Vector, const SIZE: usize>(
    mut window: Double<V>,
    cursor: &mut Cursor<V>,
) -> WordOfPlanes<V> {
    let one = V::of(1);
    // A copy stays in registers.
    let mut lanes = *cursor;
    let mut word = WordOfPlanes {
        raw_bits: V::zero(),
        tested_mask: V::zero(),
        has_more: lanes.planes_read.lt(lanes.planes),
    };
    for index in 0..V::BITS.div_ceil(SIZE as u32) {
        let plane = Plane::parse::<SIZE>(window, lanes.significant);
        let failed_test = lanes.position + plane.kept;
        let is_ordinary = word.has_more & plane.fits & failed_test.lt(lanes.limit);

        let significant = V::select(is_ordinary, plane.significant, lanes.significant);
        let untested = V::ones() << lanes.significant;
        let raw_bits = window.low.and_not(untested).only(is_ordinary);
        let place = index * SIZE as u32;
        word.raw_bits = word.raw_bits | raw_bits.shl_by(place);
        word.tested_mask = word.tested_mask | untested.low_bits(significant).shl_by(place);

        // The tests go in at the top of the string, so its length need not be tracked.
        let test_length = plane.test_length.only(is_ordinary);
        debug_assert!(test_length.all_within(V::BITS - 1));
        let string = &mut lanes.test_string;
        if SIZE == 64 {
            string.low = string.word_at(test_length);
        }
        string.high = V::funnel_shr(string.high, plane.tests, test_length);
        if SIZE < 64 {
            // Lanes that did not move are left out by `has_more`, so their window may spoil.
            window = window.skip(plane.kept + one);
        }
        lanes.significant = significant;
        lanes.position = V::select(is_ordinary, failed_test + one, lanes.position);
        lanes.planes_read = V::select(is_ordinary, lanes.planes_read + one, lanes.planes_read);
        word.has_more = is_ordinary & lanes.planes_read.lt(lanes.planes);
        // Few lanes often stop together, and long before a word of eight planes is full.
        if SIZE == 4 && V::LANES <= 4 && !word.has_more.any() {
            break;
        }
    }
    *cursor = lanes;
    word
}

/// A plane, parsed as if it were ordinary.
struct Plane<V: Vector> {
    /// The tested part, without the test that fails.
    tests: V,
    test_length: V,
    /// The number of bits before the failed test, raw ones included.
    kept: V,
    /// The new count of significant coefficients.
    significant: V,
    /// The lanes where the failed test is in the word, and comes before the last coefficient.
    fits: V::Mask,
}

impl<V: Vector> Plane<V> {
    #[inline(always)]
    fn parse<const SIZE: usize>(window: Double<V>, raw_count: V) -> Self {
        let bits = if SIZE == 64 {
            window.word_at(raw_count)
        } else {
            window.low >> raw_count
        };
        let before_end = group_test::before_end(bits);
        let tests = bits & before_end;
        let test_length = before_end.count_ones();
        let kept = raw_count + test_length;
        // Each new one comes with one test that succeeds, and every other bit is a coefficient's.
        let significant = kept - tests.count_ones().shr_by(1);
        let size = V::of(SIZE as u32);
        // A length of 64 means that the end is not in the word, and one comparison finds both
        // faults. The tests of smaller planes always fit.
        let fits = if SIZE == 64 {
            (significant | test_length).lt(size)
        } else {
            significant.lt(size)
        };
        Self {
            tests,
            test_length,
            kept,
            significant,
            fits,
        }
    }
}

/// Reads the plane on which lanes stopped, unless it is too long for that and left to
/// [`wide`](super::wide). Then gives the words so far their tested bits.
#[inline(always)]
pub(super) fn finish<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    words: &mut [V],
    tested_masks: &[V],
) {
    let before = *cursor;
    let has_stopped = before.planes_read.lt(before.planes);
    let mut last_plane = V::zero();
    if has_stopped.any() {
        let window = window(bytes, before.position);
        let budget = before.limit - before.position;
        let raw_count = before.significant.min(budget);
        let tests = window.word_at(before.significant);
        let step = group_test::step::<V, SIZE>(tests, before.significant, budget - raw_count);
        let has_ended = has_stopped & !step.unfinished;
        let raw_bits = window.low.low_bits(raw_count);
        last_plane = (raw_bits | (step.bits << before.significant)).only(has_ended);
        cursor.position = before.position + (raw_count + step.length).only(has_ended);
        cursor.planes_read = before.planes_read + V::of(1).only(has_ended);
        cursor.significant = V::select(has_ended, step.significant, before.significant);
    }
    let tested_bits = undouble::<V, SIZE>(before.test_string, before.significant);
    // The last plane is shifted into every word, and out of all but the right one.
    let mut last_plane_place = before.planes_read.shl_by(SIZE.ilog2());
    for (word, &tested_mask) in words.iter_mut().zip(tested_masks) {
        *word = *word | (tested_bits & tested_mask) | (last_plane << last_plane_place);
        last_plane_place = last_plane_place - V::of(V::BITS);
    }
}

/// From [`Cursor::test_string`] to one bit for each coefficient, repeated for each plane of a word.
#[inline(always)]
fn undouble<V: Vector, const SIZE: usize>(string: Double<V>, significant: V) -> V {
    let Double { low, high } = string;
    let width = V::of(V::BITS);
    // The string's first bit is the opening test, which is dropped here. After it, there is a bit
    // for each significant coefficient, and every one but the last is doubled.
    let ones = if SIZE == 64 {
        high.count_ones() + low.count_ones()
    } else {
        high.count_ones()
    };
    let length = significant + ones.shr_by(1) - V::of(1);
    let spare_in_high = width - length;
    if SIZE < 64 {
        let mut bits = group_test::data_ones(high >> spare_in_high).close_gaps(2 * SIZE as u32);
        for doubling in SIZE.ilog2()..V::BITS.ilog2() {
            bits = bits | bits.shl_by(1 << doubling);
        }
        return bits;
    }
    // The string moves down to bit 0. Those shifts that do not apply to its length give zero.
    let spare = width + spare_in_high;
    let first_word = (high >> spare_in_high) | (high << (length - width)) | (low >> spare);
    let first_ones = group_test::data_ones(first_word);
    let first_bits = first_ones.close_gaps(64);
    // If the first word ends with a data one, the second begins with its test.
    let second_word = (high >> spare).and_not(first_ones.shr_by(63));
    if !second_word.nonzero().any() {
        return first_bits;
    }
    let second_bits = group_test::data_ones(second_word).close_gaps(64);
    first_bits | (second_bits << (width - first_ones.count_ones()))
}
