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
const MOST_ROUNDS: usize = 8;
/// If more than this share of the values miss their windows, nudging will not settle them.
const HOPELESS: f64 = 0.02;

/// A chunk of whole velocity blocks, in the shape that ZFP is told.
pub(super) struct Distributions<'a, T> {
    pub values: &'a [T],
    pub shape: &'a [usize],
    pub block_size: usize,
    pub bound: f64,
}

impl<T: Scalar + Element> Distributions<'_, T> {
    /// The least and the greatest that a value may come back as.
    fn window(&self, value: T) -> [f64; 2] {
        let value = Element::to_f64(value);
        [(value - self.bound).max(value.min(0.0)), value + self.bound]
    }

    /// Fills `input` with values that come back within their windows, as `decoded`, in the mode
    /// that is returned.
    pub(super) fn find_input(&self, input: &mut [T], decoded: &mut [T]) -> Result<Option<Mode>> {
        for loosening in LOOSENINGS {
            let mode = Mode::Accuracy(loosening * self.bound);
            self.aim_at_middles(input);
            for _ in 0..MOST_ROUNDS {
                let view = zfp::View::new(input, self.shape).map_err(zfp_error)?;
                let mut output = zfp::ViewMut::new(decoded, self.shape).map_err(zfp_error)?;
                match Encoder::new(mode).reconstruct(&view, &mut output) {
                    Err(zfp::Error::NotFinite) => return Ok(None),
                    outcome => outcome.map_err(zfp_error)?,
                }
                match self.nudge(input, decoded) {
                    0 => return Ok(Some(mode)),
                    misses if misses as f64 > HOPELESS * input.len() as f64 => break,
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    /// A block whose values may all be zero becomes so, and then takes a single bit.
    fn aim_at_middles(&self, input: &mut [T]) {
        let blocks = self
            .values
            .chunks(self.block_size)
            .zip(input.chunks_mut(self.block_size));
        for (values, input) in blocks {
            let is_faint = values
                .iter()
                .all(|&value| Element::to_f64(value).abs() <= self.bound);
            for (&value, input) in values.iter().zip(input) {
                let [low, high] = self.window(value);
                *input = Element::from_f64(if is_faint { 0.0 } else { low.midpoint(high) });
            }
        }
    }

    /// Moves each input that missed its window by half of its miss of the middle, and counts those.
    fn nudge(&self, input: &mut [T], decoded: &[T]) -> usize {
        let mut misses = 0;
        for ((&value, input), &decoded) in self.values.iter().zip(input).zip(decoded) {
            let [low, high] = self.window(value);
            let decoded = Element::to_f64(decoded);
            if !(low..=high).contains(&decoded) {
                let step = (low.midpoint(high) - decoded) / 2.0;
                *input = Element::from_f64(Element::to_f64(*input) + step);
                misses += 1;
            }
        }
        misses
    }
}
