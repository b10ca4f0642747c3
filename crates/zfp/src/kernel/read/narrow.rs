//! The decoder for planes that fit in a lane: blocks of 4, 16 or 64 values.
//!
//! The loop handles only *ordinary* planes, which end with a failed test within the word and the
//! budget. A lane that meets any other stays where it is, and one more step serves all of those
//! at the end. As in the encoder, a block's tested bits are collected first and unpacked once.

use super::{Cursor, MOST_GROUPS, group_test, window};
use crate::simd::{Mask, Vector};

/// Gives each group's `words` their raw bits, and marks the tested ones in `fresh`.
#[inline(always)]
pub(super) fn read_ordinary_planes<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursors: &mut [Cursor<V>],
    words: &mut [V],
    fresh: &mut [V],
    stride: usize,
    filled: &mut [usize; MOST_GROUPS],
) {
    let (mut live, mut live_count) = ([0; MOST_GROUPS], 0);
    for (group, cursor) in cursors.iter().enumerate() {
        live[live_count % MOST_GROUPS] = group;
        live_count += usize::from(cursor.precision.nonzero().any());
    }
    let mut windows = [[V::zero(); 2]; MOST_GROUPS];
    while live_count > 0 {
        // Loading for all groups first lets their slow trips through scalar registers overlap.
        for (&group, loaded) in live[..live_count].iter().zip(&mut windows) {
            *loaded = window(bytes, cursors[group].position);
        }
        for turn in 0..std::mem::take(&mut live_count) {
            let group = live[turn];
            let (raw, tested, more) = read_word::<V, SIZE>(windows[turn], &mut cursors[group]);
            let at = group * stride + filled[group];
            (words[at], fresh[at]) = (raw, tested);
            filled[group] += 1;
            live[live_count] = group;
            live_count += usize::from(more.any());
        }
    }
}

/// Reads as many planes as fill a word. Returns their raw bits, a mask of their tested bits, and
/// the lanes that have more to read.
#[inline(always)]
fn read_word<V: Vector, const SIZE: usize>(
    [mut low, mut high]: [V; 2],
    cursor: &mut Cursor<V>,
) -> (V, V, V::Mask) {
    let (one, size) = (V::of(1), V::of(SIZE as u32));
    let Cursor {
        mut position,
        limit,
        precision,
        mut done,
        mut significant,
        mut tested,
        ..
    } = *cursor;
    let (mut raw_word, mut fresh_word, mut more) = (V::zero(), V::zero(), done.lt(precision));
    for index in 0..(V::BITS / SIZE as u32).max(1) {
        let bits = if SIZE == 64 {
            V::funnel_shr(low, high, significant)
        } else {
            low >> significant
        };
        let before_end = group_test::before_end(bits);
        let (code, count) = (bits & before_end, before_end.count_ones());
        let kept = significant + count;
        // Each new one comes with one test that succeeds.
        let passed = kept - code.count_ones().shr_by(1);
        let end = position + kept;
        // A count of 64 means that the end is not in the word. Smaller planes always fit.
        let fits = if SIZE == 64 {
            (passed | count).lt(size)
        } else {
            passed.lt(size)
        };
        let ordinary = more & fits & end.lt(limit);

        let after = V::select(ordinary, passed, significant);
        let untested = V::ones() << significant;
        raw_word = raw_word
            | low
                .and_not(untested)
                .only(ordinary)
                .shl_by(index * SIZE as u32);
        fresh_word = fresh_word | untested.low_bits(after).shl_by(index * SIZE as u32);
        let count = count.only(ordinary);
        if SIZE == 64 {
            tested[0] = V::funnel_shr(tested[0], tested[1], count);
        }
        tested[1] = V::funnel_shr(tested[1], code, count);
        if SIZE < 64 {
            // Lanes that did not move are left out by `more`, so their window no longer matters.
            let length = kept + one;
            (low, high) = (V::funnel_shr(low, high, length), high >> length);
        }
        significant = after;
        position = V::select(ordinary, end + one, position);
        done = V::select(ordinary, done + one, done);
        more = ordinary & done.lt(precision);
        // Few lanes often stop together, and long before a word of eight planes is full.
        if SIZE == 4 && V::LANES <= 4 && !more.any() {
            break;
        }
    }
    (cursor.position, cursor.done, cursor.significant) = (position, done, significant);
    cursor.tested = tested;
    (raw_word, fresh_word, more)
}

/// Reads the plane on which lanes stopped, unless it is too long for that and left to
/// [`wide`](super::wide), and gives the words so far their tested bits.
#[inline(always)]
pub(super) fn finish<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    words: &mut [V],
    fresh: &[V],
) {
    let Cursor {
        position,
        limit,
        precision,
        done,
        significant,
        tested,
        ..
    } = *cursor;
    let (stopped, mut last_plane) = (done.lt(precision), V::zero());
    if stopped.any() {
        let [low, high] = window(bytes, position);
        let raw_count = significant.min(limit - position);
        let bits = V::funnel_shr(low, high, significant);
        let step = group_test::step::<V, SIZE>(bits, significant, limit - position - raw_count);
        let ended = stopped & !step.unfinished;
        last_plane = (low.low_bits(raw_count) | (step.bits << significant)).only(ended);
        cursor.position = position + (raw_count + step.length).only(ended);
        cursor.done = done + V::of(1).only(ended);
        cursor.significant = V::select(ended, step.significant, significant);
    }
    let tested = unpack::<V, SIZE>(tested, significant);
    let mut last_place = done.shl_by(SIZE.ilog2());
    for (word, &fresh) in words.iter_mut().zip(fresh) {
        *word = *word | (tested & fresh) | (last_plane << last_place);
        last_place = last_place - V::of(V::BITS);
    }
}

/// From [`Cursor::tested`] to one bit for each coefficient, repeated for each plane of a word.
#[inline(always)]
fn unpack<V: Vector, const SIZE: usize>([low, high]: [V; 2], significant: V) -> V {
    let width = V::of(V::BITS);
    // The string's first bit is the opening test. After it, every one but the last is doubled.
    let ones = if SIZE == 64 {
        high.count_ones() + low.count_ones()
    } else {
        high.count_ones()
    };
    let length = significant + ones.shr_by(1) - V::of(1);
    let (below, above) = (width - length, length - width);
    if SIZE < 64 {
        let mut bits = group_test::data_ones(high >> below).close_gaps(2 * SIZE as u32);
        for doubling in SIZE.ilog2()..V::BITS.ilog2() {
            bits = bits | bits.shl_by(1 << doubling);
        }
        return bits;
    }
    let first = group_test::data_ones((high >> below) | (high << above) | (low >> (width + below)));
    let (bits, second) = (
        first.close_gaps(64),
        (high >> (width + below)).and_not(first.shr_by(63)),
    );
    if !second.nonzero().any() {
        return bits;
    }
    bits | (group_test::data_ones(second).close_gaps(64) << (width - first.count_ones()))
}
