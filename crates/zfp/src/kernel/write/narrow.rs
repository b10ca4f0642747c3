//! The coder for planes that fit in a lane: blocks of 4, 16 or 64 values.
//!
//! Each coefficient is group tested in at most one plane, so the tested bits of *all* planes fit
//! in one word. Write a `1`, then that word with every one doubled: each plane's tested part is
//! the next slice of this string, followed by a `0`. The costly doubling thus happens once a
//! block. Better still, once the string is shifted right by the number of ones used so far, the
//! next slice begins at bit `n`, just where the plane's raw bits end. One select joins them.

use super::{Opening, double_ones, pieces::Pieces};
use crate::{
    format::Format,
    simd::{Mask, Vector},
};

/// What the first pass learns about a group.
pub(super) struct Survey<V> {
    /// Each block's length, before any budget.
    pub lengths: V,
    tested: V,
    /// The words that have group tests in any lane. The others are written as they are.
    coded_words: usize,
}

impl<V: Vector> Survey<V> {
    /// Whether some plane might be too long for one piece, which takes nearly all ones.
    #[inline(always)]
    pub(super) fn is_too_dense(&self) -> bool {
        V::of(56).lt(self.tested.count_ones()).any()
    }
}

#[inline(always)]
fn plane<V: Vector, const SIZE: usize>(word: V, index: usize) -> V {
    word.shr_by((index * SIZE) as u32) & V::splat(u64::MAX >> (64 - SIZE.min(64)))
}

/// Logs each plane's count of significant coefficients and of new ones, and sums the lengths.
#[inline(always)]
pub(super) fn survey<V: Vector, const SIZE: usize>(
    format: &Format,
    opening: &Opening<V>,
    words: &[V],
    log: &mut [[V; 2]],
) -> Survey<V> {
    let per_word = (V::BITS as usize / SIZE).max(1);
    let (size, one) = (V::of(SIZE as u32), V::of(1));
    let explicit = V::ones().low_bits(size - one);
    let (mut significant, mut tested) = (opening.significant, opening.significant);
    let mut untested = explicit ^ significant;
    let (mut lengths, mut planes_left, mut coded_words) = (opening.length, opening.planes_left, 0);
    for (&word, log) in words.iter().zip(log.chunks_exact_mut(per_word)) {
        for index in 0..per_word {
            let bits = plane::<V, SIZE>(word, index);
            let fresh = bits & untested;
            significant = significant.max(V::of(V::BITS) - bits.leading_zeros());
            untested = explicit & (V::ones() << significant);
            tested = tested | fresh;
            let ones = fresh.count_ones();
            log[index] = [significant, ones];
            let length = (significant + one).min(size) + ones;
            lengths = lengths + length.only(V::zero().lt(planes_left));
            planes_left = planes_left - one;
        }
        coded_words += 1;
        let wanted = V::zero().lt(planes_left) & lengths.lt(V::of(format.max_bits));
        if !(wanted & significant.lt(size)).any() {
            break;
        }
    }
    let raw_bits = planes_left.max(V::zero()).shl_by(SIZE.ilog2());
    Survey {
        lengths: lengths + raw_bits,
        tested,
        coded_words,
    }
}

/// Codes the planes, one piece for each word.
#[inline(always)]
pub(super) fn write<V: Vector, const SIZE: usize>(
    opening: &Opening<V>,
    survey: &Survey<V>,
    words: &[V],
    log: &[[V; 2]],
    pieces: &mut Pieces<V>,
) {
    let per_word = (V::BITS as usize / SIZE).max(1);
    let (size, one, width) = (V::of(SIZE as u32), V::of(1), V::of(V::BITS));
    let mut string = [double_ones(survey.tested).shl_by(1) | one, V::zero()];
    if SIZE == 64 {
        let lower = survey.tested & V::of(u32::MAX);
        let (upper, at) = (
            double_ones(survey.tested.shr_by(32)),
            lower.count_ones() + V::of(33),
        );
        // Only 32 ones make the lower half's code spill into the second word.
        let overflow = one.only(width.lt(at));
        string = [
            string[0] | (upper << at),
            (upper >> (width - at)) | (upper << (at - width)) | overflow,
        ];
    }

    let (coded, raw) = words.split_at(survey.coded_words);
    let (mut untested, mut used) = (V::ones() ^ opening.significant, opening.significant);
    for (&word, log) in coded.iter().zip(log.chunks_exact(per_word)) {
        let (mut joined, mut joined_length) = ([V::zero(); 2], V::zero());
        for index in 0..per_word {
            let [significant, ones] = log[index];
            let slice = if SIZE == 64 {
                V::funnel_shr(string[0], string[1], used)
            } else {
                string[0] >> used
            };
            let code = V::select_bits(untested, slice, word.shr_by((index * SIZE) as u32));
            let (kept, length) = (significant + ones, (significant + one).min(size) + ones);
            if SIZE == 64 {
                pieces.push([code, string[1] >> used], kept, length);
            } else {
                // Only the last plane of a word can cross into the second word of the piece.
                let code = code.low_bits(kept);
                joined = [
                    joined[0] | (code << joined_length),
                    code >> (width - joined_length),
                ];
                joined_length = joined_length + length;
            }
            (untested, used) = (V::ones() << significant, used + ones);
        }
        if SIZE < 64 {
            pieces.push(joined, joined_length, joined_length);
        }
    }
    for &word in raw {
        if !pieces.unfinished().any() {
            break;
        }
        pieces.push_word(word, width);
    }
}
