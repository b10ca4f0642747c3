//! Parses the group-tested part of a plane without a loop over its bits.
//!
//! After the opening test, the code is a string of `0` (a zero), `11` (a one, and more follow) and
//! at last `10` (a one, and no more). So a run of ones alternates between data and tests, starting
//! with data, and the plane ends after the first run of odd length. Think of the opening test as
//! following a data one at position −1.
//!
//! Carries find that run. A carry put in at the start of a run ripples to the zero after it, so if
//! only runs that start at even positions get one, each such zero learns the parity of its run's
//! start. Its own position gives the parity of the end.

use crate::simd::Vector;

pub(super) const EVEN: u64 = 0x5555_5555_5555_5555;

/// For bits that begin with a test, a word whose lowest one marks the first test that fails. It
/// serves both lanes and single words: `$splat` makes a constant of the right type.
macro_rules! failed_tests {
    ($bits:expr, $splat:expr) => {{
        use $crate::kernel::read::group_test::EVEN;
        (($bits - (($bits + $bits) | $splat(EVEN))) ^ $splat(!EVEN)) & ($bits ^ $splat(u64::MAX))
    }};
}
pub(super) use failed_tests;

/// For bits that begin with a test: a mask of those before the first test that fails.
#[inline(always)]
pub(crate) fn before_end<V: Vector>(bits: V) -> V {
    failed_tests!(bits, V::splat).trailing_mask()
}

/// For bits that begin with data: the ones that are data, which are those whose position has the
/// same parity as the start of their run.
#[inline(always)]
pub(crate) fn data_ones<V: Vector>(bits: V) -> V {
    let even_starts = (bits & V::splat(EVEN)).and_not(bits + bits);
    bits & ((bits + even_starts) ^ V::splat(EVEN))
}

/// The part of a plane that one word of the stream holds.
pub(super) struct Step<V: Vector> {
    /// The coefficients' bits, from the first that was not yet significant.
    pub bits: V,
    /// The new count of significant coefficients.
    pub significant: V,
    pub length: V,
    /// Lanes whose plane goes on, at a test `length` bits further.
    pub unfinished: V::Mask,
    /// One where that test is not in the stream, since the word ended within a run of zeros.
    pub pretend_test: V,
}

/// Parses a word that begins with a test, minding the implied last one and the bit budget.
#[inline(always)]
pub(super) fn step<V: Vector, const SIZE: usize>(bits: V, significant: V, budget: V) -> Step<V> {
    let (one, size) = (V::of(1), V::of(SIZE as u32));
    // If the budget ends within a run of zeros, the decoder sets the next coefficient's bit. A one
    // planted there does just that, and where a test was due instead it has no effect.
    let planted = one << budget;
    let bits = bits.low_bits(budget) | planted;
    let taken = before_end(bits) & (planted + planted - one) & V::ones().shr_by(1);
    let (ones, count) = (data_ones((bits & taken).shr_by(1)), taken.count_ones());
    let tests = (ones.shl_by(2) | one) & taken;
    let passed = significant + count - tests.count_ones();

    let explicit = size - one - significant;
    let decoded = ones.close_gaps(2 * SIZE as u32).low_bits(explicit);
    let word_used_up = count.eq(V::of(V::BITS - 1)) & !budget.lt(count);
    // The longest code for 16 values just fills the word, so the implied one is not seen to pass.
    let reached_last = if SIZE == 16 {
        word_used_up | !passed.lt(size)
    } else {
        !passed.lt(size)
    };
    let unfinished = word_used_up & !reached_last;
    let pretend_test = ones.shr_by(V::BITS - 3) ^ one;
    let open_length = V::select(unfinished, count - pretend_test, count + one);
    Step {
        bits: decoded | (one << explicit).only(reached_last),
        significant: passed.min(size),
        length: V::select(
            reached_last,
            one + explicit + decoded.count_ones(),
            open_length,
        )
        .min(budget),
        unfinished,
        pretend_test,
    }
}
