//! Meets a bound by rounding, which leaves zeros in the low bits for a lossless codec to drop.

use fieldpack_array::{DataType, Element};

use crate::bound::{Errors, Limit};

/// Rounds the ordinary values. One stays as it is if rounding would miss the limit, overflow, or
/// turn it into a marker.
pub(super) fn round<T: Element>(values: &mut [T], limit: Limit, markers: &[f64]) -> Errors {
    match limit {
        Limit::Abs(bound) => {
            // Beside this number, floats are the largest power of two within twice the bound apart.
            // So adding it rounds to that grid, and taking it off again is exact. -0 becomes 0.
            let shift =
                f64::from_bits(bound.to_bits() & f64::INFINITY.to_bits()) * (3u64 << 52) as f64;
            replace(values, markers, |value| (value + shift) - shift, |_| bound)
        }
        Limit::Rel(bound) => {
            // Veltkamp's split keeps this many leading bits, so the error is within 2^-bits.
            let bits = (1..53).find(|&bits| 0.5f64.powi(bits) <= bound).unwrap_or(53);
            let splitter = 2f64.powi(53 - bits) + 1.0;
            replace(
                values,
                markers,
                |value| value * splitter - (value * splitter - value),
                |value| bound * value.abs(),
            )
        }
        Limit::Exact | Limit::Mode(_) => Errors::default(),
    }
}

/// The coarsest grid for a codec that takes any, with some room for the rounding of its multiples.
pub(super) fn widest_step(data_type: DataType, limit: Limit) -> Option<f64> {
    let Limit::Abs(bound) = limit else { return None };
    Some(data_type.nearest_float(1.98 * bound))
        .filter(|step| data_type.size() >= 4 && (1e-30..1e30).contains(step))
}

/// As [`round`], to multiples of `step`.
pub(super) fn round_to<T: Element>(
    values: &mut [T],
    step: f64,
    bound: f64,
    markers: &[f64],
) -> Errors {
    // Adding zero turns -0 into 0.
    replace(values, markers, |value| (value / step).round_ties_even() * step + 0.0, |_| bound)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn replace<T: Element, R: Fn(f64) -> f64, B: Fn(f64) -> f64>(
    values: &mut [T],
    markers: &[f64],
    rounded: R,
    bound: B,
) -> Errors {
    // Floats without a sign compare as their bits do, and integer maxima vectorise.
    let (mut absolute, mut relative) = (0i64, 0i64);
    for value in values {
        let original = value.to_f64();
        let candidate = T::from_f64(rounded(original));
        let error = (candidate.to_f64() - original).abs();
        let is_marker =
            markers.iter().any(|&marker| marker == original || marker == candidate.to_f64());
        let keeps = error <= bound(original) && !is_marker;
        *value = if keeps { candidate } else { *value };
        absolute = absolute.max(if keeps { error.to_bits() as i64 } else { 0 });
        relative = relative.max(if keeps && error > 0.0 {
            (error / original.abs()).to_bits() as i64
        } else {
            0
        });
    }
    Errors { absolute: f64::from_bits(absolute as u64), relative: f64::from_bits(relative as u64) }
}
