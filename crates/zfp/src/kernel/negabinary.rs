//! Between two's complement and base −2, in which small numbers of either sign have leading zeros.
//!
//! Let `N` mark the digits whose weights are negative. Flipping such a digit `d` to `1 − d` and
//! reading it in base 2 turns `−d × 2^k` into `2^k − d × 2^k`. So `digits ^ N` is
//! `value + N`, which gives both directions in two operations.

use crate::simd::Vector;

const NEGATIVE_DIGITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

#[inline(always)]
fn to_digits<V: Vector>(value: V) -> V {
    (value + V::splat(NEGATIVE_DIGITS)) ^ V::splat(NEGATIVE_DIGITS)
}

#[inline(always)]
pub(super) fn from_digits<V: Vector>(digits: V) -> V {
    (digits ^ V::splat(NEGATIVE_DIGITS)) - V::splat(NEGATIVE_DIGITS)
}

/// Converts all coefficients, and returns the digits that are one in any but the first, the mean.
#[inline(always)]
pub(super) fn block_to_digits<V: Vector>(coefficients: &mut [V]) -> V {
    let mut detail = V::zero();
    // A mask leaves the mean out, so that the first row needs no code of its own.
    let mut first_counts = V::zero();
    let (rows, _) = coefficients.as_chunks_mut::<4>();
    for row in rows {
        for x in 0..4 {
            row[x] = to_digits(row[x]);
        }
        detail = detail | ((row[0] & first_counts) | row[1] | (row[2] | row[3]));
        first_counts = V::ones();
    }
    detail
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::{
        reference::{int2uint, number::Int},
        simd::Simd,
        testing::{Lanes, Sample, lane, random_lanes, test_on_each_path},
    };

    test_on_each_path!(digits_are_the_references: [i32], [i64]);

    fn digits_are_the_references<S: Simd, T: Sample>(rng: &mut Rng) {
        let values: Vec<Lanes<S, T>> = (0..8).map(|_| random_lanes(rng)).collect();
        let mut digits = values.clone();
        let detail = block_to_digits(&mut digits);
        for index in 0..S::LANES {
            for (&value, &digits) in values.iter().zip(&digits) {
                let value = lane(value, index);
                assert_eq!(lane(digits, index), int2uint(T::Int::from_bits(value)));
                assert_eq!(lane(from_digits(digits), index), value);
            }
            let others = digits[1..].iter().map(|&digits| lane(digits, index));
            assert_eq!(
                lane(detail, index),
                others.fold(0, |any, digits| any | digits)
            );
        }
    }
}
