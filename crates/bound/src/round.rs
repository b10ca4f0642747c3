//! Meets a bound by rounding, which leaves zeros in the low bits for a lossless codec to drop.

use fieldpack_array::{Array, DataType, with_float};
use fieldpack_dataset::markers::Ordinary;

use crate::{
    Errors, Limit,
    float::{BLOCK, Flags, Float, LargestErrors, Stored, finite_limits, load},
};

/// Rounds the ordinary values of an array of floats. A value stays as it is if rounding would miss
/// the limit, or it would no longer be ordinary. Zeros stay zero, and no sign turns.
pub fn round(values: &mut Array, limit: Limit, ordinary: &Ordinary) -> Errors {
    match limit {
        Limit::Abs(bound) => {
            // The largest power of two within twice the bound. A float's exponent alone is that.
            let step = f64::from_bits((2.0 * bound).to_bits() & f64::INFINITY.to_bits());
            round_to_multiples(values, step, bound, ordinary)
        }
        Limit::Rel(fraction) => with_float!(values.data_type(), T => {
            let Some(rule) = Significand::within(fraction) else { return Errors::default() };
            apply::<T, _>(values.values_mut(), rule, ordinary)
        }),
        Limit::Exact | Limit::Rate(_) | Limit::Precision(_) => Errors::default(),
    }
}

/// As [`round`] under an absolute `bound`, to multiples of `step`.
pub fn round_to_multiples(
    values: &mut Array,
    step: f64,
    bound: f64,
    ordinary: &Ordinary,
) -> Errors {
    with_float!(values.data_type(), T => {
        apply::<T, _>(values.values_mut(), Multiples::new(step, bound), ordinary)
    })
}

/// The coarsest step for a codec that takes any, with some room for the rounding of its multiples.
pub fn widest_step(data_type: DataType, bound: f64) -> Option<f64> {
    let step = data_type.nearest_float(1.98 * bound);
    (data_type.size() >= 4 && (1e-30..1e30).contains(&step)).then_some(step)
}

/// A way to round, and the bound that it aims at.
///
/// The bound is checked in the values' own type. That is exact, because a rounded value is zero or
/// within a factor of two of its original, and such floats subtract without error.
trait Rule<F>: Copy {
    fn rounded(self, value: F) -> F;
    fn allows(self, error: F, magnitude: F) -> bool;
}

#[derive(Clone, Copy)]
struct Multiples<F> {
    step: F,
    inverse_step: F,
    bound: F,
}

impl<F: Float> Multiples<F> {
    fn new(step: f64, bound: f64) -> Self {
        Self {
            step: F::from_f64(step),
            inverse_step: F::from_f64(1.0 / step),
            bound: F::at_most(bound),
        }
    }
}

impl<F: Float> Rule<F> for Multiples<F> {
    #[inline(always)]
    fn rounded(self, value: F) -> F {
        // Adding zero turns -0 into 0.
        (value * self.inverse_step).round_ties_even() * self.step + F::ZERO
    }

    #[inline(always)]
    fn allows(self, error: F, _: F) -> bool {
        error <= self.bound
    }
}

#[derive(Clone, Copy)]
struct Significand<F> {
    dropped_bits: u32,
    fraction: F,
}

impl<F: Float> Significand<F> {
    /// Keeping `n` leading bits errs by at most `2^-n` of the value. `None` if all are needed.
    fn within(fraction: f64) -> Option<Self> {
        let kept_bits =
            (1..F::SIGNIFICAND_BITS).find(|&bits| 0.5f64.powi(bits as i32) <= fraction)?;
        Some(Self {
            dropped_bits: F::SIGNIFICAND_BITS - kept_bits,
            fraction: F::at_most(fraction),
        })
    }
}

impl<F: Float> Rule<F> for Significand<F> {
    #[inline(always)]
    fn rounded(self, value: F) -> F {
        value.without_last_bits(self.dropped_bits)
    }

    /// The product may have been rounded up by less than a step, so it must not be reached.
    #[inline(always)]
    fn allows(self, error: F, magnitude: F) -> bool {
        error < self.fraction * magnitude
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn apply<T: Stored, R: Rule<T::Wide>>(values: &mut [T], rule: R, ordinary: &Ordinary) -> Errors {
    let zero = <T::Wide as Float>::ZERO;
    let mut spare = [zero; BLOCK];
    let mut rounded = [zero; BLOCK];
    let mut involves_marker = Flags::none();
    let mut largest = LargestErrors::new();
    let [lowest, highest] = finite_limits::<T>(ordinary.valid_range);
    let is_valid = |value: T::Wide| (lowest <= value) & (value <= highest);
    for block in values.chunks_mut(BLOCK) {
        let originals = load(block, zero, &mut spare);
        involves_marker.mark(originals, &ordinary.markers, |value, marker| {
            (value == marker) | (rule.rounded(value) == marker)
        });
        for (index, (result, &original)) in rounded.iter_mut().zip(originals).enumerate() {
            let candidate = rule.rounded(original);
            let error = (candidate - original).abs();
            // NaN and the infinities have an error of NaN, which no rule allows.
            let is_allowed = rule.allows(error, original.abs())
                & is_valid(original)
                & is_valid(candidate)
                & !involves_marker.is_set(index);
            *result = if is_allowed { candidate } else { original };
            largest.add(if is_allowed { error } else { zero }, original.abs());
        }
        T::narrow(&rounded[..block.len()], block);
    }
    largest.errors()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::testing::{awkward_ordinary, awkward_values};

    #[test]
    fn a_thousandth_keeps_ten_bits_and_ties_go_to_even() {
        let mut values = Array::vector(&[1023.4f32, 1025.0, 1027.0, -0.0]);
        let errors = round(&mut values, Limit::Rel(1e-3), &Ordinary::default());
        let bits = |values: &[f32]| {
            values
                .iter()
                .map(|value| value.to_bits())
                .collect::<Vec<_>>()
        };
        assert_eq!(bits(values.values()), bits(&[1023.0, 1024.0, 1028.0, -0.0]));
        assert_eq!(errors.absolute, 1.0);
    }

    #[test]
    fn an_absolute_bound_rounds_to_a_power_of_two() {
        let mut values = Array::vector(&[0.3f64, -0.1, 7.76]);
        round(&mut values, Limit::Abs(0.3), &Ordinary::default());
        assert_eq!(values.values::<f64>(), [0.5, 0.0, 8.0]);
    }

    #[test]
    fn any_values_keep_any_limit_and_the_errors_are_reported() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let ordinary = awkward_ordinary(&mut random);
            let originals = awkward_values(&mut random);
            let limit = match random.u8(..3) {
                0 => Limit::Rel(10f64.powf(-17.0 * random.f64())),
                1 => Limit::Abs(10f64.powf(-6.0 * random.f64())),
                _ => Limit::Abs(2f64.powi(random.i32(-1074..1024))),
            };
            let mut rounded = originals.clone();
            let reported = round(&mut rounded, limit, &ordinary);

            let size = originals.data_type().size();
            let mut largest_error = 0f64;
            for (index, (before, after)) in originals
                .to_f64()
                .into_iter()
                .zip(rounded.to_f64())
                .enumerate()
            {
                if !ordinary.contains(before) || !ordinary.contains(after) {
                    let bytes = index * size..(index + 1) * size;
                    assert_eq!(originals.bytes()[bytes.clone()], rounded.bytes()[bytes]);
                    continue;
                }
                let allowed = match limit {
                    Limit::Abs(bound) => bound,
                    Limit::Rel(fraction) => fraction * before.abs(),
                    _ => unreachable!(),
                };
                assert!(
                    (after - before).abs() <= allowed,
                    "{before} became {after} in {limit:?}"
                );
                assert!(before * after >= 0.0 && (before != 0.0 || after == 0.0));
                largest_error = largest_error.max((after - before).abs());
            }
            assert_eq!(reported.absolute, largest_error);
        }
    }
}
