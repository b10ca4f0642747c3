//! The coder for planes of any number of 64-bit words: blocks of 256 values, and the rare blocks
//! of 64 that [`narrow`](super::narrow) declines. It codes 32 coefficients to a piece.

use super::{Opening, double_ones, pieces::Pieces};
use crate::{
    format::Format,
    simd::{Mask, Vector},
};

/// Logs each plane's count of significant coefficients. Returns the blocks' lengths before any
/// budget, and the number of planes that have group tests in any lane.
#[inline(always)]
pub(super) fn survey<V: Vector, const SIZE: usize>(
    format: &Format,
    opening: &Opening<V>,
    words: &[V],
    log: &mut [[V; 2]],
) -> (V, usize) {
    let (size, one) = (V::of(SIZE as u32), V::of(1));
    let (mut lengths, mut planes_left) = (opening.length, opening.planes_left);
    let (mut significant, mut coded_planes) = (opening.significant, 0);
    for (plane, log) in words.chunks_exact(SIZE.div_ceil(64)).zip(log) {
        let (before, mut ones) = (significant, V::zero());
        for (index, &word) in plane.iter().enumerate() {
            let first = 64 * index as u32;
            let explicit = V::splat(u64::MAX >> u32::from(index + 1 == plane.len()));
            let untested = explicit & (V::ones() << (before - V::of(first)).max(V::zero()));
            ones = ones + (word & untested).count_ones();
            let reach = V::of(first + 64) - word.leading_zeros();
            significant = significant.max(reach.only(word.nonzero()));
        }
        log[0] = significant;
        let length = (significant + one).min(size) + ones;
        lengths = lengths + length.only(V::zero().lt(planes_left));
        planes_left = planes_left - one;
        coded_planes += 1;
        let wanted = V::zero().lt(planes_left) & lengths.lt(V::of(format.max_bits));
        if !(wanted & significant.lt(size)).any() {
            break;
        }
    }
    (
        lengths + planes_left.max(V::zero()).shl_by(SIZE.ilog2()),
        coded_planes,
    )
}

/// Codes the planes, of which the first `log.len()` have group tests.
#[inline(always)]
pub(super) fn write<V: Vector, const SIZE: usize>(
    opening: &Opening<V>,
    words: &[V],
    log: &[[V; 2]],
    pieces: &mut Pieces<V>,
) {
    let (size, one, zero) = (V::of(SIZE as u32), V::of(1), V::zero());
    let (coded, raw) = words.split_at(log.len() * SIZE.div_ceil(64));
    let mut before = opening.significant;
    for (plane, &[after, _]) in coded.chunks_exact(SIZE.div_ceil(64)).zip(log) {
        let live = pieces.unfinished();
        let tested_end = after.min(size - one);
        // Where the `0` of the last group test belongs: after the last new one, if there is any.
        let last = V::select(after.lt(size), before.max(after - one), V::ones());
        let mut first = 0;
        while first < SIZE as u32 && (live & V::of(first).lt(after + one)).any() {
            let word = plane[first as usize / 64];
            if first % 64 == 0 && !(live & before.lt(V::of(first + 64))).any() {
                pieces.push_word(word, V::of(64));
                first += 64;
                continue;
            }
            let (start, half) = (V::of(first), V::of(32));
            let bits = word.shr_by(first % 64);
            let raw_count = (before - start).max(zero).min(half);
            let tested_count = (tested_end - start).max(zero).min(half) - raw_count;
            let tested_count = tested_count.max(zero);
            let fresh = (bits >> raw_count).low_bits(tested_count);
            let first_test = one.only(before.shr_by(5).eq(start.shr_by(5)));
            let last_test = one.only(last.shr_by(5).eq(start.shr_by(5)));

            let (body, body_at) = (double_ones(fresh), raw_count + first_test);
            let low = bits.low_bits(raw_count) | (first_test << raw_count) | (body << body_at);
            let length = body_at + tested_count + fresh.count_ones();
            pieces.push(
                [low, body >> (V::of(64) - body_at)],
                length - last_test,
                length,
            );
            first += 32;
        }
        before = after;
    }
    for &word in raw {
        if !pieces.unfinished().any() {
            break;
        }
        pieces.push_word(word, V::of(64));
    }
}
