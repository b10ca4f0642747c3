//! Lossy ZFP for distributions, in which no value may turn negative.
//!
//! ZFP's errors have both signs, and most values of a distribution lie within the bound of zero. So
//! each value has a *window* that it must come back in, which is cut off at zero. The codec is not
//! given the value itself but the middle of its window. The few that still land outside are nudged
//! the other way, and a few rounds of that settle them. That is a quarter smaller than rounding.

use fieldpack_array::{Element, stream::zfp_error};
use fieldpack_runtime::Result;
use fieldpack_zfp::{self as zfp, Encoder, Mode, Scalar};

/// The tolerances to try, as multiples of the bound. ZFP's errors stay well below its tolerance.
const LOOSENINGS: [f64; 2] = [4.0, 2.0];
const MAX_ROUNDS: usize = 8;
/// If more than this share of the values miss their windows, nudging will not settle them.
const HOPELESS_SHARE: f64 = 0.02;

/// A chunk of whole velocity blocks.
pub(super) struct Distributions<'a, T> {
    pub values: &'a [T],
    /// The shape that ZFP is told.
    pub shape: &'a [usize],
    /// The number of values in a velocity block.
    pub block_size: usize,
    /// The largest absolute error.
    pub bound: f64,
}

/// What one value may come back as.
struct Window {
    low: f64,
    high: f64,
}

impl Window {
    /// A value that is negative already may stay so, but may not get any lower.
    fn around(value: impl Element, bound: f64) -> Self {
        let value = value.to_f64();
        Self {
            low: (value - bound).max(value.min(0.0)),
            high: value + bound,
        }
    }

    fn middle(&self) -> f64 {
        self.low.midpoint(self.high)
    }

    fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

impl<T: Scalar + Element> Distributions<'_, T> {
    /// Looks for an `input` to ZFP, and a mode, in which each value comes back within its window.
    /// If it returns a mode, `decoded` holds what comes back.
    pub(super) fn find_input(&self, input: &mut [T], decoded: &mut [T]) -> Result<Option<Mode>> {
        for loosening in LOOSENINGS {
            let mode = Mode::Accuracy(loosening * self.bound);
            self.aim_at_middles(input);
            for _ in 0..MAX_ROUNDS {
                let view = zfp::View::new(input, self.shape).map_err(zfp_error)?;
                let mut output = zfp::ViewMut::new(decoded, self.shape).map_err(zfp_error)?;
                match Encoder::new(mode).reconstruct(&view, &mut output) {
                    Err(zfp::Error::NotFinite) => return Ok(None),
                    outcome => outcome.map_err(zfp_error)?,
                }
                let misses = self.nudge(input, decoded);
                if misses == 0 {
                    return Ok(Some(mode));
                }
                if misses as f64 > HOPELESS_SHARE * input.len() as f64 {
                    break;
                }
            }
        }
        Ok(None)
    }

    /// Sets each input to the middle of its window. But a block whose values may all be zero
    /// becomes so, and then takes a single bit.
    fn aim_at_middles(&self, input: &mut [T]) {
        let blocks = self.values.chunks(self.block_size);
        for (block, input) in blocks.zip(input.chunks_mut(self.block_size)) {
            let is_faint = block
                .iter()
                .all(|&value| Element::to_f64(value).abs() <= self.bound);
            for (&value, input) in block.iter().zip(input) {
                let window = Window::around(value, self.bound);
                *input = Element::from_f64(if is_faint { 0.0 } else { window.middle() });
            }
        }
    }

    /// Moves each input that came back outside its window, by half of its distance from the middle.
    /// Returns how many those were.
    fn nudge(&self, input: &mut [T], decoded: &[T]) -> usize {
        let mut misses = 0;
        for ((&value, input), &decoded) in self.values.iter().zip(input).zip(decoded) {
            let window = Window::around(value, self.bound);
            let decoded = Element::to_f64(decoded);
            if !window.contains(decoded) {
                let step = (window.middle() - decoded) / 2.0;
                *input = Element::from_f64(Element::to_f64(*input) + step);
                misses += 1;
            }
        }
        misses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_falling_tail_comes_back_within_the_bound_and_not_below_zero() {
        let bound = 1e-3;
        let values: Vec<f64> = (0..1024)
            .map(|index| (-f64::from(index) / 80.0).exp())
            .collect();
        let distributions = Distributions {
            values: &values,
            shape: &[64, 4, 4],
            block_size: 64,
            bound,
        };
        let mut input = vec![0.0; 1024];
        let mut decoded = vec![0.0; 1024];
        assert!(
            distributions
                .find_input(&mut input, &mut decoded)
                .unwrap()
                .is_some()
        );
        for (value, decoded) in values.iter().zip(&decoded) {
            assert!(
                *decoded >= 0.0 && (decoded - value).abs() <= bound,
                "{value} {decoded}"
            );
        }
        assert_eq!(decoded[960..], [0.0; 64]);
    }
}
