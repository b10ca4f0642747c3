//! The largest errors among some values, and finding them in a kernel.

use serde::{Deserialize, Serialize};

use crate::float::Float;

/// The largest errors among some values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// The largest error in the values' units.
    pub absolute: f64,
    /// The largest error as a fraction of its value, among the values that are not zero.
    pub relative: f64,
}

impl Errors {
    /// The larger of each kind of error.
    pub fn max(self, other: Self) -> Self {
        Self {
            absolute: self.absolute.max(other.absolute),
            relative: self.relative.max(other.relative),
        }
    }
}

/// The largest errors so far, as [sort keys](Float::sort_key).
pub(crate) struct RunningErrors<F: Float> {
    absolute: F::Bits,
    relative: F::Bits,
}

impl<F: Float> RunningErrors<F> {
    pub(crate) fn new() -> Self {
        Self {
            absolute: F::ZERO.sort_key(),
            relative: F::ZERO.sort_key(),
        }
    }

    /// Counts an `error` of a value of this `magnitude`. A NaN does not count.
    #[inline(always)]
    pub(crate) fn add(&mut self, error: F, magnitude: F) {
        let counts = error > F::ZERO;
        let absolute = if counts { error } else { F::ZERO };
        let relative = if counts & (magnitude > F::ZERO) {
            error / magnitude
        } else {
            F::ZERO
        };
        // Neither is negative, but only `abs` tells the compiler so. Each key is then just bits.
        self.absolute = self.absolute.max(absolute.abs().sort_key());
        self.relative = self.relative.max(relative.abs().sort_key());
    }

    pub(crate) fn errors(&self) -> Errors {
        Errors {
            absolute: F::from_sort_key(self.absolute).to_f64(),
            // The division may have overflowed, and JSON has no infinity.
            relative: F::from_sort_key(self.relative).to_f64().min(f64::MAX),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nan_never_counts_and_a_zero_has_no_relative_error() {
        let mut running = RunningErrors::<f32>::new();
        running.add(1.0, 4.0);
        running.add(3.0, 0.0);
        running.add(f32::NAN, 1.0);
        running.add(2.0, 100.0);
        let expected = Errors {
            absolute: 3.0,
            relative: 0.25,
        };
        assert_eq!(running.errors(), expected);
    }
}
